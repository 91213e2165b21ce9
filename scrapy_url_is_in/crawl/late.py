"""Downloads whose handler may ask the server long after the gate's last check.

A *foreign* handler, which is another project's, may go on asking for as long as its download lasts,
as that of scrapy-zyte-api does. Scrapy's own ask once, but may first wait for a free connection.
"""

from __future__ import annotations

import asyncio
from contextlib import nullcontext
from inspect import iscoroutinefunction

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.asyncio import is_asyncio_available
from scrapy.utils.defer import deferred_from_coro

from scrapy_url_is_in.crawl.connections import connection_limits, is_scrapys
from scrapy_url_is_in.crawl.exceptions import Cancelled
from scrapy_url_is_in.crawl.guard import Guard
from scrapy_url_is_in.crawl.internals import Download
from scrapy_url_is_in.crawl.networks import BannedAddress, Names, NetworkBans
from scrapy_url_is_in.crawl.robots import Robots
from scrapy_url_is_in.signals import policy_reloaded

_Running = asyncio.Future[Response]


class Handler:
    """Whether the downloads of one download handler may ask late, and can be cancelled."""

    def __init__(self, handler: object) -> None:
        self.is_foreign = handler is not None and not is_scrapys(handler)
        self.limits = None if self.is_foreign else connection_limits(handler)
        # A cancelled Deferred fails like any other, which would make the handler ask again.
        is_async = iscoroutinefunction(getattr(handler, "download_request", None))
        self.can_cancel = is_async and is_asyncio_available()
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


class LateDownloads:
    """Runs such downloads, and cancels those that a reload disallows."""

    def __init__(self, guard: Guard, robots: Robots, networks: NetworkBans) -> None:
        self._guard = guard
        self._robots = robots
        self._networks = networks
        self._under_way: dict[_Running, tuple[Request, Handler]] = {}
        guard.crawler.signals.connect(self._cancel_the_disallowed, policy_reloaded)

    async def download(self, download: Download, request: Request, handler: Handler) -> Response:
        """Record and run *download*. Raises `Cancelled`."""
        fetches = self._guard.fetches
        with fetches.retrying(request) if fetches else nullcontext():
            if not handler.can_cancel:
                return await download(request)
            running = asyncio.ensure_future(download(request))
            self._under_way[running] = request, handler
            try:
                return await running
            except (Exception, asyncio.CancelledError):
                if running in self._under_way:
                    raise
                raise Cancelled from None
            finally:
                self._under_way.pop(running, None)

    def _cancel_the_disallowed(self) -> None:
        has_network_bans = self._guard.policy.has_network_bans
        for running, (request, handler) in list(self._under_way.items()):
            if not self._robots.judge(request).decision.allowed:
                self._cancel(running)
            elif has_network_bans and (
                names := self._networks.names_to_check(request, handler.is_foreign)
            ):
                deferred_from_coro(self._cancel_if_at_banned_address(running, request, names))

    async def _cancel_if_at_banned_address(
        self, running: _Running, request: Request, names: Names
    ) -> None:
        try:
            await self._networks.resolve_and_check(request, names)
        except BannedAddress:
            self._cancel(running)

    def _cancel(self, running: _Running) -> None:
        if self._under_way.pop(running, None):
            running.cancel()
