"""A place for an index on each store, with a way in behind the product's back."""

import json
import sqlite3
from contextlib import closing

from es_simhash import Index

QUIET = {"number_of_shards": 3, "number_of_replicas": 0, "refresh_interval": -1}


class ServerPlace:
    is_server = True

    def __init__(self, server, name):
        self.server, self.name = server, name
        self.arguments = ["--url", server.url, "--index", name]

    def open(self, **settings):
        return Index(self.server.url, self.name, **settings)

    def create(self, shards=3, mappings=None, **index_settings):
        """An index that never refreshes by itself, so that no test passes by lucky timing."""
        settings = QUIET | {"number_of_shards": shards} | index_settings
        self.server.request("PUT", self.name, {"settings": settings, "mappings": mappings or {}})

    def create_rolling(self, **alias):
        """Make the name an alias that can roll over."""
        body = {"settings": QUIET, "aliases": {self.name: {"is_write_index": True, **alias}}}
        self.server.request("PUT", f"{self.name}-000001", body)

    def roll_over(self):
        return self.server.request("POST", f"{self.name}/_rollover")["new_index"]

    def mappings(self):
        return self.server.request("GET", f"{self.name}/_mapping")[self.name]["mappings"]

    def hits(self):
        self.server.request("POST", f"{self.name}/_refresh")
        body = {"size": 10_000, "seq_no_primary_term": True}
        reply = self.server.request("POST", f"{self.name}/_search", body)
        assert reply["hits"]["total"] == {"value": len(reply["hits"]["hits"]), "relation": "eq"}
        return reply["hits"]["hits"]

    def documents(self):
        hits = self.hits()
        documents = {hit["_id"]: hit["_source"] for hit in hits}
        assert len(documents) == len(hits), "an id is there twice"
        return documents

    def versions(self):
        """For each id, something that changes with every write."""
        return {hit["_id"]: hit["_seq_no"] for hit in self.hits()}

    def put(self, documents):
        """Write whole documents by id, as a writer that knows nothing of us would."""
        lines = [part for id, doc in documents.items() for part in ({"index": {"_id": id}}, doc)]
        assert not self.server.request("POST", f"{self.name}/_bulk", lines, refresh=True)["errors"]

    def edit(self, id, **fields):
        """Change some of the user's fields, and leave our marks as they are."""
        self.server.request("POST", f"{self.name}/_update/{id}", {"doc": fields}, refresh=True)

    def delete(self, id):
        self.server.request("DELETE", f"{self.name}/_doc/{id}", refresh=True)


class FilePlace:
    is_server = False

    def __init__(self, path):
        self.name = str(path)
        self.arguments = ["--index", self.name]

    def open(self, **settings):
        return Index.embedded(self.name, **settings)

    def create(self, shards=None):
        with self.open() as index:
            index.setup()
            index.uninstall()

    def documents(self):
        rows = self._run("SELECT id, json, marks FROM documents JOIN sources USING (row)")
        return {
            id: json.loads(source) | ({} if marks == "{}" else {"simhash": json.loads(marks)})
            for id, source, marks in rows
        }

    def versions(self):
        return dict(self._run("SELECT id, row || '.' || revision FROM documents"))

    def put(self, documents):
        with closing(sqlite3.connect(self.name)) as database, database:
            for id, document in documents.items():
                _delete(database, id)
                source = dict(document)
                marks = source.pop("simhash", {})
                values = (id, marks.get("bits"), json.dumps(marks))
                insert = "INSERT INTO documents VALUES (NULL, ?, '', 1, ?, ?)"
                row = database.execute(insert, values).lastrowid
                database.execute("INSERT INTO sources VALUES (?, ?)", (row, json.dumps(source)))
                terms = " ".join(marks.get(m, "") for m in ("blocks", "keys", "passages")).split()
                rows = [(marks["duplicate"], term, row) for term in terms]
                rows += [(2, term, row) for term in marks.get("reserve", "").split()]
                database.executemany("INSERT INTO terms VALUES (?, ?, ?)", rows)

    def edit(self, id, **fields):
        self._run("UPDATE documents SET revision = revision + 1 WHERE id = ?", id)
        row = "(SELECT row FROM documents WHERE id = ?)"
        statement = f"UPDATE sources SET json = json_patch(json, ?) WHERE row = {row}"
        self._run(statement, json.dumps(fields), id)

    def delete(self, id):
        with closing(sqlite3.connect(self.name)) as database, database:
            _delete(database, id)

    def _run(self, statement, *parameters):
        with closing(sqlite3.connect(self.name)) as database, database:
            return database.execute(statement, parameters).fetchall()


def _delete(database, id):
    for (row,) in database.execute("SELECT row FROM documents WHERE id = ?", (id,)).fetchall():
        for table in ("terms", "sources", "documents"):
            database.execute(f"DELETE FROM {table} WHERE row = ?", (row,))
