"""Runs the speed benchmarks, and prints their figures as Markdown.

uv run --group bench python -m benchmarks CHINESE.jsonl ENGLISH.jsonl
"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from opensearchpy import OpenSearch

from benchmarks import gateway, growth, live, local, page, quotes, search, spread, stories, writes
from tests.servers import local_server

LOCAL = {
    job.__name__: job
    for job in (
        local.fingerprints,
        local.dedup,
        local.template,
        local.startup,
        stories.huge_text,
        stories.story_growth,
    )
}
ON_SERVER = {
    job.__name__: job
    for job in (
        search.find,
        search.crossover,
        search.cost_model,
        writes.writes,
        writes.template_ingest,
        writes.size,
        writes.scale,
        spread.spread,
        spread.latency,
        spread.spread_stories,
        growth.growth,
        live.live,
        gateway.gateway,
        gateway.soak,
        page.page,
        quotes.quotes,
    )
}


def main():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description=__doc__.split("\n")[0]
    )
    parser.add_argument("corpora", nargs="+", type=Path, help="JSON Lines with `id` and `text`")
    parser.add_argument(
        "--only", nargs="+", choices=[*LOCAL, *ON_SERVER], default=[*LOCAL, *ON_SERVER]
    )
    parser.add_argument("--url", help="an OpenSearch to put under load, in place of starting one")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--fingerprints", type=int, default=2_000_000, help="for the look-ups")
    parser.add_argument("--documents", type=int, default=1_000_000, help="for `scale`, `spread`")
    parser.add_argument("--articles", type=int, default=50_000, help="for `page`")
    parser.add_argument("--minutes", type=float, default=10, help="for `soak`")
    parser.set_defaults(server_is_warm=False)
    options = parser.parse_args()

    with ExitStack() as stack:
        options.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for name in options.only:
            if name in LOCAL:
                LOCAL[name](options)
                continue
            options.url = (
                options.url or stack.enter_context(local_server("opensearch-3", heap="3g")).url
            )
            ON_SERVER[name](OpenSearch(options.url, timeout=600), options)


if __name__ == "__main__":
    main()
