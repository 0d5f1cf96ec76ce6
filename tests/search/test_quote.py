"""`find --quote`: the same answers from a file and from a server."""

import random

import pytest

from es_simhash import Index, InputError, SimhashWarning, UnsuitableIndexError, UsageError
from es_simhash.core.text.quotes import Quote
from tests.command import run
from tests.inspection.samples import STORIES, fill
from tests.stores import FilePlace, ServerPlace
from tests.texts import story

SAID = "the harbor's new ferry will carry 2.5 million people over the sound each year"
CHINESE = "市交通局介绍说，北延段开通后每天运送乘客的数量将达到历史最高"
TRADITIONAL = "市交通局介紹說，北延段開通後每天運送乘客的數量將達到歷史最高"
HOLDERS = {
    "plain": SAID,
    "wrapped": SAID.upper().replace("'", "’").replace(" FERRY ", "\n  FERRY "),
    "page": SAID.replace("new ", "<b>new</b>&nbsp;"),
    "figure": SAID.replace("2.5", "25"),
    "dropped": SAID.replace("new ", ""),
    "added": SAID.replace("carry", "carry about"),
    "rewritten": SAID.replace("ferry", "boat").replace("people", "cars"),
    "shuffled": " ".join(sorted(SAID.split())),
    "simplified": CHINESE,
    "traditional": TRADITIONAL,
    "reworded": CHINESE.replace("运送", "输运"),
    "other": CHINESE.replace("北延", "南部").replace("数量", "规模"),
}
# The accent and the invisible character move what follows them in the folded text.
DOCUMENTS = [
    {"id": id, "text": f"Café\u200b\u200b ﬁne {story(n)}. {text}. {story(n + 100)}", "n": n}
    for n, (id, text) in enumerate(HOLDERS.items())
]
ENGLISH = {"plain": 0, "wrapped": 0, "page": 0, "figure": 1, "dropped": 1, "added": 1}
BOTH_SCRIPTS = {"simplified": 0, "traditional": 0, "reworded": 1}


def found(index, quote, **options):
    return {match.id: match.distance for match in index.find(quote=quote, **options)}


def test_the_holders_and_their_places(place):
    fill(place, DOCUMENTS)
    texts = {document["id"]: document["text"] for document in DOCUMENTS}
    with place.open() as index:
        assert found(index, SAID) == found(index, SAID[6:-2]) == ENGLISH
        assert found(index, CHINESE) == found(index, TRADITIONAL) == BOTH_SCRIPTS
        for match in index.find(quote=SAID) + index.find(quote=CHINESE):
            where = match.quotation
            assert texts[match.id][where.start : where.end] == where.text
            assert where.text.removesuffix(".") == HOLDERS[match.id]
        assert list(found(index, SAID, limit=3)) == ["page", "plain", "wrapped"]
        assert found(index, SAID, filter={"term": {"n": 3}}) == {"figure": 1}
        assert index.find(quote=SAID, limit=1, show="n")[0].source == {"n": 2}


def test_a_short_quote_is_whole_words_and_unchanged(place):
    fill(place, DOCUMENTS)
    with place.open() as index:
        assert set(found(index, "2.5 million cars")) == {"rewritten"}
        assert set(found(index, "每天输运")) == {"reworded"}
        assert found(index, "illion cars") == found(index, "2.5 million vans") == {}


def test_any_passage_is_found_and_with_a_changed_word(place, monkeypatch):
    monkeypatch.setattr("es_simhash.jobs.find_quote._FEW_CANDIDATES", 2)
    fill(place, STORIES)
    rng = random.Random(1)
    with place.open() as index:
        for document in STORIES * 3:
            text, size = document["text"], rng.choice([30, 60, 100])
            passage = text[(start := rng.randrange(len(text) - size)) : start + size]
            assert found(index, passage)[document["id"]] == 0

            words = text.split() if text.isascii() else list(text)
            count = rng.choice([8, 13, 40]) * (1 if text.isascii() else 3)
            words = words[rng.randrange(max(1, len(words) - count)) :][:count]
            words[rng.randrange(len(words))] = "quince" if text.isascii() else "枇杷"
            assert found(index, (" " * text.isascii()).join(words))[document["id"]] == 1


def test_a_few_words_cut_at_both_ends(server_place, request):
    fill(server_place, DOCUMENTS)
    with server_place.open() as index:
        quotes = ["illion people over the sou", "illion ramblers over the sou"]
        answers = [found(index, quote) for quote in quotes]
        request.getfixturevalue("no_expensive_queries")
        answers += [found(index, quote) for quote in quotes]
    assert answers == [dict.fromkeys(ENGLISH, 0), dict.fromkeys([*ENGLISH, "rewritten"], 1)] * 2


def test_a_longer_quote_may_differ_in_more_words():
    words = story(2).split()
    for changes, expected in ((4, 4), (5, None)):
        quote = [word if at % 8 or at >= 8 * changes else "x" for at, word in enumerate(words[:40])]
        place = Quote(" ".join(quote)).place_in(story(2))
        assert (place and place.changes) == expected


def test_several_fields(place):
    fill(place, STORIES, fields=["title", "text"])
    with place.open() as index:
        (match,) = index.find(quote="Bridge shuts on Monday")
    assert (match.id, match.quotation.field, match.quotation.start) == ("bridge-cut", "title", 0)


def test_an_analyzer_of_the_users_and_no_marks(server_place):
    field = {"type": "text", "analyzer": "own"}
    analysis = {"analyzer": {"own": {"type": "standard", "stopwords": "_english_"}}}
    server_place.create(mappings={"properties": {"text": field}}, analysis=analysis)
    server_place.put({document["id"]: document for document in DOCUMENTS})
    with server_place.open() as index:
        assert found(index, SAID) == ENGLISH
        assert found(index, CHINESE[1:]).keys() >= {"simplified", "reworded"}


@pytest.mark.parametrize(
    "mappings",
    [
        {"properties": {"text": {"type": "text", "index": False}}},
        {"properties": {"text": {"type": "text", "analyzer": "whitespace"}}},
        {"properties": {"text": {"type": "keyword"}}},
        {"dynamic": False},
    ],
)
def test_a_field_without_phrases_is_read_whole(server_place, mappings):
    server_place.create(shards=1, mappings=mappings)
    server_place.put({document["id"]: document for document in DOCUMENTS})
    with server_place.open() as index, pytest.warns(SimhashWarning, match="each of its documents"):
        assert (found(index, SAID), found(index, CHINESE)) == (ENGLISH, BOTH_SCRIPTS)


def test_only_the_unsearchable_index_of_a_pattern_is_read_whole(server, index_name):
    old, new, empty = (ServerPlace(server, f"{index_name}-{day}") for day in range(3))
    old.create(1, {"properties": {"text": {"type": "text", "index": False}}})
    old.put({document["id"]: document for document in DOCUMENTS[::2]})
    new.put({document["id"]: document for document in DOCUMENTS[1::2]})
    empty.create(1)
    with (
        Index(server.url, f"{index_name}-*") as index,
        pytest.warns(SimhashWarning, match=old.name),
    ):
        assert (found(index, SAID), found(index, CHINESE)) == (ENGLISH, BOTH_SCRIPTS)


def test_the_request_fits_the_published_schema(server_place, proxy):
    fill(server_place, DOCUMENTS)
    with Index(proxy.url, server_place.name) as index:
        assert (found(index, SAID), found(index, CHINESE)) == (ENGLISH, BOTH_SCRIPTS)
        assert found(index, "illion people over the sou")


def test_bad_input(tmp_path, server_place):
    file = FilePlace(tmp_path / "index.db")
    for missing in (file, server_place):
        with missing.open() as index, pytest.raises(UnsuitableIndexError, match="no index"):
            index.find(quote=SAID)
    fill(file, DOCUMENTS)
    with file.open() as index:
        with pytest.raises(InputError, match="no letter or digit"):
            index.find(quote=" … ")
        with pytest.raises(UsageError, match="by itself"):
            index.find(SAID, quote=SAID)
        with pytest.raises(UsageError, match="leave out thresholds"):
            index.find(quote=SAID, max_distance=3)


def test_the_command_and_its_hint(tmp_path):
    file = FilePlace(tmp_path / "index.db")
    fill(file, DOCUMENTS)
    assert "use --quote" in run("find", SAID, *file.arguments).err
    lines = run("find", "--quote", "-", *file.arguments, "--json", input=CHINESE.encode()).lines
    assert {line["id"]: line["distance"] for line in lines} == BOTH_SCRIPTS
    assert lines[0]["quotation"]["text"] == CHINESE
    shown = run("find", "--quote", SAID, *file.arguments).out
    assert "figure  1 word changed, characters " in shown
    assert f"[{SAID}]" in shown
