"""Runs many schedules and prints what they found, or the requests of one."""

import argparse
import json
import sys
import time
from collections import Counter, defaultdict

from es_simhash.core.documents import Change, Outcome, Stored
from tests.simulation.living import LivingWorld, draw_living
from tests.simulation.plan import draw
from tests.simulation.simulation import World, simulate


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--schedules", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--settings", type=json.loads, help="keywords for Index, as JSON")
    parser.add_argument("--show", type=int, metavar="SEED", help="print one schedule's requests")
    parser.add_argument("--living", action="store_true", help="takeovers, an editor and retention")
    options = parser.parse_args()
    drawn, kind = (draw_living, LivingWorld) if options.living else (draw, World)
    if options.show is not None:
        return show(drawn(options.show, options.settings), kind)
    seeds = range(options.first, options.first + options.schedules)
    return survey(seeds, lambda seed: simulate(drawn(seed, options.settings), kind))


def survey(seeds, run):
    fired, mended, broken = Counter(), Counter(), defaultdict(list)
    began = time.process_time()
    for seed in seeds:
        report = run(seed)
        fired += report.fired
        mended.update({breach.excuse for breach in report.mended})
        for invariant in {breach.invariant for breach in report.broken}:
            broken[invariant].append(seed)
    milliseconds = 1000 * (time.process_time() - began) / len(seeds)
    print(f"{len(seeds):,} schedules, at {milliseconds:.0f} ms of CPU each")
    _table("Faults and events", fired)
    _table("Schedules that needed repair, and were mended by it", mended)
    found = {f"{name}: seeds {some[:10]}": len(some) for name, some in broken.items()}
    _table("Schedules that broke an invariant", found)
    return bool(broken)


def _table(title, counts):
    print(f"\n{title}")
    print("\n".join(f"{n:9,}  {name}" for name, n in sorted(counts.items())) or "     none")


def show(plan, kind):
    report = simulate(plan, kind)
    print(plan)
    for call in report.log:
        if call.name not in ("read", "settings", "install", "count"):
            sent = _brief(call.arguments[0]) if call.name in ("write", "swap") else ""
            print(f"{call.time:6.2f} {call.sender:9} {call.name} {sent} -> {_brief(call.answer)}")
    print(*report.broken, *report.mended, sep="\n")
    return bool(report.broken)


def _brief(value):
    if isinstance(value, list):
        return f"[{', '.join(map(_brief, value))}]"
    if isinstance(value, Outcome):
        return value.error or "done"
    if isinstance(value, Change | Stored):
        role = (value.marks.get("duplicate_of") or "keeper") if value.marks else "unjudged"
        return f"{getattr(value, 'action', '')} {value.address.id}:{role}".strip()
    return str(value)


sys.exit(main())
