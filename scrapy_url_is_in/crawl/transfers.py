"""Cancel the downloads under way that a reload disallows.

A handler may ask the server long after the gate's last check. Scrapy's own first resolve a name and
wait for a connection. A *foreign* one, which is another project's, may go on asking for as long as
its download lasts, as that of scrapy-zyte-api does.
"""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Callable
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


class Cancelled(Exception):
    """A reload has disallowed a download that was under way. The gate turns it into a refusal."""

    def __init__(self, ruling: Ruling, reloads: int, may_be_sent: bool) -> None:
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


class _Transfer:
    __slots__ = ("cancel", "cancelled", "handler", "request")

    def __init__(self, request: Request, handler: Handler, cancel: Callable[[], object]) -> None:
        self.request = request
        self.handler = handler
        self.cancel = cancel
        self.cancelled: Cancelled | None = None


class Transfers:
    """Runs downloads, and cancels those that a reload disallows."""

    def __init__(self, guard: Guard, robots: Robots, networks: NetworkBans) -> None:
        self._guard = guard
        self._robots = robots
        self._networks = networks
        self._under_way: set[_Transfer] = set()
        guard.crawler.signals.connect(self._cancel_the_disallowed, policy_reloaded)

    async def run(self, download: Download, handler: Handler, request: Request) -> Response:
        """Raises `Cancelled`, whatever the handler makes of the cancellation."""
        if not handler.can_cancel:
            return await download(request)
        # Scrapy gives each download a task, and a second one would slow every crawl down.
        if task := handler.loop and asyncio.current_task(handler.loop):
            response: Any = download(request)
            transfer = _Transfer(request, handler, task.cancel)
        else:
            response = Deferred.fromCoroutine(download(request))
            transfer = _Transfer(request, handler, response.cancel)
        self._under_way.add(transfer)
        try:
            return await response  # type: ignore[no-any-return]
        finally:
            self._under_way.remove(transfer)
            if transfer.cancelled:
                if task and sys.version_info >= (3, 11):
                    task.uncancel()
                # Again, since a stream may have been queued or abandoned as the handler wound up.
                connections.withdraw(handler.instance, request)
                raise transfer.cancelled from None

    def _cancel_the_disallowed(self) -> None:
        rulings = {transfer: self._judge(transfer) for transfer in list(self._under_way)}
        self._cancel(
            {one: ruling for one, ruling in rulings.items() if not ruling.decision.allowed}
        )

    def _judge(self, transfer: _Transfer) -> Ruling:
        """Decide by what is known now. A name that no hook has seen is resolved afterwards."""
        request, networks = transfer.request, self._networks
        ruling = self._robots.judge(request)
        if ruling.decision.allowed and self._guard.policy.has_network_bans:
            if progress := networks.progress.get(request):
                return self._guard.judge_addresses(request.url, progress.addresses)
            if names := networks.names_to_check(request, transfer.handler.is_foreign):
                deferred_from_coro(self._cancel_if_at_banned_address(transfer, names))
        return ruling

    async def _cancel_if_at_banned_address(self, transfer: _Transfer, names: Names) -> None:
        try:
            await self._networks.resolve_and_check(transfer.request, names)
        except BannedAddress as ban:
            self._cancel({transfer: ban.ruling})

    def _cancel(self, rulings: dict[_Transfer, Ruling]) -> None:
        transfers = [one for one in rulings if one in self._under_way and not one.cancelled]
        # All are withdrawn first, since each download that ends lets a waiting one go out.
        for transfer in transfers:
            connections.withdraw(transfer.handler.instance, transfer.request)
            progress = self._networks.progress.get(transfer.request)
            may_be_sent = progress is None or progress.may_be_sent
            transfer.cancelled = Cancelled(rulings[transfer], self._guard.reloads, may_be_sent)
        for transfer in transfers:
            transfer.cancel()
