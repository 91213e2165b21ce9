"""Build the compiled form of a large source, which `MappedIndex` reads."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from itertools import accumulate, chain
from zlib import crc32

from scrapy_url_is_in.formats.reading import Report
from scrapy_url_is_in.index import container, records
from scrapy_url_is_in.index.builder import Builder
from scrapy_url_is_in.index.sieve import domain_hash, make_sieve
from scrapy_url_is_in.index.table import FORMS, pack_table
from scrapy_url_is_in.rules import Entry
from scrapy_url_is_in.rules.forms import Form, form_of
from scrapy_url_is_in.urls.hosts import site_of

# Names are split by domain into tries that each fit the CPU's cache while they are built, which
# keeps the time linear and the peak of memory low.
_BUCKETS = 256
_NAMES_PER_SHARD = 100_000


class _Rows:
    """The keys, positions and kinds of a table to be, without an object for each."""

    __slots__ = ("keys", "numbers")

    def __init__(self) -> None:
        self.keys = bytearray()
        self.numbers = array("I")

    def add(self, key: str, position: int, kind: int, digest: int = 0) -> None:
        self.keys += f"{key}\n".encode()
        self.numbers.extend((position, kind, digest))


class Compiler(Builder):
    def __init__(self) -> None:
        super().__init__()
        self._forms: dict[Form, int] = {}
        self._records: dict[bytes, int] = {}
        self._broad, self._networks, self._paths = _Rows(), _Rows(), _Rows()
        self._buckets = [_Rows() for _ in range(_BUCKETS)]

    def add_names(self, names: dict[int, str], form: Form) -> None:
        kind = self._kind_of_form(form)
        if kind is None:
            super().add_names(names, form)
            return
        start, buckets = self._start, self._buckets
        end = b".\n" if form.covers_whole_name else b"\n"
        by_www: dict[str, dict[int, str]] = defaultdict(dict)
        # What add() comes to for a plain name, in line: this loop is most of a first load.
        for line, name in names.items():
            if name[:3] == "www" and not form.www and (site := site_of(name)) != name:
                by_www[name.removesuffix(site)][line] = site
                continue
            key = name.encode()
            digest = crc32(key[key.rfind(b".", 0, key.rfind(b".")) + 1 :])
            rows = buckets[digest % _BUCKETS]
            rows.keys += key[::-1] + end
            rows.numbers.fromlist([start + line, kind, digest])
        for www, sites in by_www.items():
            self.add_names(sites, form._replace(www=www))

    def finish(self, key: str, reports: list[Report]) -> bytes:
        count = sum(len(bucket.numbers) for bucket in self._buckets) // 3
        shards = min(_BUCKETS, 1 << (count // _NAMES_PER_SHARD).bit_length())
        sections = [
            make_sieve(chain.from_iterable(b.numbers[2::3] for b in self._buckets), count),
            array("Q", accumulate(map(len, self._records), initial=0)).tobytes(),
            b"".join(self._records),
        ]
        self._records.clear()
        for rows in (self._broad, self._networks, self._paths):
            sections += self._table([rows])
        for shard in range(shards):
            sections += self._table(self._buckets[shard::shards])
        header = {
            "key": key,
            "forms": list(self._forms),
            "starts": self.starts,
            "reports": [asdict(report) for report in reports],
        }
        return container.pack(header, sections)

    def _table(self, parts: Iterable[_Rows]) -> list[bytes]:
        keys: list[str] = []
        numbers = array("I")
        for rows in parts:
            keys += rows.keys.decode().split("\n")[:-1]
            numbers += rows.numbers
            del rows.keys[:], rows.numbers[:]
        return pack_table(keys, numbers[::3], numbers[1::3], self.starts)

    def _kind_of_form(self, form: Form) -> int | None:
        if len(self._forms) < FORMS:
            return self._forms.setdefault(form, len(self._forms))
        return self._forms.get(form)

    def _kind_of_record(self, entry: Entry) -> int:
        return FORMS + self._records.setdefault(records.encode(entry), len(self._records))

    def _file_name(self, site: str, position: int, entry: Entry) -> None:
        form = form_of(entry)
        kind = self._kind_of_form(form) if form else None
        digest = domain_hash(site)
        rows = self._buckets[digest % _BUCKETS] if "." in site else self._broad
        key = site[::-1] + ("." if form and form.covers_whole_name else "")
        rows.add(key, position, self._kind_of_record(entry) if kind is None else kind, digest)

    def _file_network(self, bits: str, position: int, entry: Entry) -> None:
        self._networks.add(bits, position, self._kind_of_record(entry))

    def _file_path(self, key: str, position: int, entry: Entry) -> None:
        self._paths.add(key, position, self._kind_of_record(entry))
