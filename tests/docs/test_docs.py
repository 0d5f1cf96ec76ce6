"""Stale docs fail the build."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import elasticsearch
import pytest

from tests.command import run
from tests.docs import cli_reference
from tests.docs.pages import PAGES, RECIPES, ROOT, aimed, examples, read

WITH_EXAMPLES = [page for page in PAGES if examples(page) and page != RECIPES]


@pytest.mark.client
@pytest.mark.filterwarnings("ignore::es_simhash.SimhashWarning")
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, client_url, index_name, tmp_path, monkeypatch):
    for folder in ("examples", "mappings"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ES_SIMHASH_URL", client_url)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    documents = [json.loads(line) for line in read(ROOT / "examples/news.jsonl").splitlines()]

    with elasticsearch.Elasticsearch(client_url) as client:
        namespace = {"client": client, "documents": documents}
        for language, code in examples(page):
            code = aimed(code, client_url, index_name)
            if language == "python":
                exec(compile(code, page.name, "exec"), namespace)
            else:
                shell = ["bash", "-eo", "pipefail", "-c", code.replace("uv run ", "")]
                done = subprocess.run(shell, capture_output=True, text=True)
                assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", ["README.md", "README.zh.md"])
def test_the_readme_shows_real_output(page):
    shown = re.search(r"```text\n(.*?)```", read(ROOT / page), re.DOTALL)[1]
    result = run("dedup", ROOT / "examples/stories.jsonl")
    printed = (result.out + result.err).splitlines()
    assert [line for line in shown.splitlines() if line not in (*printed, "...")] == []


def test_the_command_reference_is_the_help():
    assert read(cli_reference.PAGE) == cli_reference.page(), cli_reference.__doc__


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_source_names_only_pages_that_exist():
    sources = [*ROOT.glob("es_simhash/**/*.py"), *ROOT.glob("benchmarks/*.py")]
    named = {page for source in sources for page in re.findall(r"docs/[\w-]+\.md", read(source))}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_the_architecture_names_only_paths_that_exist():
    paths = re.findall(r"`([\w/]+(?:/|\.py))`", read(ROOT / "docs/architecture.md"))
    homes = (ROOT, ROOT / "es_simhash")
    assert paths
    assert [path for path in paths if not any((home / path).exists() for home in homes)] == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)", read(ROOT / "README.md")))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


@pytest.mark.parametrize(
    "pattern",
    [r"\]\((docs/.*?)\)", r"\d+\.\d+|\d+%", r"(?m)^(?:uv|pip|es-simhash|assert) [^#\n]*"],
    ids=["links", "figures", "code"],
)
def test_the_chinese_readme_keeps_up(pattern):
    english, chinese = (read(ROOT / name) for name in ("README.md", "README.zh.md"))
    assert re.findall(pattern, chinese) == re.findall(pattern, english) != []
