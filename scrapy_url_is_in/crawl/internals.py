"""The only module that leans on Scrapy's undocumented names. Its tests fail if they change."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from scrapy import Request
from scrapy.core.downloader.handlers import DownloadHandlers
from scrapy.crawler import Crawler
from scrapy.http import Response

from scrapy_url_is_in.errors import RuleError

logger = logging.getLogger(__name__)

Download = Callable[[Request], Awaitable[Response]]


def check_scrapy() -> None:
    if not hasattr(DownloadHandlers, "download_request_async"):
        raise RuleError("This version of Scrapy needs a newer scrapy-url-is-in.")


@contextmanager
def failing_the_command(crawler: Crawler) -> Iterator[None]:
    """Make an error at start-up plain to see, and end in exit status 1.

    Scrapy 2.14 sets ``bootstrap_failed`` only for a crawler that has no spider.
    """
    try:
        yield
    except RuleError as error:
        logger.error("The crawl cannot start. %s", error)  # Scrapy buries it in a traceback.
        crawler.spider = None
        raise


def wrap_downloads(
    crawler: Crawler, wrapper: Callable[[Download, Request], Awaitable[Response]]
) -> None:
    """Put *wrapper* between the download slots and all download handlers.

    Scrapy has no hook there: a request in a slot is past every middleware, and an exception in
    a signal handler stops nothing.
    """
    assert crawler.engine
    handlers = crawler.engine.downloader.handlers
    handlers.download_request_async = partial(wrapper, handlers.download_request_async)  # type: ignore[method-assign,assignment]


def requests_in_downloader(crawler: Crawler) -> Iterable[Request]:
    """Return the requests that are in a downloader middleware, in a slot, or being downloaded."""
    assert crawler.engine
    return crawler.engine.downloader.active
