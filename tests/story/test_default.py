"""What worked under the threshold rule still works in an index that has the default rule."""

import pytest

from es_simhash import (
    Index,
    SimhashWarning,
    band_query,
    dedup,
    fingerprint,
    index_fields,
    mapping,
    rerank,
)
from tests.inspection.samples import STORIES
from tests.jobs.model import by_id, keeper_of, records
from tests.texts import excerpt, repost, story


@pytest.fixture
def own(server_place):
    """An index as a user's own code makes and fills it, with the text in a field of its choice."""
    server_place.create(mappings=mapping())
    server_place.put({str(n): {"text": story(n), **index_fields(story(n))} for n in (2, 3)})
    server_place.put({"elsewhere": {"body": story(4), **index_fields(story(4))}})
    return server_place


def found_ids(matches):
    return sorted(match.id for match in matches)


def test_documents_from_index_fields_are_found_and_keep_their_copies(own):
    index = own.open()
    assert [found_ids(some) for some in index.find_many([repost(2), "", repost(4)])] == [
        ["2"],
        [],
        ["elsewhere"],
    ]
    arrivals = records(a=repost(2), b=repost(4), blank="", c=story(5), d=repost(2))
    assert [v.duplicate_of for v in index.ingest(arrivals)] == ["2", "elsewhere", None, None, "2"]
    assert index.settings.match == "story"
    assert found_ids(index.find(story(2))) == ["2", "a", "d"]
    assert found_ids(index.find(id="elsewhere")) == ["b"]

    own.put({"late": {"text": repost(5), **index_fields(repost(5))}})
    assert found_ids(index.find(story(5))) == ["c", "late"]
    index.backfill()
    assert keeper_of(own.documents())["late"] == "c"


def test_a_document_from_index_fields_is_not_its_own_keeper(own):
    assert own.open().add({"id": "2", "text": repost(2)}).status == "unique"


def test_the_band_query_finds_judged_documents(own):
    list(own.open().ingest(records(a=story(6), b=story(6))))
    value = fingerprint(story(6))
    reply = own.server.request("POST", f"{own.name}/_search", {"query": band_query(value)})
    assert found_ids(rerank(reply, value)) == ["a", "b"]


def test_a_search_by_similarity_finds_what_it_would_under_the_threshold_rule(place, tmp_path):
    """Of many notices from one template, only the first few hold the keys of its text."""
    notices = [
        f"{story(2, 30)} {n}7 {n}1 {story(10 + 2 * n, 1)} {n}3 {story(4, 30)}" for n in range(30)
    ]
    texts = [*notices, *(excerpt(5, n) for n in range(0, 48, 4)), story(7), repost(7), "地震"]
    documents = [{"id": f"d{n}", "text": text} for n, text in enumerate(texts)]
    queries = [f"{story(2, 30)} {story(4, 30)}", excerpt(5, 21), repost(7, 2), "地震", story(9)]
    with place.open() as index, Index.embedded(tmp_path / "old.db", match="similar") as old:
        assert [v.status for v in index.ingest(documents)][:30].count("unique") > 20
        list(old.ingest(documents))
        for least in (0.7, 0.9):
            expected = list(map(found_ids, old.find_many(queries, min_similarity=least)))
            assert list(map(found_ids, index.find_many(queries, min_similarity=least))) == expected
        assert len(index.find(queries[0], min_similarity=0.7)) == 30
        assert found_ids(index.find(id="d42", min_similarity=0.7)) == ["d43"]


NOTICE = "Qtly div 12 cts vs 12 cts prior. Pay April 15. Record March 31."


def notices(field):
    titles = {"alder": "Alder Mills sets dividend", "harbor": "Harbor Glass sets dividend"}
    titles["again"] = titles["harbor"].upper()
    return [
        {"id": id, field: title, "text": NOTICE, "n": n}
        for n, (id, title) in enumerate(titles.items())
    ]


def warns_of_harbor():
    return pytest.warns(SimhashWarning, match="'harbor' .*Harbor Glass.* of 'alder' .*Alder Mills")


@pytest.mark.parametrize("keep", ["first", "longest"])
@pytest.mark.parametrize("field", ["title", "Subject"])
def test_dedup_keeps_a_notice_that_only_its_title_tells_apart(field, keep):
    with warns_of_harbor() as warned:
        verdicts = list(dedup(notices(field), remove="covered", keep=keep))
    assert ([verdict.covered_by for verdict in verdicts], len(warned)) == (
        [None, None, "harbor"],
        1,
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", [{"scope": "title"}, {"fields": ["title", "text"]}], ids=str)
def test_what_the_warning_advises_keeps_them_apart(settings):
    assert [v.duplicate_of for v in dedup(notices("title")[:2], **settings)] == [None, None]


@pytest.mark.filterwarnings("error")
def test_two_headlines_for_one_article_are_no_cause_to_warn():
    assert sum(verdict.status == "duplicate" for verdict in dedup(STORIES)) == 3


def test_skip_keeps_such_a_notice(place):
    first, *later = notices("title")
    list(place.open().ingest([first]))
    with warns_of_harbor(), place.open() as index:
        assert [index.add(notice, "skip").covered_by for notice in later] == [None, "harbor"]


@pytest.mark.filterwarnings("ignore:each document is updated")
def test_prune_keeps_such_a_notice(place, tmp_path):
    place.put(by_id(notices("subject")))
    with warns_of_harbor():
        place.open().backfill(order_by="n")
    assert place.open().prune(confirm=True, backup=tmp_path / "backup.jsonl").deleted == 1
    assert "alder" in place.documents()
