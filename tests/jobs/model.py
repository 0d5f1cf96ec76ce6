"""The threshold rule's verdicts, worked out one record at a time by comparing every pair."""

import random
from functools import cache

from es_simhash import compare, fingerprint
from tests.texts import excerpt, repost, shortened, story


@cache
def closeness(text, other):
    """Sorts the closest first. None unless the texts match."""
    comparison = compare(text, other, match="similar")
    return (comparison.distance, -comparison.similarity) if comparison.duplicate else None


def one_at_a_time(records, policy="tag"):
    """The verdict of each record as `brief` gives it, and the records that end up stored.

    `skip` stands for `remove="all"`. A record that would give another text to a keeper with copies
    is changed to repeat the keeper's text, since a copy takes over only when its batch ends.
    """
    stored, standing, verdicts = {}, {}, []
    for record in records:
        if any(standing[other][2] == record["id"] for other in stored):
            record["text"] = stored[record["id"]]["text"]
        id, text = record["id"], record["text"]
        if id in stored and stored[id]["text"] == text:
            verdict = standing[id]
        elif fingerprint(text) is None:
            verdict = (id, "no_text", None)
        else:
            keepers = [other for other in stored if other != id and standing[other][1] == "unique"]
            near = [(closeness(text, stored[keeper]["text"]), keeper) for keeper in keepers]
            near = sorted(pair for pair in near if pair[0])
            verdict = (id, "duplicate", near[0][1]) if near else (id, "unique", None)
        if id in stored or policy == "tag" or verdict[1] != "duplicate":
            stored[id], standing[id] = record, verdict
        verdicts.append(verdict)
    return verdicts, stored


def brief(verdicts):
    return [(verdict.id, verdict.status, verdict.duplicate_of) for verdict in verdicts]


TEXTS = [
    *(excerpt(1, start, 30) for start in range(0, 24, 3)),
    *(text for seed in (1, 2) for text in (story(seed), repost(seed), repost(seed, 2))),
    story(3),
    "",
]


def tangle(seed, count=60, ids=None):
    """Copies, chains of excerpts and blanks. With few `ids`, they overwrite each other too."""
    rng = random.Random(seed)
    return [
        {"id": f"d{rng.randrange(ids) if ids else n}", "text": rng.choice(TEXTS), "n": n}
        for n in range(count)
    ]


def records(**texts):
    return [{"id": id, "text": text} for id, text in texts.items()]


def by_id(records):
    return {record["id"]: record for record in records}


def pairs(count):
    """Stories, each followed by a shortened copy, and the verdicts that they should get."""
    documents, verdicts = [], []
    for n in range(count):
        documents.append({"id": f"s{n}", "text": story(n), "n": 2 * n})
        documents.append({"id": f"r{n}", "text": shortened(n), "n": 2 * n + 1})
        verdicts += [(f"s{n}", "unique", None), (f"r{n}", "duplicate", f"s{n}")]
    return documents, verdicts


def unmarked(documents):
    return {id: {k: v for k, v in doc.items() if k != "simhash"} for id, doc in documents.items()}


def keeper_of(documents):
    """For each stored document, the keeper that it names, or None."""
    return {id: doc["simhash"].get("duplicate_of") for id, doc in documents.items()}


def keepers_in(verdicts):
    return {id: keeper for id, _, keeper in verdicts}


def assert_groups_are_true(documents):
    texts = {id: doc["text"] for id, doc in documents.items() if fingerprint(doc["text"])}
    marks = {id: doc["simhash"] for id, doc in documents.items()}
    keepers = [id for id in texts if not marks[id]["duplicate"]]
    for id, text in texts.items():
        assert marks[id]["fingerprint"] == fingerprint(text).hex
        if id in keepers:
            assert [other for other in keepers if closeness(text, texts[other])] == [id]
        else:
            keeper = marks[id]["duplicate_of"]
            assert keeper in keepers
            assert closeness(text, texts[keeper])
            assert marks[id]["group"] == marks[keeper]["group"]
    founders = [id for id in documents if not marks[id]["duplicate"]]
    assert len({marks[id]["group"] for id in founders}) == len(founders)
    assert set(documents) - set(texts) <= set(founders)
