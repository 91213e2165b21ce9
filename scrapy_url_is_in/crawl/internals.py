"""All uses of Scrapy's undocumented names, with two exceptions.

The hooks on connections are in `connections`, and the spider middleware reads a request's slots.
"""

import asyncio
import copy
import gc
import inspect
import logging
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice, product
from types import ModuleType
from typing import Any

from pydispatch.dispatcher import getAllReceivers, liveReceivers  # type: ignore[import-untyped]
from scrapy import Request, Spider, signals, version_info
from scrapy.core.downloader.handlers import DownloadHandlers
from scrapy.core.engine import ExecutionEngine
from scrapy.core.scheduler import Scheduler
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.http import Response
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from scrapy_url_is_in.crawl import meta
from scrapy_url_is_in.errors import RuleError

logger = logging.getLogger(__name__)

Download = Callable[[Request], Coroutine[Any, Any, Response]]

IS_SCRAPY_2_20 = version_info >= (2, 20)
"""Whether a request can name its handler, and a spider can be closed as failed."""

_MAX_OBJECTS = 2000
"""How far to look for responses among the objects that a request refers to."""


def check_scrapy() -> None:
    """Raise `RuleError` if this Scrapy lacks a name that the plugin must wrap, call or read."""
    needed: list[tuple[object, str]] = [
        (DownloadHandlers, "download_request_async"),
        (DownloadHandlers, "_get_handler"),
        (ExecutionEngine, "_handle_downloader_output"),
        (Scheduler, "_dqpush"),
        *product([Request("data:,")], ["_url", "_body", "_meta"]),
    ]
    if not all(hasattr(owner, name) for owner, name in needed):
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


def wrap_the_queue(
    crawler: Crawler, arrival: Callable[[Request], None], outcome: Callable[..., Any]
) -> None:
    """Call *arrival* as a request enters the queue, and put *outcome* before the spider.

    *arrival* may miss duplicates, and costs far less than a handler of ``request_scheduled``.
    *outcome* sees only requests from the queue, which a middleware cannot tell from those that
    other code awaits.
    """
    engine: Any = crawler.engine
    scheduler = engine._slot.scheduler
    # Most links are duplicates. Scrapy's own scheduler gives all others to _dqpush at once.
    is_scrapys = getattr(scheduler.enqueue_request, "__func__", None) is Scheduler.enqueue_request
    owner, name = (scheduler, "_dqpush") if is_scrapys else (engine, "crawl")
    push = getattr(owner, name)

    def announce(request: Request) -> object:
        arrival(request)
        return push(request)

    setattr(owner, name, announce)
    engine._handle_downloader_output = partial(outcome, engine._handle_downloader_output)


def keep_out_of_media_caches(crawler: Crawler, cause: type[Exception]) -> None:
    """Keep the media pipelines from remembering a failure that has this *cause*.

    They would give it to each later item with that file, for the rest of the crawl.
    """

    def finish(cache: Callable[..., None], result: object, fingerprint: bytes, info: Any) -> None:
        cache(result, fingerprint, info)
        error = result.value if isinstance(result, Failure) else None
        while error and not isinstance(error, cause):
            error = error.__context__
        if error:
            info.downloaded.pop(fingerprint, None)

    assert crawler.engine
    for pipeline in getattr(crawler.engine.scraper.itemproc, "middlewares", ()):
        if cache := getattr(pipeline, "_cache_result_and_execute_waiters", None):
            pipeline._cache_result_and_execute_waiters = partial(finish, cache)


def excuse_responses_in(crawler: Crawler, request: Request) -> None:
    """Raise ``RESPONSE_MAX_ACTIVE_SIZE`` by the responses that *request* holds, while they live.

    Scrapy 2.20 would hold the crawl back until they were let go, as from an item loader.
    """
    assert crawler.engine
    manager: Any = crawler.engine.downloader.middleware
    if not getattr(manager, "_max_active_size", 0):
        return

    def change_limit(size: int) -> None:
        manager._max_active_size += size

    for response in _responses_in(request):
        if response in manager._tracked_responses:
            manager._tracked_responses.discard(response)  # So it is excused only once.
            change_limit(len(response.body))
            weakref.finalize(response, change_limit, -len(response.body))


def _responses_in(request: Request) -> Iterator[Response]:
    found: list[object] = [request]
    seen = {id(request)}
    for one in islice(found, _MAX_OBJECTS):  # The list grows meanwhile, nearest objects first.
        if isinstance(one, Response):
            yield one
        is_globals = type(one) is dict and "__builtins__" in one
        if not (is_globals or isinstance(one, type | ModuleType | Spider | Crawler)):
            new = {id(other): other for other in gc.get_referents(one) if gc.is_tracked(other)}
            found += (other for key, other in new.items() if key not in seen)
            seen.update(new)


def exact_copy(request: Request) -> Request:
    """Copy *request* with all that a subclass adds to it, which `Request.replace` may lose."""
    other = copy.copy(request)
    other._meta = dict(request.meta)
    return other


def is_open(crawler: Crawler) -> bool:
    """Tell whether the spider is open, and has not begun to close."""
    slot = crawler.engine._slot if crawler.engine else None
    return slot is not None and slot.closing is None


def spider_arguments(crawler: Crawler) -> dict[str, Any]:
    """Return the keywords that *crawler* is being started with, such as those of ``-a``.

    Scrapy hands them to the spider and keeps no copy, so they are read from the call to `crawl`.
    """
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_name in ("crawl", "crawl_async"):
            names = frame.f_locals
            if names.get("self") is crawler and "kwargs" in names:
                return dict(names["kwargs"])
        frame = frame.f_back
    return {}


def listeners(crawler: Crawler, signal: object, cls: type) -> set[Any]:
    """Return the instances of *cls* that wait for *signal*, even before the engine is built."""
    receivers = liveReceivers(getAllReceivers(crawler, signal))
    owners = (getattr(receiver, "__self__", None) for receiver in receivers)
    return {owner for owner in owners if isinstance(owner, cls)}


def handlers_at_start(crawler: Crawler) -> Iterator[object]:
    """Yield the download handlers that are loaded, and Scrapy's lazy ones for HTTP."""
    paths = crawler.settings.getwithbase("DOWNLOAD_HANDLERS")
    for handlers in listeners(crawler, signals.engine_stopped, DownloadHandlers):
        # A lazy one may need the event loop, which CrawlerProcess starts only later.
        for scheme in ("http", "https") if asyncio._get_running_loop() else ():
            if str(getattr(paths[scheme], "__module__", paths[scheme])).startswith("scrapy."):
                handlers._get_handler(scheme)
        yield from handlers._handlers.values()


def handler_id(request: Request) -> str:
    """Return the name of the download handler that *request* asks for, or else its scheme."""
    if IS_SCRAPY_2_20 and (name := request.meta.get(meta.DOWNLOAD_HANDLER)) is not None:
        return str(name)
    return request.url.partition(":")[0].lower()


def handler_for(crawler: Crawler, request: Request) -> object:
    assert crawler.engine
    return crawler.engine.downloader.handlers._get_handler(handler_id(request))


def keep_robots_txt_apart(crawler: Crawler) -> None:
    """Have Scrapy ask for each robots.txt by itself, even if the spider asks for it too.

    Scrapy 2.20 would go by the spider's request, and allow everything if the gate dropped that.
    """
    middleware: Any = crawler.get_downloader_middleware(RobotsTxtMiddleware)
    if hasattr(middleware, "_is_robotstxt_request"):
        middleware._is_robotstxt_request = lambda request: False


def forget_robots_txt(crawler: Crawler, netloc: str) -> bool:
    """Have Scrapy ask *netloc* for its robots.txt again. Return whether it will."""
    parsers = getattr(crawler.get_downloader_middleware(RobotsTxtMiddleware), "_parsers", None)
    if parsers is None or isinstance(parsers.get(netloc), Deferred):  # It is still being read.
        return False
    parsers.pop(netloc, None)
    return True


def requests_in_downloader(crawler: Crawler) -> Iterable[Request]:
    """Return the requests that are in a downloader middleware, in a slot, or being downloaded."""
    assert crawler.engine
    return crawler.engine.downloader.active
