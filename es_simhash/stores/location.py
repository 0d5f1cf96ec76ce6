"""Where a store is, in a form that can be sent to a worker with no secret in it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from es_simhash.core.jsontext import Json
from es_simhash.errors import UsageError
from es_simhash.stores.embedded.store import EmbeddedStore
from es_simhash.stores.protocol import Store
from es_simhash.stores.server.connection import Connection, connect, environment
from es_simhash.stores.server.layout import Layout
from es_simhash.stores.server.store import ServerStore

ConnectionFactory = Callable[[], Any]
"""Called on a worker. It returns a client, a URL or the result of `connect`."""


class Location(Protocol):
    def open(self) -> AbstractContextManager[Store]: ...


def location_of(
    store: Store, factory: ConnectionFactory | None, *, with_credentials: bool
) -> Location:
    """Credentials are only for our own child processes, which get them through a pipe."""
    if isinstance(store, ServerStore):
        return _OnServer(store, factory, with_credentials)
    return _InFile(store)


class _InFile:
    def __init__(self, store: Store) -> None:
        self._name, self._path = store.name, Path(store.name).absolute()

    def open(self) -> AbstractContextManager[Store]:
        store = EmbeddedStore(self._path)
        store.name = self._name  # which is part of every address
        return closing(store)


class _OnServer:
    """Not a dataclass, whose `repr` would put the factory's arguments into a cluster's logs."""

    def __init__(
        self, store: ServerStore, factory: ConnectionFactory | None, with_credentials: bool
    ) -> None:
        self._factory = factory
        self._connection: Connection | None = store.connection
        self._address = store.connection.address
        self._credentials = (with_credentials and store.connection.credentials) or {}
        self._uuids = store.layout().uuids
        self._store = partial(
            ServerStore, name=store.name, target=store.target, exclusive=store.is_exclusive
        )

    def __getstate__(self) -> Json:
        """A worker that is a thread shares our connection. Any other makes its own."""
        return vars(self) | {"_connection": None}

    @contextmanager
    def open(self) -> Iterator[Store]:
        with ExitStack() as stack:
            if self._factory:
                made = self._factory()
                connection = made if isinstance(made, Connection) else connect(made)
                if isinstance(made, str):
                    stack.callback(connection.close)
            else:
                connection = self._connection or stack.enter_context(closing(self._connect()))
            store = self._store(connection, owned=False)
            self._require_same_indices(store)
            yield store

    def _require_same_indices(self, store: ServerStore) -> None:
        """A worker that saw only some of a pattern's indices would pass over the rest unawares."""
        found = store.layout().uuids
        shared = found.keys() & self._uuids.keys()
        if (found and not shared) or any(found[name] != self._uuids[name] for name in shared):
            raise UsageError(
                f"it has reached another index of the name {store.name!r}; "
                "let every worker connect to the same cluster, then run this again"
            )
        for name in self._uuids.keys() - shared:
            Layout.read(store.connection, name)  # raises if it is forbidden, and not if it is gone

    def _connect(self) -> Connection:
        arguments = self._address | self._credentials
        if not self._credentials and environment("CA_CERTS"):
            arguments.pop("ca_certs", None)  # the file can have another path on this machine
        return connect(**arguments)
