"""The `es-simhash` command. Each subcommand parses options, calls the library and prints.

Commands import the library inside their bodies, so that `--help` need not load it.
"""

import os
import sys
import warnings
from typing import Any

import click

from es_simhash.cli import (
    backfill,
    compare,
    dedup,
    find,
    ingest,
    kibana,
    mapping,
    overrides,
    provenance,
    removal,
    report,
    search,
    serve,
    status,
    terminal,
    tune,
)
from es_simhash.cli.interrupts import heed_interrupts
from es_simhash.errors import SimhashError, SimhashWarning, UsageError

_BY_JOB: dict[str, tuple[click.Command, ...]] = {
    "Check files and texts": (dedup.dedup, compare.compare),
    "Mark duplicates in an index": (ingest.ingest, backfill.backfill, serve.serve, mapping.mapping),
    "Search": (find.find, search.search),
    "Inspect": (status.status, status.groups, report.report, tune.tune, kibana.kibana),
    "Trace stories to their sources": (provenance.timeline, provenance.sources),
    "Correct": (backfill.repair, overrides.overrides),
    "Remove": (removal.prune, removal.restore, removal.uninstall),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        column = max(map(len, self.commands))
        for job, commands in _BY_JOB.items():
            rows = [(f"{c.name:<{column}}", c.get_short_help_str(sys.maxsize)) for c in commands]
            with formatter.section(job):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        """Whatever goes wrong ends as one line and an exit status."""
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except SimhashError as error:
            problem, status = str(error), 2 if isinstance(error, UsageError) else 1
        except KeyboardInterrupt:
            problem, status = "interrupted; it is safe to run the command again", 1
        except MemoryError:
            problem, status = "out of memory; try a smaller --batch-size, or an index", 1
        except OSError as error:
            problem, status = _explain(error), 1
        terminal.note(f"error: {problem}")
        raise SystemExit(status)


def _explain(error: OSError) -> str:
    try:
        sys.stdout.flush()
    except OSError:  # or Python would complain about it again on the way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if isinstance(error, BrokenPipeError):
        return "stopped early, because the program reading the output closed it"
    return f"{error.filename or 'writing failed'}: {error.strerror or error}; mend that and retry"


@click.group(
    cls=_Commands,
    commands=[command for commands in _BY_JOB.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="`es-simhash COMMAND --help` lists a command's options.",
)
@click.version_option(package_name="es-simhash", message="%(package)s %(version)s")
def cli() -> None:
    """Find near-duplicate Chinese and English texts, in files or in Elasticsearch.

    Exit status: 0 done, 1 failed or partly failed, 2 wrong usage.
    """


def main() -> None:
    # We do no linear algebra, and starting its thread pool is most of NumPy's import time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    heed_interrupts()
    terminal.tolerate_any_text()
    warnings.simplefilter("default", SimhashWarning)
    warnings.showwarning = lambda message, *_, **__: terminal.note(f"warning: {message}")
    cli(prog_name="es-simhash")
