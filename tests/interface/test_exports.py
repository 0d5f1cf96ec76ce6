"""Whoever annotates a result can import its class from the package itself."""

import dataclasses
import inspect
import typing

import es_simhash

PUBLIC = [getattr(es_simhash, name) for name in es_simhash.__all__]


def classes_in(annotation):
    yield annotation
    for part in typing.get_args(annotation):
        yield from classes_in(part)


def results_of(value):
    """The annotations of what a function returns, or of what a class's public members give."""
    if inspect.isfunction(value):
        yield typing.get_type_hints(value).get("return")
    elif isinstance(value, property):
        yield from results_of(value.fget)
    elif inspect.isclass(value):
        fields = typing.get_type_hints(value) if dataclasses.is_dataclass(value) else {}
        yield from (kind for name, kind in fields.items() if not name.startswith("_"))
        for name, member in vars(value).items():
            if not name.startswith("_"):
                yield from results_of(member)


def test_every_result_class_is_exported():
    reached = [kind for value in PUBLIC for hint in results_of(value) for kind in classes_in(hint)]
    ours = {kind for kind in reached if getattr(kind, "__module__", "").startswith("es_simhash")}
    assert es_simhash.Member in ours
    assert sorted(kind.__name__ for kind in ours if kind not in PUBLIC) == []
