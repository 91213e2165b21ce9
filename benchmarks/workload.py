"""The files that one run works on, and how long it spends on them."""

from functools import cached_property
from itertools import chain, islice

from benchmarks import generate


def read(path, count=None):
    with path.open(encoding="utf-8") as file:
        yield from map(str.rstrip, islice(file, count))


def count_lines(path):
    return sum(1 for _ in read(path))


class Workload:
    def __init__(self, scratch, folder, big_hosts, quick):
        self.scratch = scratch
        self.cache = scratch / "cache"
        self.is_generated = folder is None
        self.quick = quick
        self.rounds = 2 if quick else 9
        self.slow_rounds = 1 if quick else 3
        self._big_hosts = big_hosts
        if folder is None:
            folder = scratch
            for name, lines in generate.workload(shrink=50 if quick else 1).items():
                self.write(name, lines)
        self.hosts = folder / "hosts.txt"
        self.cold_urls = folder / "cold.urls"
        self.crawl_urls = folder / "crawl.urls"
        self.paths = folder / "paths.txt"
        self.path_urls = folder / "paths.urls"
        self.host_count = count_lines(self.hosts)

    @cached_property
    def big_hosts(self):
        more = islice(generate.names(4), 9 * self.host_count)
        return self._big_hosts or self.write("big.txt", chain(read(self.hosts), more))

    @cached_property
    def adblock_hosts(self):
        return self.write("adblock.txt", (f"||{host}^" for host in read(self.hosts)))

    def write(self, name, lines):
        path = self.scratch / name
        path.parent.mkdir(exist_ok=True)
        with path.open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
        return path
