"""File the entries of a source under their keys, for either kind of index."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict

from scrapy_url_is_in.formats.reading import Problem
from scrapy_url_is_in.index.keys import MAX_SHAPES, Shape, group_of, parameter_key, shapes_of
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
        self._shapes: dict[str, set[Shape]] = defaultdict(set)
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
        key = group + paths.text.partition(STAR)[0]
        if not (shapes := shapes_of(paths)):
            return key
        known = self._shapes[key]
        if len(known) < MAX_SHAPES and not known.issuperset(shapes):
            known.update(shapes)
            return key
        keys = (parameter_key(key, name, value) for (name, _), value in shapes.items())
        key = min(keys, key=self._filed.__getitem__)  # Among "?list=a&v=1...", that of v.
        self._filed[key] += 1
        return key

    @abstractmethod
    def _file_name(self, site: str, position: int, entry: Entry) -> None: ...

    @abstractmethod
    def _file_network(self, bits: str, position: int, entry: Entry) -> None: ...

    @abstractmethod
    def _file_path(self, key: str, position: int, entry: Entry) -> None: ...
