"""The report in a real browser."""

import os
from contextlib import ExitStack

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from es_simhash import report
from es_simhash.files.overrides import read_overrides
from tests.command import run
from tests.inspection.browser import chromium, visit
from tests.inspection.samples import NEWS, STORIES, fill
from tests.servers import Unavailable
from tests.stores import FilePlace
from tests.texts import story


@pytest.fixture(scope="module")
def browser():
    with ExitStack() as stack:
        try:
            started = stack.enter_context(chromium())
        except Unavailable as error:
            is_ci = os.environ.get("CI", "").lower() in ("true", "1")
            (pytest.fail if is_ci else pytest.skip)(str(error))
        yield started


@pytest.fixture
def show(browser, tmp_path):
    def show(found, **screen):
        found.save(tmp_path / "report.html")
        visit(browser, tmp_path / "report.html", **screen)

    yield show
    assert browser.get_log("browser") == []  # script errors, and whatever the policy blocked


def one(browser, selector):
    return browser.find_element("css selector", selector)


def seen(browser, selector):
    found = browser.find_elements("css selector", selector)
    return [element.text for element in found if element.is_displayed()]


def duplicates_seen(browser):
    return set(seen(browser, "#pairs .side:last-child .id"))


def test_totals_and_differences(browser, show):
    show(report(NEWS, match="similar"))
    assert seen(browser, ".totals dd[id]") == ["11", "4", "3", "1"]
    assert set(seen(browser, "article del")) == {"4.2", "Drivers"}
    assert seen(browser, "article .figure") == ["4.2", "2.4"]
    assert {"Motorists", "CORRECTED:"} < set(seen(browser, "article ins"))
    assert one(browser, "article p[lang=zh]").text.startswith("滨江市地铁四号线")
    assert seen(browser, "#groups .size") == ["3", "2", "2"]
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


@pytest.mark.parametrize(
    ("words", "duplicates", "groups"),
    [
        ("地铁", {"metro-repost", "metro-traditional"}, ["metro"]),
        ("MOTORISTS bypass", {"bridge-web"}, []),
        ("bakery-corr", {"bakery-corrected"}, ["bakery-results"]),
    ],
)
def test_search(browser, show, words, duplicates, groups):
    show(report(NEWS, match="similar"))
    one(browser, "#search").send_keys(words)
    assert duplicates_seen(browser) == duplicates
    assert seen(browser, "summary .id") == groups
    assert seen(browser, "output") == [str(len(duplicates)), str(len(groups))]
    assert len(seen(browser, ".empty")) == (not groups)


def test_filters(browser, show):
    show(report(NEWS, match="similar"))
    one(browser, "#only-figures").click()
    assert duplicates_seen(browser) == {"bakery-corrected"}
    one(browser, "#only-figures").click()
    one(browser, "[aria-label='distance 7: 1']").click()
    assert duplicates_seen(browser) == {"metro-repost"}
    one(browser, "[aria-label='similarity 0.98–1.00: 1']").click()
    assert duplicates_seen(browser) == {"metro-traditional"}
    one(browser, "#chosen-bar").click()
    assert len(duplicates_seen(browser)) == 4


def test_a_long_shared_stretch_unfolds(browser, show):
    text = story(0, words=200)
    show(report([text, f"{text} more"]))
    assert len(one(browser, ".side p").text) < 300
    one(browser, ".unfold").click()
    assert one(browser, ".side p").text == text


def test_relations_reasons_and_fields(browser, show):
    show(report(STORIES, match="story", show=["title", "source"]))
    assert seen(browser, ".relations b") == ["1 copy", "1 shorter", "1 longer"]
    one(browser, "[data-bin=shorter]").click()
    assert duplicates_seen(browser) == {"bridge-cut"}
    assert seen(browser, ".reasons")[0].startswith("100% of B is in A; ")
    one(browser, "#chosen-bar").click()
    one(browser, "#search").send_keys("滨江日报")
    assert duplicates_seen(browser) == {"metro-update"}


@pytest.fixture
def saved(browser, tmp_path):
    """Waits for the download, and reads it."""
    behaviour = {"behavior": "allow", "downloadPath": str(tmp_path)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)

    def saved():
        file = tmp_path / "overrides.jsonl"
        WebDriverWait(browser, 60, 0.05).until(lambda _: file.exists() and file.stat().st_size)
        return read_overrides(file)

    return saved


def test_pairs_marked_by_mouse_are_applied(browser, show, saved, tmp_path):
    place = FilePlace(tmp_path / "news.db")
    fill(place, STORIES, match="similar")
    with place.open() as index:
        show(index.report())
    assert not one(browser, "#save").is_enabled()
    one(browser, "[data-ids*=dividend] [value=merge]").click()
    one(browser, "[data-ids*=dividend] [value=separate]").click()
    one(browser, "[data-ids*=dividend] input").send_keys("two firms, 两家")
    for _ in range(2):
        one(browser, "[data-ids*=bridge] [value=merge]").click()
    assert seen(browser, ".marking [aria-pressed=true], #save") == ["Save decisions (1)", "Wrong"]
    one(browser, "#save").click()
    (decision,) = saved()
    assert (decision.action, decision.ids) == ("separate", ("dividend-alder", "dividend-harbor"))
    assert (decision.note, decision.time[-1]) == ("two firms, 两家", "Z")
    run("overrides", "apply", tmp_path / "overrides.jsonl", *place.arguments)
    with place.open() as index:
        assert [group.keeper.id for group in index.groups()] == ["bridge"]


def test_pairs_are_marked_by_keyboard(browser, show, saved):
    odd = {"id": 'a"\r\x01<新', "text": STORIES[3]["text"]}
    show(report([*STORIES, odd], match="story"))
    ActionChains(browser).send_keys("jwrkujr").perform()
    one(browser, "#search").send_keys("w", Keys.BACKSPACE, Keys.ENTER)
    ActionChains(browser).send_keys("jjjWs").perform()
    assert [(decision.action, *decision.ids) for decision in saved()] == [
        ("separate", "bridge", "bridge-cut"),
        ("merge", "bridge", "bridge-copy"),
        ("separate", "metro", odd["id"]),
    ]


def test_text_stays_text(browser, show):
    markup = (
        "\"'></title></script><script>document.title='ran'</script><img src=x onerror=alert(1)>"
    )
    # References are decoded for display, so these become markup if anything fails to escape them.
    text = f"{markup} {markup.replace('<', '&lt;')} {{{{ 7 * 7 }}}} \ud800\x00 {story(0, 30)}"
    documents = [{"id": f"{markup}{n}", markup: f"{text} {'&lt;b&gt;' * n}"} for n in range(2)]
    show(report(documents, title=markup, fields=markup, show=markup, match="similar"))
    assert browser.title == f"Near-duplicates in {markup}"
    assert seen(browser, "article .id") == [f"{markup}0", f"{markup}1"]
    assert f"{markup} {{{{ 7 * 7 }}}}" in one(browser, ".side p").text
    assert len(browser.find_elements("css selector", "script, img, .side b")) == 1


def test_a_narrow_screen_needs_no_sideways_scrolling(browser, show):
    unbroken = [{"id": letter * 300, "text": f"{'w' * 300} {story(0)}"} for letter in "ab"]
    show(report([*NEWS, *unbroken], title="n" * 100, match="story", show="id"), width=340)
    for _ in range(2):
        one(browser, "[value=merge]").click()
        assert browser.execute_script("return document.documentElement.scrollWidth") == 340
    keeper, duplicate = (side.rect for side in browser.find_elements("css selector", ".side")[:2])
    assert keeper["x"] == duplicate["x"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_colours_follow_the_system(browser, show, scheme):
    def red(selector, property):
        return int(one(browser, selector).value_of_css_property(property)[5:].split(",")[0])

    show(report(NEWS), scheme=scheme)
    lighter_ink = red(".side p", "color") - red("article", "background-color")
    assert lighter_ink > 150 if scheme == "dark" else lighter_ink < -150
