"""Loads a slow dependency when it is first needed."""

import warnings
from functools import cache
from importlib import import_module
from typing import Any


@cache
def import_quietly(name: str) -> Any:
    """jieba and simhash trip warnings on newer Pythons that our users can do nothing about."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return import_module(name)
