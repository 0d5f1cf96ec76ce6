"""Loads a slow dependency when it is first needed."""

import re
import warnings
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any, cast

# While a file is compiled, its warnings carry its path in place of a module's name.
_THEIR_MODULES = re.compile(r"(.*[/\\])?(jieba|simhash|pkg_resources)\b")
_IGNORE_THEIRS = ("ignore", None, Warning, _THEIR_MODULES, 0)


@cache
def import_quietly(name: str) -> Any:
    """jieba and simhash trip warnings on newer Pythons that our users can do nothing about.

    `catch_warnings` would silence every thread, and could leave them so. This adds one filter
    that only those packages match, and takes that one out again.
    """
    filters = cast("list[object]", warnings.filters)
    filters.insert(0, _IGNORE_THEIRS)
    try:
        return import_module(name)
    finally:
        with suppress(ValueError):  # the program has reset its filters meanwhile
            filters.remove(_IGNORE_THEIRS)
