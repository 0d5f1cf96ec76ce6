"""The file of decisions that the console exports, and that `overrides list --json` prints."""

from pathlib import Path

from es_simhash.core.overrides import Override
from es_simhash.errors import InputError
from es_simhash.files.reading import read_records


def read_overrides(path: str | Path) -> list[Override]:
    """All of them, or an error that names the first bad line."""
    overrides = []
    for record in read_records([path], fields=["action"], format="jsonl"):
        try:
            if record.error:
                raise InputError(record.error)
            overrides.append(Override.from_json(record.fields))
        except InputError as error:
            raise InputError(f"{record.origin}: {error}") from None
    return overrides
