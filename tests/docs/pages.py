"""The manual's pages, and the code in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
RECIPES = ROOT / "docs/recipes.md"


def read(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    """`sh` and `python` blocks must run. What cannot run in a test is fenced as `console`."""
    return re.findall(r"^```(sh|python)\n(.*?)^```$", read(page), re.DOTALL | re.MULTILINE)


def aimed(code, url, index_name):
    """An example, turned to a test's own server and index."""
    return re.sub(r"\bnews\b(?!\.jsonl)", index_name, code).replace("http://localhost:9200", url)
