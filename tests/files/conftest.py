import pytest

from es_simhash.files import source


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write a file in the current folder, which is empty, and return its name."""
    monkeypatch.chdir(tmp_path)

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save


@pytest.fixture
def short_head(monkeypatch):
    """Make a short file longer than the part that is looked at first."""
    monkeypatch.setattr(source, "HEAD_SIZE", 64)
