"""Whoever annotates a result can import its class from the package, and find it in the manual."""

import dataclasses
import inspect
import re
import typing
from collections.abc import Callable

import es_simhash
from tests.docs.pages import ROOT, read

PUBLIC = [getattr(es_simhash, name) for name in es_simhash.__all__]


def listed_results():
    """Each class in the manual's table of results, with its attributes."""
    section = read(ROOT / "docs/python.md").partition("## Results")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", section, re.MULTILINE)
    return {name: re.findall(r"`(\w+)", attributes) for name, attributes in rows}


def attributes_of(kind):
    """A dataclass has no attribute for a field without a default."""
    return {*dir(kind), *getattr(kind, "__dataclass_fields__", ())}


def parts_of(annotation):
    yield annotation
    for part in annotation if isinstance(annotation, list) else typing.get_args(annotation):
        yield from parts_of(part)


def results_of(value):
    """The annotations of what a function returns or gives a callback, or a class's members do."""
    if inspect.isfunction(value):
        hints = typing.get_type_hints(value)
        yield hints.pop("return", None)
        for part in parts_of(list(hints.values())):
            if typing.get_origin(part) is Callable:
                yield typing.get_args(part)[0]
    elif isinstance(value, property):
        yield from results_of(value.fget)
    elif inspect.ismethod(value):
        yield from results_of(value.__func__)
    elif inspect.isclass(value):
        fields = typing.get_type_hints(value) if dataclasses.is_dataclass(value) else {}
        yield from (kind for name, kind in fields.items() if not name.startswith("_"))
        for name, member in inspect.getmembers(value):
            if not name.startswith("_"):
                yield from results_of(member)


def our_classes(values):
    reached = [kind for value in values for hint in results_of(value) for kind in parts_of(hint)]
    return {kind for kind in reached if getattr(kind, "__module__", "").startswith("es_simhash")}


def test_every_result_class_is_exported():
    assert sorted(kind.__name__ for kind in our_classes(PUBLIC) if kind not in PUBLIC) == []


def test_nested_results_and_those_of_callbacks_count():
    assert our_classes([es_simhash.Group]) == {es_simhash.Member}
    assert our_classes([es_simhash.Index.backfill]) == {es_simhash.Summary, es_simhash.Verdict}


def test_the_manual_lists_every_result_class_with_real_attributes():
    listed = listed_results()
    assert set(listed) == {kind.__name__ for kind in our_classes(PUBLIC)} - {"Index", "AsyncIndex"}
    for name, members in listed.items():
        assert members
        assert set(members) <= attributes_of(getattr(es_simhash, name))
