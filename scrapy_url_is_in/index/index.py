"""The rules of one file, read in place from bytes that may be mapped and shared."""

from __future__ import annotations

import time
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

from marisa_trie import Trie

from scrapy_url_is_in.formats.report import Report
from scrapy_url_is_in.index import container, netlocs, records
from scrapy_url_is_in.index.builder import build_index
from scrapy_url_is_in.index.records import Record, Run, Section, Shape
from scrapy_url_is_in.rules import DISALLOWED, HostBatch, Rule
from scrapy_url_is_in.rules.regexes import RegexFilter
from scrapy_url_is_in.rules.targets import STAR, parts_of
from scrapy_url_is_in.urls import Url
from scrapy_url_is_in.urls.paths import normal_parameter

_MAX_DECODED = 4096
_RUNS_AT_A_TIME = 32
_AS_LINES = bytes.maketrans(bytes([netlocs.HOST]), b"\n")


class Index:
    """Finds the few rules of a file that may cover a URL. Their patterns have the last word."""

    def __init__(self, data: memoryview, source: str, label: str) -> None:
        """Read *data* as the file *label* of a *source*. Raises `NotAnIndex`."""
        self.header, parts = container.unpack(data)
        self.data = data
        self.source, self.label = source, label
        self.report = Report.from_json(self.header["report"])
        self.has_network_bans: bool = self.header["has_network_bans"]
        self.are_networks_plain: bool = self.header["are_networks_plain"]
        """Whether each rule for an address covers all ports and paths."""
        self.any_host: list[int] = self.header["any_host"]
        """The records that are filed under no name."""

        self._parts = parts  # A trie does not keep its own bytes alive.
        self._names, self._records = parts["names"], parts["records"]
        self._record_ends = parts["record_ends"].cast("Q")
        self._lists = parts["lists"].cast("I")
        self._name_starts = parts["name_starts"].cast("I")
        self._name_lists = parts["name_lists"].cast("I")
        self._network_lists = parts["networks_lists"].cast("I")
        self._path_lists = parts["paths_lists"].cast("I")
        trees = netlocs.Table(parts["trees"], parts["tree_tags"], parts["tree_offsets"].cast("I"))
        self.netlocs = netlocs.Table(self._names, parts["tags"], parts["offsets"].cast("I"), trees)
        self.networks = Trie().map(parts["networks"])
        self.paths = Trie().map(parts["paths"])
        regexes: dict[Section, dict[str, list[int]]] = self.header.pop("regexes")
        self.filters = {section: RegexFilter(list(filed)) for section, filed in regexes.items()}
        self._filtered = {section: list(filed.values()) for section, filed in regexes.items()}
        self._decoded: dict[int, Record] = {}

    @classmethod
    def of(cls, rules: Iterable[Rule | HostBatch], source: str = "", label: str = "") -> Index:
        """Return an index in memory of some *rules*."""
        report = Report()

        def counted() -> Iterator[Rule | HostBatch]:
            for item in rules:
                count = 1 if isinstance(item, Rule) else item.size
                report.rules += count
                report.bans += count * (item.verdict == DISALLOWED)
                yield item

        return cls(memoryview(build_index(counted(), report)), source, label)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (self.data.tobytes(), self.source, self.label)

    def for_name(self, host: str) -> tuple[list[Rule], list[int]]:
        """Return the rules of batches, and the records, under *host* and the names above it."""
        rules: list[Rule] = []
        numbers: list[int] = []
        for offset in self.netlocs.find(host.encode()):
            listed = self._list(self._name_lists[bisect_right(self._name_starts, offset) - 1])
            if self._names[offset] not in (netlocs.DOMAIN, netlocs.HOST):
                numbers += listed
                continue
            batch, start, _ = cast(Run, self.record(listed[0]))
            above, newline, name = self._text(start, offset).rpartition("\n")
            rules.append(batch.rule(name, above.count("\n") + bool(newline)))
        return rules, numbers

    def for_address(self, bits: str) -> list[int]:
        """Return the records under each network that holds an address."""
        found = self.networks.iter_prefixes_with_ids(bits)
        return [number for _, key in found for number in self._list(self._network_lists[key])]

    def found_in(self, section: Section, text: str) -> list[int]:
        """Return the records whose regex in *table* may match *text*."""
        filed = self._filtered[section]
        return [number for hit in self.filters[section].find(text) for number in filed[hit]]

    def for_target(self, section: Section, prefix: str, url: Url) -> Iterator[Rule]:
        """Yield the rules of a group that may cover *url*. Raises `Unreadable`."""
        numbers: list[int] = []
        if section in ("url", "path", "target"):
            for text in parts_of(url, section):
                numbers += self.found_in(section, text)
        elif url.host:
            for path in url.normal_paths:
                if section == "wildcards":
                    numbers += self.found_in(section, wildcard_text(url.host, path, url.query))
                    continue
                for key, slot in self.paths.iter_prefixes_with_ids(prefix + path):
                    if section == "queries":
                        yield from self._for_query(key, url)
                    else:
                        numbers += self._list(self._path_lists[slot])
        yield from (cast(Rule, self.record(number)) for number in numbers)

    def record(self, number: int) -> Record:
        record = self._decoded.get(number)
        if record is None:
            if len(self._decoded) >= _MAX_DECODED:
                self._decoded.clear()
            record = self._decoded[number] = self._decode(number)
        return record

    def missing_from(self, others: Sequence[Index]) -> Iterator[Rule | HostBatch]:
        """Yield the rules that none of the *others* has, on whatever line."""
        for place, number in enumerate(self._parts["runs"].cast("I")):
            if place % _RUNS_AT_A_TIME == _RUNS_AT_A_TIME - 1:
                # Without a pause, a crawl's event loop waits for the GIL at each system call.
                time.sleep(0.0005)
            batch, start, end = cast(Run, self._decode(number))
            names = self._names[start:end].tobytes()
            for other in others:
                names = other.netlocs.without_known(names)
            if names.strip():
                yield batch._replace(names=names.translate(_AS_LINES).decode())
        known = {one for other in others for one in other._parts["fingerprints"].cast("Q")}
        rules = self._parts["rules"].cast("I"), self._parts["fingerprints"].cast("Q")
        for number, fingerprint in zip(*rules, strict=True):
            if fingerprint not in known:
                yield cast(Rule, self._decode(number))

    def _for_query(self, path_key: str, url: Url) -> Iterator[Rule]:
        """Yield, of each shape on a path, the last rule that covers *url*."""
        present = url.parameters
        keys = (records.shapes_key(path_key, name) for name in present)
        for shape in {shape for key in keys for shape in self._at(key)}:
            choices = []
            for name in present.keys() & cast(Shape, self.record(shape)).names:
                values = (*present[name], STAR)
                choices.append([self._at(records.parameter_key(shape, name, v)) for v in values])
            # A rule that covers the URL is filed under each of these names, so any one will do.
            for numbers in min(choices, key=lambda lists: sum(map(len, lists))):
                rules = (cast(Rule, self.record(number)) for number in reversed(numbers))
                for rule in rules:
                    if any(pattern.matches(url, rule.verdict) for pattern in rule.covers):
                        yield rule
                        break

    def _at(self, key: str) -> Sequence[int]:
        slot = self.paths.get(key)
        return () if slot is None else self._list(self._path_lists[slot])

    def _list(self, start: int) -> Sequence[int]:
        return self._lists[start + 1 : start + 1 + self._lists[start]]

    def _text(self, start: int, end: int) -> str:
        return self._names[start:end].tobytes().translate(_AS_LINES).decode()

    def _decode(self, number: int) -> Record:
        data = self._records[self._record_ends[number] : self._record_ends[number + 1]]
        return records.decode(data, self.source, self.label)


def wildcard_text(host: str, path: str, query: str) -> str:
    """Return what the filter of wildcards searches, given a normal host and path."""
    return f"{host}{path}?{normal_parameter(query)}" if query else host + path


def _from_bytes(data: bytes, source: str, label: str) -> Index:
    return Index(memoryview(data), source, label)
