"""Sets the released manual beside this version's test helpers. `.ci/run manual` runs it there.

An example may differ from the released one only by an upgrade step that the changelog gives.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.docs.pages import ROOT, read

# The tests of the recipes come along, since they say how each released recipe behaved.
RELEASED = ["README*.md", "docs", "examples", "mappings", "tests/docs/test_recipes.py"]


class Break(NamedTuple):
    page: str
    released: str
    upgraded: str
    named_as: str
    """Words of CHANGELOG.md."""


BREAKS: list[Break] = []


def assemble(commit, folder):
    shutil.copytree(ROOT / "tests", folder / "tests", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    archive = subprocess.check_output(["git", "archive", commit, *RELEASED], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    for one in BREAKS:
        upgrade(folder, one, read(ROOT / "CHANGELOG.md"))


def upgrade(folder, one, changelog):
    page = folder / one.page
    assert one.named_as in " ".join(changelog.split()), f"the changelog lacks {one.named_as!r}"
    assert one.released in read(page), f"{one.page} lacks {one.released!r}"
    page.write_text(read(page).replace(one.released, one.upgraded), encoding="utf-8")


if __name__ == "__main__":
    assemble(sys.argv[1], Path(sys.argv[2]))
