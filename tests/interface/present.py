"""The public interface as data. `uv run python -m tests.interface.present` records it as released.

Each callable maps to its parameters: "x" is required and "x=" optional, and those after a "*" go by
name only. A command's options count as such names. test_keywords.py holds those behind a "**".
Of a result class, only the attributes that docs/python.md lists are promised.
"""

import dataclasses
import inspect
import json
import re
from pathlib import Path

import click

import es_simhash
from es_simhash.cli import cli
from tests.docs.pages import ROOT, read

RELEASED = Path(__file__).with_name("released.json")
WHOLE = ("Index", "AsyncIndex", "Fingerprint", "Comparison", "Match", "Verdict")
"""Classes whose constructor and every public member are promised."""


def interface():
    found, listed = {}, listed_results()
    for name in es_simhash.__all__:
        value = getattr(es_simhash, name)
        is_whole = name in WHOLE
        found[name] = _parameters(value) if is_whole or inspect.isfunction(value) else []
        for member in vars(value) if is_whole else listed.get(name, ()):
            if not member.startswith("_"):
                found[f"{name}.{member}"] = _parameters(attribute(value, member))
    return found | dict(_commands("es-simhash", cli))


def listed_results():
    """Each class in the manual's table of results, with its attributes."""
    section = read(ROOT / "docs/python.md").partition("## Results")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", section, re.MULTILINE)
    return {name: re.findall(r"`(\w+)", attributes) for name, attributes in rows}


def attribute(kind, name):
    """A dataclass has no attribute for a field without a default."""
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return next((field for field in fields if field.name == name), None) or getattr(kind, name)


def breaks(released, present):
    """Why a call that suits the `released` parameters could fail with the `present` ones."""
    before, now = _positional(released), _positional(present)
    if now[: len(before)] != before:
        yield f"the positional parameters {before} became {now}"
    for parameter in released:
        if parameter != "*" and not {parameter, f"{parameter}="} & set(present):
            yield f"{parameter.rstrip('=')} is gone, or no longer optional"
    for parameter in present:
        is_required = not parameter.endswith("=") and not parameter.startswith("*")
        if is_required and parameter not in released:
            yield f"{parameter} is newly required"


def _positional(parameters):
    return [name.rstrip("=") for name in parameters[: [*parameters, "*"].index("*")]]


def _parameters(value):
    by_position, by_name = [], []
    for parameter in inspect.signature(value).parameters.values() if callable(value) else ():
        name = parameter.name + ("" if parameter.default is parameter.empty else "=")
        if parameter.kind == parameter.VAR_KEYWORD:
            by_name.append("**")
        else:
            (by_name if parameter.kind == parameter.KEYWORD_ONLY else by_position).append(name)
    return [*by_position, "*", *by_name] if by_name else by_position


def _commands(path, group):
    for name, command in group.commands.items():
        yield f"{path} {name}", _options(command)
        if isinstance(command, click.Group):
            yield from _commands(f"{path} {name}", command)


def _options(command):
    def spellings(kind):
        return [
            spelling + ("" if parameter.required else "=")
            for parameter in command.params
            if isinstance(parameter, kind)
            for spelling in (*parameter.opts, *parameter.secondary_opts)
        ]

    return [*spellings(click.Argument), "*", *spellings(click.Option)]


if __name__ == "__main__":
    lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in interface().items())
    RELEASED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
