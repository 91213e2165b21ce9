"""Keep the queued requests that the gate drops, so that a mistaken ban can be undone."""

from __future__ import annotations

import logging
import pickle
import sqlite3
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from scrapy import Request, signals
from scrapy.core.scheduler import Scheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider
from scrapy.utils.asyncio import call_later
from scrapy.utils.misc import load_object
from scrapy.utils.request import request_from_dict
from twisted.python.failure import Failure

from scrapy_url_is_in.crawl import meta
from scrapy_url_is_in.crawl.exceptions import Halted, Refusal, RequestDisallowed
from scrapy_url_is_in.crawl.guard import Guard
from scrapy_url_is_in.crawl.internals import (
    exact_copy,
    excuse_responses_in,
    is_open,
    wrap_the_queue,
)
from scrapy_url_is_in.crawl.robots import Robots
from scrapy_url_is_in.signals import policy_reloaded
from scrapy_url_is_in.text import counted, safe

logger = logging.getLogger(__name__)

FILE_NAME = "url_is_in.parked.sqlite"

_BATCH = 200
"""How many parked requests are looked at before the crawl gets its turn again."""

_IMMUTABLE = (str, bytes, int, float, bool, type(None))
_SCRAPYS_OWN = ("redirect_urls", "redirect_reasons", "delayed", "_delay_deadline")
"""The keys of meta whose values Scrapy makes anew for each request."""


class _Parked(NamedTuple):
    request: Request
    url: str | None = None
    """The URL that was refused, if it is another that the request led to or has an `address`."""
    address: str | None = None
    """The address that was refused, if one was."""


class Parking:
    """Keeps the queue's requests from being lost to a ban that is lifted, or to a halt.

    A refused request is parked. After each reload the parked requests are reviewed, and those
    that the rules allow are scheduled again.
    """

    def __init__(self, guard: Guard, robots: Robots) -> None:
        self._guard = guard
        self._robots = robots
        self._crawler = crawler = guard.crawler
        folder = crawler.settings["JOBDIR"]
        self._store = _Store(crawler, Path(folder, FILE_NAME) if folder else None)
        self._review: Iterator[tuple[int, _Parked]] | None = None
        self._is_next_batch_due = False
        self._unparked = 0
        """How many requests the running review has scheduled again."""
        self._returning: Request | None = None
        """The last request that left the downloader for the queue, until it arrives there."""
        crawler.signals.connect(self._watch_the_queue, signals.spider_opened)
        crawler.signals.connect(self._begin_review, signals.spider_opened)
        crawler.signals.connect(self._begin_review, policy_reloaded)
        crawler.signals.connect(self._finish_review_first, signals.spider_idle)
        crawler.signals.connect(self._close, signals.spider_closed)

    def _watch_the_queue(self) -> None:
        wrap_the_queue(self._crawler, self._note_arrival, self._handle_outcome)

    def _note_arrival(self, request: Request) -> None:
        """Mark a new request with ``dont_filter`` that is disallowed as it enters the queue.

        Its sender can send it again, so it is not parked.
        """
        guard = self._guard
        if request is self._returning:
            self._returning = None
        elif request.dont_filter and not (
            guard.passes(request) or guard.judge(request).decision.allowed
        ):
            request.meta[meta.QUEUED_DISALLOWED] = True

    def _handle_outcome(self, handle: Callable[..., Any], outcome: object, request: Request) -> Any:
        """See what became of a request from the queue, before its callback or errback does."""
        if isinstance(outcome, Failure):
            if isinstance(outcome.value, Halted):
                return self._requeue(request)
            if isinstance(outcome.value, Refusal):
                self._consider(request, outcome.value)
        elif isinstance(outcome, Request):
            self._returning = outcome  # It is a retry or a redirect.
        return handle(outcome, request)

    def _requeue(self, request: Request) -> None:
        """Schedule *request* again, past the dupefilter that has already seen it."""
        if not request.dont_filter:
            # The gate undoes this, so that the request's redirects do not pass the dupefilter too.
            request = exact_copy(request)
            request.dont_filter = True
            request.meta[meta.REQUEUED] = True
        self._returning = request
        assert self._crawler.engine
        self._crawler.engine.crawl(request)

    def _consider(self, request: Request, refusal: Refusal) -> None:
        """Park a refused request from the queue, with what must be allowed before it may leave."""
        guard = self._guard
        if request.meta.pop(meta.QUEUED_DISALLOWED, False):
            return
        is_outdated = refusal.reloads != guard.reloads
        if not guard.judge(request).decision.allowed:
            parked = _Parked(request)
        elif refusal.address or (isinstance(refusal, RequestDisallowed) and not is_outdated):
            parked = _Parked(request, refusal.url, refusal.address)
        else:
            parked = _Parked(request)
        if is_outdated and self._may_leave(parked):
            self._requeue(request)  # The ban was lifted while the refusal was on its way.
        else:
            self._store.add(parked)
            self._count("parked")

    def _may_leave(self, parked: _Parked) -> bool:
        guard = self._guard
        request, url, address = parked
        if not guard.judge(request).decision.allowed:
            return False
        if address and not guard.judge_addresses(url or request.url, [address]).decision.allowed:
            return False
        if url and not address and not guard.decide(url):
            return False
        self._robots.reconsider(request)
        return self._robots.refusal_for(request) is None

    def _begin_review(self) -> None:
        self._review = iter(self._store)
        if not self._is_next_batch_due:
            self._review_a_batch()

    def _review_a_batch(self) -> None:
        self._is_next_batch_due = False
        if self._review is None or not is_open(self._crawler):
            return
        batch = list(islice(self._review, _BATCH))
        for number, parked in batch:
            if self._may_leave(parked):
                self._requeue(parked.request)
                self._store.remove(number)
                self._count("unparked")
                self._unparked += 1
        if len(batch) == _BATCH:
            self._is_next_batch_due = True
            call_later(0, self._review_a_batch)
        elif self._unparked:
            self._log(f"Scheduled {counted(self._unparked, 'parked request')} again")
            self._unparked = 0

    def _finish_review_first(self) -> None:
        if self._is_next_batch_due:
            raise DontCloseSpider

    def _count(self, name: str) -> None:
        assert self._crawler.stats
        self._crawler.stats.inc_value(f"url_is_in/{name}")

    def _log(self, message: str) -> None:
        logger.info("%s", message, extra={"spider": self._crawler.spider})

    def _close(self) -> None:
        self._review = self._returning = None
        kept = self._store.count_in_file() if self._store.path else 0
        losing = "With no way to store them" if self._store.path else "With no JOBDIR"
        for fate, count in (("Keeping", kept), (f"{losing}, not keeping", len(self._store) - kept)):
            if count:
                requests = counted(count, "parked request")
                self._log(f"{fate} {requests} that the rules still disallow")
        self._store.close()


def _is_plain(request: Request) -> bool:
    """Tell whether a copy would do for *request*: it has no attribute or object of its own."""
    added = getattr(request, "__dict__", ())
    values = [value for key, value in request.meta.items() if key not in _SCRAPYS_OWN]
    return (
        type(request).__module__.startswith("scrapy.")
        and all(name[0] == "_" or name in request.attributes for name in added)
        and all(type(value) in _IMMUTABLE for value in [*values, *request.cb_kwargs.values()])
    )


class _Store:
    """Parked requests, pickled as in Scrapy's disk queues. With no path, in a temporary file."""

    def __init__(self, crawler: Crawler, path: Path | None) -> None:
        self.path = path
        self._crawler = crawler
        scheduler = load_object(crawler.settings["SCHEDULER"])
        # issubclass() would take any scheduler for Scrapy's.
        self._is_queue_stored = bool(path) or Scheduler not in scheduler.__mro__
        self._database: sqlite3.Connection | None = None
        self._in_memory: dict[int, _Parked] = {}
        """The requests that a file would change or lose. Unlike rows, they count from -1 down."""
        self._last_in_memory = 0
        self._has_warned = False

    def add(self, parked: _Parked) -> None:
        # A queue on disk or in Redis has copied the request already.
        if not ((self._is_queue_stored or _is_plain(parked.request)) and self._write(parked)):
            self._last_in_memory -= 1
            self._in_memory[self._last_in_memory] = parked
            excuse_responses_in(self._crawler, parked.request)

    def _write(self, parked: _Parked) -> bool:
        try:
            data = pickle.dumps(parked.request.to_dict(spider=self._crawler.spider), protocol=4)
            self._read(data)  # Not all that pickles can be unpickled.
            self._open().execute("INSERT INTO parked VALUES (NULL, ?, ?, ?)", (data, *parked[1:]))
        except Exception as error:  # Pickling runs the code of any object in the request.
            if not self._has_warned:
                logger.warning("Some parked requests are kept in memory only: %s", safe(error))
            self._has_warned = True
            return False
        return True

    def _read(self, data: bytes) -> Request:
        return request_from_dict(pickle.loads(data), spider=self._crawler.spider)

    def remove(self, number: int) -> None:
        if self._in_memory.pop(number, None) is None:
            self._open().execute("DELETE FROM parked WHERE id = ?", (number,))

    def __iter__(self) -> Iterator[tuple[int, _Parked]]:
        yield from list(self._in_memory.items())
        number = 0
        query = "SELECT * FROM parked WHERE id > ? ORDER BY id LIMIT 1"
        while self._exists() and (row := self._open().execute(query, (number,)).fetchone()):
            number, data, url, address = row
            try:
                request = self._read(data)
            except Exception as error:  # The spider's code has changed since an earlier run.
                logger.warning("A parked request cannot be read, and stays: %s", safe(error))
            else:
                yield number, _Parked(request, url, address)

    def __len__(self) -> int:
        return self.count_in_file() + len(self._in_memory)

    def count_in_file(self) -> int:
        query = "SELECT count(*) FROM parked"
        return int(self._open().execute(query).fetchone()[0]) if self._exists() else 0

    def close(self) -> None:
        self._in_memory.clear()  # Scrapy keeps a crawler for as long as its responses live.
        if self._database:
            self._database.close()
            self._database = None

    def _exists(self) -> bool:
        return bool(self._database or (self.path and self.path.exists()))

    def _open(self) -> sqlite3.Connection:
        if self._database is None:
            # A request may hold credentials, so the file is private and forgets what has left it.
            if self.path:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(0o600)
            self._database = sqlite3.connect(self.path or "", isolation_level=None)
            self._database.execute("PRAGMA secure_delete = ON")
            # Like the queues beside it, it outlives a crash of the process but not of the machine.
            self._database.execute("PRAGMA synchronous = OFF")
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS parked"
                " (id INTEGER PRIMARY KEY, request BLOB, url TEXT, address TEXT)"
            )
        return self._database
