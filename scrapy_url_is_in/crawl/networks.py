"""Apply the bans on networks to the addresses that names resolve to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from scrapy import Request
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from scrapy_url_is_in.crawl import connections
from scrapy_url_is_in.crawl.exceptions import Halted
from scrapy_url_is_in.crawl.guard import Guard, Ruling
from scrapy_url_is_in.crawl.internals import Download, handler_for, handlers_at_start
from scrapy_url_is_in.crawl.robots import Robots
from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.urls import Unreadable, read_url
from scrapy_url_is_in.urls.addresses import is_address
from scrapy_url_is_in.urls.gateways import last_target


class BannedAddress(Exception):
    """Stops a connection. It is no `OSError`, which a handler would take for a failure to retry."""

    def __init__(self, ruling: Ruling) -> None:
        super().__init__(ruling.address, ruling.decision)
        self.ruling = ruling


class Names(NamedTuple):
    """The names whose addresses a request must pass."""

    by_url: dict[str, str]
    is_direct: bool
    """Whether the handler connects to the name itself, and not to a proxy or a gateway."""


class Progress:
    """What the hooks have seen of one download."""

    def __init__(self) -> None:
        self.addresses: list[str] = []
        self.may_be_sent = False


def name_in(url: str) -> str | None:
    """Return the host of *url* if it is a name. An address has been judged as part of the URL."""
    try:
        parts = read_url(url)
    except Unreadable:
        return None
    return parts.host if parts and parts.host and not is_address(parts.host) else None


class NetworkBans:
    """Runs downloads under the bans on networks. Nothing is hooked or resolved without one."""

    def __init__(self, guard: Guard, robots: Robots) -> None:
        """Raises `RuleError` if there is such a ban and a handler cannot be hooked."""
        self._guard = guard
        self._robots = robots
        self._is_covered: dict[int, bool] = {}
        """For the id of each handler, whether the hooks see all of its connections."""
        self.progress: dict[Request, Progress] = {}
        """The downloads under way whose connections the hooks see."""
        if guard.policy.has_network_bans:
            for handler in handlers_at_start(guard.crawler):
                self._hook(handler)

    def names_to_check(self, request: Request, is_foreign: bool) -> Names | None:
        """Return the names that *request* leads to, unless it has none or is exempt."""
        if self._robots.is_for_own_gateway(request):
            targets = self._guard.route(request).targets
            return Names({url: name for url in targets if (name := name_in(url))}, is_direct=False)
        is_s3 = urlparse_cached(request).scheme == "s3"
        name = name_in(last_target(request.url) if is_s3 else request.url)
        if name is None:
            return None
        if request.meta.get("proxy"):
            if is_foreign:  # Nothing shows whether the handler will use the proxy.
                return Names({request.url: name}, is_direct=False)
            if not connections.ignores_proxies(handler_for(self._guard.crawler, request)):
                return None
        return Names({request.url: name}, is_direct=True)

    async def check_ahead(self, request: Request, names: Names) -> bool:
        """Return whether the handler will check as it connects. If not, resolve and check now.

        Raises `BannedAddress`.
        """
        try:
            if names.is_direct and self._hook(handler_for(self._guard.crawler, request)):
                return True
        except RuleError as error:  # The ban came with a reload, or the handler is a lazy one.
            self._guard.halt("url_is_in_unguarded_handler", str(error))
            raise Halted from None
        await self.resolve_and_check(request, names)
        return False

    async def resolve_and_check(self, request: Request, names: Names) -> None:
        """Raises `BannedAddress`."""
        for url, name in names.by_url.items():
            self._check(request, url, await connections.resolve(name))

    async def download(
        self, download: Download, request: Request, *, is_hooked: bool, is_recorded: bool
    ) -> Response:
        """Download with the hooks at work. Raises `BannedAddress`.

        *is_hooked* is the answer of `check_ahead`. Unless it *is_recorded* already, the fetch is
        recorded once its address has passed.
        """
        fetches = None if is_recorded else self._guard.fetches
        progress = Progress()

        def check(addresses: Sequence[str]) -> None:
            self._check(request, request.url, addresses)
            if fetches and not progress.may_be_sent:
                fetches.before_download(request)
            progress.addresses += addresses
            progress.may_be_sent = True

        if is_hooked:
            self.progress[request] = progress
        token = connections.current_check.set(check)
        try:
            return await download(request)
        finally:
            connections.current_check.reset(token)
            self.progress.pop(request, None)
            fetches = None  # A pool of HTTP/2 goes on connecting after a cancellation.

    def _check(self, request: Request, url: str, addresses: Sequence[str]) -> None:
        ruling = self._guard.judge_addresses(url, addresses)
        if not ruling.decision.allowed:
            raise BannedAddress(ruling)
        if ruling.decision.tagged and not self._robots.is_robots_request(request):
            self._guard.admit(request, ruling)

    def _hook(self, handler: object) -> bool:
        if id(handler) not in self._is_covered:
            try:
                self._is_covered[id(handler)] = handler is None or connections.hook(handler)
            except AttributeError as error:
                raise RuleError(
                    f"A ban on a network cannot be applied to the connections of "
                    f"{type(handler).__name__} ({error}). This version of Scrapy or of its HTTP "
                    "client needs a newer scrapy-url-is-in."
                ) from None
        return self._is_covered[id(handler)]
