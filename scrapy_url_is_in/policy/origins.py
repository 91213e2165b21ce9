"""What the rules say about one host and port, before any path is read."""

import re

from scrapy_url_is_in.index.keys import group_of
from scrapy_url_is_in.index.sieve import domain_hash, may_hold
from scrapy_url_is_in.policy.layers import Layer, Layers
from scrapy_url_is_in.rules import Match
from scrapy_url_is_in.urls.addresses import address_bits, is_address
from scrapy_url_is_in.urls.paths import USUAL_PATH

_usual_target = re.compile(rf"({USUAL_PATH})/?(?:\?([!\"$-~]*))?(?:#|\Z)").match


class Origin:
    __slots__ = ("_allowed", "_layers", "host_matches", "path_rules", "port")

    def __init__(self, layers: Layers, host: str, port: int | None) -> None:
        self._layers = layers
        self._allowed: bool | None = None
        self.port = port
        self.host_matches: list[Match] = []
        self.path_rules: list[tuple[Layer, str, int]] = []
        """Where the host has path rules: the layer, their group there, and their host rank."""
        bits = address_bits(host) if is_address(host) else None
        digest = domain_hash(host)
        for layer in layers:
            if bits:
                rules = layer.index.for_address(bits)
            elif may_hold(layer.index.sieve, digest):
                rules = layer.index.for_name(host, digest)
            else:
                continue
            for rule in rules:
                hosts, rule_port, paths = rule.covers
                rank = hosts.rank(bits or host)
                if rank is None:
                    continue
                if not paths:
                    if rule_port in (None, port) and layer.counts(rule):
                        self.host_matches.append(Match(rule, rank, layer.place))
                elif host:
                    self.path_rules.append((layer, group_of(rule.covers), rank))

    def path_matches(self, path: str, query: str) -> list[Match]:
        """Return the path rules that cover a normal *path* and a *query*."""
        return [
            Match(rule, rank, layer.place)
            for layer, group, rank in self.path_rules
            for rule in layer.index.for_path(group, path, query)
            if rule.covers.port in (None, self.port) and layer.counts(rule)
        ]

    def allowed_by_host(self) -> bool:
        if self._allowed is None:
            self._allowed = self._layers.judge(self.host_matches).allowed
        return self._allowed

    def allows(self, url: str, start: int) -> bool | None:
        """Decide on *url*, whose path begins at *start*, unless it needs the careful path."""
        target = _usual_target(url, start)
        if target is None:
            return None
        path, query = target[1].lower() or "/", target[2] or ""
        for layer, group, _ in self.path_rules:
            covered = layer.index.plainly_covers_path(group, path, query)
            if covered and layer.is_final:
                return False
            if covered is not False:
                matches = self.host_matches + self.path_matches(path, query)
                return self._layers.judge(matches).allowed
        return self.allowed_by_host()
