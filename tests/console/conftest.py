import pytest

from tests.conftest import skipped_if_unavailable
from tests.console.browser import started


@pytest.fixture(scope="session")
def running_browser(tmp_path_factory):
    with skipped_if_unavailable(), started(tmp_path_factory.mktemp("downloads")) as browser:
        yield browser


@pytest.fixture
def browser(running_browser):
    yield running_browser
    running_browser.driver.get("about:blank")  # or its requests would hold up the service's drain
    assert running_browser.complaints() == []
