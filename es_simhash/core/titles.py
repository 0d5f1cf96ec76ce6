"""Titles that records have beside the fields that are compared.

No verdict depends on them, since copies of a story often get new headlines. But a title can be all
that tells two notices apart, so it counts for removal, and a verdict that it contradicts is told.
"""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from es_simhash.core.settings import Settings
from es_simhash.core.story.words import words_of
from es_simhash.core.text.prose import fold_prose
from es_simhash.errors import SimhashWarning

TITLE_FIELDS = ("title", "Title", "TITLE", "subject", "Subject", "SUBJECT")
_OPENING = 10_000
"""Characters. What a title names is looked for in so much of its text."""


def unread_title(source: Mapping[str, Any], settings: Settings) -> str:
    """Its title and subject, a line each, unless they are compared already."""
    lines = []
    for name in TITLE_FIELDS:
        if name in source and name not in settings.fields:
            values = source[name] if isinstance(source[name], list) else [source[name]]
            lines += [str(value) for value in values if isinstance(value, str | int)]
    return "\n".join(lines).strip()


def tell_apart(title: str, other: str, text: str) -> bool:
    """Whether two titles differ mostly in words that the text does not have.

    Two headlines for one article differ too, but both take their words from the article.
    """
    if title == other or not (title and other):
        return False
    words = words_of(fold_prose([title, other, text[:_OPENING]]))
    terms = words.run_hashes(1, 2)
    terms[words.overruns(1, 2)] = 0
    one, two, said = np.split(terms, words.bounds[1:3])
    differing = np.setxor1d(one[one != 0], two[two != 0])
    return len(differing) > 0 and bool(2 * np.isin(differing, said).sum() <= len(differing))


def warn_of_titles(duplicate: str, title: str, keeper: str, its_title: str) -> None:
    warnings.warn(
        f"{duplicate!r} ({title!r:.60}) counts as a duplicate of {keeper!r} ({its_title!r:.60}), "
        "since titles and subjects are not compared; such a duplicate is removed only by --remove "
        "all. To keep them apart, name that field with --scope, or add it with --field",
        SimhashWarning,
        stacklevel=3,
    )
