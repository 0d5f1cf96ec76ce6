"""Other libraries doing the job of `es-simhash dedup`, each in the way that its manual shows.

    python -m benchmarks.peers PEER CORPUS > verdicts.jsonl

Each takes the records in order, looks among the keepers so far, and keeps a record that has no
match. This module imports nothing of es-simhash, so that a peer's process pays only its own way.
"""

import gzip
import json
import re
import sys
from pathlib import Path

THRESHOLD = 0.7


def read_corpus(path):
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def shingle_width(texts):
    """Three characters for a Chinese corpus and five for any other, which suits the peers best."""
    sample = "".join(text[:200] for text in texts[:500])
    return 3 if len(re.findall("[\u4e00-\u9fff]", sample)) > len(sample) / 4 else 5


def simhash_keepers(texts):
    import numpy as np
    from simhash import Simhash, SimhashIndex

    class Unbroken(Simhash):
        """The package overflows under NumPy 2 on a feature that repeats over 255 times."""

        @staticmethod
        def _bitarray_from_bytes(data):
            bits = np.unpackbits(np.frombuffer(data, np.uint8))
            return bits.astype(np.int64) if len(data) == 8 else bits

    index, values = SimhashIndex([], k=3), {}
    for position, text in enumerate(texts):
        value = Unbroken(text)
        near = sorted(map(int, index.get_near_dups(value)))
        yield min(near, key=lambda keeper: value.distance(values[keeper]), default=None)
        if not near:
            values[position] = value
            index.add(str(position), value)


def _letters(texts):
    return (re.sub(r"[\W_]+", "", text.lower()) for text in texts)


def datasketch_keepers(texts):
    from datasketch import MinHash, MinHashLSH

    width = shingle_width(texts)
    shingles = (
        {text[at : at + width].encode() for at in range(max(1, len(text) - width + 1))}
        for text in _letters(texts)
    )
    index, sketches = MinHashLSH(threshold=THRESHOLD, num_perm=128), {}
    for position, sketch in enumerate(MinHash.generator(shingles, num_perm=128)):
        scores = ((sketch.jaccard(sketches[keeper]), -keeper) for keeper in index.query(sketch))
        score, keeper = max(scores, default=(0, 0))
        yield -keeper if score >= THRESHOLD else None
        if score < THRESHOLD:
            sketches[position] = sketch
            index.insert(position, sketch)


def gaoya_keepers(texts):
    from gaoya.minhash import MinHashStringIndex

    width = shingle_width(texts)
    index = MinHashStringIndex(
        jaccard_threshold=THRESHOLD, analyzer="char", lowercase=True, ngram_range=(width, width)
    )
    for position, text in enumerate(texts):
        near = index.query(text, return_similarity=True)
        yield max(near, key=lambda pair: (pair[1], -pair[0]))[0] if near else None
        if not near:
            index.insert_document(position, text)


def rensa_keepers(texts):
    from rensa import RMinHash, RMinHashDeduplicator

    width = shingle_width(texts)
    # rensa ignores repeats itself, and lists are quicker to make than sets.
    shingles = (
        [text[at : at + width] for at in range(max(1, len(text) - width + 1))]
        for text in _letters(texts)
    )
    sketches = RMinHash.from_token_sets(shingles, num_perm=128, seed=42)
    index = RMinHashDeduplicator(threshold=THRESHOLD, num_perm=128, use_lsh=True, seed=42)
    for position, sketch in enumerate(sketches):
        near = [] if index.add(str(position), sketch) else map(int, index.get_duplicates(sketch))
        yield max(sorted(near), key=lambda keeper: sketch.jaccard(sketches[keeper]), default=None)


PEERS = {
    "simhash": simhash_keepers,
    "datasketch": datasketch_keepers,
    "gaoya": gaoya_keepers,
    "rensa": rensa_keepers,
}


def main(peer, corpus):
    records = read_corpus(Path(corpus))
    keepers = PEERS[peer]([record["text"] for record in records])
    for record, keeper in zip(records, keepers, strict=True):
        status = "unique" if keeper is None else "duplicate"
        keeper_id = None if keeper is None else records[keeper]["id"]
        print(json.dumps({"id": record["id"], "status": status, "duplicate_of": keeper_id}))


if __name__ == "__main__":
    main(*sys.argv[1:])
