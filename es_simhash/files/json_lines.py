"""JSON Lines, of plain documents or of an Elasticsearch dump."""

from collections.abc import Iterator

from es_simhash.core.jsontext import loads
from es_simhash.core.records import Record
from es_simhash.files.decoding import BAD_BYTES, Text
from es_simhash.files.limits import MAX_RECORD_SIZE, TOO_DEEP, TOO_LARGE, is_too_deep

_CONTAINERS = frozenset((dict, list))


def read_json_lines(name: str, text: Text) -> Iterator[Record]:
    return (json_record(line, f"{name}:{number}") for number, line in text.filled_lines())


def json_record(text: str, origin: str) -> Record:
    """The record in one JSON object. It keeps the text, as UTF-8, for its `original`."""
    try:
        if len(original := text.encode()) > MAX_RECORD_SIZE:
            return Record({}, origin, TOO_LARGE)
        fields = loads(original)
    except UnicodeError:
        return Record({}, origin, BAD_BYTES)
    except RecursionError:
        return Record({}, origin, TOO_DEEP)
    except ValueError as error:
        cause = getattr(error, "msg", "a number is out of range").removesuffix(" at")
        return Record({}, origin, f"not valid JSON ({cause}); mend it, or check --format")
    if type(fields) is not dict:
        return Record({}, origin, 'not a JSON object; write each record as {"text": "..."}')
    if not _CONTAINERS.isdisjoint(map(type, fields.values())) and is_too_deep(fields):
        return Record({}, origin, TOO_DEEP)
    if type(source := fields.get("_source")) is dict:
        fields = source | {key: fields[key] for key in ("_id", "_routing") if key in fields}
    return Record(fields, origin, None, original)
