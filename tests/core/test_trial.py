"""A trial in rounds must equal judging one record at a time, whichever writes fail."""

from hypothesis import given, settings
from hypothesis import strategies as st

from es_simhash import Fingerprint
from es_simhash.core.fingerprinting.signatures import bare_signatures
from es_simhash.core.matching.keepers import Keeper, Keepers
from es_simhash.core.matching.rule import Rule
from es_simhash.core.matching.trial import Trial

RULE = Rule(max_distance=2)
ids, values = st.sampled_from("abcdefgh"), st.integers(0, 63)


def one_at_a_time(keepers, records):
    keepers = dict(keepers)
    for id, value, is_stored in records:
        near = [
            ((value ^ theirs).bit_count(), name) for name, theirs in keepers.items() if name != id
        ]
        closest = min((pair for pair in near if pair[0] <= RULE.max_distance), default=None)
        yield closest
        if is_stored:
            keepers.pop(id, None)
            if closest is None:
                keepers[id] = value


def in_rounds(keepers, records):
    stored = Keepers(
        [Keeper(id, id) for id in keepers], bare_signatures([*map(Fingerprint, keepers.values())])
    )
    signatures = bare_signatures([Fingerprint(value) for _, value, _ in records])
    trial = Trial(RULE, [Keeper(id, id) for id, _, _ in records], signatures, stored)
    rulings = {}
    while certain := trial.next_round():
        for position, ruling in certain:
            rulings[position] = ruling and (ruling.distance, ruling.keeper.id)
            trial.settle(position, stored=records[position][2])
    return [rulings[position] for position in range(len(records))]


@settings(max_examples=600)
@given(st.dictionaries(ids, values), st.lists(st.tuples(ids, values, st.booleans()), max_size=25))
def test_rounds_equal_one_at_a_time(keepers, records):
    assert in_rounds(keepers, records) == list(one_at_a_time(keepers, records))
