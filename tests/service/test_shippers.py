"""Logstash and Filebeat cannot run here. These requests have the shape that they send."""

import gzip

from tests.jobs.model import keeper_of
from tests.service.running import ndjson, send
from tests.texts import story

ONLY_STATUS = "filter_path=errors,items.*.error,items.*.status"


def test_logstash_and_filebeat(serve, server_place):
    place, name = server_place, server_place.name
    service = serve(*place.arguments, "--field", "message", "--on-duplicate", "skip")
    for method, path in (("HEAD", "/"), ("GET", "/"), ("GET", "/_license")):
        assert service.send(method, path).status == send(place.server, method, path).status

    def ship(action, texts, content_type):
        events = ({"@timestamp": "2026-03-01T08:00:00.000Z", "message": text} for text in texts)
        body = gzip.compress(ndjson(line for event in events for line in (action, event)))
        headers = {"content_type": content_type, "content_encoding": "gzip"}
        return service.send("POST", f"/_bulk?{ONLY_STATUS}", body, **headers).data

    logstash = {"index": {"_id": None, "_index": name, "routing": None}}
    assert ship(logstash, [story(2), story(2)], "application/json") == (
        b'{"errors":false,"items":[{"index":{"status":201}},{"index":{"status":200}}]}'
    )
    filebeat = {"create": {"_index": name}}
    assert ship(filebeat, [story(2), story(3)], "application/json; charset=UTF-8") == (
        b'{"errors":false,"items":[{"create":{"status":200}},{"create":{"status":201}}]}'
    )
    assert list(keeper_of(place.documents()).values()) == [None, None]
