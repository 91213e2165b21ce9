"""All that a crawl is known to have fetched has a ``fetch`` record, which ``report`` finds."""

import urllib.request
from pathlib import Path
from urllib.parse import quote

import pytest
from scrapy.http import HtmlResponse

from tests.crawl.results import records, report
from tests.crawl.spiders import Follower, lines
from tests.support.site import Page, redirect

HOME, OWNER = "http://ok.test/", "http://owner.test/page"
AUDITED = {"URL_IS_IN_DENY": lines("bad.test"), "URL_IS_IN_AUDIT_LOG": "a.jsonl"}


def fetch_with_urllib(request):
    with urllib.request.build_opener().open(request.url) as answer:
        return HtmlResponse(answer.url, body=answer.read(), encoding="utf-8")


class RedirectingHandler:
    lazy = True

    async def download_request(self, request):
        return fetch_with_urllib(request)

    async def close(self):
        pass


class FetchingMiddleware:
    """Downloads by itself, as scrapy-selenium does."""

    def process_request(self, request):
        return fetch_with_urllib(request)


def fetch_records():
    return [record["url"] for record in records("a.jsonl") if record["event"] == "fetch"]


def status_for(host):
    return report("--host", host, "--since", records("a.jsonl")[0]["time"], "a.jsonl").exit_code


@pytest.mark.parametrize("destination", [OWNER, "http://bad.test/"])
@pytest.mark.parametrize(
    "settings",
    [
        {"DOWNLOAD_HANDLERS": {"http": RedirectingHandler}},
        {"DOWNLOADER_MIDDLEWARES": {FetchingMiddleware: 800}},
    ],
    ids=["handler", "middleware"],
)
def test_a_redirect_that_scrapy_does_not_follow_itself(site, crawl, settings, destination):
    site.pages[HOME] = redirect(destination)
    crawl(HOME, **AUDITED, **settings)
    assert fetch_records() == site.fetched == [HOME, destination]
    assert (status_for(destination), status_for("never.test")) == (1, 0)


def test_the_url_that_a_gateway_says_it_came_to(site, crawl):
    class NamesTheFinalUrl:
        def process_response(self, request, response):
            return response.replace(url=response.headers["Final-Url"].decode())

    url = f"http://api.test/?url={HOME}"
    site.pages[url] = Page(headers={"Final-Url": OWNER})
    settings = {"DOWNLOADER_MIDDLEWARES": {NamesTheFinalUrl: 725}}
    crawl(url, URL_IS_IN_GATEWAYS={"api.test": "url"}, **AUDITED, **settings)
    assert fetch_records() == ["http://api.test/", HOME, OWNER]


def test_each_gateway_is_on_record_without_its_key(crawl):
    archived = f"http://web.archive.org/web/2020/{OWNER}"
    url = f"http://api.test/hunter2/get?k=hunter2&url={quote(archived, safe='')}"
    crawl(url, URL_IS_IN_GATEWAYS={"api.test": "url"}, **AUDITED)
    assert fetch_records() == ["http://api.test/", "http://web.archive.org/", OWNER]
    assert [status_for(host) for host in ("api.test", "archive.org", "owner.test")] == [1, 1, 1]


@pytest.mark.parametrize("name", ["Host", "host", "HOST"])
def test_the_site_in_a_host_header(site, crawl, monkeypatch, name):
    class Virtual(Follower):
        request_options = {"headers": {name: "owner.test"}}

    monkeypatch.delenv("http_proxy")
    crawl(f"{site.url}/page", spider=Virtual, **AUDITED)
    assert (site.fetched, fetch_records()) == ([OWNER], [f"{site.url}/page", OWNER])


def test_a_fragment_and_the_cache_add_no_record(site, crawl):
    cache = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(Path("cache").absolute())}
    for _ in range(2):
        assert len(crawl(f"{OWNER}#top", **AUDITED, **cache).spider.responses) == 1
    assert (site.fetched, fetch_records()) == ([OWNER], [f"{OWNER}#top"])


@pytest.mark.parametrize("off", [{"URL_IS_IN_ENABLED": False}, {"URL_IS_IN_DENY": None}])
def test_a_crawl_with_the_plugin_off_leaves_the_log_unable_to_tell(site, crawl, off):
    crawl(HOME, **AUDITED)
    assert status_for("bad.test") == 0
    crawl("http://bad.test/", **AUDITED | off)
    assert (site.fetched[-1], status_for("bad.test")) == ("http://bad.test/", 2)
    assert records("a.jsonl")[-1]["event"] == "close"
