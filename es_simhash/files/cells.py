"""Values as the cells of a table that is being written."""

import datetime
from collections.abc import Mapping
from typing import Any

from es_simhash.core.jsontext import dumps
from es_simhash.files.spool import Spool

Rows = Spool[Mapping[str, Any]]
"""A table's rows, which wait on disk because its columns are known only after the last."""


def cell_text(value: Any) -> str:
    """A value as the text of a cell. Lists, objects and the like are written as JSON."""
    if isinstance(value, str):
        # Half a surrogate pair, which JSON can hold and UTF-8 cannot, keeps its JSON escape.
        return value.encode("utf-8", "backslashreplace").decode()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return "" if value is None else dumps(value).decode().strip('"')
