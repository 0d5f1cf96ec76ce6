"""Carries requests to the model, and brings about every fault."""

from collections import Counter

from es_simhash import StoreError
from es_simhash.stores.server.turns import LEASE_SECONDS

FAULTS = (
    "slow request",
    "pause",
    "pause past the lease",
    "kill",
    "reply lost, retried",
    "reply lost for good",
    "request lost for good",
    "items refused, retried",
)
_RISK = {"swap": 0.04, "read": 0.002}
"""The chance that a request meets a fault. A writer that waits for its turn reads very often."""
_OTHER_RISK = 0.03


class Network:
    def __init__(self, scheduler, rng, cluster, weather):
        self.fired = Counter()
        self._scheduler, self._rng, self._cluster, self._weather = scheduler, rng, cluster, weather
        self._faults_left = weather.most_faults

    def calm(self):
        self._faults_left = 0

    def request(self, name, *arguments, on_arrival=lambda: None):
        rng, fault = self._rng, self._fault(name)

        def send(*arguments, befalls=None):
            before, after = rng.choice([(befalls, None), (befalls, None), (None, befalls)])
            self._travel(before)
            self._refresh_by_chance()
            on_arrival()
            answer = self._cluster.call(name, *arguments)
            self._travel(after)
            return answer

        if fault == "items refused, retried":
            return self._in_two_parts(send, *arguments)
        if fault in ("reply lost, retried", "reply lost for good"):
            send(*arguments)
            self._scheduler.sleep(rng.uniform(0, 3))
        if fault in ("request lost for good", "reply lost for good"):
            raise StoreError("no reply")
        return send(*arguments, befalls=fault)

    def _fault(self, name):
        kinds = [f for f in self._weather.faults if name == "write" or not f.startswith("items")]
        risk = self._weather.write_risk if name == "write" else _RISK.get(name, _OTHER_RISK)
        if not (kinds and self._faults_left and self._rng.random() < risk):
            return None
        fault = self._rng.choice(kinds)
        self._faults_left -= 1
        self.fired[fault] += 1
        return fault

    def _in_two_parts(self, send, changes):
        """A busy shard refuses its items, and the others show meanwhile."""
        positions = self._rng.sample(range(len(changes)), len(changes))
        cut, outcomes = self._rng.randrange(len(changes)), {}
        for part in filter(None, (positions[:cut], positions[cut:])):
            sent = send([changes[at] for at in part], befalls=self._stoppage())
            outcomes.update(zip(part, sent, strict=True))
        return [outcomes[at] for at in range(len(changes))]

    def _stoppage(self):
        """Half a bulk request may be all that a writer gets done."""
        if "kill" in self._weather.faults and self._rng.random() < 0.2:
            self.fired["kill"] += 1
            return "kill"
        return "slow request" if self._rng.random() < 0.2 else None

    def _travel(self, fault):
        scheduler, rng = self._scheduler, self._rng
        process, seconds = scheduler.current.process, rng.uniform(0.01, 0.2)
        if fault == "kill":
            process.is_killed = True
        elif fault == "slow request":  # the writer's other threads go on, its heartbeat too
            seconds = rng.uniform(0.1, 1.5) * LEASE_SECONDS
        elif fault == "pause":
            process.paused_until = scheduler.now + rng.uniform(0.1, 0.7) * LEASE_SECONDS
        elif fault == "pause past the lease":
            process.paused_until = scheduler.now + rng.uniform(1, 3.5) * LEASE_SECONDS
        scheduler.sleep(seconds)

    def _refresh_by_chance(self):
        if self._rng.random() >= self._weather.refresh_chance:
            return
        if self._weather.shards_refresh_apart:
            self.fired["one shard refreshed"] += 1
            self._cluster.call("refresh_shard", self._rng.randrange(self._cluster.shards))
        else:
            self._cluster.call("refresh")
