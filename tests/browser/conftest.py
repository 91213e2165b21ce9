import os
from importlib.util import find_spec

import pytest

from tests.browser.crawling import CHROMIUM, Crawl
from tests.support.site import Site


@pytest.fixture(autouse=True)
def _needs_browser():
    if find_spec("scrapy_playwright") and CHROMIUM:
        return
    reason = "needs scrapy-playwright, and chromium on PATH"
    (pytest.fail if os.environ.get("REQUIRE_EXTRAS") == "1" else pytest.skip)(reason)


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def crawl(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Crawl(site, tmp_path)
