"""The fields that a user asks to see beside a document, such as its title and date."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from es_simhash.core.content import spelt
from es_simhash.core.matching.matches import Match
from es_simhash.core.records import values_at
from es_simhash.errors import SimhashWarning, UsageError

Show = str | Sequence[str]
_LONGEST_VALUE = 300


def field_names(show: Show) -> tuple[str, ...]:
    names = (show,) if isinstance(show, str) else tuple(show)
    if not all(name and isinstance(name, str) for name in names):
        raise UsageError(f"show takes names of fields, such as ['title'], not {show!r}")
    return tuple(dict.fromkeys(names))


def with_only(show: Sequence[str], matches: list[Match]) -> list[Match]:
    """Each match with only these fields in its source, where several values make a list."""
    sources = []
    for match in matches:
        found = {name: list(values_at(match.source, name)) for name in show}
        sources.append(
            {name: some if some[1:] else some[0] for name, some in found.items() if some}
        )
    warn_of_absent(show, sources)
    return [replace(match, source=source) for match, source in zip(matches, sources, strict=True)]


def shown_texts(document: Mapping[str, Any], show: Sequence[str]) -> dict[str, str]:
    """Those of the fields that the document has, each as a short text."""
    texts = {name: ", ".join(map(spelt, values_at(document, name))) for name in show}
    return {name: shortened(text, _LONGEST_VALUE) for name, text in texts.items() if text}


def shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[: characters - 1]}…"


def warn_of_absent(show: Sequence[str], shown: Iterable[Mapping[str, Any]]) -> None:
    """A mistyped name would otherwise show nothing, and say nothing."""
    shown = list(shown)
    if shown and (absent := [name for name in show if not any(name in one for one in shown)]):
        message = f"none of the documents shown has anything in {', '.join(absent)}; check --show"
        warnings.warn(message, SimhashWarning, stacklevel=3)
