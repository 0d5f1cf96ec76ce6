import pytest

from tests.texts import repost, story


@pytest.fixture
def stocked(place):
    """An open index of the threshold rule on each store: two stories, copies and a blank."""
    documents = [
        {"id": "en", "text": f"{story(2)} 12", "site": "a", "views": 1},
        {"id": "en-copy", "text": f"{story(2)} 12", "site": "b", "views": 2},
        {"id": "en-repost", "text": f"{repost(2)} 12", "site": "a", "views": 3},
        {"id": "en-corrected", "text": f"{story(2)} 21", "site": "b", "views": 4},
        {"id": "zh", "text": story(3), "site": "a"},
        {"id": "zh-repost", "text": repost(3), "site": "b"},
        {"id": "blank", "text": "..."},
    ]
    with place.open(match="similar") as index:
        assert "failed" not in {verdict.status for verdict in index.ingest(documents)}
        yield index


@pytest.fixture
def no_expensive_queries(server):
    def allow(value):
        settings = {"persistent": {"search.allow_expensive_queries": value}}
        server.request("PUT", "/_cluster/settings", settings)

    allow(False)
    yield
    allow(None)
