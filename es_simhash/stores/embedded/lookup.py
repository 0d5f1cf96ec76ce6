"""Finds the rows that could match a batch of signatures."""

import sqlite3

import numpy as np

from es_simhash.core.arrays import Array, distinct
from es_simhash.core.fingerprinting.blocks import probe_blocks
from es_simhash.core.format.terms import block_terms
from es_simhash.core.jsontext import Json, dumps
from es_simhash.core.matching.rule import Rule

TIME_INDEX = (
    "CREATE INDEX IF NOT EXISTS documents_by_time ON documents (json_extract(marks, '$.time'))"
)
_LISTED = "(SELECT value FROM json_each(?))"
OF_KEEPER, OF_DUPLICATE, IN_RESERVE = range(3)
"""The values of `terms.duplicate`."""
_WITH_TERM = f"SELECT row FROM terms WHERE duplicate IN (?, ?) AND term IN {_LISTED}"
_IN_PERIOD = (
    "SELECT row FROM json_each(?) CROSS JOIN documents WHERE json_extract(marks, '$.time') "
    "BETWEEN json_extract(value, '$[0]') AND json_extract(value, '$[1]')"
)
_FEW = 8
"""So many entries of `terms` for each signature are read without looking for a shorter way."""
_ENTRIES_A_ROW = 16
"""Roughly how many entries of `terms` can be read in the time that one candidate takes."""


def term_rows(marks: Json, row: int) -> list[tuple[int, str, int]]:
    """Blocks and keys share a table: their lengths differ, so they cannot be confused."""
    kind = OF_DUPLICATE if marks.get("duplicate") else OF_KEEPER
    kinds = {"blocks": kind, "keys": kind, "passages": kind, "reserve": IN_RESERVE}
    return [(kinds[mark], term, row) for mark in kinds for term in marks.get(mark, "").split()]


def candidate_rows(
    database: sqlite3.Connection, signatures: Array, rule: Rule, keepers_only: bool
) -> list[int]:
    """The rows that match a signature, and as few others as is cheap."""
    kinds = (OF_KEEPER, OF_KEEPER if keepers_only else OF_DUPLICATE)
    by_key = [
        (*((IN_RESERVE, IN_RESERVE) if mark == "reserve" else kinds), _json(terms))
        for mark, terms in rule.terms(signatures).items()
    ]
    by_block = []
    if rule.reach is not None:
        blocks = distinct(probe_blocks(signatures["fingerprint"], rule.reach))
        by_block = [(*kinds, _json(block_terms(blocks)))]
    if rule.within_ms is not None:
        periods = _json(_periods(signatures["time"], rule.within_ms))
        # A text that recurs shares its terms with all its past, and a busy feed fills any period.
        # Count both ways in turns, never far beyond the shorter.
        limit = _FEW * len(signatures)
        while any(_reaches(database, limit, _WITH_TERM, *terms) for terms in by_block + by_key):
            if not _reaches(database, limit // _ENTRIES_A_ROW, _IN_PERIOD, periods):
                return [row for (row,) in database.execute(_IN_PERIOD, (periods,))]
            limit *= 4
    keyed = f"SELECT DISTINCT row FROM ({_WITH_TERM})"
    rows = [row for terms in by_key for (row,) in database.execute(keyed, terms)]
    for terms in by_block:
        sharing = f"SELECT row, bits FROM documents WHERE row IN ({_WITH_TERM})"
        rows += _within_reach(database.execute(sharing, terms).fetchall(), signatures, rule)
    return rows


def _within_reach(sharing: list[tuple[int, int]], signatures: Array, rule: Rule) -> list[int]:
    rows, bits = np.array(sharing, np.int64).reshape(-1, 2).T
    is_near = np.zeros(len(rows), bool)
    for fingerprint in signatures["fingerprint"] if sharing else ():
        is_near |= np.bitwise_count(bits.view(np.uint64) ^ fingerprint) <= rule.reach
    near: list[int] = rows[is_near].tolist()
    return near


def _periods(times: Array, within_ms: int) -> list[list[int]]:
    """The first and last instant of each stretch that is close enough to one of the times."""
    periods: list[list[int]] = []
    for time in distinct(times).tolist():
        if periods and time - within_ms <= periods[-1][1]:
            periods[-1][1] = time + within_ms
        else:
            periods.append([time - within_ms, time + within_ms])
    return periods


def _reaches(database: sqlite3.Connection, limit: int, select: str, *parameters: object) -> bool:
    """Whether the statement has more rows than the limit."""
    return bool(database.execute(f"{select} LIMIT 1 OFFSET {limit}", parameters).fetchall())


def _json(values: object) -> str:
    return dumps(values).decode()
