"""The methods of `Index` that show the verdicts to people."""

from collections.abc import Iterator

from es_simhash.core.jsontext import Json
from es_simhash.core.settings import resolve
from es_simhash.index.base import FilePath, IndexBase
from es_simhash.inspection.agreement import Decided
from es_simhash.inspection.evidence import Group
from es_simhash.inspection.groups import Groups
from es_simhash.inspection.kibana.fitting import fitted
from es_simhash.inspection.kibana.objects import ALL_TIME, Dashboard, Product
from es_simhash.inspection.provenance import Provenance, Publication, Source
from es_simhash.inspection.report import DEFAULT_GROUPS, DEFAULT_PAIRS, Report, report_on_store
from es_simhash.inspection.shown import Show, field_names
from es_simhash.inspection.status import DEFAULT_SAMPLE, Status, status
from es_simhash.inspection.tune import Tuner, Tuning
from es_simhash.jobs.scanning import OnProgress


class Inspecting(IndexBase):
    def status(
        self, *, on_progress: OnProgress | None = None, sample: int = DEFAULT_SAMPLE
    ) -> Status:
        """Totals, the largest groups, and each problem with the command that mends it.

        Double keepers and edited texts are estimated from a `sample` of so many documents.
        """
        self._pipeline.view.show_writes()
        return status(self._store, self.settings, on_progress, sample)

    def groups(
        self, *, limit: int | None = None, members: int | None = None, show: Show = ()
    ) -> Iterator[Group]:
        """The groups that have duplicates, largest first, each with up to `members` of them."""
        return Groups(self._store, self._stored_settings(), field_names(show)).listed(
            limit, members
        )

    def timeline(
        self,
        id: str,
        *,
        source_field: str | None = None,
        time_field: str | None = None,
        date_order: str | None = None,
        show: Show = (),
    ) -> list[Publication]:
        """The story of the document or group with this id, earliest first."""
        asked = source_field, time_field, date_order
        provenance = Provenance(self._store, self._stored_settings(), *asked)
        return provenance.timeline(str(id), field_names(show))

    def sources(
        self,
        *,
        source_field: str | None = None,
        time_field: str | None = None,
        date_order: str | None = None,
        query: Json | None = None,
    ) -> list[Source]:
        """How often each source is first in this index, or among what `query` matches."""
        asked = source_field, time_field, date_order
        return Provenance(self._store, self._stored_settings(), *asked).sources(query)

    def tune(
        self,
        *,
        query: Json | None = None,
        on_progress: OnProgress | None = None,
        overrides: Decided | None = None,
        save_weights: FilePath | None = None,
        **amounts: int,
    ) -> Tuning:
        """`es_simhash.tune` for this index, whose stored settings this object's may contradict.

        Takes `sample`, `limit`, `examples` and `workers` too. Without `overrides`, it uses the
        index's own.
        """
        settings = resolve(self._chosen, self._store.settings(), change=True)
        self._pipeline.view.show_writes()
        tuner = Tuner(settings, overrides=overrides, save_weights=save_weights, **amounts)
        return tuner.on_store(self._store, query, on_progress)

    def report(
        self, *, groups: int = DEFAULT_GROUPS, pairs: int = DEFAULT_PAIRS, show: Show = ()
    ) -> Report:
        """The stored verdicts, to `.save("report.html")`."""
        return report_on_store(self._store, self._stored_settings(), groups, pairs, show)

    def kibana(
        self,
        *,
        time_field: str | None = None,
        product: Product = "kibana",
        space: str | None = None,
        show: Show = (),
        source_field: str | None = None,
        console: str | None = None,
    ) -> Dashboard:
        """A dashboard for this index, to write with `.ndjson()` or to `.install(url)`."""
        store, settings = self._server("kibana"), self.settings
        time_field = settings.time_field if time_field is None else time_field or None
        choices = product, space, field_names(show), source_field, console
        asked = Dashboard(store.name, settings, store.target, time_field, ALL_TIME, *choices)
        return fitted(asked, store)
