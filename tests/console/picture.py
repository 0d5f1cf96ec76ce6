"""`python -m tests.console.picture` redraws docs/console.png from examples/stories.jsonl."""

import tempfile
from pathlib import Path

from tests.console.browser import started
from tests.inspection.samples import ROOT, STORIES, fill
from tests.service.running import Service
from tests.stores import FilePlace

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        place = FilePlace(Path(folder, "news.db"))
        fill(place, STORIES)
        with Service(*place.arguments) as service, started(Path(folder)) as browser:
            browser.open(f"{service.url}/_simhash/", width=1060, scale=1.5)
            second = browser.driver.find_elements("css selector", ".pair")[1].rect
            height = round(second["y"] + second["height"]) + 8
            browser.open(f"{service.url}/_simhash/", 1060, height, scale=1.5)
            browser.driver.save_screenshot(ROOT / "docs" / "console.png")
