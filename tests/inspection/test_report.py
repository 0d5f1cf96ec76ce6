import json
import re
from collections import Counter

import pytest

from es_simhash import SimhashWarning, UsageError, dedup, report
from tests.command import run, write_lines
from tests.inspection.samples import NEWS, NEWS_FILE, RELATIONS, STORIES, drifting, fill, stories
from tests.texts import story


def written(page):
    return json.loads(re.search('id="data">(.*?)</script>', page.read_text("utf-8"))[1])


def summary(found):
    return {
        "totals": (found.documents, found.duplicates, found.groups, found.figures_differ),
        "no_text": found.no_text,
        "distances": found.distances,
        "similarities": found.similarities,
        "sizes": [group.size for group in found.largest_groups],
        "lowest": [pair.duplicate.similarity for pair in found.weakest_pairs],
    }


def test_an_index_and_its_file_give_the_numbers_of_dedup(place):
    documents = [*NEWS, *drifting(60)]
    verdicts = [verdict for verdict in dedup(documents, match="similar") if verdict.duplicate_of]
    copies = Counter(verdict.duplicate_of for verdict in verdicts)
    expected = {
        "totals": (len(documents), len(verdicts), len(copies), 1),
        "no_text": 1,
        "distances": Counter(verdict.distance for verdict in verdicts),
        "similarities": Counter(verdict.similarity for verdict in verdicts),
        "sizes": [count + 1 for _, count in copies.most_common(5)],
        "lowest": sorted(verdict.similarity for verdict in verdicts)[:8],
    }
    assert summary(report(documents, groups=5, pairs=8, match="similar")) == expected
    fill(place, documents, match="similar")
    with place.open() as index:
        assert summary(index.report(groups=5, pairs=8)) == expected


def both_reports(place, documents, show=(), **settings):
    fill(place, documents, **settings)
    with place.open() as index:
        return report(documents, show=show, **settings), index.report(show=show)


def test_the_story_rule_gives_relations_and_reasons(place):
    for found in both_reports(place, STORIES, ["title", "rank"], match="story"):
        assert found.relations == {"copy": 1, "shorter": 1, "longer": 1}
        pairs = {pair.duplicate.id: pair for pair in found.weakest_pairs}
        assert {id: (p.keeper.id, p.duplicate.relation) for id, p in pairs.items()} == RELATIONS
        cut = pairs["bridge-cut"]
        assert cut.reasons[::2] == ("100% of B is in A", "A has substantial text that B lacks")
        assert cut.duplicate.fields == {"title": "Bridge shuts on Monday", "rank": "2"}
        assert found.largest_groups[0].keeper.fields["title"] == STORIES[0]["title"]


def test_a_reason_counts_the_other_stories_that_have_the_shared_text(place):
    footer = story(100, words=200)
    texts = [f"{story(2 * seed, words=100)}. {footer}" for seed in range(4)]
    for found in both_reports(place, [*texts, f"Updated: {texts[0]}"], match="story"):
        (pair,) = found.weakest_pairs
        # Three have the footer, but each holds only a sample of its passages.
        assert re.fullmatch("the shared text is common to [23] other stories", pair.reasons[-1])


@pytest.mark.parametrize("settings", [{"match": "story"}, {"recipe": "prose"}], ids=str)
def test_only_the_prose_is_shown_where_only_prose_counts(place, settings):
    texts = [f"[More](https://example.org/{name}) {story(2)}" for name in ("one", "two")]
    for found in both_reports(place, texts, **settings):
        (passage,) = found.weakest_pairs[0].passages()
        assert passage.b.split() == ["More", *story(2).split()]


def test_a_text_that_is_only_a_link_shows_it():
    (pair,) = report(["See https://example.org/one"] * 2, match="story").weakest_pairs
    assert pair.keeper.text == "See https://example.org/one"


def test_an_editors_merge_is_its_own_reason(place):
    fill(place, stories([0, 0]))
    with place.open() as index:
        index.overrides.merge("0-0", "1-0")
        found = index.report()
    assert found.weakest_pairs[0].reasons == ("an editor put them in one story",)


def test_a_field_to_show_that_nothing_has():
    with pytest.warns(SimhashWarning, match="has anything in titel; check --show"):
        report(NEWS, show=["source", "titel"])
    with pytest.raises(UsageError, match="show takes names of fields"):
        report(NEWS, show=[""])


def test_the_command_shows_a_column_of_a_table(tmp_path):
    table = tmp_path / "a.csv"
    table.write_text(f"id,title,text\na,First,{story(2)}\nb,Second,{story(2)}\n")
    run("report", table, "--show", "title", "-o", tmp_path / "page.html")
    assert written(tmp_path / "page.html")["pairs"][0]["b"]["fields"] == {"title": "Second"}


def test_the_page_admits_what_the_index_lacks(place, tmp_path):
    fill(place, NEWS, match="similar")
    place.delete("metro")
    place.put({"late": {"text": story(0)}})
    page = tmp_path / "page.html"
    (totals,) = run("report", *place.arguments, "-o", page, "--json").lines
    assert (totals["duplicates"], totals["pending"]) == (4, 1)
    overview = written(page)["overview"]
    assert (overview["pending"], overview["largest_groups"][0]["keeper"]) == (1, None)


def test_only_the_documents_shown_are_read(server_place, proxy):
    fill(server_place, stories([1] * 300))
    server_place.server = proxy
    with server_place.open() as index:
        assert index.report(groups=2, pairs=3).groups == 300
    assert not proxy.sent("scroll")
    assert sum(len(request.json["docs"]) for request in proxy.sent("_mget")) <= 2 + 3 + 2 + 3


@pytest.mark.filterwarnings("ignore:repeated ids")
def test_a_repeated_id_shows_the_right_keeper():
    (pair,) = report([{"id": "x", "text": story(seed)} for seed in (0, 2, 4, 2)]).weakest_pairs
    assert pair.keeper.text == pair.duplicate.text == story(2)


def test_long_documents_make_a_short_page():
    text = story(0, words=20_000)
    found = report([text, f"Updated {text}"])
    assert [p.b for p in found.weakest_pairs[0].passages() if not p.same] == ["Updated "]
    assert found.weakest_pairs[0].is_cut
    assert len(found.html()) < len(report([]).html()) + 20_000


def test_every_kind_and_every_listed_member_has_its_pair(place):
    fill(place, STORIES, match="story")
    with place.open() as index:
        both = index.report(pairs=1, groups=1), report(STORIES, match="story", pairs=1, groups=1)
    for found in both:
        pairs = (*found.weakest_pairs, *found.other_pairs)
        assert sorted(pair.duplicate.id for pair in pairs) == sorted(RELATIONS)


def test_unreadable_records_are_on_the_page_and_fail_the_command(tmp_path):
    records = write_lines(tmp_path / "a.jsonl", [*NEWS, {"text": {"body": "an object"}}])
    assert "a.jsonl:12" in run("report", records, "-o", tmp_path / "page.html", expect=1).err
    assert written(tmp_path / "page.html")["overview"]["failed"] == 1


def test_bad_input(tmp_path):
    records = write_lines(tmp_path / "a.jsonl", NEWS)
    assert "is also an input" in run("report", records, "-o", records, expect=2).err
    assert "no folder" in run("report", NEWS_FILE, "-o", tmp_path / "a/b.html", expect=2).err
    with pytest.raises(UsageError, match="1 to 1,000 groups and pairs"):
        report(NEWS, pairs=5000)
    with pytest.raises(UsageError, match="prefer is for an index"):
        report(NEWS, prefer="longest")


def test_colours_come_from_the_whole_texts_although_long_passages_are_cut():
    start, end = story(2, words=1300), story(4, words=1300)
    records = [{"id": "a", "text": f"{start} {end}"}, {"id": "b", "text": f"{end} {start}"}]
    (pair,) = report(records, match="story").weakest_pairs
    assert pair.reasons[0] == "100% of B is in A"
    assert all(passage.same for passage in pair.passages())
    shown = "".join(passage.b for passage in pair.passages())
    assert (shown[:100], shown[-100:]) == (end[:100], start[-100:])
