"""Cancel the downloads under way that a reload disallows.

A handler may ask the server long after the gate's last check. Scrapy's own first resolve a name and
wait for a connection. A *foreign* one, which is another project's, may go on asking for as long as
its download lasts, as that of scrapy-zyte-api does.
"""

from __future__ import annotations

import asyncio
import sys
from inspect import iscoroutinefunction
from typing import Any

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.asyncio import is_asyncio_available
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from scrapy_url_is_in.crawl import connections
from scrapy_url_is_in.crawl.guard import Guard, Ruling
from scrapy_url_is_in.crawl.internals import Download
from scrapy_url_is_in.crawl.networks import BannedAddress, Names, NetworkBans
from scrapy_url_is_in.crawl.robots import Robots
from scrapy_url_is_in.signals import policy_reloaded

_Running = asyncio.Task[Any] | Deferred[Response]


class Cancelled(Exception):
    """A reload has disallowed a download that was under way. The gate turns it into a refusal."""

    def __init__(self, ruling: Ruling, reloads: int, *, may_be_sent: bool) -> None:
        self.ruling = ruling
        self.reloads = reloads
        self.may_be_sent = may_be_sent


class Handler:
    """Whether the downloads of one download handler may ask late, and can be cancelled."""

    def __init__(self, handler: object) -> None:
        self.instance = handler
        self.is_foreign = handler is not None and not connections.is_scrapys(handler)
        self.limits = None if self.is_foreign else connections.connection_limits(handler)
        self.loop = asyncio.get_running_loop() if is_asyncio_available() else None
        # A cancelled Deferred fails like any other, which would make a foreign handler ask again.
        is_async = iscoroutinefunction(getattr(handler, "download_request", None))
        self.can_cancel = not self.is_foreign or (is_async and self.loop is not None)
        self._hosts: list[str | None] = []
        """The host of each download that is under way, if the handler has limits."""

    def begin(self, host: str | None) -> bool:
        """Count a download, and tell whether it may have to wait for a connection."""
        assert self.limits
        in_all, to_a_host = self.limits
        self._hosts.append(host)
        return 0 < in_all < len(self._hosts) or 0 < to_a_host < self._hosts.count(host)

    def end(self, host: str | None) -> None:
        self._hosts.remove(host)


class Transfers:
    """Runs downloads, and cancels those that a reload disallows."""

    def __init__(self, guard: Guard, robots: Robots, networks: NetworkBans) -> None:
        self._guard = guard
        self._robots = robots
        self._networks = networks
        self._under_way: dict[_Running, tuple[Request, Handler]] = {}
        self._cancelled: dict[_Running, Cancelled] = {}
        guard.crawler.signals.connect(self._cancel_the_disallowed, policy_reloaded)

    async def run(self, download: Download, handler: Handler, request: Request) -> Response:
        """Raises `Cancelled`, whatever the handler makes of the cancellation."""
        if not handler.can_cancel:
            return await download(request)
        # Scrapy gives each download a task, and a second one would slow every crawl down.
        task = asyncio.current_task(handler.loop) if handler.loop else None
        result = download(request)
        running = task or Deferred.fromCoroutine(result)
        self._under_way[running] = request, handler
        try:
            return await (result if isinstance(running, asyncio.Task) else running)
        finally:
            del self._under_way[running]
            if running in self._cancelled:
                if task and sys.version_info >= (3, 11):
                    task.uncancel()
                # It may have got its connection while the cancellation was on its way.
                connections.withdraw(handler.instance, request)
                raise self._cancelled.pop(running) from None

    def _cancel_the_disallowed(self) -> None:
        networks, rulings = self._networks, {}
        for running, (request, handler) in list(self._under_way.items()):
            ruling = self._robots.judge(request)
            if ruling.decision.allowed and self._guard.policy.has_network_bans:
                if request in networks.addresses:
                    ruling = self._guard.judge_addresses(request.url, networks.addresses[request])
                elif names := networks.names_to_check(request, handler.is_foreign):
                    deferred_from_coro(self._cancel_if_at_banned_address(running, request, names))
            if not ruling.decision.allowed:
                rulings[running] = ruling
        self._cancel(rulings)

    async def _cancel_if_at_banned_address(
        self, running: _Running, request: Request, names: Names
    ) -> None:
        try:
            await self._networks.resolve_and_check(request, names)
        except BannedAddress as ban:
            self._cancel({running: ban.ruling})

    def _cancel(self, rulings: dict[_Running, Ruling]) -> None:
        # All are withdrawn first, since each download that ends lets a waiting one go out.
        marked = [running for running, ruling in rulings.items() if self._mark(running, ruling)]
        for running in marked:
            running.cancel()

    def _mark(self, running: _Running, ruling: Ruling) -> bool:
        if running not in self._under_way or running in self._cancelled:
            return False
        request, handler = self._under_way[running]
        connections.withdraw(handler.instance, request)
        may_be_sent = self._networks.addresses.get(request) != []
        self._cancelled[running] = Cancelled(ruling, self._guard.reloads, may_be_sent=may_be_sent)
        return True
