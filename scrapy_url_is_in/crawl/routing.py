"""Find the URLs that a request asks a gateway to fetch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urljoin

from scrapy import Request
from scrapy.settings import BaseSettings

from scrapy_url_is_in.crawl import meta
from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.text import shown
from scrapy_url_is_in.urls import Unreadable, read_url, split_target
from scrapy_url_is_in.urls.gateways import field_values, targets_of, zyte_targets

if TYPE_CHECKING:
    from scrapy_url_is_in.matchers.urls import URLMatcher

SETTING = "URL_IS_IN_GATEWAYS"

_DEFAULT_SPLASH_URL = "http://127.0.0.1:8050"


class Route(NamedTuple):
    """What a request asks a gateway to fetch."""

    targets: Sequence[str]
    """Empty for an ordinary request."""
    is_own: bool = False
    """Whether the project has set the gateway up, which exempts it from bans on networks."""


class Router:
    """Knows a crawl's gateways: those of ``URL_IS_IN_GATEWAYS``, Splash, and the common ones."""

    def __init__(self, settings: BaseSettings) -> None:
        """Raises `RuleError` for a bad setting."""
        self._configured = _read_setting(settings)
        self._splash_url: str | None = settings["SPLASH_URL"]
        self._splash_server = _server(self._splash_url) if self._splash_url else None
        self.has_own_gateways = bool(self._configured or self._splash_server)

    def route(self, request: Request) -> Route:
        url = request.url
        names = [name for pattern, names in self._configured if url in pattern for name in names]
        if self._is_for_splash(request):
            names.append("url")
        common = targets_of(url, request.body)
        if names and (targets := field_values(names, split_target(url)[1], request.body)):
            return Route(list(dict.fromkeys([*targets, *common])), is_own=True)
        return Route(common)

    def _is_for_splash(self, request: Request) -> bool:
        options = request.meta.get(meta.SPLASH)
        if isinstance(options, Mapping) and request.meta.get("_splash_processed"):
            base = options.get("splash_url") or self._splash_url or _DEFAULT_SPLASH_URL
            if _server(request.url) == _server(urljoin(base, options.get("endpoint", ""))):
                return True
        return self._splash_server is not None and _server(request.url) == self._splash_server


def urls_in_meta(request: Request) -> list[str]:
    """Return what scrapy-zyte-api is told to fetch, in place of the request's URL or after it."""
    return [url for key in meta.ZYTE_API for url in zyte_targets(request.meta.get(key))]


def _server(url: str) -> tuple[str, int | None] | None:
    try:
        parts = read_url(url)
    except Unreadable:
        return None
    return (parts.host, parts.port) if parts else None


def _read_setting(settings: BaseSettings) -> list[tuple[URLMatcher, list[str]]]:
    try:
        fields = settings.getdict(SETTING)
    except (TypeError, ValueError):
        raise RuleError(f'{SETTING} takes a dict, such as {{"api.example": "url"}}.') from None
    return [_read_entry(pattern, names) for pattern, names in fields.items()]


def _read_entry(pattern: Any, names: Any) -> tuple[URLMatcher, list[str]]:
    # Only a crawl with this setting pays for these imports.
    from scrapy_url_is_in.matchers.urls import URLMatcher
    from scrapy_url_is_in.rules.syntax import parse_pattern

    names = list(names) if isinstance(names, list | tuple) else [names]
    if not (names and all(name and isinstance(name, str) for name in names)):
        raise RuleError(
            f"{SETTING}: {shown(str(pattern))} needs the name of the parameter that holds the "
            'target, such as "url", or a list of names.'
        )
    try:
        parse_pattern(str(pattern), as_url=True)  # A matcher would only warn, and leave it out.
    except Unreadable as error:
        raise RuleError(f"{SETTING}: {shown(str(pattern))} cannot be read: {error}.") from None
    return URLMatcher([str(pattern)]), names
