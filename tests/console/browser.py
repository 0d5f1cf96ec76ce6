"""A headless browser, used as an editor would use it.

ES_SIMHASH_TEST_BROWSER=firefox chooses Firefox in place of Chromium.
"""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver import ActionChains

from tests.servers import Unavailable
from tests.service.running import eventually

_QUIET_CHROMIUM = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars"
)
_QUIET_FIREFOX = {
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "general.smoothScroll": False,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}


class Browser:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        self.is_chromium = driver.name == "chrome"
        self.run = driver.execute_script

    def open(self, address, width=1100, height=800, scale=1):
        """Loads it afresh."""
        self.driver.get("about:blank")
        if self.is_chromium:
            screen = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        else:
            tab = self.driver.current_window_handle
            self.driver.browsing_context.set_viewport(tab, {"width": width, "height": height})
        self.driver.get(address)
        self.settle()

    def settle(self):
        """Waits until nothing is being loaded or saved."""
        script = """const done = arguments[0];
            const busy = () => document.querySelector('[aria-busy], button:disabled');
            const look = () => setTimeout(busy() ? look : done, 10);
            requestAnimationFrame(look)"""
        self.driver.execute_async_script(script)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        """Of those that are shown."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((one) => one.checkVisibility()).map((one) => one.innerText.trim())"""
        return self.run(script, selector)

    def click(self, selector):
        self.one(selector).click()
        self.settle()

    def type(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()
        self.settle()

    def downloaded(self, name):
        file = self.downloads / name
        eventually(lambda: file.exists() and file.stat().st_size)
        return file

    def complaints(self):
        """Script errors, and whatever the policy blocked. Only Chromium tells them."""
        lines = self.driver.get_log("browser") if self.is_chromium else []
        return [line for line in lines if line["source"] != "network"]


@contextmanager
def started(downloads):
    start = {"chromium": _chromium, "firefox": _firefox}
    with start[os.environ.get("ES_SIMHASH_TEST_BROWSER", "chromium")](downloads) as driver:
        driver.set_script_timeout(120)
        yield Browser(driver, downloads)


def _chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = _program("chromium", "google-chrome")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    for flag in _QUIET_CHROMIUM.split():
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


def _firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox-esr", "firefox")
    options.enable_bidi = True  # a window cannot be as narrow as a phone, but its page can
    options.add_argument("--headless")
    for name, value in (_QUIET_FIREFOX | {"browser.download.dir": str(downloads)}).items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))


def _program(*names):
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        raise Unavailable(f"no browser: install {names[0]}, and put it on PATH")
    return path
