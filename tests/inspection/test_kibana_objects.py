"""The saved objects, as far as they can be checked with no Kibana."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest

from es_simhash import Index, SimhashWarning, UsageError, fingerprint, mapping
from es_simhash.core.settings import Settings, chosen_settings, resolve
from es_simhash.inspection.kibana.objects import Dashboard
from tests.command import run
from tests.inspection.samples import NEWS, ROOT, STORIES, fill
from tests.stores import ServerPlace

PRODUCTS = ["kibana", "opensearch-dashboards"]


@pytest.fixture(params=PRODUCTS)
def product(request):
    return request.param


@pytest.fixture(params=["similar", "story"])
def match(request):
    return request.param


@pytest.fixture(params=[(None, None), (None, "site"), ("published", None), ("published", "site")])
def objects(request, product, match):
    settings = resolve(chosen_settings(match=match))
    time, source = request.param
    dashboard = Dashboard("news", settings, "marks", time, product=product, source_field=source)
    return [json.loads(line) for line in dashboard.ndjson().splitlines()]


@pytest.fixture
def news(server_place):
    server_place.create()
    fill(server_place, NEWS, match="similar")
    return server_place


def dashboard_of(place, **options):
    with place.open() as index:
        return index.kibana(**options)


def named(dashboard, name):
    (saved,) = (one for one in dashboard.objects() if one["id"] == f"{dashboard.id}-{name}")
    return saved["attributes"]


def search_source(attributes):
    return json.loads(attributes["kibanaSavedObjectMeta"]["searchSourceJSON"])


def link_of(dashboard):
    formats = json.loads(named(dashboard, "data-view")["fieldFormatMap"])
    return formats["simhash.group"]["params"]["urlTemplate"]


def test_objects_fit_the_schema(objects, product):
    schema = json.loads((Path(__file__).parent / "schemas" / f"{product}.json").read_text())
    for saved in objects:
        jsonschema.Draft202012Validator(schema).validate(saved)


def test_every_reference_resolves(objects):
    present = {(saved["type"], saved["id"]) for saved in objects}
    assert len(present) == len(objects)
    for saved in objects[1:]:
        references, attributes = saved["references"], saved["attributes"]
        assert {(reference["type"], reference["id"]) for reference in references} <= present
        if saved["type"] == "dashboard":
            used = [panel["panelRefName"] for panel in json.loads(attributes["panelsJSON"])]
        else:
            used = [search_source(attributes)["indexRefName"]]
        assert used == [reference["name"].rpartition(":")[2] for reference in references]


def test_panels_tile_the_grid(objects):
    boxes = [panel["gridData"] for panel in json.loads(objects[-1]["attributes"]["panelsJSON"])]
    cells = [
        (box["y"] + y, box["x"] + x)
        for box in boxes
        for y in range(box["h"])
        for x in range(box["w"])
    ]
    assert sorted(cells) == [(y, x) for y in range(max(cells)[0] + 1) for x in range(48)]


def test_every_field_is_in_our_mapping(objects, match):
    text = json.dumps(objects)
    used = set(re.findall(r"\bmarks\.(\w+)", text))
    assert {"group", "band_0", "similarity"} < used
    assert used <= mapping("marks", match=match)["properties"]["marks"]["properties"].keys()
    assert "simhash." not in text


def request_for(aggs):
    """What Kibana would ask the server for a chart's buckets."""
    if not aggs:
        return {}
    kind, params = aggs[0]["type"], aggs[0]["params"]
    if kind == "filters":
        body = {"filters": {f["label"]: query_for(f["input"]) for f in params["filters"]}}
    elif kind == "date_histogram":
        body = {"field": params["field"], "calendar_interval": "day", "format": "MM-dd"}
    else:
        body = {key: params[key] for key in params.keys() & {"field", "size", "interval", "ranges"}}
    return {"aggs": {"by": {kind: body, **request_for(aggs[1:])}}}


def query_for(query):
    assert query["language"] == "lucene"
    return {"query_string": {"query": query["query"] or "*:*"}}


def counts_in(reply):
    if "by" not in reply:
        return reply["doc_count"]
    buckets = reply["by"]["buckets"]
    if isinstance(buckets, list):
        buckets = {bucket.get("key_as_string", bucket["key"]): bucket for bucket in buckets}
    return {key: counts_in(bucket) for key, bucket in buckets.items() if bucket["doc_count"]}


def found_by(place, query):
    reply = place.server.request("POST", f"{place.name}/_search", {"query": query})
    return {hit["_id"] for hit in reply["hits"]["hits"]}


def test_each_chart_counts_right_on_a_server(news):
    news.put({"late": {"text": "Not judged yet", "published": "2026-03-06T09:00:00Z"}})
    dashboard = dashboard_of(news, time_field="published", source_field="source")
    charts = {}
    for saved in dashboard.objects():
        if saved["type"] == "visualization":
            count, *buckets = json.loads(saved["attributes"]["visState"])["aggs"]
            assert count["type"] == "count"
            query = query_for(search_source(saved["attributes"])["query"])
            body = {"size": 0, "query": query, **request_for(buckets)}
            reply = news.server.request("POST", f"{news.name}/_search", body)
            charts[saved["id"].removeprefix(f"{dashboard.id}-")] = counts_in(reply["aggregations"])

    stored = news.documents()
    group = {id: document["simhash"]["group"] for id, document in stored.items() if id != "late"}
    keepers = ["metro", "bridge", "tea", "bakery-results", "owls", "library"]
    shares, days = defaultdict(Counter), defaultdict(Counter)
    for id, group_id in group.items():
        kind = "Reposts" if stored[id]["simhash"]["duplicate"] else "Keepers and others"
        shares[stored[id]["source"]][kind] += 1
        days[group_id][stored[id]["published"][5:10]] += 1
    copies = [marks for d in stored.values() if (marks := d.get("simhash", {})).get("duplicate")]
    ranges = {"0.85-0.9": 0.85, "0.9-0.95": 0.9, "0.95-1.0": 0.95, "1.0-*": 1}
    copy, other = "Duplicates", "Keepers and others"
    assert charts == {
        "coverage": {
            "Documents": 12,
            "Fingerprinted": 10,
            "No verdict yet": 1,
            "Duplicates": 4,
            "Other figures": 1,
        },
        "rate": {copy: 4, other: 7},
        "rate-over-time": {
            "03-02": {copy: 1, other: 2},
            "03-03": {copy: 2, other: 1},
            "03-04": {copy: 1, other: 1},
            "03-05": {other: 2},
            "03-06": {other: 1},
        },
        "groups": {
            group["metro"]: {"metro": 2},
            group["bridge"]: {"bridge": 1},
            group["bakery-results"]: {"bakery-results": 1},
        },
        "distance": Counter(marks["distance"] for marks in copies),
        "similarity": Counter(
            max(key for key, low in ranges.items() if low <= marks["similarity"])
            for marks in copies
        ),
        "sources": shares,
        "stories-over-time": days,
        "band_0": Counter(fingerprint(stored[id]["text"]).bands[0] for id in keepers),
    }


@pytest.mark.parametrize(
    ("rule", "borderline"),
    [
        ({"match": "similar"}, {"bakery-corrected"}),
        ({"min_similarity": 0.85}, {"bakery-corrected", "bridge-web", "metro-repost"}),
        ({"max_distance": 7}, {"bakery-corrected", "metro-repost"}),
    ],
)
def test_saved_searches_on_a_server(server_place, rule, borderline):
    duplicates = {v.id for v in fill(server_place, NEWS, **rule) if v.duplicate_of}
    dashboard = dashboard_of(server_place)
    for name, expected in (("duplicates", duplicates), ("borderline", borderline)):
        query = query_for(search_source(named(dashboard, name))["query"])
        assert found_by(server_place, query) == expected


def test_relations_and_shown_fields_on_a_server(server_place):
    words = STORIES[0]["text"].split()
    noisy = " ".join(word if at % 7 else word[::-1] for at, word in enumerate(words))
    fill(server_place, [*STORIES, {"id": "noisy", "text": noisy}], match="story")
    dashboard = dashboard_of(server_place, show=["title", "text"])
    assert named(dashboard, "duplicates")["columns"][:3] == ["title", "text", "simhash.relation"]
    assert "columns:!('title'," in link_of(dashboard)
    _, *buckets = json.loads(named(dashboard, "relations")["visState"])["aggs"]
    reply = server_place.server.request(
        "POST", f"{server_place.name}/_search", request_for(buckets)
    )
    assert counts_in(reply["aggregations"]) == {"copy": 2, "shorter": 1, "longer": 1}
    borderline = query_for(search_source(named(dashboard, "borderline"))["query"])
    assert found_by(server_place, borderline) == {"noisy"}


def test_a_group_links_to_its_members(news):
    dashboard = dashboard_of(news)
    group = news.documents()["metro"]["simhash"]["group"]
    url = unquote(link_of(dashboard).replace("{{value}}", group))
    assert f"index:'{dashboard.id}-data-view'" in url
    (kql,) = re.findall(r"query:'(.*?)'", url)  # a phrase reads the same in Lucene's syntax
    members = found_by(news, {"query_string": {"query": kql}})
    assert members == {"metro", "metro-repost", "metro-traditional"}


@pytest.mark.parametrize(
    "console", ["https://desk.example/_simhash/", "https://u:p@desk.example/_simhash"]
)
def test_a_group_links_to_its_page_in_the_console(console):
    link = link_of(Dashboard("news-*,{{x}}", Settings(), console=console))
    assert link == "https://desk.example/_simhash/#/news-%2A%2C%7B%7Bx%7D%7D/story/{{value}}"


def test_a_source_field_must_hold_whole_values(news):
    with pytest.raises(UsageError, match="cannot count 'missing'"):
        dashboard_of(news, source_field="missing")


def test_the_documented_band_query_finds_the_copies(news):
    (kql,) = re.findall(r"```kql\n(.*?)```", (ROOT / "docs/inspection.md").read_text("utf-8"), re.S)
    found = found_by(news, {"query_string": {"query": kql}})
    assert found >= {"metro", "metro-repost", "metro-traditional"}
    assert re.findall(r'"(\d{8})"', kql) == list(fingerprint(NEWS[0]["text"]).bands)


def test_names_stay_text_in_the_link():
    link = link_of(Dashboard("新闻'),x:(", Settings(fields=("it's!&{{value}}#正文",))))
    assert "columns:!('it!'s!!%26%7B%7Bvalue%7D%7D%23%E6%AD%A3%E6%96%87'," in link
    assert "x:(" not in link


def test_no_id_is_shared_between_indices_targets_or_spaces():
    variants = [{}, {"index": "other"}, {"target": "titles"}, {"space": "desk"}]
    dashboards = [Dashboard(**{"index": "news", "settings": Settings()} | v) for v in variants]
    ids = [saved["id"] for dashboard in dashboards for saved in dashboard.objects()]
    assert len(set(ids)) == len(ids)


def test_the_ready_file_is_what_the_example_index_gives(server_place, tmp_path):
    news = server_place
    news.create()
    fill(news, NEWS)
    run("kibana", *news.arguments, "--time-field", "published", "-o", tmp_path / "made.ndjson")
    made = (tmp_path / "made.ndjson").read_text()
    made = made.replace(dashboard_of(news).id, Dashboard("news", resolve({})).id)
    assert made.replace(news.name, "news") == (ROOT / "examples/news.kibana.ndjson").read_text()


def test_a_time_field_must_hold_dates(news):
    for field in ("missing", "source", "source.keyword", "simhash.distance"):
        with pytest.raises(UsageError, match=f"has a date in '{field}'"):
            dashboard_of(news, time_field=field)


def test_an_index_that_is_not_ready_gets_a_warning(server, index_name):
    with pytest.warns(SimhashWarning, match="will be empty: there is no index"):
        dashboard_of(ServerPlace(server, index_name))


def test_a_file_needs_no_server(tmp_path, product):
    path = tmp_path / "news.ndjson"
    choices = ["--show", "title", "--source-field", "site", "--console", "http://desk.example"]
    result = run("kibana", "--index", "news", "--for", product, *choices, "-o", path)
    assert "default settings are assumed" in result.err
    chosen = {"show": ("title",), "source_field": "site", "console": "http://desk.example"}
    assert path.read_text() == Dashboard("news", resolve({}), product=product, **chosen).ndjson()


def test_bad_input(tmp_path):
    assert "say where it goes" in run("kibana", "--index", "news", expect=2).err
    with pytest.raises(UsageError, match="is a file"):
        Index.embedded(tmp_path / "a.db").kibana()
    with pytest.raises(UsageError, match="not a space's id"):
        Dashboard("news", Settings(), space="News desk")
    with pytest.raises(UsageError, match="the console's URL is not valid"):
        Dashboard("news", Settings(), console="desk.example")
    with pytest.raises(UsageError, match="has no spaces"):
        Dashboard("news", Settings(), product="opensearch-dashboards", space="desk")
