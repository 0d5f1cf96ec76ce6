"""Which of the indices behind a name takes a document."""

import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from es_simhash.core.documents import Change, Outcome
from es_simhash.errors import (
    InputError,
    SimhashWarning,
    StoreError,
    UnsuitableIndexError,
    UsageError,
)
from es_simhash.stores.server.connection import Connection, MissingIndexError, path
from es_simhash.stores.server.layout import Layout
from es_simhash.stores.server.live import LiveLayout
from es_simhash.stores.server.patterns import Pattern, is_date_math

_DATE_HOLDS_SECONDS = 1.0


def at_home(change: Change, layout: Layout) -> Change | None:
    """A deleted index must not be created again, and a backing index takes no new documents."""
    home = layout.indices.get(change.address.index)
    if not change.address.index or (home and not (home.data_stream and change.is_new)):
        return change
    if layout.is_pattern and change.action == "put":
        if not change.is_new:
            return None  # it is judged again, and then goes where its record says
        return _sent_to(change, home.data_stream) if home and home.data_stream else change
    return _sent_to(change, "") if change.action in ("put", "create") else None


def _sent_to(change: Change, index: str) -> Change:
    return replace(change, address=change.address._replace(index=index), version=None)


class Destinations:
    """A pattern has no write index, so `write_to` or the record itself has to name one."""

    def __init__(
        self, connection: Connection, live: LiveLayout, pattern: Pattern, write_to: str | None
    ) -> None:
        self._connection, self._live, self._pattern = connection, live, pattern
        self._name = ",".join(pattern.parts)
        self.write_to = write_to
        self._answers: dict[tuple[object, str], tuple[str, float]] = {}

    @property
    def nowhere(self) -> str:
        return (
            f"{self._name!r} stands for several indices, so a new document needs one to go to; "
            "name it with --write-to, or give each record an `_index`"
        )

    def checked(self, given: object) -> str:
        """The name as of now. Raises `InputError` unless documents there would be compared."""
        if not isinstance(given, str):
            raise InputError(f"{given!r:.40} is not the name of an index")
        name = self._lately(self._date_of, given) if is_date_math(given) else given
        is_member = self._pattern.matches(name) or (
            self._pattern.matches(given) and not self._pattern.excludes(name)
        )
        if not is_member and name not in self._live.known.names:
            raise InputError(
                f"index {name!r} is outside {self._name!r}, so its documents would never be "
                "compared; write to an index that matches, or widen --index"
            )
        if cause := self._lately(self._exclusion_of, name):
            raise InputError(cause)
        return name

    def default(self) -> str:
        """Where `write_to` points now."""
        if self.write_to is None:
            raise UsageError(self.nowhere)
        try:
            return self.checked(self.write_to)
        except InputError as error:
            raise UsageError(f"--write-to: {error}") from None

    def open_default(self) -> str:
        """The same, ready to be written to."""
        name = self.default()
        if cause := self.open([name]).get(name):
            raise UsageError(f"--write-to: {cause}")
        index = self._live.known.indices.get(name)
        if index and index.is_read_only and self._live.read().indices.get(name, index).is_read_only:
            raise UnsuitableIndexError(
                f"index {name!r} is read-only; lift that, or name another with --write-to"
            )
        return (index and index.data_stream) or name

    def open(self, names: Iterable[str]) -> dict[str, str]:
        """Create those that do not exist. Returns the reason for each that cannot be used."""
        names = set(names)
        causes = {name: why for name in names if (why := self._lately(self._exclusion_of, name))}
        for name in sorted(names - causes.keys() - self._live.known.names):
            try:
                self._live.create(name)
            except StoreError as error:
                if "invalid_index_name" not in str(error):
                    raise
                causes[name] = str(error)
                continue
            if name not in self._live.known.names:
                causes[name] = f"{self._name!r} does not show {name!r}; is it closed or hidden?"
        return causes

    def place(self, changes: Sequence[Change | Outcome]) -> list[Change | Outcome]:
        """Give each new document an index that exists, or an outcome that says why not."""
        homeless = [c for c in changes if isinstance(c, Change) and not c.address.index]
        default = ""
        if homeless:
            is_restored = homeless[0].action == "create" and not self.write_to
            default = self._newest() if is_restored else self.open_default()
        causes = self.open(c.address.index or default for c in changes if isinstance(c, Change))

        def placed(change: Change) -> Change | Outcome:
            if cause := causes.get(change.address.index):
                return Outcome(change.address, error=cause)
            return change if change.address.index else _sent_to(change, default)

        return [placed(change) if isinstance(change, Change) else change for change in changes]

    def _newest(self) -> str:
        if not (index := self._live.known.newest_writable):
            raise UnsuitableIndexError(
                f"some documents are from an index that is gone, and no index of {self._name!r} "
                "can be written to; create one, then run this again"
            )
        name = index.data_stream or index.name
        message = f"documents whose own index is gone are put into {name!r}"
        warnings.warn(message, SimhashWarning, stacklevel=2)
        return name

    def _lately(self, ask: Callable[[str], str], name: str) -> str:
        """Every record needs the answer, which changes at midnight or at a rollover."""
        answer, until = self._answers.get((ask, name), ("", 0.0))
        if time.monotonic() >= until:
            answer = ask(name)
            self._answers[ask, name] = answer, time.monotonic() + _DATE_HOLDS_SECONDS
        return answer

    def _exclusion_of(self, name: str) -> str:
        """Why not to write there, if an excluded index would take the document."""
        if not self._pattern.exclusions or name in self._live.known.indices:
            return ""
        behind = Layout.read(self._connection, name)
        if not behind.indices:
            return ""
        chosen = (index for index in behind if index.aliases.get(name, {}).get("is_write_index"))
        index = next(chosen, behind.newest)
        if not self._pattern.excludes(index.name, index.data_stream, *index.aliases):
            return ""
        return (
            f"a document for {name!r} would go to the index {index.name!r}, which "
            f"{self._name!r} excludes; write to another index, or widen --index"
        )

    def _date_of(self, expression: str) -> str:
        """The server works the date out, so its clock, formats and time zones hold."""
        try:
            names = [*self._connection.request("GET", path(expression))]
        except MissingIndexError as missing:
            return missing.index
        except StoreError as error:
            if error.status != 400:
                raise
            raise InputError(f"{expression!r} is not valid date math: {error}") from None
        if len(names) != 1:
            raise InputError(f"{expression!r} stands for {len(names)} indices; name one")
        return names[0]
