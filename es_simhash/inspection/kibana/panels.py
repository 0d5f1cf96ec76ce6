"""What the dashboard shows.

The charts are aggregation-based, the one kind that Kibana 8, Kibana 9 and OpenSearch Dashboards
share. Queries are in Lucene's syntax, which all three hand to the server as it is.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from es_simhash.core.format.marks import BAND_FIELDS, STALE, UNJUDGED
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.threshold import DEFAULT_SIMILARITY
from es_simhash.core.settings import Settings

GRID_WIDTH = 48
_SIMILARITY_MARGIN, _DISTANCE_MARGIN = 0.1, 1
"""A match this near the threshold is borderline."""


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    query: str
    kind: str
    buckets: list[Json]
    """Aggregations, outermost first. The measure is always the number of documents."""
    params: Json
    width: int
    height: int


@dataclass(frozen=True)
class Panels:
    target: str
    settings: Settings
    time_field: str | None
    source_field: str | None

    @property
    def duplicates(self) -> str:
        return f"{self.target}.duplicate:true"

    @property
    def borderline(self) -> str:
        rule, edges = self.settings, []
        if rule.match:  # a cut copy or an update is rightly less similar, but a plain copy is not
            unlike = f"{self.target}.similarity:<{DEFAULT_SIMILARITY:g}"
            edges.append(f"({self.target}.relation:copy AND {unlike})")
        if rule.min_similarity is not None:
            edges.append(f"{self.target}.similarity:<{rule.min_similarity + _SIMILARITY_MARGIN:g}")
        if rule.max_distance is not None:
            edges.append(f"{self.target}.distance:>={max(1, rule.max_distance - _DISTANCE_MARGIN)}")
        edges.append(f"{self.target}.figures_differ:true")
        return f"{self.duplicates} AND ({' OR '.join(edges)})"

    def overview(self) -> Iterator[Chart]:
        target, duplicates = self.target, self.duplicates
        unjudged = (
            f"(*:* AND NOT _exists_:{target}.settings) OR {target}.settings:({UNJUDGED} OR {STALE})"
        )
        coverage = {
            "Documents": "*:*",
            "Fingerprinted": f"_exists_:{target}.fingerprint",
            "No verdict yet": unjudged,
            "Duplicates": duplicates,
            "Other figures": f"{target}.figures_differ:true",
        }
        numbers = {
            "type": "metric",
            "metric": {"labels": {"show": True}, "style": {"fontSize": 36}},
        }
        buckets = [_filters("group", coverage)]
        yield Chart("coverage", "Coverage", "", "metric", buckets, numbers, GRID_WIDTH, 7)

        verdicts = {"Duplicates": duplicates, "Keepers and others": self._keepers}
        ring = {"type": "pie", "isDonut": True, "addTooltip": True, "labels": {"show": True}}
        rings = 2 if self.settings.match else 1
        width = {1: 16, 2: 12}[rings] if self.time_field else GRID_WIDTH // rings
        buckets = [_filters("segment", verdicts)]
        yield Chart("rate", "Duplicate rate", "", "pie", buckets, ring, width, 13)
        if self.settings.match:
            buckets = [_commonest("segment", f"{target}.relation", 3, "Relation")]
            title = "Relation to the keeper (longer: has text of its own)"
            yield Chart("relations", title, duplicates, "pie", buckets, ring, width, 13)
        if self.time_field:
            over_time = _bucket("date_histogram", "segment", self.time_field, interval="auto")
            buckets = [over_time, _filters("group", verdicts)]
            shares = _bars("Share", mode="percentage", legend=True)
            title = "Duplicate rate over time"
            rest = GRID_WIDTH - rings * width
            yield Chart("rate-over-time", title, "", "histogram", buckets, shares, rest, 13)

        buckets = [
            _commonest("bucket", f"{target}.group", 100, "Group"),
            _commonest("bucket", f"{target}.duplicate_of", 1, "Keeper"),
        ]
        table = {"perPage": 10, "showPartialRows": False, "showTotal": False}
        yield Chart("groups", "Largest groups", duplicates, "table", buckets, table, 16, 15)

        bars = _bars("Duplicates")
        buckets = [_bucket("histogram", "segment", f"{target}.distance", interval=1)]
        yield Chart("distance", "Distance", duplicates, "histogram", buckets, bars, 16, 15)
        buckets = [_bucket("range", "segment", f"{target}.similarity", ranges=self._similarities())]
        yield Chart("similarity", "Similarity", duplicates, "histogram", buckets, bars, 16, 15)

    def by_source(self) -> Iterator[Chart]:
        if not self.source_field:
            return
        width = GRID_WIDTH // 2 if self.time_field else GRID_WIDTH
        verdicts = {"Reposts": self.duplicates, "Keepers and others": self._keepers}
        buckets = [
            _commonest("segment", self.source_field, 20, "Source"),
            _filters("group", verdicts),
        ]
        shares = _bars("Share", mode="percentage", legend=True)
        yield Chart(
            "sources", "Repost share by source", "", "histogram", buckets, shares, width, 15
        )
        if self.time_field:
            # With the stories outermost, they are the largest of the period and not of each bar.
            stories = _commonest("group", f"{self.target}.group", 10, "Group")
            buckets = [
                stories,
                _bucket("date_histogram", "segment", self.time_field, interval="auto"),
            ]
            title, bars = "Largest stories over time", _bars("Documents", legend=True)
            yield Chart("stories-over-time", title, "", "histogram", buckets, bars, width, 15)

    def band_balance(self) -> Chart:
        """A bar for each value of one band, commonest first. A spike at the left is skew."""
        band, bars = BAND_FIELDS[0], _bars("Keepers")
        buckets = [_commonest("segment", f"{self.target}.{band}", 256, "Value")]
        title = f"Balance of {band}"
        return Chart(band, title, self._keepers, "histogram", buckets, bars, GRID_WIDTH, 9)

    @property
    def _keepers(self) -> str:
        return f"{self.target}.duplicate:false"

    def _similarities(self) -> list[Json]:
        """Ranges, since a histogram's floating-point steps would put 0.7 in the bar below it."""
        edges = [step / 20 for step in range(int(20 * (self.settings.min_similarity or 0)), 21)]
        return [*({"from": low, "to": high} for low, high in pairwise(edges)), {"from": 1}]


def _bucket(kind: str, role: str, field: str, **params: object) -> Json:
    return {"type": kind, "schema": role, "params": {"field": field, **params}}


def _commonest(role: str, field: str, size: int, label: str) -> Json:
    return _bucket("terms", role, field, size=size, orderBy="1", order="desc", customLabel=label)


def _filters(role: str, queries: dict[str, str]) -> Json:
    filters = [{"label": label, "input": lucene(query)} for label, query in queries.items()]
    return {"type": "filters", "schema": role, "params": {"filters": filters}}


def lucene(query: str) -> Json:
    return {"language": "lucene", "query": query}


def _bars(label: str, *, mode: str = "normal", legend: bool = False) -> Json:
    axis = {"show": True, "style": {}, "labels": {"show": True, "filter": True, "truncate": 100}}
    across = {"id": "CategoryAxis-1", "type": "category", "position": "bottom", "title": {}}
    up = {"id": "ValueAxis-1", "name": "LeftAxis-1", "type": "value", "position": "left"}
    series = {"show": True, "type": "histogram", "mode": "stacked", "valueAxis": up["id"]}
    return {
        "type": "histogram",
        "addLegend": legend,
        "addTooltip": True,
        "legendPosition": "bottom",
        "grid": {"categoryLines": False},
        "categoryAxes": [{**axis, **across, "scale": {"type": "linear"}}],
        "valueAxes": [
            {**axis, **up, "scale": {"type": "linear", "mode": mode}, "title": {"text": label}}
        ],
        "seriesParams": [{**series, "data": {"id": "1", "label": label}}],
    }
