"""`es-simhash tune`"""

import sys
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING

import click

from es_simhash.cli import options, subject, terminal
from es_simhash.cli.options import Options
from es_simhash.core.jsontext import Json
from es_simhash.errors import UsageError

if TYPE_CHECKING:
    from es_simhash.inspection.evidence import Pair
    from es_simhash.inspection.tune import Threshold, Tuning

_DIFFERENCES_SHOWN = 3


@click.command()
@click.option(
    "--sample", default=10_000, show_default=True, metavar="N", help="Documents to judge."
)
@click.option(
    "--limit", default=1_000_000, show_default=True, metavar="N", help="Most documents to read."
)
@click.option("--examples", default=1, show_default=True, metavar="N", help="Pairs for each rule.")
@click.option(
    "--overrides",
    type=click.Path(),
    help="An editor's decisions, as the console exports them: say which rule agrees best.",
)
@click.option(
    "--save-weights",
    type=click.Path(),
    help="Fit the story rule to those decisions, or to the index's own, and write its weights.",
)
@options.query_option
@subject.files_or_index
@options.json_option
def tune(
    files: tuple[str, ...],
    overrides: str | None,
    save_weights: str | None,
    query: Json | None,
    place: Options,
    settings: Options,
    id_field: str,
    reading: Options,
    as_json: bool,
    **amounts: int,
) -> None:
    """Show what other rules and thresholds would find. Changes nothing."""
    from es_simhash import tune

    subject.require_one(files, place)
    if files and query:
        raise UsageError("--query picks documents of an index; leave it out for files")
    asked: Options = {"overrides": overrides, "save_weights": save_weights, **amounts}
    if files:
        with subject.records(files, settings, id_field, reading) as records:
            found = tune(records, id_field=id_field, **asked, **settings)
    else:
        index = options.open_index(place, settings)
        with terminal.progress("Reading") as show:
            found = index.tune(query=query, on_progress=show, **asked)
    if as_json:
        terminal.json_line(
            asdict(found, dict_factory=_public) | {"best": [_rule(rule) for rule in found.best]}
        )
    else:
        _show_counts(found)
        _show_agreement(found)
        _show_examples(found)
        _show_learning(found, save_weights, is_index=not files)
    sys.stdout.flush()
    terminal.note(_meaning(found))
    if found.failed:
        sys.exit(1)


def _public(fields: list[tuple[str, object]]) -> Json:
    return {name: value for name, value in fields if not name.startswith("_")}


def _rule(threshold: "Threshold") -> str:
    if threshold.match:
        return f"--match {threshold.match}"
    flags = {"min-similarity": threshold.min_similarity, "max-distance": threshold.max_distance}
    return " ".join(f"--{flag} {value:g}" for flag, value in flags.items() if value is not None)


def _show_counts(found: "Tuning") -> None:
    width = max(len(_rule(threshold)) for threshold in found.rules)
    click.secho(f"{'rule':<{width}}{'duplicates':>19}{'share':>8}{'other figures':>15}", dim=True)
    for threshold in found.rules:
        count = f"{threshold.duplicates:,}" + (f" ± {threshold.margin:,}" * bool(threshold.margin))
        click.secho(
            f"{_rule(threshold):<{width}}{count:>19}{threshold.duplicates / found.documents:>8.1%}"
            f"{threshold.figures_differ:>15,}{'  (current)' * threshold.is_current}",
            bold=threshold.is_current,
        )


def _show_agreement(found: "Tuning") -> None:
    if not (best := found.best):
        return
    width = max(len(_rule(threshold)) for threshold in found.rules)
    heading = f"{'rule':<{width}}{'agrees':>9}{'wrongly merged':>16}{'wrongly separated':>19}"
    click.secho(f"\n{heading}", dim=True)
    for rule in found.rules:
        click.secho(
            f"{_rule(rule):<{width}}{found.decisions - rule.mistakes:>9,}"
            f"{rule.wrongly_merged:>16,}{rule.wrongly_separated:>19,}",
            bold=rule in best,
        )
    decisions = terminal.counted(found.decisions, "decision")
    click.echo(
        f"\nAgrees best with the editor, on {found.decisions - best[0].mistakes:,} of {decisions}: "
        + ", ".join(map(_rule, best))
    )


def _show_learning(found: "Tuning", path: str | None, is_index: bool) -> None:
    if not (learning := found.learning):
        return
    decisions, name = terminal.counted(found.decisions, "decision"), terminal.safe(str(path))
    click.secho(f"\nAgreement of the story rule with {decisions}", bold=True)
    click.echo(f"  before learning         {learning.before:,}")
    click.echo(f"  after, cross-validated  {learning.after:,}")
    if learning.is_changed:
        command = "backfill --change-settings " * is_index
        click.echo(f"Saved the learnt weights. Apply them with: {command}--weights {name}")
    else:
        click.echo(f"Learning did not help, so {name} holds the weights that it began with.")


def _show_examples(found: "Tuning") -> None:
    """Neighbouring rules often have the same weakest pairs, which are then shown once."""
    runs = groupby(found.rules, lambda one: (_rule(one).split()[0], one.examples))
    for (_, pairs), (first, *others) in runs:
        if pairs:
            rules = f"{_rule(first)} to {_rule(others[-1]).split()[-1]}" if others else _rule(first)
            click.secho(f"\nLeast similar under {rules}", bold=True)
        for pair in pairs:
            _show_pair(pair)


def _show_pair(pair: "Pair") -> None:
    keeper, copy = pair.keeper, pair.duplicate
    how = terminal.closeness(copy.distance, copy.similarity, copy.figures_differ, copy.relation)
    click.echo(f"  {terminal.safe(keeper.id)}  {terminal.snippet(keeper.brief().text)}")
    click.echo(f"  = {terminal.safe(copy.id)}  {click.style(how, dim=True)}")
    differences = [passage for passage in pair.passages() if not passage.same]
    differences.sort(key=lambda passage: not passage.figures_differ)
    for passage in differences[:_DIFFERENCES_SHOWN]:
        removed, added = terminal.snippet(passage.a, 34), terminal.snippet(passage.b, 34)
        removed = removed and click.style(f"[-{removed}-]", fg="red")
        added = added and click.style(f"{{+{added}+}}", fg="green")
        click.echo(f"    {removed}{added}")
    if (more := len(differences) - _DIFFERENCES_SHOWN) > 0:
        click.echo(f"    and {terminal.counted(more, 'more difference')}")


def _meaning(found: "Tuning") -> str:
    documents = terminal.counted(found.documents, "document")
    if found.has_more:
        documents = f"the first {documents}"
    if found.sampled == found.documents:
        meaning = f"exact counts for {documents}"
    else:
        meaning = (
            f"estimates for {documents}, from {found.sampled:,} chosen at random and looked up "
            "among them all; ± is the 95% sampling error"
        )
    if found.has_more:
        meaning += ". The rest has more to match, so expect a higher share there; see --limit"
    return meaning
