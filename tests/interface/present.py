"""The public interface as data. `uv run python -m tests.interface.present` records it as released.

Each callable maps to its parameters: "x" is required and "x=" optional, and those after a "*" go by
name only. A command's options count as such names. test_keywords.py holds those behind a "**".
"""

import inspect
import json
from pathlib import Path

import click

import es_simhash
from es_simhash.cli import cli

RELEASED = Path(__file__).with_name("released.json")


def interface():
    found = {}
    for name in es_simhash.__all__:
        value = getattr(es_simhash, name)
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        found[name] = [] if is_error else _parameters(value)
        for member in vars(value) if inspect.isclass(value) else ():
            if not member.startswith("_"):
                found[f"{name}.{member}"] = _parameters(getattr(value, member))
    return found | {f"es-simhash {name}": _options(c) for name, c in cli.commands.items()}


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
