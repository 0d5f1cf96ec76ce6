"""One JSON object a line on standard error. No line holds a secret, a query or a text."""

import logging
import traceback
from datetime import datetime, timezone

from es_simhash.core.jsontext import dumps

log = logging.getLogger("es_simhash")


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, timezone.utc).isoformat(),
            "level": record.levelname.lower(),
            "message": record.getMessage().strip(),
        }
        if record.exc_info and (error := record.exc_info[1]):  # its words may quote a document
            frames = traceback.extract_tb(error.__traceback__)
            line["error"] = type(error).__name__
            line["stack"] = "; ".join(f"{frame.filename}:{frame.lineno}" for frame in frames)
        return dumps(line).decode()


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    log.setLevel(logging.INFO)
