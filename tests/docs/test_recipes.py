"""Each recipe of the manual, as it is printed, driven by the real library."""

import json
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import elasticsearch
import pytest
from fastapi.testclient import TestClient
from redis import Redis

from es_simhash import StoreError
from tests.docs.pages import RECIPES, aimed, examples
from tests.servers import Proxy, Server
from tests.stores import ServerPlace
from tests.texts import repost, story

LIBRARIES = ["scrapy", "fastapi", "redis", "langchain_elasticsearch"]
SPIDER = """
import pathlib, scrapy

class Pages(scrapy.Spider):
    name = "pages"
    start_urls = [page.resolve().as_uri() for page in pathlib.Path().glob("*.html")]
    custom_settings = {
        "ITEM_PIPELINES": {"pipelines.NearDuplicates": 300},
        "TELNETCONSOLE_ENABLED": False,
    }

    def parse(self, response):
        yield {"url": response.url, "text": response.css("p::text").get()}
"""


@pytest.fixture
def place(client_url, index_name):
    return ServerPlace(Server("own", client_url), index_name)


@pytest.fixture
def recipe(place, tmp_path):
    """Saves the recipe that uses a library, and returns its path."""

    def save(library, url=place.server.url):
        (code,) = [code for _, code in examples(RECIPES) if f"from {library}" in code]
        (tmp_path / "pipelines.py").write_text(aimed(code, url, place.name), encoding="utf-8")
        return str(tmp_path / "pipelines.py")

    return save


def test_no_recipe_is_left_out():
    assert len(examples(RECIPES)) == len(LIBRARIES)


def test_scrapy(recipe, place, tmp_path):
    recipe("scrapy")
    (tmp_path / "spider.py").write_text(SPIDER)
    texts = [story(2), f"Not {story(2)}", story(4), story(4), story(6)]
    for n, text in enumerate(texts):
        (tmp_path / f"{n}.html").write_text(f"<html><p>{text}</p></html>")
    command = [sys.executable, "-m", "scrapy", "runspider", "spider.py", "-O", "items.json"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    items = json.loads((tmp_path / "items.json").read_text())
    assert sorted(item["text"] for item in items) == sorted(set(texts))
    assert place.documents().keys() == {item["url"] for item in items}
    assert log.count("Dropped: a copy of file://") == 1
    assert "ERROR" not in log
    assert "Deprecat" not in log


def test_fastapi(recipe, place):
    with (
        TestClient(runpy.run_path(recipe("fastapi"))["app"]) as web,
        ThreadPoolExecutor(8) as users,
    ):

        def post(id):
            return web.post("/articles", json={"id": id, "text": story(1)})

        verdicts = [reply.json() for reply in users.map(post, "abcdefgh")]
        refusal = post("x" * 600)
    (keeper,) = [verdict["id"] for verdict in verdicts if verdict["status"] == "unique"]
    assert [verdict["duplicate_of"] for verdict in verdicts].count(keeper) == 7
    assert (refusal.status_code, "512 bytes" in refusal.text) == (422, True)
    assert place.documents().keys() == set("abcdefgh")


class Drained(Exception):
    pass


class RedisUntilDrained(Redis):
    def xreadgroup(self, *arguments, block):
        if reply := super().xreadgroup(*arguments):
            return reply
        raise Drained


def test_a_consumer_that_crashes_loses_no_message(recipe, place, redis_url):
    with (
        RedisUntilDrained.from_url(redis_url, decode_responses=True) as redis,
        Proxy(place.server) as proxy,
    ):
        consume = runpy.run_path(recipe("redis", proxy.url))["consume"]
        redis.xgroup_create("articles", "dedup", "0", mkstream=True)
        first = redis.xadd("articles", {"text": story(1)})
        proxy.on("_bulk").fail(403)
        with pytest.raises(StoreError):
            consume(redis, "worker")
        assert redis.xpending("articles", "dedup")["pending"] == 1

        copy = redis.xadd("articles", {"text": repost(1)})
        redis.xadd("articles", {"id": "x" * 600, "text": story(2)})
        with pytest.raises(Drained):
            consume(redis, "worker")
        assert redis.xpending("articles", "dedup")["pending"] == 0
        ((_, failed),) = redis.xrange("articles:failed")
    assert failed["text"] == story(2)
    stored = {id: source["simhash"].get("duplicate_of") for id, source in place.documents().items()}
    assert stored == {first: None, copy: first}


@pytest.mark.client
@pytest.mark.skipif(
    elasticsearch.__version__[0] != 8,
    reason="langchain-elasticsearch needs the 8.x client; `.ci/run client8` runs this",
)
def test_langchain(recipe, place):
    from langchain_core.documents import Document
    from langchain_core.embeddings import DeterministicFakeEmbedding

    stories = runpy.run_path(recipe("langchain_elasticsearch"))["Stories"](
        DeterministicFakeEmbedding(size=8)
    )
    stories.add([Document(story(1), id="a"), Document(story(2), id="b")])
    stories.add([Document(repost(1), id="a2"), Document(story(2), id="b2")])
    others = {"b3": story(2), "denial": f"Not {story(2)}"}
    stories.add([Document(text, id=id, metadata={"source": id}) for id, text in others.items()])
    found = [document.page_content for document in stories.search(story(2))]
    assert sorted(found) == sorted([repost(1), story(2), others["denial"]])
