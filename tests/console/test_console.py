"""The console in a real browser, against a real server."""

import re
import shlex
import uuid

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.command import run, write_lines
from tests.inspection.samples import STORIES, fill
from tests.inspection.test_learning import AMOUNTS
from tests.jobs.model import keeper_of
from tests.servers import server_names
from tests.service.running import Service, eventually
from tests.stores import FilePlace, ServerPlace
from tests.texts import story

MISSED = "[data-kind=near_miss]"


@pytest.fixture(scope="module")
def unused_places(server_named):
    """One service for all the tests, and an index of it for each."""
    server, prefix = server_named(server_names()[0]), f"test-{uuid.uuid4().hex[:12]}"
    places = [ServerPlace(server, f"{prefix}-{number}") for number in range(4)]
    with Service("--url", server.url, *(f"--index={one.name}" for one in places)) as service:
        for one in places:
            one.console = f"{service.url}/_simhash/#/{one.name}"
        yield places
    server.delete_everything_named(prefix)


@pytest.fixture
def place(unused_places):
    unused_places[-1].create(shards=1)
    return unused_places.pop()


def decided(place):
    with place.open() as index:
        return [(one.action, sorted(one.ids), one.note) for one in index.overrides.list()]


def test_a_decision_by_mouse_holds_at_once_and_can_be_undone(browser, place):
    fill(place, STORIES, match="story")
    dividends = ["dividend-alder", "dividend-harbor"]
    browser.open(place.console)
    assert len(browser.texts(".pair")) == 4
    assert {"12", "35"} < set(browser.texts(f"{MISSED} .figure"))

    # The note has every shortcut among its letters, and is typed before the answer is there.
    merge, note = browser.one(f"{MISSED} [value=merge]"), "just kinds, 两家"
    browser.run("arguments[0].scrollIntoView({block: 'center'})", merge)
    ActionChains(browser.driver).double_click(merge).send_keys(note, Keys.ENTER).perform()
    browser.settle()
    assert decided(place) == [("merge", dividends, note)]
    assert len(place.documents()) - len(set(groups_of(place))) == 4
    assert browser.texts(f"{MISSED} .joined, {MISSED} .status") == ["In one story", "Saved"]

    browser.click(f"{MISSED} .undo")
    assert (decided(place), browser.texts(f"{MISSED} .apart")) == ([], ["In two stories"])
    browser.click(f"{MISSED} [value=separate]")
    assert decided(place) == [("separate", dividends, None)]
    assert browser.one(f"{MISSED} .note").get_property("value") == ""

    browser.open(f"{place.console}/pair/{dividends[1]}/{dividends[0]}")
    assert browser.texts("[aria-pressed=true]") == ["Different stories"]
    browser.click("nav [href$=queue]")
    assert len(browser.texts(".pair")) == 3
    browser.click("nav [href$=decisions]")
    browser.click(".export")
    exported = browser.downloaded("overrides.jsonl")
    browser.click(".decision .undo")
    assert decided(place) == browser.texts(".decision") == []
    run("overrides", "apply", exported, *place.arguments)
    assert decided(place) == [("separate", dividends, None)]


def groups_of(place):
    return [document["simhash"]["group"] for document in place.documents().values()]


def test_keys_act_on_the_pair_in_view_and_enough_decisions_teach(browser, place, tmp_path):
    fill(place, AMOUNTS, match="story")
    browser.open(place.console)
    names = [sorted(text.split()) for text in ids_of_pairs(browser)]
    browser.type("s")
    sixth = browser.driver.find_elements("css selector", ".pair")[5]
    distance = browser.run("return Math.round(arguments[0].getBoundingClientRect().top)", sixth)
    ActionChains(browser.driver).scroll_by_amount(0, distance - 40).perform()
    eventually(lambda: browser.run("return scrollY") >= distance - 41)
    browser.type("djsjsku")
    assert decided(place) == [
        ("merge", names[0], None),
        ("separate", names[5], None),
        ("merge", names[7], None),
    ]

    browser.click("nav [href$=decisions]")
    assert "Decide 7 more pairs" in browser.texts(".learning")[0]
    lines = [{"action": "separate", "ids": ids} for ids in names[:10]]
    with place.open() as index:
        index.overrides.apply(write_lines(tmp_path / "more.jsonl", lines))
    browser.open(f"{place.console}/decisions")
    browser.click(".learning button")
    (learnt,) = browser.texts(".learning")
    assert "agrees with 0 of 10 decisions. After learning it would agree with 10" in learnt
    assert "0 undecided ones would join a story, and 10 would leave one" in learnt
    browser.click(".learning .actions button")
    browser.downloaded("weights.json")
    command = shlex.split(browser.texts(".learning code")[0])
    run(*command[1:], "--url", place.server.url, cwd=browser.downloads)
    assert set(keeper_of(place.documents()).values()) == {None}


def ids_of_pairs(browser):
    ids = browser.texts(".pair .id")
    return [f"{a} {b}" for a, b in zip(ids[::2], ids[1::2], strict=True)]


def test_a_story_has_its_timeline_and_can_be_corrected(browser, place):
    fill(place, STORIES, match="story")
    browser.open(f"{place.console}/story/{place.documents()['bridge']['simhash']['group']}")
    assert browser.texts("h1") == [STORIES[0]["title"]]
    assert browser.texts(".when b") == [
        "First in this index",
        "40 minutes later",
        "2.3 hours later",
    ]
    browser.click(".member:nth-child(2) .compare")
    assert browser.texts(".pair del") == ["large"]

    browser.click(".member:nth-child(3) .separate")
    browser.click(".member:nth-child(2) .promote")
    assert browser.texts(".member .badge")[-1] == "Keeper"
    browser.one(".merger input").send_keys("harbor glass", Keys.ENTER)
    browser.settle()
    browser.click(".hit .compare")
    browser.click(".hit [value=merge]")
    eventually(lambda: len(browser.texts(".member")) == 3)
    duplicates = {id: keeper for id, keeper in keeper_of(place.documents()).items() if keeper}
    assert duplicates == {"metro-update": "metro"} | dict.fromkeys(
        ("bridge", "dividend-harbor"), "bridge-copy"
    )


def test_every_page_fits_a_phone_and_speaks_chinese(browser, place):
    markup = "\"'></script><img src=x onerror=alert(1)>/#?%"
    odd = [{"id": markup + c * 90, "title": markup, "text": f"{'w' * 90} {story(2)}"} for c in "ab"]
    fill(place, [*STORIES, *odd], match="story")
    place.put({"late": {"text": story(4)}})
    browser.open(f"{place.console}/overview", width=390)
    assert browser.texts(".tile b")[:3] == ["10", "4", "3"]
    assert browser.texts(".problem code") == [f"es-simhash backfill --index {place.name}"]
    browser.click(".language")
    try:
        for link, selector, expected in [
            (".tile[href$=copy]", ".pair .badge:nth-child(2)", ["照搬", "照搬"]),
            (".side [href*=onerror]", "h1", [markup]),
            ("nav [href$=queue]", ".apart", ["现未合并"]),
            ("nav [href$=sources]", "tbody th", ["Valley Post", "滨江在线"]),
            ("nav [href$=decisions]", "h1", ["人工判定"]),
            ("nav [href$=quote]", "h1", ["查找引文"]),
        ]:
            browser.click(link)
            assert browser.texts(selector)[: len(expected)] == expected
            assert browser.run("return document.documentElement.scrollWidth") <= 390
            assert min(heights(browser, "button:not(.unfold), nav a, input, select")) >= 44
            assert not re.search("[a-z]", "".join(browser.texts(".reason, button:not([lang])")))
        browser.one("textarea").send_keys("開通後從大學城到汽車站只需25分鐘")
        browser.click("main form button")
        assert browser.texts(".hit mark") == ["开通后从大学城到火车站只需25分钟"] * 2
        assert browser.run("return document.images.length") == 0
    finally:
        browser.click(".language")


def heights(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((one) => one.offsetHeight)"
    return filter(None, browser.run(script, selector))


def test_a_file_is_searched_after_the_browser_gave_its_token(browser, tmp_path):
    place = FilePlace(tmp_path / "新闻 1.db")
    fill(place, STORIES[:5], match="similar")
    with Service("--index", place.name, "--token", "s3cret") as service:
        browser.open(f"http://editor:s3cret@127.0.0.1:{service.port}/_simhash/")
        assert "of their wording is shared, and 70% is needed" in browser.texts(".reason")[0]
        browser.type("/", "地鐵 免費", Keys.ENTER)
        eventually(lambda: browser.texts(".hit mark") == ["地铁", "免费"])
        asked = browser.run("return performance.getEntriesByType('resource').map((e) => e.name)")
        assert {address.split("/")[2].split("@")[-1] for address in asked} == {service.url[7:]}
    browser.click(".hit a")
    assert "The service does not answer" in browser.texts(".error")[0]
