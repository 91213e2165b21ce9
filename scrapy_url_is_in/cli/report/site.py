"""The site that a report is about, and which rules concern it."""

from functools import lru_cache

from scrapy_url_is_in.audit_format import host_of
from scrapy_url_is_in.cli.console import Failure, warn
from scrapy_url_is_in.cli.report.logs import NamedRule
from scrapy_url_is_in.rules import DISALLOWED
from scrapy_url_is_in.rules.hosts import AnyHost
from scrapy_url_is_in.rules.rule import Pattern
from scrapy_url_is_in.rules.syntax import parse_pattern
from scrapy_url_is_in.rules.targets import Regex
from scrapy_url_is_in.urls import Unreadable, read_url
from scrapy_url_is_in.urls.hosts import bracketed, site_of


class ReportedSite:
    """A host with its www forms and its subdomains."""

    def __init__(self, host_or_url: str) -> None:
        host = host_of(host_or_url) or host_of(f"[{host_or_url}]")
        if not host:
            raise Failure(f"--host takes a host name or a URL, not {host_or_url!r}.")
        self.name = site_of(host)
        if host_or_url.split("//", 1)[-1].partition("/")[2].strip("/ "):
            warn(f"--host takes no path, so this is about all of {self.name}.")
        self._suffix = f".{self.name}"
        homes = (f"{s}://{bracketed(h)}/" for s in ("http", "https") for h in (self.name, host))
        self._homes = [url for url in map(read_url, homes) if url]

    def has_host(self, host: str | None) -> bool:
        return host is not None and (host == self.name or host.endswith(self._suffix))

    def is_concerned_by(self, rule: NamedRule) -> bool:
        """Tell whether *rule* covers the site or a part of it."""
        patterns = _patterns_in(rule.covers)
        # Showing one rule too many is better than hiding a ban.
        return patterns is None or any(map(self._is_touched_by, patterns))

    def is_singled_out_by(self, rule: NamedRule) -> bool:
        """Tell whether *rule* is about the site, and not about some paths on every site."""
        patterns = _patterns_in(rule.covers)
        return patterns is None or any(
            not isinstance(one.hosts, AnyHost) or self._is_meant_by(one) for one in patterns
        )

    def _is_touched_by(self, pattern: Pattern) -> bool:
        hosts = pattern.hosts
        if isinstance(hosts, AnyHost) and isinstance(pattern.target, Regex):
            return self._is_meant_by(pattern)  # Any other is shown once it has hit the site.
        return self.has_host(hosts.key) or any(map(hosts.matches, self._homes))

    def _is_meant_by(self, pattern: Pattern) -> bool:
        """Tell whether a pattern for all hosts spells out the site, or covers its home page."""
        target = pattern.target
        if isinstance(target, Regex) and self.name in target.source.replace("\\", ""):
            return True
        return any(pattern.matches(home, DISALLOWED) for home in self._homes)


@lru_cache(maxsize=4096)
def _patterns_in(texts: tuple[str, ...]) -> tuple[Pattern, ...] | None:
    """Parse the patterns of a rule, or return ``None`` if one cannot be read."""
    try:
        return tuple(map(parse_pattern, texts))
    except Unreadable:
        return None
