"""A batch written in rounds must equal judging one record at a time, whichever writes fail."""

from hypothesis import given, settings
from hypothesis import strategies as st

from es_simhash import Fingerprint
from es_simhash.core.content import Content, signatures_of
from es_simhash.core.documents import Address, Document, Outcome, Stored
from es_simhash.core.format.marks import describe
from es_simhash.core.settings import Settings
from es_simhash.pipeline.batch_writer import BatchWriter
from es_simhash.pipeline.recent import Recent

REACH = 2
SETTINGS = Settings(fingerprint_field="f", max_distance=REACH, min_similarity=None)
ids, values = st.sampled_from("abcdefgh"), st.integers(0, 63)


def one_at_a_time(keepers, records):
    stored = {id: (value, None) for id, value in keepers.items()}
    for id, value, is_accepted in records:
        near = [
            ((value ^ theirs).bit_count(), name)
            for name, (theirs, keeper) in stored.items()
            if name != id and keeper is None
        ]
        closest = min((pair for pair in near if pair[0] <= REACH), default=None)
        if id in stored and stored[id][0] == value:
            closest = stored[id][1]
        if is_accepted:
            stored[id] = (value, closest)
        yield closest if is_accepted else "failed"


class RejectingStore:
    """Stands in for a store only to refuse the records that say so."""

    def __init__(self, keepers):
        contents = [Content(fingerprint=Fingerprint(value)) for value in keepers.values()]
        described = describe(contents, signatures_of(contents, SETTINGS), SETTINGS)
        self.held = {
            Address(id): Stored(Address(id), {}, marks | {"duplicate": False, "group": id}, (0, 0))
            for id, marks in zip(keepers, described, strict=True)
        }

    def get(self, addresses):
        return [self.held.get(address) for address in addresses]

    def write(self, changes):
        return [self._apply(change) for change in changes]

    def _apply(self, change):
        if not change.source["is_accepted"]:
            return Outcome(change.address, error="rejected")
        before = self.held.get(change.address)
        assert change.version == (before and before.version)
        version = (change.source["n"], 1)
        self.held[change.address] = Stored(change.address, change.source, change.marks, version)
        return Outcome(change.address, version)


def in_rounds(keepers, records):
    store = RejectingStore(keepers)
    documents = [
        Document(
            Address(id),
            {"n": n, "is_accepted": is_accepted},
            Content(fingerprint=Fingerprint(value)),
            "tag",
        )
        for n, (id, value, is_accepted) in enumerate(records)
    ]
    signatures = signatures_of([document.content for document in documents], SETTINGS)
    writer = BatchWriter(store, Recent(SETTINGS), list(store.held.values()), store.write)
    for result in writer.write(documents, signatures):
        verdict = result.verdict
        link = verdict.duplicate_of and (verdict.distance, verdict.duplicate_of)
        yield "failed" if verdict.error else link


@settings(max_examples=600)
@given(st.dictionaries(ids, values), st.lists(st.tuples(ids, values, st.booleans()), max_size=25))
def test_rounds_equal_one_at_a_time(keepers, records):
    assert list(in_rounds(keepers, records)) == list(one_at_a_time(keepers, records))
