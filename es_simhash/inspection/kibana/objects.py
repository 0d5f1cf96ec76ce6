"""The saved objects, in the form that each product imports."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

from es_simhash.core.content import digest_of
from es_simhash.core.format.marks import DEFAULT_TARGET, checked_target
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.errors import UsageError
from es_simhash.inspection.kibana.panels import GRID_WIDTH, Chart, Panels, lucene
from es_simhash.stores.server.access import checked_url

Product = Literal["kibana", "opensearch-dashboards"]
ALL_TIME = ("now-100y", "now")

# The oldest formats that need no migration. Each product refuses a stamp newer than it knows.
_STAMPS = {
    "kibana": {
        "index-pattern": "8.0.0",
        "search": "8.0.0",
        "visualization": "8.5.0",
        "dashboard": "8.9.0",
    },
    "opensearch-dashboards": {
        "index-pattern": "7.6.0",
        "search": "7.9.3",
        "visualization": "7.10.0",
        "dashboard": "7.9.3",
    },
}
_DATA_VIEW_REFERENCE = "kibanaSavedObjectMeta.searchSourceJSON.index"
_VERDICT_COLUMNS = ("group", "duplicate_of", "similarity", "distance", "figures_differ")


@dataclass(frozen=True)
class Dashboard:
    """A dashboard for one index, with its data view, saved searches and charts."""

    index: str
    settings: Settings
    target: str = DEFAULT_TARGET
    time_field: str | None = None
    period: tuple[str, str] = ALL_TIME
    """The time range that it opens with."""
    product: Product = "kibana"
    space: str | None = None
    show: tuple[str, ...] = ()
    """Fields that the searches list before the text."""
    source_field: str | None = None
    """A field with whole values, for the charts by source."""
    console: str | None = None
    """The console's address. A group then links to its page there, and not to Discover."""

    def __post_init__(self) -> None:
        checked_target(self.target)
        if self.console is not None:
            checked_url(self.console, "the console's", 9280)
        if self.product not in _STAMPS:
            raise UsageError(f"product is {' or '.join(_STAMPS)}, not {self.product!r}")
        if self.space is not None and not self.is_for_kibana:
            raise UsageError("OpenSearch Dashboards has no spaces; leave out --space")
        if self.space is not None and not re.fullmatch(r"[a-z0-9_-]+", self.space):
            raise UsageError(
                f"{self.space!r} is not a space's id; copy what follows /s/ in its URL"
            )

    @property
    def is_for_kibana(self) -> bool:
        return self.product == "kibana"

    @property
    def id(self) -> str:
        """The other objects' ids begin with it.

        Kibana renames an id that another space holds, which would break the link to a group.
        """
        owner = "\n".join([self.index, self.target, self.space or "default"])
        return f"es-simhash-{digest_of(owner)[:10]}"

    def objects(self) -> list[Json]:
        panels = Panels(self.target, self.settings, self.time_field, self.source_field)
        borderline = self._search("borderline", "Borderline matches", panels.borderline)
        tiles = [
            *map(self._tile, panels.overview()),
            *map(self._tile, panels.by_source()),
            _Tile(borderline, "Borderline matches", GRID_WIDTH, 18),
            self._tile(panels.band_balance()),
        ]
        return [
            self._data_view(),
            self._search("duplicates", "Duplicates", panels.duplicates),
            *(tile.saved for tile in tiles),
            self._dashboard(tiles),
        ]

    def ndjson(self) -> str:
        """The file to import."""
        return "".join(f"{_compact(saved)}\n" for saved in self.objects())

    def install(self, url: str, **access: Any) -> str:
        """Import into the Kibana at `url`, over any earlier import. Returns the dashboard's URL.

        Takes `api_key`, `basic_auth`, `ca_certs`, `verify_certs` and `timeout`, as `connect` does.
        """
        from es_simhash.inspection.kibana.api import import_objects

        xsrf_header = "kbn-xsrf" if self.is_for_kibana else "osd-xsrf"
        home = import_objects(self.ndjson(), url, self.space, xsrf_header, **access)
        return f"{home}/app/dashboards#/view/{self.id}"

    @property
    def _data_view_id(self) -> str:
        return f"{self.id}-data-view"

    @property
    def _columns(self) -> list[str]:
        marks = [*["relation"] * bool(self.settings.match), *_VERDICT_COLUMNS]
        own = dict.fromkeys([*self.show, *self.settings.content_fields])
        return [*own, *(f"{self.target}.{mark}" for mark in marks)]

    @property
    def _group_url(self) -> str:
        if self.console is not None:
            # Without any password, which every reader of the dashboard would see.
            home = checked_url(self.console, "the console's", 9280).geturl()
            return f"{home}/#/{quote(self.index, safe='')}/story/{{{{value}}}}"
        columns = ",".join(map(_rison, self._columns))
        # Group ids are hex digits, so the value needs no escaping for KQL or rison.
        members = f"(language:kuery,query:'{self.target}.group:%22{{{{value}}}}%22')"
        return (
            "../app/discover#/?_g=(time:(from:now-100y,to:now%2B1y))"
            f"&_a=(index:'{self._data_view_id}',columns:!({columns}),query:{members})"
        )

    def _data_view(self) -> Json:
        link = {"type": "a", "urlTemplate": self._group_url, "labelTemplate": "{{value}}"}
        attributes = {
            "title": self.index,
            "fieldFormatMap": _compact({f"{self.target}.group": {"id": "url", "params": link}}),
        }
        if self.is_for_kibana:
            attributes["name"] = self._titled("Documents")
        if self.time_field:
            attributes["timeFieldName"] = self.time_field
        return self._saved("index-pattern", self._data_view_id, attributes, [])

    def _search(self, name: str, title: str, query: str) -> Json:
        sort = [[f"{self.target}.similarity", "asc"], [f"{self.target}.distance", "desc"]]
        return self._on_data_view("search", name, title, query, columns=self._columns, sort=sort)

    def _tile(self, chart: Chart) -> "_Tile":
        count = {"type": "count", "schema": "metric", "params": {}}
        aggs = [
            {"id": str(number), "enabled": True, **aggregation}
            for number, aggregation in enumerate([count, *chart.buckets], 1)
        ]
        state = {"title": chart.title, "type": chart.kind, "aggs": aggs, "params": chart.params}
        drawing = {"visState": _compact(state), "uiStateJSON": "{}"}
        saved = self._on_data_view("visualization", chart.name, chart.title, chart.query, **drawing)
        return _Tile(saved, chart.title, chart.width, chart.height)

    def _on_data_view(self, kind: str, name: str, title: str, query: str, **more: Any) -> Json:
        source = _search_source(query, indexRefName=_DATA_VIEW_REFERENCE)
        view = {"name": _DATA_VIEW_REFERENCE, "type": "index-pattern", "id": self._data_view_id}
        attributes = {"title": self._titled(title), **more, **source}
        return self._saved(kind, f"{self.id}-{name}", attributes, [view])

    def _dashboard(self, tiles: list["_Tile"]) -> Json:
        panels, references = [], []
        for number, (tile, place) in enumerate(zip(tiles, _places(tiles), strict=True)):
            kind, name = tile.saved["type"], f"panel_{number}"
            panel = {
                "title": tile.title,
                "panelIndex": str(number),
                "panelRefName": name,
                "gridData": {**place, "i": str(number)},
                "embeddableConfig": {},
                "version": _STAMPS[self.product]["dashboard"],
            }
            if self.is_for_kibana:
                panel["type"], name = kind, f"{number}:{name}"
            panels.append(panel)
            references.append({"name": name, "type": kind, "id": tile.saved["id"]})
        attributes = {
            "title": self._titled("Near-duplicates"),
            "panelsJSON": _compact(panels),
            "optionsJSON": _compact({"useMargins": True, "hidePanelTitles": False}),
            "timeRestore": bool(self.time_field),
            **_search_source(""),
        }
        if self.time_field:
            attributes["timeFrom"], attributes["timeTo"] = self.period
        return self._saved("dashboard", self.id, attributes, references)

    def _saved(self, kind: str, id: str, attributes: Json, references: list[Json]) -> Json:
        stamp = _STAMPS[self.product][kind]
        saved = {"type": kind, "id": id, "attributes": attributes, "references": references}
        if self.is_for_kibana:
            return saved | {"coreMigrationVersion": "8.8.0", "typeMigrationVersion": stamp}
        return saved | {"migrationVersion": {kind: stamp}}

    def _titled(self, title: str) -> str:
        where = self.index if self.target == DEFAULT_TARGET else f"{self.index} ({self.target})"
        return f"{title} in {where}"


@dataclass(frozen=True)
class _Tile:
    saved: Json
    title: str
    width: int
    height: int


def _places(tiles: list[_Tile]) -> Iterator[Json]:
    """Row by row. The tiles of a row fill it, and are equally high."""
    x = y = 0
    for tile in tiles:
        yield {"x": x, "y": y, "w": tile.width, "h": tile.height}
        x += tile.width
        if x == GRID_WIDTH:
            x, y = 0, y + tile.height


def _search_source(query: str, **more: str) -> Json:
    source = {"query": lucene(query), "filter": [], **more}
    return {"kibanaSavedObjectMeta": {"searchSourceJSON": _compact(source)}}


def _rison(text: str) -> str:
    """A string for the state in Discover's URL."""
    return "'" + quote(re.sub("([!'])", r"!\1", text), safe="!'") + "'"


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
