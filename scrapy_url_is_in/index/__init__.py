"""Indexes find the few rules that may cover a URL. Patterns and the ranking do the rest.

An index has two parts. The *netloc* part holds host rules under their site's name or their
network's bits. The *SURT trie* holds path rules under their hosts and the literal start of their
path. The first path rule for some hosts is in the netloc part too, so that a look at the host
tells whether the path needs reading at all.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import Counter
from zlib import crc32

from scrapy_url_is_in.formats.reading import Problem
from scrapy_url_is_in.rules import Entry, Rule
from scrapy_url_is_in.rules.forms import Form
from scrapy_url_is_in.rules.patterns import STAR, Hosts, Paths, Reach
from scrapy_url_is_in.urls.hosts import site_of
from scrapy_url_is_in.urls.paths import read_query

_NETWORK = Reach.NETWORK


class Index(ABC):
    sieve: bytes
    """See `scrapy_url_is_in.index.sieve`."""

    @abstractmethod
    def for_name(self, host: str, digest: int) -> list[Rule]:
        """Return the rules filed under *host* or a parent of it. *digest* is its `domain_hash`."""

    @abstractmethod
    def for_address(self, bits: str) -> list[Rule]:
        """Return the rules filed under a network that holds the address, or under ``*``."""

    def for_path(self, hosts_key: str, path: str, query: str) -> list[Rule]:
        """Return the path rules for one `Hosts` that cover a normal *path* and a *query*."""
        rules = []
        for key, filed in self._along(hosts_key + path):
            rules += filed
            if query and any(rule.covers.paths and rule.covers.paths.parameters for rule in filed):
                for name, values in read_query(query).items():
                    for value in (STAR, *values):
                        rules += self._at(_parameter_key(key, name, value))
        return [rule for rule in rules if (paths := rule.covers.paths) and paths.cover(path, query)]

    @abstractmethod
    def plainly_covers(self, host: str, digest: int) -> bool | None:
        """Glance at a name: ``True`` if a rule covers all of it, ``False`` if none covers any.

        ``None`` leaves it to `for_name`.
        """

    @abstractmethod
    def plainly_covers_path(self, hosts_key: str, path: str) -> bool | None:
        """Glance at a path in the same way. ``None`` leaves it to `for_path`."""

    @abstractmethod
    def _along(self, key: str) -> list[tuple[str, list[Rule]]]:
        """Return each key of the SURT trie that *key* starts with, and its rules."""

    @abstractmethod
    def _at(self, key: str) -> list[Rule]: ...


class Origins:
    """Turns a position, which counts the lines of a source's files as one, into file and line."""

    def __init__(self, names: list[tuple[str, str]], starts: list[int]) -> None:
        self.names = names
        """The source name and the label of each file."""
        self._starts = starts

    def rule(self, position: int, entry: Entry) -> Rule:
        file = bisect_left(self._starts, position) - 1
        text, verdict, covers, priority = entry
        source, label = self.names[file]
        return Rule(text, verdict, source, label, position - self._starts[file], covers, priority)


class Builder(ABC):
    """Files the entries of a source under their keys. It is the `Sink` of each file in turn."""

    def __init__(self) -> None:
        self.starts: list[int] = []
        self._start = 0
        self._hosts_with_paths: set[Hosts] = set()
        self._filed: Counter[str] = Counter()

    def begin_file(self, lines_of_previous: int) -> None:
        self._start += lines_of_previous
        self.starts.append(self._start)

    def add(self, line: int, entry: Entry) -> None:
        hosts, _, paths = entry.covers
        position = self._start + line
        if hosts not in self._hosts_with_paths or not paths:
            if hosts.reach == _NETWORK:
                self._file_network(hosts.name, position, entry)
            else:
                self._file_name(site_of(hosts.name), position, entry)
        if paths:
            self._hosts_with_paths.add(hosts)
            self._file_path(self._path_key(hosts, paths), position, entry)

    def add_names(self, names: dict[int, str], form: Form) -> None:
        for line, name in names.items():
            self.add(line, form.entry(name))

    def note(self, problem: Problem) -> None:  # noqa: B027 The report has what an index needs.
        pass

    def _path_key(self, hosts: Hosts, paths: Paths) -> str:
        """Spread the query rules of one path by parameter, after a first that marks the path."""
        key = hosts_key(hosts) + paths.text.partition(STAR)[0]
        if not paths.parameters:
            return key
        by_parameter = [
            _parameter_key(key, name, STAR if STAR in value else value)
            for name, value in paths.parameters
            if STAR not in name
        ]
        if by_parameter and key in self._filed:
            key = min(by_parameter, key=self._filed.__getitem__)
        self._filed[key] += 1
        return key

    @abstractmethod
    def _file_name(self, site: str, position: int, entry: Entry) -> None: ...

    @abstractmethod
    def _file_network(self, bits: str, position: int, entry: Entry) -> None: ...

    @abstractmethod
    def _file_path(self, key: str, position: int, entry: Entry) -> None: ...


def glance(rules: list[Rule], host: str) -> bool | None:
    """Answer `Index.plainly_covers` from the *rules* that are filed for *host*."""
    covered: bool | None = False
    for rule in rules:
        hosts, port, paths = rule.covers
        if hosts.rank(host) is not None:
            if not (port or paths):
                return True
            covered = None
    return covered


def hosts_key(hosts: Hosts) -> str:
    return f"{hosts.name}){hosts.reach:d}{hosts.wide:d}"


def _parameter_key(path_key: str, name: str, value: str) -> str:
    # No normal path has a space. Two parameters with one hash only make one more candidate.
    return f"{path_key} {crc32(f'{name}={value}'.encode(errors='surrogatepass')):x}"
