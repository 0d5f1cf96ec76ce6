"""Headless Chromium. `python -m tests.inspection.browser` redraws docs/report.png."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver

from es_simhash import report
from tests.inspection.samples import ROOT, STORIES, STORIES_FILE
from tests.servers import Unavailable

_QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars"
)


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    driver = shutil.which("chromedriver")
    if not (program and driver):
        raise Unavailable("no browser: install chromium and chromedriver, and put them on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in _QUIET.split():
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def visit(browser, page, width=1200, height=900, scheme="light", scale=1):
    screen = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    browser.get(page.as_uri())


if __name__ == "__main__":
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        show = ["title", "source"]
        report(STORIES, title=STORIES_FILE.name, match="story", show=show).save(page)
        visit(browser, page, height=1432, scale=1.5)
        browser.find_element("css selector", "[value=merge]").click()
        browser.save_screenshot(ROOT / "docs" / "report.png")
