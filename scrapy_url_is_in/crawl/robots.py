"""Keep robots.txt working. Scrapy reads a dropped robots.txt as one that allows everything."""

from collections.abc import Iterator
from typing import NamedTuple

from scrapy import Request, signals
from scrapy.http import Response, TextResponse
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.httpobj import urlparse_cached

from scrapy_url_is_in.crawl import meta
from scrapy_url_is_in.crawl.guard import Guard, Ruling
from scrapy_url_is_in.crawl.internals import (
    forget_robots_txt,
    keep_robots_txt_apart,
    requests_in_downloader,
)
from scrapy_url_is_in.policy.decision import DEFAULT, Decision
from scrapy_url_is_in.text import shown
from scrapy_url_is_in.urls import Unreadable, read_url
from scrapy_url_is_in.urls.hosts import site_of

STAND_IN = "url_is_in"
"""The flag of a response that the gate gives in place of a robots.txt."""

_PATH = "/robots.txt"


class RobotsRequest(NamedTuple):
    """Scrapy's own request for a robots.txt, and the requests that wait for the answer.

    It is kept in meta, so redirects inherit it. A class is used so that no plain value which
    other code puts there is taken for it.
    """

    url: str
    """As the waiting requests spell it, which is how Scrapy tells sites apart."""
    waiting: list[Request]


class RefusedRobotsTxt(NamedTuple):
    """Why a site's robots.txt could not be read."""

    url: str
    ruling: Ruling
    reloads: int

    @property
    def bans_the_site(self) -> bool:
        """Whether the site itself is at a banned address, and not just its redirect."""
        return self.ruling.address is not None and _is_same_url(self.ruling.url, self.url)


class Robots:
    """Judges as the guard does, with the exemptions of Scrapy's own robots.txt requests."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._is_obeyed = guard.crawler.settings.getbool("ROBOTSTXT_OBEY")
        self.refused: dict[str, RefusedRobotsTxt] = {}
        """The sites that are read as ``Disallow: /``, by netloc."""
        self._last_refused: dict[str, RefusedRobotsTxt] = {}
        """The same, kept for the requests that waited, even once a site is asked again."""
        guard.crawler.signals.connect(self._keep_apart, signals.spider_opened)

    def _keep_apart(self) -> None:
        keep_robots_txt_apart(self._guard.crawler)

    def is_robots_request(self, request: Request) -> bool:
        """Tell whether *request* is Scrapy's own for a robots.txt, or a redirect of that."""
        if not (self._is_obeyed and request.callback is NO_CALLBACK and _ignores_robots(request)):
            return False
        if isinstance(request.meta.get(meta.ROBOTS_REQUEST), RobotsRequest):
            return True
        # Anyone can build such a request, but only Scrapy's has another request waiting for it.
        waiting = [one for one in self._requests_obeying_robots() if _waits_for(one, request.url)]
        if waiting:
            request.meta[meta.ROBOTS_REQUEST] = RobotsRequest(_robots_url(waiting[0]), waiting)
        return bool(waiting)

    def judge(self, request: Request) -> Ruling:
        """Decide on *request*. A robots.txt passes if an allowed request waits for it."""
        if not self.is_robots_request(request):
            return self._guard.judge(request)
        url = request.url
        route = self._guard.route(request)
        if route.is_for_gateway:  # An add-on sends it through one, on which only a ban counts.
            decision = self._guard.decide_on_route(url, route, [])
            if not decision.allowed:
                return Ruling(url, decision)
        return self.judge_destination(request, route.targets[0] if route.targets else url)

    def judge_destination(self, request: Request, url: str) -> Ruling:
        if not self.is_robots_request(request):
            return self._guard.judge_destination(request, url)
        robots_url, first = request.meta[meta.ROBOTS_REQUEST]
        later = (page for page in self._waiting_for(robots_url) if page not in first)
        return Ruling(url, self._decide(RobotsRequest(robots_url, [*first, *later]), url))

    def is_for_own_gateway(self, request: Request) -> bool:
        """Tell whether *request* is for one of the project's own gateways, or its robots.txt."""
        requests = [request]
        if self.is_robots_request(request):
            url, waiting = request.meta[meta.ROBOTS_REQUEST]
            requests += waiting if _is_same_url(url, request.url) else ()
        return any(self._guard.route(one).is_own for one in requests)

    def through_a_proxy(self, request: Request) -> Request | None:
        """Return a robots.txt *request* with the proxy of a request that waits for it, if any has.

        Scrapy asks without that proxy, and so may meet a banned address that the page would not.
        """
        if request.meta.get("proxy") or not self.is_robots_request(request):
            return None
        for page in self._waiting_for(request.meta[meta.ROBOTS_REQUEST].url):
            if proxy := page.meta.get("proxy"):
                again = request.replace(meta={**request.meta, "proxy": proxy})
                if credentials := page.headers.get("Proxy-Authorization"):
                    again.headers["Proxy-Authorization"] = credentials
                return again
        return None

    def refuse(self, request: Request, ruling: Ruling) -> Response:
        """Raise `RequestDisallowed`, or answer Scrapy with a robots.txt that forbids all."""
        if not self.is_robots_request(request):
            raise self._guard.error_for(ruling)
        url = request.meta[meta.ROBOTS_REQUEST].url
        netloc = url.split("/")[2]
        refused = RefusedRobotsTxt(url, ruling, self._guard.reloads)
        self.refused[netloc] = self._last_refused[netloc] = refused
        # Before 2.20, Scrapy gives the answer to only some of the requests that wait for it. The
        # mark stays on them even if an add-on then changes their URL.
        for other in self._waiting_for(url):
            other.meta[meta.ROBOTS_REFUSED] = netloc
        if not refused.bans_the_site:
            self._guard.recorder.warn(
                "robots",
                "Reading %s as 'Disallow: /', because %s is disallowed (%s)",
                shown(url),
                shown(self._guard.router.for_logs(ruling.url)),
                ruling.decision,
            )
        request.meta["dont_cache"] = True
        body = b"User-agent: *\nDisallow: /\n"
        return TextResponse(request.url, body=body, request=request, flags=[STAND_IN])

    def refusal_for(self, request: Request) -> RefusedRobotsTxt | None:
        """Return why *request* has no robots.txt to obey, if it has none."""
        if meta.ROBOTS_REFUSED in request.meta:
            return self._last_refused.get(request.meta[meta.ROBOTS_REFUSED])
        return (
            None if _ignores_robots(request) else self.refused.get(urlparse_cached(request).netloc)
        )

    def address_ban(self, refused: RefusedRobotsTxt) -> Ruling | None:
        """Return the ban on the address that was *refused*, if there was one and it stands."""
        url, _, address = refused.ruling
        ruling = self._guard.judge_addresses(url, [address] if address else [])
        return None if ruling.decision.allowed else ruling

    def reconsider(self, request: Request) -> None:
        """Have Scrapy ask again for the robots.txt of *request*, if it may now be read."""
        refused = self.refusal_for(request)
        if refused:
            netloc = refused.url.split("/")[2]
            # A name can move at any time, so its address is tried again for each request that
            # will wait for the answer. One that an add-on has sent on to a gateway will not.
            will_wait = not _ignores_robots(request) and urlparse_cached(request).netloc == netloc
            if not will_wait and self.address_ban(refused):
                return
            if not self._decide(RobotsRequest(refused.url, [request]), refused.ruling.url).allowed:
                return
            if netloc in self.refused:
                if not forget_robots_txt(self._guard.crawler, netloc):
                    return
                del self.refused[netloc]
        request.meta.pop(meta.ROBOTS_REFUSED, None)

    def _decide(self, robots: RobotsRequest, url: str) -> Decision:
        """Decide on *url*, which is the robots.txt that Scrapy asked for or a redirect of it."""
        guard = self._guard
        is_redirect = not _is_same_url(url, robots.url)
        is_same_site = _is_robots_txt_of_site(url, robots.url)
        # An origin is asked for its robots.txt if a waiting page would be allowed there.
        pages = (_on_origin_of(url, page) if is_redirect else page for page in robots.waiting)
        if is_same_site and any(guard.judge(page).decision.allowed for page in pages):
            return DEFAULT
        decision = guard.decide(
            url, scope=not is_redirect, ignore_catch_all=is_redirect, ignore_paths=is_same_site
        )
        return DEFAULT if decision.allowed else decision

    def _waiting_for(self, robots_url: str) -> Iterator[Request]:
        netloc = robots_url.split("/")[2]
        requests = self._requests_obeying_robots()
        return (one for one in requests if urlparse_cached(one).netloc == netloc)

    def _requests_obeying_robots(self) -> Iterator[Request]:
        return (
            one for one in requests_in_downloader(self._guard.crawler) if not _ignores_robots(one)
        )


def _ignores_robots(request: Request) -> bool:
    return bool(request.meta.get(meta.DONT_OBEY_ROBOTS))


def _robots_url(request: Request) -> str:
    parts = urlparse_cached(request)
    return f"{parts.scheme}://{parts.netloc}{_PATH}"


def _waits_for(page: Request, robots_url: str) -> bool:
    url = _robots_url(page)
    return _is_same_url(url, robots_url) if page.meta.get("verbatim_url") else url == robots_url


def _is_same_url(url: str, other: str) -> bool:
    """Tell whether two URLs differ only as Scrapy tidies them: in spelling, or by credentials."""
    try:
        return url == other or ((parts := read_url(url)) is not None and parts == read_url(other))
    except Unreadable:
        return False


def _on_origin_of(url: str, page: Request) -> Request:
    """Return *page* with the scheme, host and port of *url*."""
    origin = "/".join(url.split("/", 3)[:3])
    return page.replace(url=origin + page.url[len(_robots_url(page)) - len(_PATH) :])


def _is_robots_txt_of_site(url: str, first_url: str) -> bool:
    try:
        hop, first = read_url(url), read_url(first_url)
    except Unreadable:
        return False
    if not (hop and first and hop.path == _PATH):
        return False
    return site_of(hop.host) == site_of(first.host)
