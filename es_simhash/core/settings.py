"""The settings that decide verdicts. An index stores them, so that every writer judges alike."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from typing import Any

from es_simhash.core.fingerprinting.recipes import DEFAULT_RECIPE, recipe_named
from es_simhash.core.fingerprinting.signatures import probe_checksum
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.rule import Rule
from es_simhash.core.matching.threshold import (
    BARE_DISTANCE,
    DEFAULT_SIMILARITY,
    NEEDS_TEXT,
    ThresholdRule,
)
from es_simhash.core.story.model import Weights, checked_weights, model_of
from es_simhash.core.story.rule import StoryRule
from es_simhash.core.story.signatures import story_checksum
from es_simhash.core.times import DATE_ORDERS, duration_ms, duration_text
from es_simhash.errors import UnsuitableIndexError, UsageError

FORMAT = 1
"""The version of the stored format: these settings, and the fields in `marks`."""
_EXTENSIONS = {"match": 3, "prefer": 2, "overrides": 2, "date_order": 3, "weights": 3}
"""The format that each needs. A release that lacks one refuses the index, and cannot misjudge."""
_LATEST_FORMAT = max(_EXTENSIONS.values())
_FORMAT_2_PROBE = "05fde4c297cf9a48"
"""Format 2's story rule had today's keys and other weights. Its verdicts stand, and the first
writer stores format 3, so that no release with the old weights writes beside it."""
_UNSTAMPED = ("prefer", "overrides")
"""They choose among the copies of a story, so a change to them outdates no verdict."""
LONGEST = "longest"
STORY, SIMILAR = "story", "similar"
_THRESHOLDS = ("max_distance", "min_similarity")


@dataclass(frozen=True)
class Settings:
    """What to compare, and when two documents match."""

    recipe: str = recipe_named(DEFAULT_RECIPE).label
    fields: tuple[str, ...] = ("text",)
    fingerprint_field: str | None = None
    max_distance: int | None = None
    min_similarity: float | None = DEFAULT_SIMILARITY
    same_figures: bool = False
    scope: str | None = None
    time_field: str | None = None
    within: str | None = None
    match: str | None = None
    """"story" for the story rule, which takes the place of the thresholds."""
    prefer: str | None = None
    """Which copy takes over as the keeper: "FIELD" (the least), "FIELD:desc" or "longest"."""
    overrides: str | None = field(default=None, compare=False, repr=False)
    """The key under which editors' overrides are kept, once there are any."""
    date_order: str | None = None
    """How to read 01/02/2026 in the time field and the preferred one: "dmy" or "mdy"."""
    weights: Json | None = field(default=None, hash=False, repr=False)
    """The story rule's, if they are not the released ones."""

    def __post_init__(self) -> None:
        if self.match and self.fingerprint_field:
            raise UsageError(
                "the story rule reads the texts, which a bare fingerprint lacks; "
                "use max_distance with fingerprint_field, or give the text"
            )
        if (self.within is None) != (self.time_field is None):
            raise UsageError(
                "within and time_field go together; give both, as in 72h and published"
            )
        if self.fingerprint_field and (self.min_similarity is not None or self.same_figures):
            raise UsageError(NEEDS_TEXT)

    @cached_property
    def rule(self) -> Rule:
        rule = (
            StoryRule(model_of(self.weights))
            if self.match
            else ThresholdRule(self.max_distance, self.min_similarity)
        )
        return replace(
            rule,
            same_figures=self.same_figures,
            same_scope=self.scope is not None,
            within_ms=None if self.within is None else duration_ms(self.within),
        )

    @cached_property
    def stamp(self) -> str:
        """A digest that each judged document carries, which shows when its verdict is out of date.

        It leaves out what is unset, so that adding a setting does not outdate every document.
        """
        used = {k: v for k, v in asdict(self).items() if v is not None and v is not False}
        used = {name: value for name, value in used.items() if name not in _UNSTAMPED}
        return _digest(used)

    @property
    def content_fields(self) -> tuple[str, ...]:
        """The fields that a fingerprint comes from."""
        return (self.fingerprint_field,) if self.fingerprint_field else self.fields

    @property
    def reads_prose(self) -> bool:
        return self.rule.reads_texts or self.recipe.startswith("prose")

    @property
    def prefer_field(self) -> str | None:
        return None if self.prefer in (None, LONGEST) else str(self.prefer).removesuffix(":desc")

    @property
    def source_fields(self) -> tuple[str, ...]:
        """Every field of the user's that a verdict depends on."""
        return (
            *self.content_fields,
            *filter(None, (self.scope, self.time_field, self.prefer_field)),
        )

    def to_stored(self) -> Json:
        checksum = probe_checksum(self.recipe)
        stored = {"format": FORMAT, **asdict(self), "fields": list(self.fields), "probe": checksum}
        for name, format in _EXTENSIONS.items():
            if stored[name]:
                stored["format"] = max(stored["format"], format)
            else:
                del stored[name]
        return stored | {"match_probe": story_checksum()} if self.match else stored

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Settings":
        if stored.get("format") not in range(FORMAT, _LATEST_FORMAT + 1):
            raise UnsuitableIndexError(
                f"the index is in format {stored.get('format')}, and this release reads formats "
                f"{FORMAT} to {_LATEST_FORMAT}; upgrade es-simhash"
            )
        values = {name: stored.get(name) for name in cls.__dataclass_fields__}
        settings = cls(**values | {"fields": tuple(stored["fields"])})  # type: ignore[arg-type]
        if stored["probe"] != probe_checksum(settings.recipe):
            raise UnsuitableIndexError(
                f"recipe {settings.recipe} has drifted: its probe text gives "
                f"{probe_checksum(settings.recipe)} here but {stored['probe']} where the index was "
                "made, so searches would miss duplicates; reinstall es-simhash with the "
                "dependencies that it pins"
            )
        probe = _FORMAT_2_PROBE if stored["format"] == 2 else story_checksum()
        if settings.match and (settings.match, stored.get("match_probe")) != (STORY, probe):
            raise UnsuitableIndexError(
                f"the index was judged by a version of the rule {settings.match!r} that this "
                "installation does not have; upgrade or reinstall es-simhash"
            )
        return settings


def chosen_settings(
    *,
    recipe: str | None = None,
    fields: str | Sequence[str] | None = None,
    fingerprint_field: str | None = None,
    max_distance: int | None = None,
    min_similarity: float | None = None,
    same_figures: bool | None = None,
    scope: str | None = None,
    time_field: str | None = None,
    within: str | timedelta | None = None,
    date_order: str | None = None,
    match: str | None = None,
    prefer: str | None = None,
    weights: Weights | None = None,
) -> Json:
    """The settings that a caller named, in stored form. None is "not named"; "" is "none"."""
    chosen: Json = {}
    if recipe is not None:
        chosen["recipe"] = recipe_named(recipe).label
    if fields is not None:
        chosen["fields"] = (fields,) if isinstance(fields, str) else tuple(fields)
        if not chosen["fields"] or not all(f and isinstance(f, str) for f in chosen["fields"]):
            raise UsageError(f"fields needs one or more names, such as ['body'], not {fields!r}")
    if weights is not None:
        chosen["weights"] = None if weights == "" else checked_weights(weights)
    if chosen.get("weights"):
        if match in (SIMILAR, "") or max_distance is not None or min_similarity is not None:
            raise UsageError("weights belong to the story rule; leave out them or the threshold")
        match = match or STORY
    if match is not None:
        chosen |= _chosen_match(match, max_distance is not None or min_similarity is not None)
    if max_distance is not None or min_similarity is not None:
        ThresholdRule(max_distance, min_similarity).warn_if_lossy()
        chosen["max_distance"] = None if max_distance is None else int(max_distance)
        chosen["min_similarity"] = None if min_similarity is None else float(min_similarity)
    if same_figures is not None:
        chosen["same_figures"] = bool(same_figures)
    if within is not None:
        chosen["within"] = None if within == "" else duration_text(duration_ms(within))
    if date_order is not None:
        if date_order not in ("", *DATE_ORDERS):
            raise UsageError(f"date_order is 'dmy' or 'mdy', not {date_order!r}")
        chosen["date_order"] = date_order or None
    if prefer is not None:
        chosen["prefer"] = _chosen_preference(prefer)
    names = {"fingerprint_field": fingerprint_field, "scope": scope, "time_field": time_field}
    return chosen | {key: name or None for key, name in names.items() if name is not None}


def _chosen_match(match: str, has_threshold: bool) -> Json:
    if match in (SIMILAR, ""):
        return {"match": None}
    if match not in (STORY, f"{STORY}-1"):
        raise UsageError(f"match is {STORY!r} or {SIMILAR!r}, not {match!r}")
    if has_threshold:
        raise UsageError(
            "the story rule has no threshold; leave out max_distance and min_similarity, "
            f"or use match {SIMILAR!r}"
        )
    return {"match": STORY}


def _chosen_preference(prefer: str) -> str | None:
    if not isinstance(prefer, str) or not re.fullmatch(r"|[^:]+(:asc|:desc)?", prefer):
        raise UsageError(f"prefer is FIELD, FIELD:desc or {LONGEST!r}, not {prefer!r}")
    return prefer.removesuffix(":asc") or None


def resolve(chosen: Json, stored: Settings | None = None, *, change: bool = False) -> Settings:
    """The settings to work with. Contradicting stored ones is an error, unless to `change` them.

    The story rule is the default, but for those who choose a threshold or a ready fingerprint.
    """
    if stored is not None and not change:
        _refuse_conflicts(chosen, stored)
        return stored
    base = stored or Settings(match=STORY, min_similarity=None)
    if chosen.get("fingerprint_field") and not base.fingerprint_field:
        chosen = {"max_distance": BARE_DISTANCE, "min_similarity": None} | chosen
    if chosen.get("match"):
        chosen = chosen | dict.fromkeys(_THRESHOLDS)
    elif base.match and chosen.keys() & {"match", *_THRESHOLDS}:
        chosen = {"match": None, "weights": None, "min_similarity": DEFAULT_SIMILARITY} | chosen
    return replace(base, **chosen)


def _refuse_conflicts(chosen: Json, stored: Settings) -> None:
    differing = [name for name, value in chosen.items() if getattr(stored, name) != value]
    if any(name in _THRESHOLDS for name in differing):
        differing = list(dict.fromkeys([*differing, *_THRESHOLDS, *["match"] * bool(stored.match)]))
    if differing:
        held, asked = (
            ", ".join(
                f"{name} {json.dumps(values[name], ensure_ascii=False)}" for name in differing
            )
            for values in (
                named(asdict(stored)) | _named_match(stored.match),
                named(chosen) | _named_match(chosen.get("match")),
            )
        )
        raise UsageError(
            f"the index is set up with {held}, but you gave {asked}; leave that out to use the "
            "stored settings, or judge the index anew with `backfill --change-settings`"
        )


def _named_match(match: str | None) -> Json:
    return {"match": match or SIMILAR}


def named(settings: Json) -> Json:
    """With a digest in the place of the weights, which are too many to show."""
    weights = settings.get("weights")
    return settings | {"weights": _digest(weights)} if weights else settings


def _digest(value: Json) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:8]
