"""Where an index stands, and what needs mending."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Literal, get_args

from es_simhash.core.filters import Select, all_of, exists, none_of, term
from es_simhash.core.fingerprinting.recipes import DEFAULT_RECIPE, recipe_named
from es_simhash.core.format.marks import BAND_FIELDS, DEFAULT_TARGET
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import STORY, Settings, named
from es_simhash.core.verdicts import Relation
from es_simhash.errors import IncompleteSearchError, UsageError
from es_simhash.inspection.checks import Checks
from es_simhash.inspection.evidence import Group
from es_simhash.inspection.groups import Groups
from es_simhash.jobs.follow import sweep_seconds
from es_simhash.jobs.scanning import OnProgress
from es_simhash.stores.protocol import Store
from es_simhash.stores.server.store import ServerStore

DEFAULT_SAMPLE = 2000
_LARGEST_GROUPS = 5
_BAND_VALUES = 256
_SKEW = 5
"""A band is skewed when one value is this many times as common as an even spread would make it."""
Kind = Literal[
    "pending", "other_recipe", "edited", "double_keepers", "orphans", "overrides", "skewed_bands"
]


@dataclass(frozen=True)
class Problem:
    kind: Kind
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
    """Duplicates whose keeper is gone, was edited or no longer matches."""
    largest_groups: tuple[Group, ...]
    skewed_bands: tuple[Band, ...]
    problems: tuple[Problem, ...] = ()
    relations: dict[Relation, int] = field(default_factory=dict)
    """Under the story rule, how many duplicates are a copy of their keeper, shorter or longer."""
    double_keepers: int = 0
    """About how many keepers there are too many, because they match another."""
    edited: int = 0
    """About how many documents have changed since their verdict."""
    not_checked: tuple[str, ...] = ()
    """What could hide a further problem."""
    waiting_overrides: int = 0
    """Editors' decisions that are not in effect."""
    sweep_seconds: int = 0
    """About how long `backfill --follow` takes to notice an edit or a deletion."""
    to_story_rule: str | None = None
    """For an index that has texts and the threshold rule, the command that moves it."""


def status(
    store: Store,
    settings: Settings,
    on_progress: OnProgress | None = None,
    sample: int = DEFAULT_SAMPLE,
) -> Status:
    if sample < 1:
        raise UsageError(f"sample is 1 or more, not {sample}")
    select, groups = Select(store.target, settings), Groups(store, settings)
    is_set_up = store.settings() is not None
    keepers, duplicates = store.count(select.keepers), store.count(select.duplicates)
    fingerprinted = store.count(select.fingerprinted)
    group_count, largest = groups.ranked(_LARGEST_GROUPS) if duplicates else (0, [])
    found = Status(
        index=store.name,
        recipe=settings.recipe if is_set_up or fingerprinted else None,
        settings=_shown(settings) if is_set_up else None,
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
        orphans=0,
        largest_groups=tuple(groups.described(largest, members=1)),
        skewed_bands=tuple(_skewed_bands(store, select, keepers)) if keepers else (),
        sweep_seconds=sweep_seconds(store.count(select.judged)),
        relations=relations_in(store, select) if duplicates else {},
    )
    if keepers or duplicates:
        found = _checked(found, Checks(store, settings, sample), select, on_progress)
    found = replace(found, not_checked=(*found.not_checked, *_unseen(found, store, sample)))
    if is_set_up and not (settings.match or settings.fingerprint_field):
        move = _command(store, "backfill", "--change-settings", "--match", STORY)
        found = replace(found, to_story_rule=move)
    return replace(found, problems=tuple(_problems(found, store)))


def without_text(select: Select) -> Json:
    return all_of(select.judged, none_of(select.fingerprinted))


def with_other_figures(select: Select) -> Json:
    return all_of(select.duplicates, term(select.field("figures_differ"), True))


def relations_in(store: Store, select: Select) -> dict[Relation, int]:
    if not select.settings.match:
        return {}
    return store.tally(select.duplicates, "relation", len(get_args(Relation)))


def _shown(settings: Settings) -> Json:
    """Without the key under which overrides are kept, which is nobody's choice."""
    return {name: value for name, value in named(asdict(settings)).items() if name != "overrides"}


def _checked(
    found: Status, checks: Checks, select: Select, on_progress: OnProgress | None
) -> Status:
    not_checked = [] if checks.sees_texts else ["the texts, which `_source` does not hold"]
    try:
        double_keepers = checks.double_keepers(found.keepers)
    except IncompleteSearchError as error:  # a keeper has lost its text, which the rest may show
        double_keepers = 0
        not_checked.append(f"double keepers: {error}")
    return replace(
        found,
        double_keepers=double_keepers,
        edited=checks.edited(select.keepers, found.keepers)
        + checks.edited(select.duplicates, found.duplicates),
        orphans=checks.orphans(on_progress),
        waiting_overrides=checks.waiting_overrides(),
        not_checked=tuple(not_checked),
    )


def _unseen(found: Status, store: Store, sample: int) -> Iterator[str]:
    for total, kind, sought in (
        (found.keepers, "keepers", "doubles and edits"),
        (found.duplicates, "duplicates", "edits"),
    ):
        if total > sample:
            yield f"{total - sample:,} of {total:,} {kind}, for {sought}; see --sample"
    if found.no_text:
        yield "whether the documents with no text have since got one"
    if isinstance(store, ServerStore):
        yield "other programs' writes since the index's last refresh"


def _skewed_bands(store: Store, select: Select, keepers: int) -> Iterator[Band]:
    """Among keepers only, since the copies of one story rightly share their bands."""
    even = keepers / _BAND_VALUES
    beyond_chance = even + 6 * math.sqrt(even) + 6
    for band in BAND_FIELDS:
        for value, count in store.tally(select.keepers, band, 1).items():
            if count > max(_SKEW * even, beyond_chance):
                yield Band(band, value, round(count / keepers, 4))


def _for_repair(found: Status) -> Iterator[tuple[Kind, str]]:
    if found.edited:
        judged = found.keepers + found.duplicates
        yield "edited", f"about {found.edited:,} of {judged:,} texts changed after their verdict"
    if found.double_keepers:
        share = f"about {found.double_keepers:,} of {found.keepers:,} keepers"
        yield "double_keepers", f"{share} repeat another keeper's story"
    if found.orphans:
        share = f"{found.orphans:,} of {found.duplicates:,} duplicates"
        yield "orphans", f"the keeper of {share} is gone, was edited or no longer matches"
    if found.waiting_overrides:
        message = f"{found.waiting_overrides:,} of the editors' decisions are not in effect"
        yield "overrides", f"{message}; if two contradict each other, undo one"


def _command(store: Store, name: str, *options: str) -> str:
    elsewhere = () if store.target == DEFAULT_TARGET else ("--target", store.target)
    return shlex.join(["es-simhash", name, "--index", store.name, *elsewhere, *options])


def _problems(found: Status, store: Store) -> Iterator[Problem]:
    command = partial(_command, store)
    backfill = command("backfill") if found.settings else command("backfill", "--field", "FIELD")
    of_all = f"of {found.documents:,} documents"
    if (unjudged := found.pending - found.other_recipe) > 0:
        yield Problem("pending", f"no verdict yet on {unjudged:,} {of_all}", backfill)
    if found.other_recipe:
        message = f"another recipe fingerprinted {found.other_recipe:,} {of_all}"
        yield Problem("other_recipe", message, backfill)
    for kind, message in _for_repair(found):
        sealed = "" if all(store.indices().values()) else "; those in read-only indices will stay"
        yield Problem(kind, message + sealed, command("repair"))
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
