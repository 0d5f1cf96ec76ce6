"""`find --quote`: how often it finds a quote's document, and its time against `match_phrase`."""

import random
import re
import statistics
from functools import partial
from itertools import chain, islice

from opensearchpy import helpers

from benchmarks.measure import header, row, timed
from benchmarks.peers import read_corpus
from benchmarks.synthetic import news_like
from es_simhash import Index
from es_simhash.core.text.words import cut_chinese

_NAME = "benchmark-quotes"
_DOCUMENTS, _IN_FILE = 100_000, 100
_QUOTES = 100
_SIZES = ((8, "words"), (30, "characters"), (60, "characters"), (150, "characters"))


def quotes(client, options):
    """Quotes come from the first two corpora. The others, and made-up texts, fill the index."""
    corpora = [texts_by_id(path) for path in options.corpora]
    made_up = ((f"made:{number}", text) for number, text in enumerate(news_like(_DOCUMENTS)))
    documents = islice(chain(*(corpus.items() for corpus in corpora), made_up), _DOCUMENTS)
    client.indices.delete(index=_NAME, ignore_unavailable=True)
    helpers.bulk(client, ({"_index": _NAME, "_id": id, "text": text} for id, text in documents))
    client.indices.refresh(index=_NAME)
    for path, corpus in zip(options.corpora[:2], corpora, strict=False):
        measure(client, _NAME, path.name, corpus, options.scratch)
    client.indices.delete(index=_NAME)


def texts_by_id(path):
    return {f"{path.name.split('.')[0]}:{one['id']}": one["text"] for one in read_corpus(path)}


def measure(client, name, title, corpus, scratch):
    rng = random.Random(1)
    long_enough = [id for id, text in corpus.items() if len(text) > 300]
    sample = {id: corpus[id] for id in rng.sample(long_enough, _IN_FILE)}
    server, file = Index(client, name), Index.embedded(scratch / f"{title}.db")
    list(file.ingest({"id": id, "text": text} for id, text in sample.items()))
    columns = "Found on the server", "In a file", "Median ms", "`match_phrase`", "Ratio of totals"
    header(f"{_QUOTES} quotes from {title}", "Quote", *columns)
    for (size, unit), is_changed in ((one, flag) for flag in (False, True) for one in _SIZES):
        asked = {id: _quote(rng, sample[id], size, unit) for id in rng.sample([*sample], _QUOTES)}
        if is_changed:
            asked = {
                id: _changed(rng, text, rng.choice([*asked.values()])) for id, text in asked.items()
            }
        found = [sum(_finds(index, *one) for one in asked.items()) for index in (server, file)]
        ours, theirs = [], []
        for text in asked.values():
            phrase = {"query": {"match_phrase": {"text": text}}}
            client.search(index=name, body=phrase)  # ours has run once too
            theirs.append(1000 * timed(partial(client.search, index=name, body=phrase)))
            ours.append(1000 * timed(partial(server.find, quote=text)))
        medians = (f"{statistics.median(times):.1f}" for times in (ours, theirs))
        label = f"{size} {unit}{', one word changed' * is_changed}"
        row(label, *found, *medians, f"{sum(ours) / sum(theirs):.1f}x")
    file.close()


def _finds(index, id, text):
    return id in [match.id for match in index.find(quote=text)]


def _tokens(text):
    """Words, and the spaces and punctuation between them."""
    return [token for piece in cut_chinese(text) for token in re.findall(r"\s+|\S+", piece)]


def _word_places(tokens):
    return [at for at, token in enumerate(tokens) if re.search(r"\w", token)]


def _quote(rng, text, size, unit):
    """A count of characters cuts anywhere, also inside a word."""
    if unit == "characters":
        start = rng.randrange(len(text) - size)
        quote = text[start : start + size]
        return quote if len(_word_places(_tokens(quote))) > 1 else _quote(rng, text, size, unit)
    tokens = _tokens(text)
    places = _word_places(tokens)
    first = rng.randrange(len(places) - size)
    return "".join(tokens[places[first] : places[first + size - 1] + 1])


def _changed(rng, text, other):
    """With one word replaced by a word of the other text."""
    tokens, others = _tokens(text), _tokens(other)
    tokens[rng.choice(_word_places(tokens))] = others[rng.choice(_word_places(others))]
    return "".join(tokens)
