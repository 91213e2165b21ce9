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

from scrapy_url_is_in.crawl.connections import is_scrapys
from scrapy_url_is_in.crawl.exceptions import Cancelled
from scrapy_url_is_in.crawl.guard import Guard
from scrapy_url_is_in.crawl.internals import Download, handler_for
from scrapy_url_is_in.crawl.networks import BannedAddress, Names, NetworkBans
from scrapy_url_is_in.crawl.robots import Robots
from scrapy_url_is_in.signals import policy_reloaded

_Running = asyncio.Future[Response]


class LateDownloads:
    """Runs such downloads, and cancels those that a reload disallows."""

    def __init__(self, guard: Guard, robots: Robots, networks: NetworkBans) -> None:
        self._guard = guard
        self._robots = robots
        self._networks = networks
        self._under_way: dict[_Running, Request] = {}
        guard.crawler.signals.connect(self._cancel_the_disallowed, policy_reloaded)

    async def download(self, download: Download, request: Request) -> Response:
        """Record and run *download*. Raises `Cancelled`."""
        fetches = self._guard.fetches
        with fetches.retrying(request) if fetches else nullcontext():
            if not self._can_cancel(request):
                return await download(request)
            running = asyncio.ensure_future(download(request))
            self._under_way[running] = request
            try:
                return await running
            except (Exception, asyncio.CancelledError):
                if running in self._under_way:
                    raise
                raise Cancelled from None
            finally:
                self._under_way.pop(running, None)

    def _can_cancel(self, request: Request) -> bool:
        """A cancelled Deferred fails like any other, which would make the handler ask again."""
        method = getattr(handler_for(self._guard.crawler, request), "download_request", None)
        return is_asyncio_available() and iscoroutinefunction(method)

    def _cancel_the_disallowed(self) -> None:
        has_network_bans = self._guard.policy.has_network_bans
        for running, request in list(self._under_way.items()):
            if not self._robots.judge(request).decision.allowed:
                self._cancel(running)
            elif has_network_bans:
                is_foreign = not is_scrapys(handler_for(self._guard.crawler, request))
                if names := self._networks.names_to_check(request, is_foreign):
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
