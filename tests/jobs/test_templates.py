"""What we do to templates and settings that other indices and aliases share."""

import pytest

from es_simhash import Index, SimhashWarning, mapping
from es_simhash.stores.server.templates import _successors
from tests.jobs.model import brief, records
from tests.stores import ServerPlace
from tests.texts import repost, story


def put_template(place, pattern, **more):
    body = {"index_patterns": [f"{place.name}{pattern}"], **more}
    place.server.request("PUT", f"_index_template/{place.name}", body)


def templates(place):
    """The index template of the place, and the names of ours."""
    request, ours = place.server.request, f"es-simhash-{place.name}*"
    (theirs,) = request("GET", f"_index_template/{place.name}")["index_templates"]
    components = request("GET", f"_component_template/{ours}", ok=(404,))["component_templates"]
    legacy = request("GET", f"_template/{ours}", ok=(404,))
    parts = theirs["index_template"].get("composed_of", [])
    return parts, [c["name"] for c in components] + [*legacy]


def rolling(place, suffix=""):
    alias = ServerPlace(place.server, place.name + suffix)
    alias.create_rolling()
    return alias


def lose_first_index(place):
    place.roll_over()
    place.server.request("DELETE", f"{place.name}-000001")


@pytest.mark.parametrize("has_template", [True, False])
def test_settings_outlive_the_old_indices_and_reach_no_sibling(server_place, has_template):
    if has_template:
        put_template(server_place, "-*")
    news = rolling(server_place)
    news.open(fields="body").setup()
    sport, other = rolling(server_place, "-0.sport"), rolling(server_place, "-other")
    sport.open(fields="title").setup()
    for place in (news, sport, other):
        lose_first_index(place)
    fields = [place.open().settings.fields for place in (news, sport, other)]
    assert fields == [("body",), ("title",), ("text",)]

    news.open().uninstall()
    assert [place.open().settings.fields for place in (news, sport)] == [("text",), ("title",)]


def test_inherited_settings_can_be_changed(server_place):
    news = rolling(server_place)
    news.open(recipe="classic").setup()
    lose_first_index(news)
    news.open(recipe="words").backfill(change_settings=True)
    changed = news.open().settings
    assert "words" in changed.recipe
    news.roll_over()
    assert news.open().settings == changed


def test_a_managed_template_is_left_alone(server_place):
    put_template(server_place, "-*", _meta={"managed": True})
    news = rolling(server_place)
    with pytest.warns(SimhashWarning, match="is managed"):
        list(news.open().ingest(records(a=story(1))))
    news.roll_over()
    with pytest.warns(SimhashWarning, match="is managed"):
        assert brief(news.open().ingest(records(b=repost(1)))) == [("b", "duplicate", "a")]
    assert templates(news) == ([], [])


@pytest.mark.parametrize("job", ["uninstall", "setup"])
def test_a_component_with_settings_for_every_index_is_removed_or_replaced(server_place, job):
    """The first release wrote such components, into managed templates too."""
    server, component = server_place.server, f"es-simhash-{server_place.name}-simhash"
    news = rolling(server_place)
    Index(server.url, f"{news.name}-000001", fields="body").setup()
    (about,) = server.request("GET", f"{news.name}/_mapping").values()
    ours = mapping() | {"_meta": about["mappings"]["_meta"]}
    server.request("PUT", f"_component_template/{component}", {"template": {"mappings": ours}})
    put_template(news, "-*", composed_of=[component], _meta={"managed": True})
    lose_first_index(news)

    getattr(news.open(), job)()
    kept = [component] if job == "setup" else []
    assert templates(news) == (kept, kept)
    assert news.open().settings.fields == (("body",) if kept else ("text",))
    assert rolling(server_place, "-other").open().settings.fields == ("text",)


@pytest.mark.filterwarnings("ignore:after a rollover")  # some servers refuse it, and some do not
def test_a_composable_template_that_our_legacy_one_would_overlap(server_place):
    put_template(server_place, "-*-*")
    news = rolling(server_place)
    list(news.open().ingest(records(a=story(1))))
    news.roll_over()
    assert brief(news.open().ingest(records(b=repost(1)))) == [("b", "duplicate", "a")]
    assert templates(news)[0] == []


@pytest.fixture
def tenants(created):
    """Two filtered aliases of one index, each with a document."""
    places = [ServerPlace(created.server, f"{created.name}-{name}") for name in "ab"]
    for name, place in zip("ab", places, strict=True):
        alias = {"filter": {"term": {"tenant": name}}}
        created.server.request("PUT", f"{created.name}/_alias/{place.name}", alias)
        list(place.open(fields="body").ingest([{"id": name, "tenant": name, "body": story(1)}]))
    return places


def test_uninstall_through_a_filtered_alias_leaves_the_others_their_settings(created, tenants):
    a, b = tenants
    with pytest.warns(SimhashWarning, match="keeps our settings, for 1 documents"):
        assert a.open().uninstall() == 1
    assert b.open().settings.fields == ("body",)
    assert [match.id for match in b.open().find(repost(1))] == ["b"]
    assert b.open().uninstall() == 1
    assert not created.mappings().get("_meta")


def test_changing_settings_through_a_filtered_alias_warns(tenants):
    with pytest.warns(SimhashWarning, match="hold for all of index"):
        tenants[0].open(recipe="words").backfill(change_settings=True)


@pytest.mark.parametrize(
    ("index", "pattern"),
    [
        ("news-000001", "news-0*"),
        ("news-2026.03.01-1", "news-*.*.*-0*"),
        ("app1-2026-03-01-13-000001", "app1-*-*-*-*-0*"),
        ("tenant-42-20260301-000001", "tenant-42-*-0*"),
        ("news_2026.03-eu-000001", "news_*.*-eu-0*"),
        ("news-01.03.2026-000001", "news-*.*.*-0*"),
        ("news-2026-w09-000001", "news-*-w*-0*"),
        ("news2026.03.01-000001", "news*.*.*-0*"),
    ],
)
def test_our_template_covers_later_dates_however_they_are_written(index, pattern):
    assert _successors(index) == pattern


def test_settings_reach_the_index_of_the_next_day(server_place):
    request, news = server_place.server.request, server_place.name
    request("PUT", f"{news}-2026-03-01-000001", {"aliases": {news: {"is_write_index": True}}})
    server_place.open(fields="body").setup()
    request("POST", f"{news}/_rollover/{news}-2026-03-02-000002")
    request("DELETE", f"{news}-2026-03-01-000001")
    assert server_place.open().settings.fields == ("body",)
