"""An example of the released manual is excused only for a break that the changelog names."""

import pytest

from tests.interface.released_manual import Break, upgrade


def test_a_break_must_be_real_and_named(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("es-simhash prune --old")
    renamed = Break(page.name, "--old", "--new", named_as="`--old` is now `--new`")
    with pytest.raises(AssertionError, match="the changelog lacks"):
        upgrade(tmp_path, renamed, "Faster.")
    upgrade(tmp_path, renamed, "- `--old` is\n  now `--new`.")
    assert page.read_text() == "es-simhash prune --new"
    with pytest.raises(AssertionError, match="lacks '--old'"):
        upgrade(tmp_path, renamed, renamed.named_as)
