"""The endpoints that only the console calls. They follow its views, and may change with them."""

import shlex
from typing import Annotated

from msgspec import Meta, field

from es_simhash.core.documents import Stored
from es_simhash.core.format.marks import DEFAULT_TARGET
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import STORY, Settings
from es_simhash.index import Index
from es_simhash.inspection import review
from es_simhash.inspection.as_json import override_json
from es_simhash.inspection.doubts import DEFAULT_PART, doubts
from es_simhash.inspection.page.views import overview_json, pair_json, rule_json
from es_simhash.inspection.preview import DEFAULT_LIMIT, ENOUGH_DECISIONS, preview
from es_simhash.inspection.report import DEFAULT_GROUPS, overview
from es_simhash.inspection.shown import field_names
from es_simhash.inspection.word_search import WordSearch
from es_simhash.service.endpoints import Arguments, endpoint
from es_simhash.stores.protocol import Store

Amount = Annotated[int, Meta(ge=1, le=5000)]


def _opened(index: Index) -> tuple[Store, Settings]:
    return index._store, index._stored_settings()


class Shown(Arguments, kw_only=True):
    show: list[str] = field(default_factory=list)


@endpoint("GET", "about")
def about(index: Index, _: Arguments) -> Json:
    """For the console: the index's rule and fields."""
    store, settings = _opened(index)
    target = () if store.target == DEFAULT_TARGET else ("--target", store.target)
    change = ("--change-settings", "--match", STORY, "--weights", "weights.json")
    command = ("es-simhash", "backfill", "--index", store.name, *target, *change)
    return {
        "rule": rule_json(settings),
        "fields": review.fields_in(store),
        "time_field": settings.time_field,
        "enough_decisions": ENOUGH_DECISIONS,
        "learning_command": shlex.join(command),
    }


@endpoint("GET", "overview")
def totals(index: Index, arguments: Shown) -> Json:
    """For the console: the totals and the largest stories."""
    return overview_json(overview(*_opened(index), DEFAULT_GROUPS, arguments.show, members=1))


class Part(Arguments):
    after: str = ""
    size: Amount = DEFAULT_PART


@endpoint("GET", "queue")
def queue(index: Index, part: Part) -> object:
    """For the console: the undecided pairs of a part of the index, the least sure first."""
    return doubts(*_opened(index), part.after, part.size)


class TwoDocuments(Shown):
    a: str
    b: str


@endpoint("GET", "pair")
def pair(index: Index, arguments: TwoDocuments) -> Json:
    """For the console: two stored documents, why they match or not, and where they differ."""
    (store, settings), show = _opened(index), field_names(arguments.show)

    def whole(id: str) -> Stored:
        found = index._finder.document(id, settings, None)
        return store.get([found.address])[0] or found

    a, b = whole(arguments.a), whole(arguments.b)
    is_one_story = a.marks.group and a.marks.group == b.marks.group
    return pair_json(
        review.pair(store, settings, a, b, show), None if is_one_story else "near_miss"
    )


class Story(Shown):
    id: str


@endpoint("GET", "story")
def story(index: Index, arguments: Story) -> object:
    """For the console: the story of a document or group."""
    return review.story(*_opened(index), arguments.id, field_names(arguments.show))


class Words(Shown):
    words: Annotated[str, Meta(max_length=1000)] = ""
    limit: Amount = 20


@endpoint("GET", "words")
def words(index: Index, arguments: Words) -> Json:
    """For the console: the stories that have these words, on a server or in a file."""
    search = WordSearch(*_opened(index), field_names(arguments.show))
    hits = search.stories(arguments.words, arguments.limit + 1)
    return {"hits": hits[: arguments.limit], "has_more": len(hits) > arguments.limit}


@endpoint("GET", "decisions")
def decisions(index: Index, _: Arguments) -> Json:
    """For the console: the overrides, each with whether it is in effect."""
    found = review.decisions(*_opened(index))
    return {"decisions": [override_json(one) | {"in_effect": holds} for one, holds in found]}


class Learning(Arguments):
    limit: Annotated[int, Meta(ge=1, le=100_000)] = DEFAULT_LIMIT


@endpoint("POST", "learning")
def learning(index: Index, arguments: Learning) -> object:
    """For the console: what learning from the overrides would change. Nothing is written."""
    return preview(*_opened(index), arguments.limit)
