"""The URLs that a rule covers: some hosts, perhaps one port, perhaps some paths."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from scrapy_url_is_in.urls.hosts import site_of
from scrapy_url_is_in.urls.paths import read_query

STAR = "\uffff"
"""The wildcard in a parsed pattern: a non-character, which leaves ``*`` to stand for itself."""

_LONG_QUERY = 200
_ONE_SITE = 1000  # Outranks the longest name.


class Reach(IntEnum):
    ANY = 0
    """``*``"""
    DOMAIN = 1
    """``x``: the name and its subdomains."""
    DOMAIN_AND_SITE = 2
    """``https://www.x``: the same, and the site's other www forms."""
    SUBDOMAINS = 3
    """``*.x``"""
    SITE = 4
    """``x/path``: the www forms."""
    HOST = 5
    """``=x``"""
    NETWORK = 6
    """An address or a network. The name is its bits."""


class Ending(IntEnum):
    TREE = 0
    """The path and what lies below it."""
    PREFIX = 1
    PAGE = 2
    """That path only."""


# An enum member is slow to look up on its class, and these are read for each URL.
_ANY, _DOMAIN, _DOMAIN_AND_SITE, _SUBDOMAINS, _SITE, _HOST, _NETWORK = Reach
_TREE, _PREFIX, _PAGE = Ending


class Hosts(NamedTuple):
    reach: int
    name: str
    wide: bool = False
    """Whether this is a ban that is read wide."""

    def rank(self, host: str) -> int | None:
        """Return how narrowly this covers *host* (a name, or an address's bits), if it does."""
        reach, name, wide = self
        if reach == _ANY:
            return 0
        if reach == _NETWORK:
            return len(name) if host.startswith(name) else None
        if reach == _HOST:
            return _ONE_SITE + len(name) if host == name else None
        within = host == name or host.endswith(f".{name}")
        as_name = 2 * len(name)
        if reach == _SUBDOMAINS:
            if host == name:
                return as_name if wide else None
            return as_name + 1 if within else None
        if within and reach != _SITE:
            return as_name
        site = site_of(name)
        on_site = site in (host, site_of(host))
        if reach == _SITE:
            if on_site:
                return _ONE_SITE + len(site)
            return as_name if wide and within else None
        if on_site and reach == _DOMAIN_AND_SITE:
            return as_name
        return 2 * len(site) if on_site and wide else None


class Paths(NamedTuple):
    text: str
    """A normal path, with `STAR` for wildcards. Empty for the whole tree."""
    ending: int
    parameters: tuple[tuple[str, str], ...] = ()
    """Names and values that the query must have. Both may hold `STAR`."""

    @property
    def rank(self) -> tuple[int, bool, int]:
        literal = len(self.text) - self.text.count(STAR)
        return literal, self.ending == _PAGE, len(self.parameters)

    def cover(self, path: str, query: str) -> bool:
        """Tell whether this covers a normal *path* and a *query* as written."""
        text, ending, parameters = self
        if STAR in text:
            covered = _covers_with_wildcards(text, ending, path)
        else:
            covered = path.startswith(text) and ends_well(ending, path, len(text))
        if covered and parameters:
            return all(_has_parameter(query, name, value) for name, value in parameters)
        return covered


class Pattern(NamedTuple):
    hosts: Hosts
    port: int | None = None
    paths: Paths | None = None


def ends_well(ending: int, path: str, end: int) -> bool:
    """Tell whether a pattern may end at offset *end* of *path*."""
    if end == len(path) or ending == _PREFIX:
        return True
    if ending == _TREE:
        return path[end] in "/;"
    return path.startswith((";", "/;"), end) and path.find("/", end + 1) < 0


def _covers_with_wildcards(text: str, ending: int, path: str) -> bool:
    *leading, last = text.split(STAR)
    start = _end_of_parts(leading, path)
    if start < 0:
        return False
    if ending == _PREFIX:
        return path.find(last, start) >= 0
    if not last:  # "/*/" needs a segment for its star.
        return start < len(path)
    if path.endswith(last, start):
        return True
    if ending == _PAGE:  # Only parameters of the last segment may follow.
        start = max(start, path.rfind("/") - len(last))
    below = f"{last}/" if ending == _TREE else f"{last}/;"
    return path.find(f"{last};", start) >= 0 or path.find(below, start) >= 0


def _end_of_parts(parts: list[str], text: str) -> int:
    """Return where *parts* end in *text*, or -1.

    The leftmost place for each part leaves the most room for the next, so nothing backtracks.
    """
    if not text.startswith(parts[0]):
        return -1
    end = len(parts[0])
    for part in parts[1:]:
        start = text.find(part, end)
        if start < 0:
            return -1
        end = start + len(part)
    return end


def _has_parameter(query: str, name: str, value: str) -> bool:
    present = read_query(query)
    if value == STAR and STAR not in name:
        return name in present
    if STAR in name + value and len(query) > _LONG_QUERY:
        # One search through all of it spares a look at each of thousands of parameters.
        whole = _joined(query)
        if not all(part in whole for part in (*name.split(STAR), *value.split(STAR))):
            return False
    if STAR in name:
        values = {one for known in _fitting(name, present) for one in present[known]}
    else:
        values = present.get(name, set())
    return any(True for _ in _fitting(value, values)) if STAR in value else value in values


@lru_cache(maxsize=1)
def _joined(query: str) -> str:
    return "&".join(f"{name}={'&'.join(values)}" for name, values in read_query(query).items())


def _fitting(glob: str, texts: Iterable[str]) -> Iterator[str]:
    *leading, last = glob.split(STAR)
    longest = max(*leading, last, key=len)
    for text in texts:
        if (
            longest in text
            and (end := _end_of_parts(leading, text)) >= 0
            and text.endswith(last, end)
        ):
            yield text
