"""An index stays ours when a later release adds marks to it."""

from es_simhash import mapping
from tests.jobs.model import records
from tests.texts import repost, story


def test_an_index_with_a_mark_that_we_do_not_know_is_continued(server_place):
    later = mapping()
    later["properties"]["simhash"]["properties"]["novelty"] = {"type": "keyword"}
    server_place.create(mappings=later)
    index = server_place.open()
    list(index.ingest(records(a=story(1))))
    server_place.edit("a", simhash={"novelty": "high"})
    assert index.add({"id": "b", "text": repost(1)}).duplicate_of == "a"
    assert index.status().problems == ()
    assert server_place.documents()["a"]["simhash"]["novelty"] == "high"
