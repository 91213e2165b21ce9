import time

from scrapy import Request, Spider, signals
from scrapy.exceptions import IgnoreRequest

import scrapy_url_is_in

QUIET = {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}


class Follower(Spider):
    """Follows every link, and keeps what it is told."""

    name = "follower"
    request_options = {}

    @classmethod
    def from_crawler(cls, crawler, *args, **kwargs):
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider.responses, spider.errors, spider.signalled, spider.reloads = [], [], [], []
        spider.scheduled = []
        crawler.signals.connect(spider.on_disallowed, scrapy_url_is_in.signals.request_disallowed)
        crawler.signals.connect(spider.on_reload, scrapy_url_is_in.signals.policy_reloaded)
        crawler.signals.connect(spider.on_scheduled, signals.request_scheduled)
        return spider

    async def start(self):
        for url in self.start_urls:
            yield self.request(url)

    def request(self, url):
        return Request(url, errback=self.on_error, **self.request_options)

    def parse(self, response):
        self.responses.append(response)
        for href in response.css("a::attr(href)").getall():
            yield self.request(response.urljoin(href))

    def on_error(self, failure):
        self.errors.append(failure.value)
        failure.trap(IgnoreRequest)

    def on_disallowed(self, request, decision):
        self.signalled.append((request.url, decision))

    def on_reload(self, policy):
        self.reloads.append((time.monotonic(), policy))

    def on_scheduled(self, request):
        self.scheduled.append(request.url)


def lines(*rules, **keys):
    return {"lines": list(rules), **keys}


def own_stats(crawler):
    stats = crawler.stats.get_stats()
    return {k.removeprefix("url_is_in/"): v for k, v in stats.items() if k.startswith("url_is_in/")}
