"""The crawls. Each function here needs a new process."""

import asyncio
import gc
import os
import time
from operator import sub

from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess

from benchmarks import usage
from benchmarks.proxy import BANNED_HOST, page_url

# As lean as Scrapy gets, so that nothing pads the time that the plugin's is compared with.
_SETTINGS = {
    "COOKIES_ENABLED": False,
    "LOG_LEVEL": "ERROR",
    "REMOTE_CONTROL_ENABLED": False,
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
    "TELNETCONSOLE_ENABLED": False,
}
_CHAINS = 8
_GIVE_UP_SECONDS = 120


class Follower(Spider):
    name = "follower"

    async def start(self):
        self.started = usage.cpu_seconds()
        yield self.request(f"http://{BANNED_HOST}/0")
        yield self.request(page_url(0))

    def parse(self, response):
        return map(self.request, response.css("a::attr(href)").getall())

    def request(self, url):
        return Request(url, meta={"proxy": self.proxy})


class StallWatcher(Follower):
    """Follows a few endless chains of pages, and has its deny list replaced on the way."""

    async def start(self):
        self.watching = asyncio.create_task(self.watch())
        for chain in range(_CHAINS):
            yield self.request(page_url(chain * 10**7))

    async def watch(self):
        stats = self.crawler.stats
        await asyncio.sleep(0.5)  # The first responses import modules.
        before = await _longest_stall(self.calm_seconds)
        pages, start = stats.get_value("response_received_count"), time.monotonic()
        marks = []  # The start and the end of each garbage collection.
        gc.callbacks.append(lambda phase, info: marks.append(time.monotonic()))
        await asyncio.to_thread(self.replace_list)
        during = await _longest_stall(
            _GIVE_UP_SECONDS, lambda: stats.get_value("url_is_in/reload/ok")
        )
        seconds = time.monotonic() - start
        during = max(during, await _longest_stall(0.5))  # The old index is freed.
        if (
            stats.get_value("url_is_in/reload/ok")
            and stats.get_value("response_received_count") > pages
        ):
            collection = max(map(sub, marks[1::2], marks[::2]), default=0)
            self.result = before, during, collection, seconds
        self.closing = asyncio.create_task(self.crawler.stop_async())


def timed_crawl(settings, proxy, core):
    """Return the CPU seconds of the start-up, and those of the whole crawl with its start-up."""
    os.sched_setaffinity(0, {core})
    start = usage.cpu_seconds()
    spider = _crawl(Follower, settings, proxy=proxy)
    return spider.started - start, usage.cpu_seconds() - start


def watched_crawl(settings, proxy, replace_list, calm_seconds):
    """Return the worst stall before a rebuild, its worst stall and collection, and its length."""
    spider = _crawl(
        StallWatcher, settings, proxy=proxy, replace_list=replace_list, calm_seconds=calm_seconds
    )
    if not hasattr(spider, "result"):
        raise RuntimeError("The list was not reloaded, or the crawl did not go on meanwhile.")
    return spider.result


def _crawl(spider, settings, **arguments):
    process = AsyncCrawlerProcess({**_SETTINGS, **settings})
    crawler = process.create_crawler(spider)
    process.crawl(crawler, **arguments)
    process.start()
    return crawler.spider


async def _longest_stall(seconds, is_over=lambda: False):
    longest, last = 0, time.monotonic()
    end = last + seconds
    while last < end and not is_over():
        await asyncio.sleep(0.001)
        now = time.monotonic()
        longest, last = max(longest, now - last), now
    return longest
