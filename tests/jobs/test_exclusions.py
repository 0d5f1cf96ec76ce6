"""No job touches an index that the name excludes, whatever the server makes of the name."""

import pytest

from es_simhash import Index, UsageError
from es_simhash.stores.server.patterns import Pattern
from tests.stores import ServerPlace
from tests.texts import story


class Site:
    """Three indices with two copies of one text each. The alias `archive` has the old ones."""

    def __init__(self, server, prefix):
        self.server, self.prefix = server, f"{prefix}-"
        for name in ("live", "old", "old-test"):
            self.add(name)
        self.alias("old", "archive")
        self.alias("old-test", "archive", is_write_index=True)
        self.alias("old-test", "trials")

    def __getitem__(self, name):
        return ServerPlace(self.server, self.prefix + name)

    def add(self, name, **settings):
        self[name].create(shards=1, **settings)
        self[name].put({f"{name}-{n}": {"text": story(2), "n": n} for n in (1, 2)})

    def alias(self, index, alias, **body):
        self.server.request("PUT", f"{self.prefix}{index}/_alias/{self.prefix}{alias}", body)

    def open(self, name, write_to=None):
        parts = (f"-{self.prefix}{p[1:]}" if p[0] == "-" else self.prefix + p for p in name.split())
        return Index(self.server.url, ",".join(parts), write_to=write_to and self.prefix + write_to)

    def state(self, name):
        return self[name].hits(), self[name].mappings()


@pytest.fixture
def site(server, index_name):
    return Site(server, index_name)


@pytest.mark.parametrize(
    ("name", "members"),
    [
        ("live* archive -old-test*", ["live", "old"]),
        ("live old-test -old-test", ["live"]),
        ("* -trials", ["live", "old"]),
        ("-old-test archive", ["old"]),
    ],
)
def test_no_job_reads_or_changes_an_excluded_index(site, tmp_path, name, members):
    site["old-test"].open(recipe="classic").backfill()  # it has verdicts and settings of its own
    before, index = site.state("old-test"), site.open(name, write_to=members[0])
    ids = {f"{member}-{n}" for member in members for n in (1, 2)}
    assert site.open(name).search().total == len(ids)
    assert index.backfill().total == len(ids)
    assert {match.id for match in index.find(story(2))} == ids
    assert index.repair().judged.total == 0
    assert index.prune(confirm=True, backup=tmp_path / "backup").deleted == len(ids) - 1
    assert index.restore(tmp_path / "backup").restored == len(ids) - 1
    assert index.add({"id": "old-test-1", "text": story(4)}).status == "unique"
    assert index.uninstall() == len(ids) + 1
    assert site.state("old-test") == before


def test_the_filter_of_an_alias_still_holds(site):
    site.alias("old", "archive", filter={"term": {"n": 1}})
    assert site.open("archive -old-test").backfill().total == 1
    assert [id for id, one in site["archive"].documents().items() if "simhash" in one] == ["old-1"]


@pytest.mark.parametrize("name", ["arch* -old-test*", "* -trials"])
def test_no_new_document_reaches_an_excluded_index_through_another_name(site, name):
    site.open(name).backfill()
    before, record = site.state("old-test"), {"id": "new", "text": story(4)}
    for way in ("archive", "old-test"):
        with pytest.raises(UsageError, match=r"excludes|is outside"):
            site.open(name, write_to=way).add(record)
        (verdict,) = site.open(name).ingest([record | {"_index": site[way].name}])
        assert verdict.status == "failed"
        action = {"_index": site[way].name, "_source": record}
        assert list(site.open(name).annotate([action])) == [action]
    assert site.state("old-test") == before


def test_an_excluded_index_that_joins_the_alias_later_or_is_hidden(site):
    site.add("old-test-hidden", hidden=True)
    site.alias("old-test-hidden", "archive")
    index = site.open("archive -old-test*")
    assert index.backfill().total == 2
    assert index.search().total == 1
    site.add("old-test-2")
    site.alias("old-test-2", "archive")
    assert index.search().total == 1
    assert index.backfill().total == 0
    assert "simhash" not in site["old-test-2"].mappings()["properties"]


@pytest.mark.parametrize(
    ("name", "is_excluded"),
    [
        ("*,-archive", True),
        ("*,-arch*,old", False),
        ("*,-o*,ol*", False),
        ("a*,-old,archive", True),
        ("-old,*", True),
        ("*,-stream::data", True),
        ("*,-older", False),
    ],
)
def test_only_a_narrower_part_takes_an_excluded_index_back(name, is_excluded):
    assert Pattern.of(name).excludes("old", "archive", "stream") == is_excluded


@pytest.mark.parametrize(
    ("name", "remedy"), [("a*, -ab*", "without spaces"), ("a*,-<a-{now/d}>", "write the date out")]
)
def test_an_exclusion_that_a_server_may_ignore_is_refused(name, remedy):
    with pytest.raises(UsageError, match=remedy):
        Pattern.of(name)


def test_an_excluded_day_is_not_created_by_date_math(server, index_name):
    today = f"<{index_name}-{{now/d}}>"
    with pytest.raises(UsageError, match="is outside"):
        Index(server.url, f"{today},-{index_name}-2*", write_to=today).setup()
    assert server.request("GET", f"{index_name}-*") == {}
