import pytest

from tests.browser.crawling import Crawl
from tests.support.extras import require


@pytest.fixture(autouse=True)
def _needs_browser():
    require(modules=["scrapy_playwright"], programs=["chromium"])


@pytest.fixture
def crawl(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Crawl(site, tmp_path)
