"""File the entries of a source under their keys, for either kind of index."""

from abc import ABC, abstractmethod
from collections import Counter

from scrapy_url_is_in.formats.reading import Problem
from scrapy_url_is_in.index.keys import group_of, parameter_suffix
from scrapy_url_is_in.rules import Entry
from scrapy_url_is_in.rules.forms import Form
from scrapy_url_is_in.rules.patterns import STAR, Paths, Reach
from scrapy_url_is_in.urls.hosts import site_of


class Builder(ABC):
    """The `Sink` of each file of a source in turn."""

    def __init__(self) -> None:
        self.starts: list[int] = []
        self._start = 0
        self._groups: set[str] = set()
        self._filed: Counter[str] = Counter()

    def begin_file(self, lines_of_previous: int) -> None:
        self._start += lines_of_previous
        self.starts.append(self._start)

    def add(self, line: int, entry: Entry) -> None:
        hosts, _, paths = entry.covers
        position = self._start + line
        group = group_of(entry.covers) if paths else ""
        if group not in self._groups:
            if hosts.reach == Reach.NETWORK:
                self._file_network(hosts.name, position, entry)
            else:
                self._file_name(site_of(hosts.name), position, entry)
        if paths:
            self._groups.add(group)
            self._file_path(self._path_key(group, paths), position, entry)

    def add_names(self, names: dict[int, str], form: Form) -> None:
        for line, name in names.items():
            self.add(line, form.entry(name))

    def note(self, problem: Problem) -> None:  # noqa: B027 The report has what an index needs.
        pass

    def _path_key(self, group: str, paths: Paths) -> str:
        """Spread the query rules of one path by parameter, after a first that marks the path."""
        key = group + paths.text.partition(STAR)[0]
        if not paths.parameters:
            return key
        by_parameter = [
            key + parameter_suffix(name, STAR if STAR in value else value)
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
