"""Sends a schedule's requests to a real server, and compares its answers with the model's."""

from dataclasses import replace

from es_simhash import connect
from es_simhash.core.format.terms import read_signatures
from es_simhash.core.matching.table import matching_pairs
from es_simhash.stores.server.lease import ServerLease
from es_simhash.stores.server.store import ServerStore
from tests.simulation.cluster import INDEX, MAPPING, TARGET


def replay(log, place, shards, settings):
    """A server cannot be told to refresh one shard, so the schedule must not have done so."""
    place.create(shards, MAPPING)
    connection = connect(place.server.url)
    try:
        server = _Server(connection, place.name)
        # The model is never without its index, so ours gets its mapping before anything else.
        server.store.install(settings)
        last_read = None
        for call in log:
            if call.name in ("settings", "install") or (call.name, call.answer) == last_read:
                continue
            if call.name == "read":
                last_read = call.name, call.answer
            real, model = getattr(server, call.name)(call.answer, *call.arguments)
            assert real == model, f"{call}\nthe server answered {real}\nand the model {model}"
    finally:
        connection.close()


class _Server:
    """Each method takes the model's answer first, and returns both answers in comparable form."""

    def __init__(self, connection, name):
        self.store = ServerStore(connection, name, TARGET, owned=False, exclusive=False)
        self._lease = ServerLease(connection, name)
        self._versions = {None: None}
        """The server's version for each of the model's."""

    def refresh(self, answer):
        return self.store.refresh(), answer

    def count(self, answer, where):
        return self.store.count(where), answer

    def tally(self, answer, *arguments):
        return self.store.tally(*arguments), answer

    def get(self, answer, addresses):
        return self.store.get(list(map(self._address, addresses))), self._documents(answer)

    def fetch(self, answer, where, fields, order, limit):
        """Ties may come in any order, and with a limit any documents may come."""
        real = self.store.fetch(where, fields, order, limit)
        if len(answer) == limit:
            return len(real), limit
        return _by_id(real), _by_id(self._documents(answer))

    def candidates(self, answer, signatures, rule, where, keepers_only, ids):
        """The server may leave out those of the model's that neither match nor were named."""
        found = self.store.candidates(signatures, rule, where, keepers_only=keepers_only, ids=ids)
        real = _by_id(replace(stored, version=None) for stored in found)
        theirs = read_signatures([stored.marks for stored in answer])
        needed = {answer[at].address.id for at in matching_pairs(signatures, theirs, rule)[1]}
        kept = [stored for stored in answer if stored.address.id in {*needed, *ids, *real}]
        return real, _by_id(self._documents(kept))

    def write(self, answer, changes):
        real = self.store.write(list(map(self._translated, changes)))
        for ours, theirs in zip(answer, real, strict=True):
            self._versions.setdefault(ours.version, theirs.version)
        model = map(self._translated, answer)
        # Sent anew, a repeat of a write looks to the real store like another writer's work.
        return tuple([replace(o, error=bool(o.error)) for o in side] for side in (real, model))

    def read(self, answer):
        return self._lease.read(), (answer[0], self._versions[answer[1]])

    def swap(self, answer, value, version):
        real = self._lease.swap(value, self._versions[version])
        return (real, bool(real)), (self._versions.setdefault(answer, real), bool(answer))

    def _documents(self, documents):
        return [stored and self._translated(stored) for stored in documents]

    def _translated(self, item):
        address, version = self._address(item.address), self._versions[item.version]
        return replace(item, address=address, version=version)

    def _address(self, address):
        return address._replace(index=self.store.name) if address.index == INDEX else address


def _by_id(documents):
    return {stored.address.id: stored for stored in documents}
