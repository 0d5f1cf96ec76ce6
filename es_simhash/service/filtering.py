"""`filter_path`, for a reply that we have put together from several of the cluster's."""

from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from es_simhash.core.jsontext import Json

_Paths = tuple[tuple[str, ...], ...]
_NOTHING = object()


def filtered(reply: Json, filter_path: str) -> Json:
    given = [path.strip() for path in filter_path.split(",") if path.strip()]
    wanted = tuple(tuple(path.split(".")) for path in given if not path.startswith("-"))
    unwanted = tuple(tuple(path[1:].split(".")) for path in given if path.startswith("-"))
    result = _filtered(reply, unwanted, keeps=False) if unwanted else reply
    result = _filtered(result, wanted, keeps=True) if wanted else result
    return result if isinstance(result, dict) else {}


def _filtered(value: Any, paths: _Paths, keeps: bool) -> Any:
    """With or without what the paths lead to. An object or list that ends up empty goes too."""
    if () in paths:
        return value if keeps else _NOTHING
    if paths and isinstance(value, list):
        left = (_filtered(one, paths, keeps) for one in value)
        return [one for one in left if one is not _NOTHING] or _NOTHING
    if paths and isinstance(value, dict):
        pairs = ((key, _filtered(one, _below(paths, key), keeps)) for key, one in value.items())
        return {key: one for key, one in pairs if one is not _NOTHING} or _NOTHING
    return _NOTHING if keeps else value


@lru_cache(256)
def _below(paths: _Paths, key: str) -> _Paths:
    rests: list[tuple[str, ...]] = []
    for first, *rest in paths:
        if first == "**":
            rests += [(first, *rest), *_below((tuple(rest),), key)] if rest else [()]
        elif fnmatchcase(key, first):
            rests.append(tuple(rest))
    return tuple(dict.fromkeys(rests))
