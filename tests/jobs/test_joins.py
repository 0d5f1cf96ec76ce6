"""Which documents are join parents, by a mapping that not every test server would accept."""

from es_simhash.core.documents import Address, Stored
from es_simhash.stores.server.concrete import ConcreteIndex
from es_simhash.stores.server.joins import join_parents
from es_simhash.stores.server.layout import Layout

JOIN = {"type": "join", "relations": {"story": ["comment", "photo"], "comment": "vote"}}
SOURCES = {
    "short": {"kind": "story"},
    "long": {"kind": {"name": "story"}},
    "listed": {"kind": ["story"]},
    "middle": {"kind": {"name": "comment", "parent": "short"}},
    "leaf": {"kind": {"name": "vote", "parent": "middle"}},
    "unrelated": {"text": "story"},
}


def parents(kind):
    index = ConcreteIndex("news", {"properties": {"kind": kind}}, {}, {}, None)
    documents = [Stored(Address(id, "news"), source, {}) for id, source in SOURCES.items()]
    return {address.id for address in join_parents(Layout("news", {"news": index}), documents)}


def test_a_parent_is_known_in_every_form_and_at_every_level():
    assert parents(JOIN) == {"short", "long", "listed", "middle"}


def test_without_a_join_field_there_are_no_parents():
    assert parents({"type": "keyword"}) == set()
