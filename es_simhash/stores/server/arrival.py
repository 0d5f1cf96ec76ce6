"""Whether a write that the server called a success left the document where we can find it."""

from collections.abc import Callable, Container, Sequence

from es_simhash.core.documents import Address, Change, Outcome, Stored
from es_simhash.core.jsontext import Json

Get = Callable[[Sequence[Address]], list[Stored | None]]
_WHOLE = ("put", "create")


def discarded(change: Change, item: Json) -> str | None:
    """Why a bulk item without an error is not in the index, if its reply shows that."""
    if item.get("failure_store") == "used":
        return f"the server rejected it, and put it in the failure store {item.get('_index')!r}"
    if item.get("result") == "noop" and change.action in _WHOLE:
        return "an ingest pipeline dropped it"
    return None


def diverted(
    changes: Sequence[Change], outcomes: Sequence[Outcome], indices: Container[str]
) -> dict[int, str]:
    """The writes that went to another document than they were meant for: position and cause."""
    causes = {}
    for at, (change, outcome) in enumerate(zip(changes, outcomes, strict=True)):
        id, index, _ = outcome.address
        if change.action not in _WHOLE or (outcome.error and not outcome.is_conflict):
            continue
        if index != change.address.index and index not in indices:
            causes[at] = f"an ingest pipeline sent it to {index!r}; name that index with --index"
        elif id != change.address.id:
            causes[at] = f"an ingest pipeline changed its id to {id!r}; give the record that id"
    return causes


def stripped(
    changes: Sequence[Change], outcomes: Sequence[Outcome], indices: Container[str], get_marks: Get
) -> dict[int, str]:
    """Likewise for those that lost marks to a pipeline, which only reading them back shows."""
    written = {
        at: outcome.address
        for at, (change, outcome) in enumerate(zip(changes, outcomes, strict=True))
        if change.action in _WHOLE and not outcome.error and outcome.address.index in indices
    }
    return {
        at: "an ingest pipeline removed our fields from it; have the pipeline keep them"
        for at, stored in zip(written, get_marks([*written.values()]), strict=True)
        if stored and stored.version == outcomes[at].version and _lacks(stored, changes[at])
    }


def _lacks(stored: Stored, change: Change) -> bool:
    # Names only, since synthetic `_source` gives values back in another form.
    sent = {name for name, value in (change.marks or {}).items() if value not in (None, "")}
    return not sent <= stored.marks.keys()
