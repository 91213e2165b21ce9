"""Each way that a URL reaches the downloader. Without the plugin, each of them leaks."""

from pathlib import Path

import pytest
from scrapy import Request
from scrapy.exceptions import CloseSpider
from scrapy.spiders import SitemapSpider

from scrapy_url_is_in import RequestDisallowed
from tests.crawl.spiders import Follower, lines
from tests.support.site import Page, links, redirect

HOME, GOOD, BAD = "http://ok.test/", "http://ok.test/good", "http://bad.test/x"
GATE = "scrapy_url_is_in.UrlIsInDownloaderMiddleware"


@pytest.fixture(params=["add-on", "gate alone", "no gate"])
def check(request, site, crawl):
    """Crawl, and judge by the server's log: nothing but BAD is kept from it."""
    settings = {
        "add-on": {},
        "gate alone": {"ADDONS": {}, "DOWNLOADER_MIDDLEWARES": {GATE: 40}},
        "no gate": {"ADDONS": {}},
    }[request.param]
    is_guarded = request.param != "no gate"

    def run(*start_urls, **keywords):
        deny = lines("bad.test")
        crawler = crawl(*start_urls, **{**settings, "URL_IS_IN_DENY": deny, **keywords})
        assert GOOD in site.fetched
        assert (BAD in site.fetched) != is_guarded
        assert crawler.stats.get_value("url_is_in/dropped", 0) == is_guarded
        return crawler

    run.is_guarded, run.settings = is_guarded, settings
    return run


def test_start_requests(check):
    spider = check(GOOD, BAD).spider
    assert [type(error) for error in spider.errors] == [RequestDisallowed] * check.is_guarded


def test_links(check, site):
    site.pages[HOME] = links(GOOD, BAD)
    check(HOME)


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_redirects(check, site, status):
    site.pages |= {"/1": redirect(GOOD, status), "/2": redirect("/3"), "/3": redirect(BAD, status)}
    check("http://ok.test/1", "http://ok.test/2")


def test_meta_refresh(check, site):
    for path, url in {"/1": GOOD, "/2": BAD}.items():
        site.pages[path] = Page(f'<meta http-equiv="refresh" content="0;url={url}">')
    check("http://ok.test/1", "http://ok.test/2")


def test_retries(check, site):
    answers = iter([Page(status=503), redirect(BAD)])
    site.pages[GOOD] = lambda handler: next(answers)
    check(GOOD)
    assert site.fetched.count(GOOD) == 2


def test_nothing_on_a_request_gets_it_through(check, site):
    site.pages[HOME] = links(GOOD, BAD)
    meta = {"allow_offsite": True, "dont_obey_robotstxt": True, "url_is_in": {"verdict": "ALLOWED"}}
    check(HOME, request_options={"dont_filter": True, "meta": meta})


def test_sitemaps(check, site):
    class Sitemaps(SitemapSpider):
        name = "sitemaps"
        sitemap_urls = ["http://ok.test/sitemap.xml"]

        def parse(self, response):
            pass

    entries = "".join(f"<url><loc>{url}</loc></url>" for url in (GOOD, BAD))
    site.pages["/sitemap.xml"] = Page(
        f"<urlset>{entries}</urlset>", 200, {"Content-Type": "text/xml; charset=utf-8"}
    )
    check(spider=Sitemaps)


def test_media_pipeline(check, site, tmp_path):
    class Files(Follower):
        def parse(self, response):
            yield {"file_urls": [GOOD, BAD]}

    site.pages[GOOD] = site.pages[BAD] = Page("content")
    pipelines = {"scrapy.pipelines.files.FilesPipeline": 1}
    check(HOME, spider=Files, ITEM_PIPELINES=pipelines, FILES_STORE=str(tmp_path))


def test_engine_download(check):
    class Downloads(Follower):
        async def parse(self, response):
            for url in (GOOD, BAD):
                try:
                    await self.crawler.engine.download_async(Request(url))
                except RequestDisallowed as error:
                    self.errors.append(error.decision.rule.line)

    assert check(HOME, spider=Downloads).spider.errors == [1] * check.is_guarded


@pytest.mark.filterwarnings("ignore:unclosed file.*requests.queue:ResourceWarning")  # Scrapy 2.14
def test_resumed_jobdir(check, site, crawl):
    class Stopping(Follower):
        def parse(self, response):
            if response.url == HOME:
                self.crawler.engine.pause()
                yield from super().parse(response)
                raise CloseSpider("shutdown")

    site.pages[HOME] = links(GOOD, BAD)
    # The first run only tags, so that a tagged request has to survive on disk.
    crawl(HOME, spider=Stopping, JOBDIR="job", URL_IS_IN_DENY=lines("bad.test", action="tag"))
    assert site.fetched == [HOME]
    check(spider=Stopping, JOBDIR="job")


def test_http_cache(check, site, crawl):
    cache = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(Path("cache").absolute())}
    crawl(GOOD, BAD, **cache)
    site.log.clear()
    crawler = crawl(GOOD, BAD, URL_IS_IN_DENY=lines("bad.test"), **cache, **check.settings)
    assert site.fetched == []
    seen = {response.url for response in crawler.spider.responses}
    assert seen == ({GOOD} if check.is_guarded else {GOOD, BAD})


def test_spellings(site, crawl):
    forbidden = [
        "http://bad.test",
        "http://BAD.test/",
        "http://bad.test./",
        "http://bad.test:8080/",
        "http://www.bad.test/",
        "http://a.b.bad.test/",
        "http://user:secret@bad.test/",
        "http://ok.test@bad.test/",
        "http://b%61d.test/",
        "http://bad。test/",
        "http://bücher.test/",
        "http://xn--bcher-kva.test/a",
        "http://ok.test/private",
        "http://ok.test/PRIVATE/x",
        "http://ok.test/%70rivate/x",
        "http://ok.test//private",
        "http://ok.test/x/../private/y",
        "http://ok.test/private;jsessionid=1",
        "http://www.ok.test/private?x=1",
        "http://ok.test/watch?t=1&v=abc",
    ]
    innocent = [
        "http://notbad.test/",
        "http://bad.test.ok.test/",
        "http://ok.test/bad.test",
        "http://ok.test/?u=http://bad.test/",
        "http://ok.test/private-view",
        "http://ok.test/watch?v=abcd",
    ]
    deny = lines("bad.test", "bücher.test", "ok.test/private", "ok.test/watch?v=abc")
    crawler = crawl(
        *forbidden, *innocent, URL_IS_IN_DENY=deny, request_options={"dont_filter": True}
    )
    assert sorted(site.fetched) == sorted(innocent)
    assert crawler.stats.get_value("url_is_in/dropped") == len(forbidden)
