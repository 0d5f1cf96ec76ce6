"""`Index.search`, against working out the page from every document."""

import asyncio
import random
from collections import Counter
from contextlib import closing

import elasticsearch
import opensearchpy
import pytest

from es_simhash import (
    AsyncIndex,
    IncompleteSearchError,
    Index,
    StoreError,
    UnsuitableIndexError,
    UsageError,
    connect,
    index_fields,
)
from tests.command import run
from tests.stores import ServerPlace
from tests.texts import story

FLOOD = {"match": {"title": "flood"}}


def article(rng, text):
    """Few values, so that every sort has ties; and each field is missing now and then."""
    optional = {
        "source": rng.choice(["Post", "Daily Wire", "晚报", "Infinity"]),
        "published": f"202{rng.randint(5, 6)}-03-0{rng.randint(1, 3)}",
        "rating": rng.choice([0.5, 1.5, 2.5]),
    }
    title = " ".join(rng.choices(["flood", "bridge", "vote"], k=rng.randint(1, 4)))
    fields = {name: value for name, value in optional.items() if rng.random() < 0.85}
    return {"text": text, "title": title, "open": rng.random() < 0.7, **fields}


@pytest.fixture(scope="module")
def site(server):
    """An alias over a judged index, one that lacks our mapping, and one that lacks any."""
    name, rng = f"test-page-{random.getrandbits(40):x}", random.Random(1)
    judged, plain, empty = (ServerPlace(server, f"{name}-{day}") for day in (1, 2, 3))
    for place in (judged, plain, empty):
        place.create(shards=2)
    texts = [story(n) for n in range(14) for _ in range(1 + n % 5 * 2)]
    with judged.open() as index:
        list(index.ingest({"id": f"d{n}", **article(rng, text)} for n, text in enumerate(texts)))
    judged.put({f"new{n}": article(rng, story(1)) for n in range(6)})
    judged.put({f"own{n}": article(rng, story(2)) | index_fields(story(2)) for n in range(4)})
    plain.put({f"d{n}": article(rng, story(3)) for n in range(8)})  # the same ids again
    server.request("PUT", f"{name}-*/_alias/{name}")
    server.request("PUT", f"{name}-*/_alias/open-{name}", {"filter": {"term": {"open": True}}})
    yield ServerPlace(server, name)
    server.delete_everything_named(name)


def key_of(hit):
    marks = hit["_source"].get("simhash", {"settings": "unjudged"})
    return address_of(hit) if marks["settings"] == "unjudged" else marks["group"]


def address_of(hit):
    return hit["_index"], hit["_id"]


def everything(place, query=None, sort="_score"):
    body = {"query": query or {"match_all": {}}, "sort": sort, "size": 1000}
    return place.server.request("POST", f"{place.name}/_search", body)["hits"]["hits"]


def all_pages(index, query, size, **options):
    pages = [index.search(query, size=size, **options)]
    while pages[-1].has_more:
        pages.append(index.search(query, size=size, offset=size * len(pages), **options))
    return pages


def by(field, kind, order, **options):
    return {field: {"order": order, "unmapped_type": kind, **options}}


@pytest.mark.parametrize(
    ("sort", "plainly"),
    [
        (None, ["_score"]),
        ("published:desc", [by("published", "date", "desc")]),
        ({"published": {"format": "dd/MM/yyyy"}}, [by("published", "date", "asc")]),
        (["rating", "_score"], [by("rating", "float", "asc"), "_score"]),
        ([{"source": "desc"}], [by("source.keyword", "keyword", "desc")]),
        (
            {"source": {"missing": "_first"}},
            [by("source.keyword", "keyword", "asc", missing="_first")],
        ),
    ],
    ids=str,
)
def test_pages_hold_each_story_once_and_in_order(site, sort, plainly):
    ranked = everything(site, FLOOD, plainly)
    hits = {address_of(hit): {"sort": hit["_score"], **hit} for hit in ranked}
    best = {}
    for hit in hits.values():
        best.setdefault(key_of(hit), hit["sort"])
    assert len(hits) > len(best) > 20
    with site.open() as index:
        pages = all_pages(index, FLOOD, 7, sort=sort, show="title", highlight="title")
    found = [hits[one.index, one.id] for page in pages for one in page.stories]
    assert Counter(map(key_of, found)) == Counter(best.keys())
    assert [hit["sort"] for hit in found] == list(best.values())
    assert {(page.total, page.total_is_approximate) for page in pages} == {(len(best), False)}
    for one in (one for page in pages for one in page.stories):
        title = hits[one.index, one.id]["_source"]["title"]
        assert one.source == {"title": title}
        assert one.highlight == {"title": [title.replace("flood", "<em>flood</em>")]}
    assert {len(page.stories) for page in pages[:-1]} == {7}


@pytest.mark.parametrize("alias", ["", "open-"], ids=["whole", "filtered alias"])
def test_sizes_copies_and_facets(site, alias):
    place = ServerPlace(site.server, alias + site.name)
    visible = {address_of(hit): hit for hit in everything(place)}
    matching = everything(place, FLOOD)
    with place.open() as index:
        page = index.search(FLOOD, size=50, facets=["source", "open"], show="title", copies=2)

    assert page.total == len(page.stories) == len(set(map(key_of, matching)))
    for field in ("source", "open"):
        pairs = {(hit["_source"].get(field), key_of(hit)) for hit in matching}
        counts = page.facets[field]
        assert counts == Counter(value for value, _ in pairs if value is not None)
        assert list(counts.values()) == sorted(counts.values(), reverse=True)
    assert {type(value) for value in page.facets["open"]} == {bool}
    assert page.approximate_facets == []

    scores = {address_of(hit): hit["_score"] for hit in matching}
    for one in page.stories:
        own = (one.index, one.id)
        others = {at for at, hit in visible.items() if key_of(hit) == (one.group or own)} - {own}
        keepers = {at for at in others if not visible[at]["_source"]["simhash"]["duplicate"]}
        copies = [(copy.index, copy.id) for copy in one.copies]
        assert (one.group or own) == key_of(visible[own])
        assert one.score == pytest.approx(scores[own])
        assert one.size == 1 + len(others)
        assert len(set(copies)) == min(2, len(others))
        assert keepers <= set(copies) <= others
        assert [copy.is_keeper for copy in one.copies] == [at in keepers for at in copies]
        for document in (one, *one.copies):
            title = visible[document.index, document.id]["_source"]["title"]
            assert document.source == {"title": title}


def test_only_what_was_asked_for(site):
    with site.open() as index:
        (bare,) = index.search({"term": {"simhash.duplicate": True}}, size=1, copies=0).stories
        (full,) = index.search({"term": {"simhash.duplicate": True}}, size=1, show="*").stories
        (marked,) = index.search(size=1, show="simhash.group").stories
        counted = index.search(FLOOD, size=0, facets="source", facet_size=2)
    assert (bare.source, bare.copies, bare.highlight, bare.size) == ({}, [], {}, full.size)
    assert "text" in full.source
    assert "simhash" not in full.source
    assert marked.source == {"simhash": {"group": marked.group}}
    assert (counted.stories, counted.has_more) == ([], True)
    assert (len(counted.facets["source"]), counted.approximate_facets) == (2, ["source"])


def test_nothing_judged_and_nothing_found(site):
    with Index(site.server.url, f"{site.name}-2") as index:
        assert [(one.group, one.size) for one in index.search().stories] == [(None, 1)] * 8
    with site.open() as index:
        page = index.search("nowhere", sort="published", facets="source")
    assert (page.total, page.stories, page.has_more, page.facets) == (0, [], False, {"source": {}})


@pytest.mark.client
def test_two_requests_through_the_user_s_client(site, proxy):
    kind = opensearchpy.OpenSearch if site.server.is_opensearch else elasticsearch.Elasticsearch
    options = {"sort": "published:desc", "facets": "source", "show": "title", "highlight": "text"}
    with closing(kind(proxy.url)) as client, Index(client, site.name) as index:
        first = index.search(story(4), **options)
        before = len(proxy.requests)
        assert index.search(story(4), **options) == first
    assert len(proxy.requests) - before == 2
    assert [one.size for one in first.stories] == [9]


def test_awaited(site):
    async def search():
        async with AsyncIndex(site.server.url, site.name) as index:
            return await index.search(FLOOD, facets="source")

    with site.open() as index:
        assert asyncio.run(search()) == index.search(FLOOD, facets="source")


def test_many_stories_are_an_estimate(server_place):
    server_place.create()
    with server_place.open() as index:
        list(index.ingest({"id": n, "text": story(n // 2), "desk": "a"} for n in range(300)))
        first, last = index.search(facets="desk"), index.search(offset=145)
    assert (first.total, first.total_is_approximate) == (pytest.approx(150, abs=1), True)
    assert first.approximate_facets == ["desk"]
    assert (last.total, last.total_is_approximate, len(last.stories)) == (150, False, 5)


def test_one_id_under_several_routings(server_place):
    server_place.create(shards=8)
    for rank, routing in enumerate([*({"routing": name} for name in "abcdef"), {}]):
        server_place.server.request("PUT", f"{server_place.name}/_doc/x", {"n": rank}, **routing)
    ranks = sorted(hit["_source"]["n"] for hit in server_place.hits())
    assert ranks[-1] == 6
    assert len(ranks) > 2
    with server_place.open() as index:
        pages = all_pages(index, None, 1, sort="n", show="n")
    assert [page.stories[0].source["n"] for page in pages] == ranks


def test_many_routed_hits(server_place):
    server_place.create(shards=1)
    actions = [({"index": {"routing": f"r{n}"}}, {"n": n}) for n in range(601)]
    lines = [line for action in actions for line in action]
    server_place.server.request("POST", f"{server_place.name}/_bulk", lines, refresh=True)
    with server_place.open() as index:
        page = index.search(size=600, offset=1, sort="n", show="n")
    assert [one.source["n"] for one in page.stories] == list(range(1, 601))


def test_limits_that_are_lowered_meanwhile(server_place):
    server_place.create()
    with server_place.open() as index:
        list(index.ingest({"id": n, "text": story(n % 4), "n": n} for n in range(20)))
        before = index.search(offset=1, sort="n", show="n")
        limits = {"max_inner_result_window": 2, "max_terms_count": 2}
        server_place.server.request("PUT", f"{server_place.name}/_settings", limits)
        assert index.search(offset=1, sort="n", show="n") == before
    assert [(one.size, len(one.copies)) for one in before.stories] == [(5, 3)] * 3


def test_a_hit_that_is_too_long_to_highlight(server_place):
    server_place.create(**{"highlight.max_analyzed_offset": 50})
    server_place.put({"a": {"text": f"flood {story(2)}"}})
    with server_place.open() as index:
        (one,) = index.search("flood", highlight="text").stories
    assert one.highlight["text"][0].startswith("<em>flood</em>")


def test_a_text_of_too_many_words(site):
    with site.open() as index, pytest.raises(UsageError, match="more words or clauses"):
        index.search(story(2, words=100_000))


def versions():
    """A story whose first version matches "flood" best, and another story."""
    titles = {"old": "flood flood", "new": "flood and bridge", "other": "flood vote"}
    return [
        {"id": id, "text": story(4 if id == "other" else 2), "title": title, "n": n}
        for n, (id, title) in enumerate(titles.items())
    ]


@pytest.mark.parametrize("offset", [0, 1])
def test_a_preferred_keeper_is_shown_where_it_matches(server_place, offset):
    server_place.create(shards=1)
    first = [{"id": "first", "text": story(6), "title": "flood flood flood"}][:offset]
    with server_place.open(prefer="n:desc") as index:
        list(index.ingest([*first, *versions()]))
    with server_place.open() as index:
        one, other = index.search(FLOOD, offset=offset, show="n", highlight="title").stories
        (filtered,) = index.search(FLOOD, filter={"term": {"n": 0}}).stories
        (unmatched,) = index.search({"term": {"n": 0}}).stories
    assert (one.id, one.source, [copy.id for copy in one.copies]) == ("new", {"n": 1}, ["old"])
    assert one.highlight == {"title": ["<em>flood</em> and bridge"]}
    assert one.score > other.score
    assert filtered.id == unmatched.id == "old"


def test_only_a_promoted_keeper_is_shown(server_place, proxy, monkeypatch):
    server_place.create()
    with server_place.open() as editor, Index(proxy.url, server_place.name) as reader:
        list(editor.ingest({"id": n, "text": story(n // 3), "n": n} for n in range(6)))

        def shown(index):
            return [one.id for one in index.search(sort="n:desc").stories]

        assert shown(editor) == shown(reader) == ["5", "2"]
        promotion = editor.overrides.promote("1")
        assert shown(editor) == ["5", "1"]
        monkeypatch.setattr("es_simhash.pipeline.view.TRUSTED_SECONDS", 0)
        assert shown(reader) == ["5", "1"]
        proxy.on("es-simhash-overrides/_search").fail(403)
        assert shown(reader) == ["3", "1"]
        editor.overrides.undo(promotion.id)
        assert shown(reader) == ["5", "2"]


def test_a_reader_who_cannot_see_the_mapping(site, proxy):
    proxy.on(site.name, "GET", times=None).fail(403)
    with Index(proxy.url, site.name) as reader, site.open() as index:
        assert reader.search(FLOOD) == index.search(FLOOD)


def test_a_best_hit_that_is_deleted_meanwhile(server_place, proxy):
    server_place.create()
    with Index(proxy.url, server_place.name) as index:
        texts = {"first": story(4), "a": story(2), "b": story(2)}
        list(index.ingest({"id": id, "text": texts[id], "n": n} for n, id in enumerate(texts)))
        proxy.on("_msearch", nth=2).run(lambda _: server_place.delete("a"))
        (second,) = index.search(offset=1, sort="n", show="n").stories
    assert (second.id, second.size, second.source) == ("b", 1, {"n": 2})


def lose_a_shard(reply):
    reply["_shards"]["successful"] -= 1


def fail_a_shard(reply):
    shards = reply["_shards"]
    failure = {"shard": 0, "reason": {"type": "i_o_exception", "reason": "disk"}}
    shards["failures"] = [*shards.get("failures", []), failure]
    shards.update(successful=shards["successful"] - 1, failed=shards["failed"] + 1)


def time_out(reply):
    reply["timed_out"] = True


def spoil(fault, position, harm):
    def effect(request, forward):
        reply = forward(request)
        body = reply.json
        harm(body["responses"][position])
        return reply.with_json(body)

    fault.effect = effect


@pytest.mark.parametrize("harm", [lose_a_shard, fail_a_shard, time_out])
@pytest.mark.parametrize(("nth", "position"), [(1, 0), (1, 1), (2, 0), (2, 1)])
def test_an_incomplete_search_is_an_error(site, proxy, nth, position, harm):
    spoil(proxy.on("_msearch", nth=nth, times=None), position, harm)
    with closing(connect(proxy.url, retry_for=0)) as server, pytest.raises(IncompleteSearchError):
        Index(server, site.name).search(FLOOD, offset=1, show="title")


def test_a_busy_server_is_asked_again(site, proxy):
    busy = {"status": 429, "error": {"type": "es_rejected_execution_exception", "reason": "full"}}
    spoil(proxy.on("_msearch"), 1, lambda reply: reply.update(busy))
    with Index(proxy.url, site.name) as index:
        assert index.search(FLOOD) == index.search(FLOOD)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": -1}, "size is a whole number from 0"),
        ({"offset": "10"}, "offset is a whole number"),
        ({"offset": 9990}, "must stay below 10,000"),
        ({"copies": 100}, "at most 99"),
        ({"facets": ["sorce"]}, "cannot count 'sorce'"),
        ({"sort": "published:down"}, "cannot sort by 'published:down'"),
        ({"sort": {"published": "down"}}, "asc or desc"),
        ({"sort": [3]}, "cannot sort by 3"),
        ({"query": ["flood"]}, "a text or a dictionary"),
    ],
)
def test_wrong_arguments(site, options, message):
    with site.open() as index, pytest.raises(UsageError, match=message):
        index.search(**options)


def test_what_cannot_be_searched(site, server_place, tmp_path):
    with site.open() as index, pytest.raises(StoreError, match="unknown query"):
        index.search({"mach": {"title": "flood"}})
    for name in (server_place.name, f"{server_place.name}-*"):
        missing = pytest.raises(UnsuitableIndexError, match="there is no index")
        with Index(site.server.url, name) as index, missing:
            index.search("flood")
    server_place.put({"a": {"text": "flood", **index_fields("flood")}})
    with server_place.open() as index, pytest.raises(UnsuitableIndexError, match="before our map"):
        index.search("flood")
    assert "on a server" in run("search", "x", "--index", tmp_path / "a.db", expect=2).error


def test_the_command_and_hostile_text(server_place):
    server_place.create()
    text = f"<img src=x> flood \x1b[2J {story(2)}"
    with server_place.open(fields="body") as index:
        list(index.ingest({"id": id, "body": text, "by": f"\x1b[1m{id}", "n": 1} for id in "ab"))
    server_place.put({"c": {"body": "a flood", "by": "c"}, "d": {"body": "a drought"}})
    arguments = ["search", 'flood: ("', *server_place.arguments, "--sort", "by", "--show", "by"]

    printed = run(*arguments, "--facet", "n")
    assert printed.out.splitlines() == [
        "a  2 documents",
        r"  by: \x1b[1ma",
        r"    also  b  by: \x1b[1mb",
        "c  no verdict yet",
        "  by: c",
        "Stories by n",
        "        1  1",
    ]
    assert printed.err == "2 stories\n"
    assert r"<img src=x> flood \x1b[2J" in run("search", "flood", *server_place.arguments).out

    (page,) = run(*arguments, "--json", "--highlight", "body", "--size", 1, "--facet", "n").lines
    assert (page["total"], page["has_more"]) == (2, True)
    assert page["facets"] == {"n": [{"value": 1, "stories": 1}]}
    (first,) = page["stories"]
    assert first["highlight"]["body"][0].startswith("&lt;img src=x&gt; <em>flood</em>")
    assert first["copies"][0]["source"] == {"by": "\x1b[1mb"}
