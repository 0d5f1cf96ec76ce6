"""Short ways to look at what a file gives."""

from es_simhash.files import read_records


def read(*paths, **options):
    return list(read_records(paths, **options))


def fields(*paths, **options):
    records = read(*paths, **options)
    assert [record.error for record in records if record.error] == []
    return [record.fields for record in records]


def texts(*paths, **options):
    """Each record's text, or its origin if it failed."""
    return [r.origin if r.error else r.fields.get("text") for r in read(*paths, **options)]
