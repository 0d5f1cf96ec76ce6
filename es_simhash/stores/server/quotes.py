"""The search, in the user's own text fields, for the documents that may hold a quote."""

import warnings
from collections.abc import Iterator, Sequence

from es_simhash.core.filters import all_of, any_of, terms
from es_simhash.core.jsontext import Json
from es_simhash.core.text.characters import han_variants
from es_simhash.core.text.quotes import Quote, Word
from es_simhash.errors import SimhashWarning
from es_simhash.stores.server.concrete import ConcreteIndex
from es_simhash.stores.server.layout import Layout

_CHANGE, _MARKUP = 2, 10
"""Tokens that may come between a phrase's words: the changed word, or also a tag with a link."""
_SELECTIVE = 5
"""A shorter phrase is in too many documents."""
_SEGMENTS_IN_COMMON, _LONGEST_MATCH = "60%", 200
_UNSPLIT = ("keyword", "whitespace", "simple", "stop")
"""Analyzers that leave case, punctuation or runs of Chinese in their tokens, or drop figures."""


def has_few_whole_words(quote: Quote) -> bool:
    """Whether a search is quick only if it counts a cut word as the change."""
    return bool(quote.changes) and not quote.han and 0 < len(quote.whole_words) < _SELECTIVE


def quote_filter(
    quote: Quote,
    fields: Sequence[str],
    layout: Layout,
    *,
    prefixes: bool = True,
    thorough: bool = False,
) -> Json:
    """An index whose mapping cannot narrow the search is read whole."""
    clauses, unsearchable = [], set()
    for field in fields:
        analyzers = {index.name: _analyzer(index, field) for index in layout}
        unsearchable |= {name for name, analyzer in analyzers.items() if analyzer is None}
        if kinds := set(analyzers.values()) - {None}:
            found = any_of(*_clauses(quote, field, kinds == {"standard"}, prefixes, thorough))
            usable = [name for name, analyzer in analyzers.items() if analyzer]
            clauses.append(all_of(found, terms("_index", usable) if unsearchable else None))
    if unsearchable:
        warnings.warn(
            f"{min(unsearchable)!r} cannot search {', '.join(fields)} for phrases, so each of its "
            "documents is read; for a quick search, map that as `text` with the standard analyzer",
            SimhashWarning,
            stacklevel=5,
        )
        clauses.append(terms("_index", sorted(unsearchable)))
    return any_of(*clauses)


def _analyzer(index: ConcreteIndex, field: str) -> str | None:
    """None if a phrase search there would miss documents."""
    outer = [one for name, one in index.fields.items() if field.startswith(f"{name}.")]
    if any(one.get("type", "object") != "object" or one.get("enabled") is False for one in outer):
        return None
    if (mapped := index.fields.get(field)) is None:  # which may only mean that nobody has it yet
        modes = {str(one.get("dynamic", "true")).lower() for one in (index.mappings, *outer)}
        return "standard" if modes <= {"true", "strict"} else None
    if mapped.get("type") == "match_only_text":
        return "match_only_text"
    has_positions = mapped.get("index_options") not in ("docs", "freqs")
    if mapped.get("type") != "text" or mapped.get("index") is False or not has_positions:
        return None
    name = mapped.get("analyzer", "default")
    own = f"analysis.analyzer.{name}"
    if any(key.startswith(f"index.{own}.") for key in index.settings):
        kinds = index.setting(f"{own}.type"), index.setting(f"{own}.tokenizer")
        return None if set(kinds) & {*_UNSPLIT} else "custom"
    return None if name in _UNSPLIT else "standard" if name == "default" else str(name)


def _clauses(
    quote: Quote, field: str, is_standard: bool, prefixes: bool, thorough: bool
) -> Iterator[Json]:
    """A document that holds the quote meets at least one."""

    def near(run: Sequence[Word], slop: int) -> Json:
        han = [word.key for word in run if word.is_han]
        if is_standard and 2 * len(han) > len(run):
            others = sum(word.end - word.start for word in run if not word.is_han)
            return _in_either_script(field, han, slop + others)
        return any_of(*_phrases(quote, field, run, slop))

    if quote.han and not is_standard:
        # A segmenter cuts a fragment otherwise than the sentence around it, mostly at its ends.
        text = {"query": quote.text[:_LONGEST_MATCH], "minimum_should_match": _SEGMENTS_IN_COMMON}
        yield {"match": {field: text}}
    words, whole = quote.words, quote.whole_words
    if not whole:
        yield from (near([word], 0) for word in words)
    elif quote.changes and (quote.han or len(whole) >= 2 * _SELECTIVE):
        yield from (near(run, _MARKUP * (len(run) >= _SELECTIVE)) for run in quote.pieces(whole))
    elif quote.changes and len(whole) >= _SELECTIVE:
        yield near(whole, _MARKUP)
        yield from (near(run, _CHANGE) for run in _all_but_one(whole))
    else:  # fewer words are in too many documents, so at first a cut word counts as the change
        yield near(words, _MARKUP)
        yield from (near(run, _CHANGE) for run in _all_but_one(words) if quote.changes)
        last, rest = quote.text[words[-1].start : words[-1].end], None
        if prefixes and is_standard and last.isalpha() and len(last) > 2 and whole[-1] != words[-1]:
            rest = {"match_bool_prefix": {field: {"query": last}}}
        if thorough:
            yield near(whole, _CHANGE)
            yield from (all_of(near(run, _CHANGE), rest) for run in _all_but_one(whole) if run)
        else:
            yield all_of(near(whole, 0), rest)


def _all_but_one(words: Sequence[Word]) -> list[list[Word]]:
    return [[*words[:at], *words[at + 1 :]] for at in range(len(words))]


def _phrases(quote: Quote, field: str, run: Sequence[Word], slop: int) -> Iterator[Json]:
    """The server keeps straight and curly apostrophes apart."""
    text = "".join(
        " " * (at > 0 and word.start > run[at - 1].end) + quote.text[word.start : word.end]
        for at, word in enumerate(run)
    )
    for spelling in dict.fromkeys((text, text.replace("’", "'"), text.replace("'", "’"))):
        yield {
            "match_phrase": {field: {"query": spelling, "slop": slop, "zero_terms_query": "all"}}
        }


def _in_either_script(field: str, characters: Sequence[str], slop: int) -> Json:
    """The standard analyzer makes a token of each character, and does not fold Traditional."""
    spellings = (key + han_variants().get(key, "") for key in characters)
    choices = ([{"span_term": {field: {"value": one}}} for one in some] for some in spellings)
    clauses = [{"span_or": {"clauses": some}} if some[1:] else some[0] for some in choices]
    return {"span_near": {"clauses": clauses, "slop": slop, "in_order": True}}
