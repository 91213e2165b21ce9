"""Find rules that can never win, because one other rule beats them on every URL they cover."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from scrapy_url_is_in.cli import rivals
from scrapy_url_is_in.cli.contents import Contents
from scrapy_url_is_in.cli.rivals import Placed
from scrapy_url_is_in.rules import ALLOWED, DISALLOWED, Rule
from scrapy_url_is_in.rules.patterns import Paths
from scrapy_url_is_in.urls.hosts import parents, site_of

_Key = tuple[str, str, tuple[tuple[str, str], ...]]
"""A site, a path and query parameters."""


class Contest:
    """The rules of some files that are in force together."""

    def __init__(self, files: Sequence[Contents]) -> None:
        self._files = files
        # Among rules of one verdict and tier, a broader one never beats a narrower one.
        self._is_mixed = len({kind for file in files for kind in file.kinds}) > 1
        self._contested = self._contested_sites()
        self._filed: dict[_Key, dict[object, Placed]] = defaultdict(dict)
        for number, file in enumerate(files):
            for rule in file.rules(self._is_contested):
                hosts, _, paths = rule.covers
                key = site_of(hosts.name), *_path_keys(paths)[0]
                # Of a file's equal rules, only the last can beat anything.
                self._filed[key][number, rule.covers, rule.priority] = number, rule

    def losers(self, number: int) -> Iterator[tuple[Rule, Rule]]:
        """Yield each such rule of one file, with the rule that beats it."""
        for rule in self._files[number].rules(self._may_lose):
            hosts, _, paths = rule.covers
            sites = rivals.lineage(hosts) if self._is_mixed else [site_of(hosts.name)]
            path_keys = _path_keys(paths)
            near = (
                rival
                for site in sites
                for path, parameters in path_keys
                for rival in self._filed.get((site, path, parameters), {}).values()
            )
            if rival := next((one for one in near if self._beats(one, (number, rule))), None):
                yield rule, rival[1]

    def _contested_sites(self) -> set[str]:
        """Leave out the bulk of a large list: sites that no rule but their own concerns."""
        seen: set[str] = set()
        contested: set[str] = set()
        for file in self._files:
            for site in map(site_of, file.names()):
                (contested if site in seen else seen).add(site)
        if self._is_mixed:
            contested.update(above for site in seen for above in _above(site) if above in seen)
        return contested

    def _is_contested(self, name: str) -> bool:
        return site_of(name) in self._contested or ":" in name  # Or a network.

    def _may_lose(self, name: str) -> bool:
        if self._is_contested(name):
            return True
        return self._is_mixed and not self._contested.isdisjoint(_above(name))

    def _beats(self, rival: Placed, placed: Placed) -> bool:
        (rival_file, other), (file, rule) = rival, placed
        if rival == placed or not rivals.surely_includes(other.covers, rule.covers):
            return False
        source, rival_source = self._files[file].source, self._files[rival_file].source
        hosts = [
            host
            for host in rivals.sample_hosts(rule.covers, other.covers)
            if rule.covers.hosts.rank(host) is not None
        ]
        if file == rival_file or source.role == rival_source.role == "rules":
            return all(rivals.prevailing(host, placed, rival) is other for host in hosts)
        # No other file can overrule a deny list, though its own exceptions may.
        is_final = rival_source.role == "deny" and not rival_source.tags
        return (
            is_final
            and rule.verdict == ALLOWED
            and all(verdict == DISALLOWED for verdict, _ in self._files[rival_file].kinds)
            and all(other.covers.hosts.rank(host) is not None for host in hosts)
        )


def _above(name: str) -> Iterator[str]:
    return parents(name.partition(".")[2])


def _path_keys(paths: Paths | None) -> list[tuple[str, tuple[tuple[str, str], ...]]]:
    """Return the key of *paths*, then those of the trees that it lies in."""
    text, _, parameters = paths or Paths("", 0)
    folders = [text[:end] for end in range(len(text), -1, -1) if text[end : end + 1] in ("", "/")]
    return [(text, parameters)] * bool(parameters) + [(folder, ()) for folder in folders]
