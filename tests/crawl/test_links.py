"""The spider middleware has a quick way for the usual link. No other link may get by on it."""

import pytest
from scrapy import Request
from scrapy.utils.asyncio import call_later
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import Deferred

from scrapy_url_is_in import current_policy
from tests.crawl.spiders import Follower, lines, own_stats, write_deny_list

HOME, GOOD, BAD = "http://ok.test/", "http://ok.test/good", "http://bad.test/x"
API = "http://api.test/"
DISPUTED = {"url": "http://o%6B.test/1", "meta": {"verbatim_url": True}}


class Subclass(Request):
    pass


class Elsewhere(Request):
    """Its URL is not the one that it was built with."""

    @property
    def url(self):
        return BAD


class Linker(Follower):
    """Yields `link` from the first page."""

    async def parse(self, response):
        self.responses.append(response)
        if response.url == HOME:
            self.link.errback = self.on_error
            yield self.link
            yield self.request(GOOD)


def follow(crawl, link, *rules, **settings):
    return crawl(HOME, spider=Linker, link=link, URL_IS_IN_DENY=lines(*rules), **settings)


@pytest.mark.parametrize("rules", [["bad.test"], ["bad.test", "*/login"]])
@pytest.mark.parametrize("cls", [Request, Subclass])
@pytest.mark.parametrize(
    "options",
    [
        {"url": BAD},
        {"url": HOME + "1", "headers": {"hOST": "bad.test"}},
        {"url": HOME + "1", "meta": {"zyte_api": {"url": BAD}}},
        {"url": "http://api.zyte.com/v1/extract", "body": f'{{"url": "{BAD}"}}'},
        pytest.param(
            DISPUTED,
            marks=pytest.mark.skipif(
                "%" not in Request(**DISPUTED).url, reason="This Scrapy tidies every URL"
            ),
        ),
    ],
    ids=["url", "header", "meta", "body", "disputed host"],
)
def test_a_disallowed_link_never_reaches_the_queue(site, crawl, options, cls, rules):
    crawler = follow(crawl, cls(**options), *rules)
    assert crawler.spider.scheduled == site.fetched == [HOME, GOOD]
    assert (own_stats(crawler)["dropped"], crawler.spider.errors) == (1, [])


def test_a_subclass_is_judged_by_its_properties(site, crawl):
    crawler = follow(crawl, Elsewhere(HOME + "1"), "bad.test")
    assert crawler.spider.scheduled == site.fetched == [HOME, GOOD]


def test_a_link_to_a_gateway_of_the_project(site, crawl):
    link = Request(f"{API}?url={BAD}")
    crawler = follow(crawl, link, "bad.test", URL_IS_IN_GATEWAYS={"api.test": "url"})
    assert crawler.spider.scheduled == site.fetched == [HOME, GOOD]


def test_a_callback_that_outlasts_a_reload_meets_the_new_rules(site, crawl):
    class Slow(Follower):
        async def parse(self, response):
            if response.url == HOME:
                yield self.request(GOOD)
                write_deny_list("bad.test")
                while current_policy(self.crawler).allows(BAD):
                    pause = Deferred()
                    call_later(0.01, pause.callback, None)
                    await maybe_deferred_to_future(pause)
                yield self.request(BAD)

    settings = {"URL_IS_IN_DENY": write_deny_list(), "URL_IS_IN_RELOAD_INTERVAL": 0.02}
    assert crawl(HOME, spider=Slow, **settings).spider.scheduled == site.fetched == [HOME, GOOD]
