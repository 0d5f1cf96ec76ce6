"""One writer's `Store`, which reaches the model over the network."""

from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

from es_simhash.stores.server.turns import Turns
from tests.simulation.cluster import INDEX, TARGET


class ModelStore:
    name, target, update_side_effects = INDEX, TARGET, None

    def __init__(self, network, cluster, exclusive):
        self._network, self._request, self._cluster = network, network.request, cluster
        lease = SimpleNamespace(
            read=partial(self._request, "read"), swap=partial(self._request, "swap")
        )
        self._turns = Turns(lease, self.refresh) if exclusive else None

    def settings(self):
        return self._request("settings")

    def keeps(self, fields):
        return True

    def install(self, settings, *, thorough=False):
        self._request("install", settings)

    def overrides(self):
        return self._cluster.overrides()

    def change_overrides(self, added=(), removed=()):
        self._request("change_overrides", added, removed)

    def indices(self):
        return {"behind-an-alias" if self._cluster.has_retention else INDEX: True}

    def can_update(self, index):
        return True

    def require_installed(self):
        assert self.settings()

    def require_updatable(self, where):
        pass

    def candidates(self, signatures, rule, where, *, keepers_only=False, plan="blocks", ids=()):
        yield from self._request("candidates", signatures, rule, where, keepers_only, ids)

    def scan(self, where, fields=None, order=(), page_size=500):
        yield from self.fetch(where, fields, order)

    def fetch(self, where, fields=None, order=(), limit=None):
        return self._request("fetch", where, fields, order, limit)

    def get(self, addresses, fields=None):
        # A copy, as the caller may empty it and the log holds the original.
        return list(self._request("get", addresses)) if addresses else []

    def count(self, where):
        return self._request("count", where)

    def tally(self, where, mark, limit):
        return self._request("tally", where, mark, limit)

    def parents(self, documents):
        return set()

    def write(self, changes, background=None):
        assert len({change.address.id for change in changes}) == len(changes)
        outcomes = self._request("write", changes, on_arrival=self._note_if_late) if changes else []
        for outcome in filter(lambda outcome: outcome.error, outcomes):
            self._network.fired["conflict" if outcome.is_conflict else "item rejected"] += 1
        return outcomes

    def refresh(self, *, patient=True):
        self._request("refresh")

    def close(self):
        pass

    def exclusive(self, background):
        return self._turns.take(background) if self._turns else nullcontext()

    def _note_if_late(self):
        if self._turns and self._cluster.lease[0].get("writer") != self._turns._me:
            self._network.fired["late write"] += 1
