"""The downloader middleware, which is the gate, and the spider middleware that spares the queue."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, WeakSet, ref

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from scrapy_url_is_in.crawl.audit import AuditLog
from scrapy_url_is_in.crawl.config import Config
from scrapy_url_is_in.crawl.gate import Gate
from scrapy_url_is_in.crawl.guard import Guard
from scrapy_url_is_in.crawl.internals import check_scrapy, failing_the_command, spider_arguments
from scrapy_url_is_in.crawl.meta import is_plain
from scrapy_url_is_in.crawl.routing import lacks_host
from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.policy import Policy
from scrapy_url_is_in.urls import has_disputed_host

if TYPE_CHECKING:
    from typing_extensions import Self

logger = logging.getLogger(__name__)

# The value is weak too, because a guard refers to its crawler. The gate keeps the guard alive.
_guards: WeakKeyDictionary[Crawler, ref[Guard]] = WeakKeyDictionary()
_unfiltered: WeakSet[Crawler] = WeakSet()


def current_policy(crawler: Crawler) -> Policy:
    """Return the rules now in force in *crawler*. Call it for each URL, as a reload replaces them.

    If the plugin is disabled or has no sources, the policy has no rules.
    """
    if guard := _guard_of(crawler):
        return guard.policy
    if crawler in _unfiltered:
        return Policy.load()
    raise RuntimeError(
        "This crawler has no rules loaded. Enable scrapy_url_is_in.Addon, and call "
        "current_policy() once the spider is open."
    )


class UrlIsInDownloaderMiddleware(Gate):
    """Stops each request that the rules disallow, and discards each such response."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if crawler in _guards:  # It is enabled twice, as by the add-on and by hand.
            raise NotConfigured
        with failing_the_command(crawler):
            config = _config(crawler)
            if not _is_in_use(config):
                # Without a record of this crawl, the log could seem to prove that none ran.
                if config.audit_log and crawler not in _unfiltered:
                    AuditLog(config.audit_log, crawler, fetches=False).write("load", sources=[])
                _unfiltered.add(crawler)
                raise NotConfigured
            check_scrapy()
            guard = Guard(crawler, config)
            gate = cls(guard)
        _guards[crawler] = ref(guard)
        return gate


class UrlIsInSpiderMiddleware:
    """Drops a callback's disallowed requests before they reach the queue."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        # Scrapy builds the downloader, and so the gate, first.
        if guard := _guard_of(crawler):
            return cls(guard)
        with failing_the_command(crawler):
            config = _config(crawler)
            if not (config.enabled and config.sources):
                raise NotConfigured
            raise RuleError(
                "UrlIsInDownloaderMiddleware is not enabled, so start requests and redirects would "
                'go unchecked. Use ADDONS = {"scrapy_url_is_in.Addon": 100}, or add it to '
                "DOWNLOADER_MIDDLEWARES, also in a spider's custom_settings."
            )

    def process_spider_output(
        self, response: Response | None, result: Iterable[Any]
    ) -> Iterator[Any]:
        return filter(self._keeps, result)

    async def process_spider_output_async(
        self, response: Response | None, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        guard, reloader = self._guard, self._guard.reloader
        async for output in result:
            # Each call or property that a link meets shows in the time of a crawl. So this is
            # `Guard.passes` written out, with the slots that only a subclass can override.
            if type(output) is Request and guard.has_shortcut:
                url, policy = output._url, reloader.policy
                if (
                    (policy.screen(url) == 1 or (policy.allows(url) and not has_disputed_host(url)))
                    and not output._body
                    and is_plain(output._meta or ())
                    and lacks_host(output.headers)
                ):
                    yield output
                    continue
            if self._keeps(output):
                yield output

    def _keeps(self, output: object) -> bool:
        guard = self._guard
        if not isinstance(output, Request) or guard.passes(output):
            return True
        ruling = guard.judge(output)
        # A tag is counted later, by the gate, since the dupefilter may still drop the request.
        guard.mark(output, ruling.decision)
        if not ruling.decision.allowed:
            guard.record(output, ruling)
        return ruling.decision.allowed


def _guard_of(crawler: Crawler) -> Guard | None:
    return _guards[crawler]() if crawler in _guards else None


def _is_in_use(config: Config) -> bool:
    """Tell whether there is anything to filter by. If not, say so in the log."""
    if not config.enabled:
        if any(source.role == "deny" for source in config.sources):
            logger.warning("URL_IS_IN_ENABLED is False, so the deny lists are not in force")
    elif not config.sources:
        logger.info("No URL_IS_IN_DENY, URL_IS_IN_RULES or URL_IS_IN_ALLOW: nothing is filtered")
    return config.enabled and bool(config.sources)


def _config(crawler: Crawler) -> Config:
    spider = crawler.spider or crawler.spidercls  # There is no spider yet in scrapy shell.
    return Config.read(crawler.settings, spider, spider_arguments(crawler))
