"""Where an index stands, and what needs mending."""

import math
import shlex
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Literal

from es_simhash.core.filters import Select, all_of, exists, none_of, term
from es_simhash.core.fingerprinting.recipes import DEFAULT_RECIPE, recipe_named
from es_simhash.core.format.marks import BAND_FIELDS, DEFAULT_TARGET
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.inspection.evidence import Group
from es_simhash.inspection.groups import Groups
from es_simhash.jobs.keeping import keepers_of
from es_simhash.jobs.scanning import OnProgress
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, batched
from es_simhash.stores.protocol import Store

_LARGEST_GROUPS = 5
_BAND_VALUES = 256
_SKEW = 5
"""A band is skewed when one value is this many times as common as an even spread would make it."""


@dataclass(frozen=True)
class Problem:
    kind: Literal["pending", "other_recipe", "orphans", "skewed_bands"]
    message: str
    command: str
    """What mends it. It leaves out how to reach the server, which can hold a secret."""


@dataclass(frozen=True)
class Band:
    """A band's commonest value among the keepers."""

    field: str
    value: str
    share: float


@dataclass(frozen=True)
class Status:
    index: str
    recipe: str | None
    settings: Json | None
    """Those stored with the index, if any."""
    documents: int
    fingerprinted: int
    no_text: int
    pending: int
    """Documents with no verdict under the present settings."""
    other_recipe: int
    """Those of the pending documents that another recipe fingerprinted."""
    keepers: int
    duplicates: int
    figures_differ: int
    groups: int
    """Groups with at least one duplicate."""
    orphans: int
    """Duplicates whose keeper is gone or no longer matches."""
    largest_groups: tuple[Group, ...]
    skewed_bands: tuple[Band, ...]
    problems: tuple[Problem, ...] = ()


def status(store: Store, settings: Settings, on_progress: OnProgress | None = None) -> Status:
    select, groups = Select(store.target, settings), Groups(store, settings)
    is_set_up = store.settings() is not None
    keepers, duplicates = store.count(select.keepers), store.count(select.duplicates)
    fingerprinted = store.count(select.fingerprinted)
    group_count, largest = groups.ranked(_LARGEST_GROUPS) if duplicates else (0, [])
    found = Status(
        index=store.name,
        recipe=settings.recipe if is_set_up or fingerprinted else None,
        settings=asdict(settings) if is_set_up else None,
        documents=store.count(all_of()),
        fingerprinted=fingerprinted,
        no_text=store.count(without_text(select)),
        pending=store.count(select.pending),
        other_recipe=store.count(
            all_of(exists(select.field("recipe")), none_of(select.this_recipe))
        ),
        keepers=keepers,
        duplicates=duplicates,
        figures_differ=store.count(with_other_figures(select)),
        groups=group_count,
        orphans=_count_orphans(store, select, duplicates, on_progress) if duplicates else 0,
        largest_groups=tuple(groups.described(largest, members=1)),
        skewed_bands=tuple(_skewed_bands(store, select, keepers)) if keepers else (),
    )
    return replace(found, problems=tuple(_problems(found, store.target)))


def without_text(select: Select) -> Json:
    return all_of(select.judged, none_of(select.fingerprinted))


def with_other_figures(select: Select) -> Json:
    return all_of(select.duplicates, term(select.field("figures_differ"), True))


def _count_orphans(store: Store, select: Select, total: int, on_progress: OnProgress | None) -> int:
    """By the test that `repair` applies, a page at a time."""
    orphans = done = 0
    with closing(store.scan(select.duplicates, [], page_size=DEFAULT_BATCH_SIZE)) as duplicates:
        for page in batched(duplicates, DEFAULT_BATCH_SIZE, lambda _: 0):
            orphans += sum(keeper is None for keeper in keepers_of(store, select.settings, page))
            done += len(page)
            if on_progress:
                on_progress(done, max(done, total))
    return orphans


def _skewed_bands(store: Store, select: Select, keepers: int) -> Iterator[Band]:
    """Among keepers only, since the copies of one story rightly share their bands."""
    even = keepers / _BAND_VALUES
    beyond_chance = even + 6 * math.sqrt(even) + 6
    for field in BAND_FIELDS:
        for value, count in store.tally(select.keepers, field, 1).items():
            if count > max(_SKEW * even, beyond_chance):
                yield Band(field, value, round(count / keepers, 4))


def _problems(found: Status, target: str) -> Iterator[Problem]:
    def command(name: str, *options: str) -> str:
        elsewhere = () if target == DEFAULT_TARGET else ("--target", target)
        return shlex.join(["es-simhash", name, "--index", found.index, *elsewhere, *options])

    backfill = command("backfill") if found.settings else command("backfill", "--field", "FIELD")
    of_all = f"of {found.documents:,} documents"
    if (unjudged := found.pending - found.other_recipe) > 0:
        yield Problem("pending", f"no verdict yet on {unjudged:,} {of_all}", backfill)
    if found.other_recipe:
        message = f"another recipe fingerprinted {found.other_recipe:,} {of_all}"
        yield Problem("other_recipe", message, backfill)
    if found.orphans:
        message = f"the keeper of {found.orphans:,} of {found.duplicates:,} duplicates is gone"
        yield Problem("orphans", f"{message} or no longer matches", command("repair"))
    if found.skewed_bands:
        worst = max(found.skewed_bands, key=lambda band: band.share)
        message = (
            f"{worst.share:.1%} of keepers have {worst.value} in {worst.field}, where an even "
            f"spread gives {1 / _BAND_VALUES:.1%}; that slows searches and brings strangers close"
        )
        if found.recipe == recipe_named(DEFAULT_RECIPE).label:
            message += ". Name a field without the boilerplate that they share"
            change = ("--field", "FIELD")
        else:
            change = ("--recipe", DEFAULT_RECIPE)
        yield Problem("skewed_bands", message, command("backfill", "--change-settings", *change))
