"""The checks that a request passes on its way through the downloader."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from scrapy_url_is_in.crawl import bodies, meta
from scrapy_url_is_in.crawl.browser import guard_browsers
from scrapy_url_is_in.crawl.exceptions import ForbiddenByRobots, Halted, Refusal
from scrapy_url_is_in.crawl.guard import Guard, Ruling
from scrapy_url_is_in.crawl.internals import (
    Download,
    handler_for,
    handler_id,
    keep_out_of_media_caches,
    wrap_downloads,
)
from scrapy_url_is_in.crawl.networks import BannedAddress, Names, NetworkBans
from scrapy_url_is_in.crawl.parking import Parking
from scrapy_url_is_in.crawl.robots import STAND_IN, Robots
from scrapy_url_is_in.crawl.transfers import Cancelled, Handler, Transfers
from scrapy_url_is_in.text import without_passwords


class Gate:
    """Checks a request as it enters the downloader, just before its download, and as it returns."""

    def __init__(self, guard: Guard) -> None:
        """Raises `RuleError` if a download handler or a browser cannot be guarded."""
        self._guard = guard
        self._robots = robots = Robots(guard)
        self._networks = NetworkBans(guard, robots)
        self._transfers = Transfers(guard, robots, self._networks)
        self._parking = Parking(guard, robots)
        self._has_browser = guard_browsers(guard, robots)
        self._has_last_check = False
        self._handlers: dict[str, Handler] = {}

    def process_request(self, request: Request) -> Response | None:
        # If this were done in spider_opened and failed, the crawl would go on without the check.
        if not self._has_last_check:
            wrap_downloads(self._guard.crawler, self._download)
            keep_out_of_media_caches(self._guard.crawler, Refusal)
            self._has_last_check = True
        robots = self._robots
        if self._guard.passes(request) and not (robots.refused and robots.refusal_for(request)):
            return None
        if request.meta.pop(meta.REQUEUED, False):
            request.dont_filter = False
        robots.reconsider(request)
        response = self._check_request(request)
        request.meta.pop(meta.QUEUED_DISALLOWED, None)  # It is allowed by now.
        return response

    def process_response(self, request: Request, response: Response) -> Response:
        """Discard a response that came from a disallowed URL, or after a ban on its own."""
        guard = self._guard
        if guard.fetches and STAND_IN not in response.flags:
            guard.fetches.after_download(request, response)
        if response.url == request.url and not guard.reloads:
            return response
        return self._check_response(request, response, is_late=guard.reloads > 0)

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        """Handle the errors that come of a robots.txt which could not be read."""
        if isinstance(exception, BannedAddress):
            return self._robots.through_a_proxy(request)
        if type(exception) is IgnoreRequest and self._robots.refusal_for(request):
            self._check_request(request, is_counted=True)  # It was the gate's own "Disallow: /".
        return None

    async def _download(self, download: Download, request: Request) -> Response:
        guard = self._guard
        if not guard.passes(request) and (stand_in := self._check_request(request)):
            return stand_in
        reloads = guard.reloads
        handler = self._handler(request)
        asks_late = is_foreign = handler.is_foreign
        if handler.limits:
            host = urlparse_cached(request).hostname
            asks_late = handler.begin(host)
        try:
            if guard.policy.has_network_bans and (
                names := self._networks.names_to_check(request, is_foreign)
            ):
                response = await self._download_by_name(download, request, names, asks_late)
            elif asks_late:
                response = await self._download_late(download, request)
            else:
                if guard.fetches:
                    guard.fetches.before_download(request)
                response = await self._transfers.run(download, handler, request)
        except Cancelled as cancel:
            return self._refuse_cancelled(request, cancel)
        finally:
            if handler.limits:
                handler.end(host)
        # The response is checked here too, before a middleware can store it or follow its redirect.
        is_late = reloads != guard.reloads
        if is_late or response.url != request.url:
            if guard.fetches and STAND_IN not in response.flags:
                guard.fetches.after_download(request, response)
            return self._check_response(request, response, is_late=is_late)
        return response

    async def _download_by_name(
        self, download: Download, request: Request, names: Names, asks_late: bool
    ) -> Response:
        guard = self._guard
        reloads = guard.reloads
        if asks_late:
            download = partial(self._download_late, download)
        else:
            download = partial(self._transfers.run, download, self._handler(request))
        try:
            is_hooked = await self._networks.check_ahead(request, names)
            # The rules may have changed while the name was being resolved.
            has_changed = reloads != guard.reloads or guard.is_halted
            if has_changed and (stand_in := self._check_request(request)):
                return stand_in
            if guard.fetches and not (is_hooked or asks_late):
                guard.fetches.before_download(request)
            if not names.is_direct:
                return await download(request)
            response = await self._networks.download(
                download, request, is_hooked=is_hooked, is_recorded=asks_late or not is_hooked
            )
        except BannedAddress as ban:
            if self._robots.through_a_proxy(request):
                raise  # Only process_exception can answer with another request.
            # Requests that wait for one HTTP/2 connection all get the error of the first.
            url = request.url if names.is_direct else ban.ruling.url
            return self._drop(request, ban.ruling._replace(url=url))
        return self._check_address(request, response)

    async def _download_late(self, download: Download, request: Request) -> Response:
        """Run a download whose handler may ask at any time, and record its start and its end."""
        if self._is_rendered(request):
            return await download(request)
        fetches = self._guard.fetches
        with fetches.retrying(request) if fetches else nullcontext():
            return await self._transfers.run(download, self._handler(request), request)

    def _check_request(self, request: Request, is_counted: bool = False) -> Response | None:
        """Raise if *request* may not be fetched, or return a stand-in if it is for a robots.txt.

        With *is_counted*, Scrapy has already counted it as forbidden by robots.txt.
        """
        guard = self._guard
        if guard.is_halted:
            raise Halted
        ruling = self._robots.judge(request)
        if not ruling.decision.allowed:
            return self._drop(request, ruling)
        if refused := self._robots.refusal_for(request):
            if refused.bans_the_site and (ban := self._robots.address_ban(refused)):
                return self._drop(request, ban._replace(url=request.url))
            if not is_counted and guard.crawler.stats:
                guard.crawler.stats.inc_value("robotstxt/forbidden")
            error = ForbiddenByRobots("Forbidden by robots.txt")
            error.reloads = refused.reloads
            error.url = without_passwords(guard.router.for_logs(refused.ruling.url))
            error.address = refused.ruling.address
            raise error
        guard.admit(request, ruling)
        return None

    def _drop(self, request: Request, ruling: Ruling) -> Response:
        self._guard.mark(request, ruling.decision)
        self._guard.record(request, ruling)
        return self._robots.refuse(request, ruling)

    def _refuse_cancelled(self, request: Request, cancel: Cancelled) -> Response:
        try:
            if not cancel.may_be_sent:
                return self._drop(request, cancel.ruling)
            bodies.erase_unfinished(request)
            self._guard.record_discard(request, cancel.ruling)
            return self._robots.refuse(request, cancel.ruling)
        except Refusal as refusal:
            refusal.reloads = cancel.reloads  # The ban may have gone while the handler wound up.
            raise

    def _check_response(self, request: Request, response: Response, *, is_late: bool) -> Response:
        """With *is_late*, the rules may have changed since the request was checked."""
        guard, robots = self._guard, self._robots
        if STAND_IN in response.flags:
            return response
        # A late robots.txt is kept, because the crawl must obey it and no spider sees it.
        if is_late and not robots.is_robots_request(request):
            if not guard.passes(request) and not (ruling := guard.judge(request)).decision.allowed:
                return self._discard(request, response, ruling)
            if guard.policy.has_network_bans:
                names = self._networks.names_to_check(request, self._handler(request).is_foreign)
                if names and names.is_direct:
                    response = self._check_address(request, response)
        if response.url != request.url:
            ruling = robots.judge_destination(request, response.url)
            if not ruling.decision.allowed:
                return self._discard(request, response, ruling)
            if ruling.decision.tagged:
                guard.admit(request, ruling)
        return response

    def _check_address(self, request: Request, response: Response) -> Response:
        """Discard a response from a banned address, as when a name has changed its address."""
        # The address that a browser gives may be that of its proxy.
        if not response.ip_address or self._is_rendered(request):
            return response
        ruling = self._guard.judge_addresses(request.url, [str(response.ip_address)])
        return response if ruling.decision.allowed else self._discard(request, response, ruling)

    def _discard(self, request: Request, response: Response, ruling: Ruling) -> Response:
        bodies.erase(request, response)
        self._guard.record_discard(request, ruling)
        return self._robots.refuse(request, ruling)

    def _handler(self, request: Request) -> Handler:
        name = handler_id(request)
        if name not in self._handlers:
            self._handlers[name] = Handler(handler_for(self._guard.crawler, request))
        return self._handlers[name]

    def _is_rendered(self, request: Request) -> bool:
        """Tell whether a browser downloads *request*. It checks and records each of its fetches."""
        return self._has_browser and bool(request.meta.get("playwright"))
