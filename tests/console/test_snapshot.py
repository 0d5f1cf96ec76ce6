"""The report in a real browser."""

import pytest
from selenium.webdriver import Keys

from es_simhash import report
from tests.inspection.samples import NEWS, STORIES, fill
from tests.jobs.model import records
from tests.stores import FilePlace
from tests.texts import story


@pytest.fixture
def show(browser, tmp_path):
    def show(found, page="", **screen):
        found.save(tmp_path / "report.html")
        browser.open(f"{(tmp_path / 'report.html').as_uri()}#/{page}", **screen)

    return show


def test_each_total_leads_to_its_pairs_and_each_member_to_its_keeper(browser, show):
    show(report(STORIES, match="story", show="title", pairs=1, groups=1))
    assert browser.texts(".tile b") == ["7", "3", "2", "0", "1", "1", "1"]
    browser.click(".tile[href$=copy]")
    assert browser.texts(".pair .id") == ["bridge", "bridge-copy"]
    assert browser.texts(".reason")[0].endswith("of A is in B.")
    browser.click(".side a")
    browser.click(".member:nth-child(2) .compare")
    assert browser.texts(".pair .id") == ["bridge", "bridge-cut"]
    assert browser.texts(".pair button, .pair input") == []
    assert browser.run("return performance.getEntriesByType('resource')") == []


def test_search_folds_as_the_rule_does(browser, show):
    wrapped = f"They took Colonel\nNorth's files. {story(2)}"
    show(report([*NEWS, wrapped, wrapped], match="similar"))
    for words, hits in [
        ("大學城", ["大学城", "大学城", "大學城"]),
        ("colonel North’s", ["Colonel North's"] * 2),
        ("bypass MOTORISTS", ["Motorists", "bypass"]),
        ("owls", []),
    ]:
        browser.one("header input").clear()
        browser.one("header input").send_keys(words, Keys.ENTER)
        browser.settle()
        assert sorted(browser.texts("mark")) == sorted(hits)


def test_shared_text_deep_in_a_long_document_is_shown_and_the_rest_folded(browser, show, tmp_path):
    shared, before = story(2, words=40), story(4, words=3000)
    place = FilePlace(tmp_path / "long.db")
    fill(place, records(a=f"{before}. {shared}. {story(6, words=900)}", b=shared), match="similar")
    with place.open() as index:
        index.overrides.merge("a", "b")
        show(index.report(), "queue", width=390)
    assert browser.texts(".reason")[0].endswith("an editor put them in one story.")
    assert shared in browser.texts(".texts .a")[0]
    assert browser.one(".pair").rect["height"] < 1600
    browser.click(".unfold")
    assert before[:3000] in browser.texts(".pair del")[0]


def test_text_stays_text(browser, show):
    markup = "\"'></title></script><script>document.title='ran'</script><!--<img src=x>{0}$&"
    # References are decoded for display, so these become markup if anything takes them for it.
    text = f"{markup.replace('<', '&lt;')} \ud800\x00 {story(0, 30)}"
    documents = [{"id": f"{markup}{n}", markup: f"{text} {'&lt;b&gt;' * n}"} for n in range(2)]
    show(report(documents, title=markup, fields=markup, show=markup, match="similar"), "queue")
    assert browser.driver.title == f"{markup} · es-simhash"
    assert browser.texts(".pair .id") == [f"{markup}0", f"{markup}1"]
    assert browser.run(
        "return document.querySelector('.texts').textContent.includes(arguments[0])", markup
    )
    assert browser.run("return document.querySelectorAll('main script, img, .texts b').length") == 0


def test_the_page_admits_what_it_lacks(browser, show):
    with pytest.warns(match="unreadable"):
        show(report([story(0), story(1), {"text": {"body": "an object"}}]))
    assert browser.texts(".notice")[0].startswith("Left out as unreadable: 1.")
    assert browser.texts("p.card")[0].startswith("No duplicates under this rule")
    show(report([{"hash": 255}, {"hash": 254}], fingerprint_field="hash"))
    assert "64 places" in browser.texts("figcaption")[0]
    browser.click("nav [href$=queue]")
    assert browser.texts(".reason") == [
        "Their fingerprints differ in 1 of 64 places, and 7 are allowed."
    ]
