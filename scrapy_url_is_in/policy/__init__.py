"""Deny lists, rule files and scopes, as one immutable object that decides on URLs."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from typing import Any
from zlib import crc32

from scrapy_url_is_in.index.sieve import MASKS
from scrapy_url_is_in.loading.cache import Cache
from scrapy_url_is_in.loading.load import check_roles, load
from scrapy_url_is_in.loading.rulesets import RuleSet
from scrapy_url_is_in.policy.decision import DEFAULT, INVALID, Decision
from scrapy_url_is_in.policy.layers import Layers
from scrapy_url_is_in.policy.origins import Origin
from scrapy_url_is_in.rules import DISALLOWED, Match, Rule
from scrapy_url_is_in.sources import Source, SourceSpecs, parse_sources
from scrapy_url_is_in.urls import MAX_URL_LENGTH, Unreadable, read_url
from scrapy_url_is_in.urls.paths import normal_path, servlet_path

MEMO_SIZE = 16_384

# Scheme, host, port and a slash, if no step of the normaliser could move where they end.
_is_origin = re.compile(r"https?://[A-Za-z0-9._:\[\]-]{1,253}/").fullmatch
# An origin that is already normal, and the domain that `domain_hash` takes from it. Hosts of
# three and two labels are tried first, because a repeated group is slow.
_LABEL = r"[a-z0-9_-]{1,63}\."
_plain_origin = re.compile(
    rf"https?://(?:{_LABEL}||(?=.{{1,254}}\Z)(?:{_LABEL})+)({_LABEL}[a-z]{{1,63}})/"
).fullmatch


class Policy:
    def __init__(self, rulesets: Iterable[RuleSet]) -> None:
        self.rulesets = tuple(rulesets)
        self._layers = Layers(self.rulesets)
        self._sieves = [
            (layer, layer.index.sieve, len(layer.index.sieve)) for layer in self._layers
        ]
        self._allows_unlisted = self._layers.judge([]).allowed
        self._memo: dict[str, bool | Origin] = {}

    @classmethod
    def load(
        cls,
        deny: SourceSpecs = None,
        rules: SourceSpecs = None,
        allow: SourceSpecs = None,
        cache_dir: str | os.PathLike[str] | None = None,
    ) -> Policy:
        """Load each role's source, or list of sources. Raises `RuleError`."""
        sources = [
            *parse_sources("deny", deny),
            *parse_sources("rules", rules),
            *parse_sources("allow", allow),
        ]
        return cls.from_sources(sources, Cache(cache_dir))

    @classmethod
    def from_sources(cls, sources: Iterable[Source], cache: Cache) -> Policy:
        rulesets = [load(source, cache) for source in sources]
        check_roles(rulesets)
        return cls(rulesets)

    def allows(self, url: str) -> bool:
        """Return ``decide(url).allowed``, by the fast path.

        It is written out in one piece, since each call would add a twentieth to its time.
        """
        if len(url) > MAX_URL_LENGTH:
            return self.decide(url).allowed
        origin = url[: url.find("/", 8) + 1] or f"{url}/"
        memo = self._memo
        known = memo.get(origin)
        if known is None:
            if plain := _plain_origin(origin):
                # The usual cases: no rule names the host, or a plain ban does.
                known = self._allows_unlisted
                digest = crc32(plain[1].encode())
                mask = MASKS[digest >> 24]
                for layer, sieve, size in self._sieves:
                    if sieve[digest % size] & mask == mask:  # may_hold()
                        covered = layer.index.plainly_covers(origin.split("/")[2], digest)
                        if covered and layer.is_final:
                            known = False
                            break
                        if covered is not False:
                            known = None
            elif not _is_origin(origin):
                return self.decide(url).allowed
            if known is None:
                known = self._survey(origin)
            if len(memo) >= MEMO_SIZE:
                memo.clear()  # Cheaper than keeping an order, and hot origins are soon back.
            memo[origin] = known
        if known is True or known is False:
            return known
        allowed = known.allows(url, len(origin) - 1)
        return self.decide(url).allowed if allowed is None else allowed

    def decide(self, url: str) -> Decision:
        """Return the verdict on *url*, its reason, and the line behind it."""
        return self.decide_for_crawl(url)

    def decide_for_crawl(
        self,
        url: str,
        *,
        scope: bool = True,
        tagging: bool = False,
        waived: Callable[[Rule], bool] | None = None,
    ) -> Decision:
        """Decide with or without the *scope*, and as if the *waived* rules were not there.

        With *tagging*, what the rules or the scope disallow is tagged and allowed.
        """
        try:
            matches = self.matches(url)
        except Unreadable:
            return INVALID
        if matches is None:
            return DEFAULT
        if waived:
            matches = [match for match in matches if not waived(match.rule)]
        return self._layers.judge(matches, scope=scope, tagging=tagging)

    def matches(self, url: str) -> list[Match] | None:
        """Return all rules that cover *url*, or ``None`` if it fetches nothing.

        This is the careful path. Raises `Unreadable`.
        """
        parts = read_url(url)
        if parts is None:
            return None
        origin = Origin(self._layers, parts.host, parts.port)
        if not origin.path_rules:
            return origin.host_matches
        path = normal_path(parts.path)
        matches = origin.host_matches + origin.path_matches(path, parts.query)
        if other := servlet_path(path):  # Which server it is, nobody knows: so it can only ban.
            others = origin.path_matches(other, parts.query)
            matches += (match for match in others if match.rule.verdict == DISALLOWED)
        return matches

    def _survey(self, text: str) -> bool | Origin:
        """Return the verdict on all of an origin, or the `Origin` if it depends on the path."""
        try:
            parts = read_url(text)
        except Unreadable:
            return False
        assert parts  # It starts with http.
        origin = Origin(self._layers, parts.host, parts.port)
        return origin if origin.path_rules else origin.allowed_by_host()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rulesets,)

    def __repr__(self) -> str:
        sources = ", ".join(f"{one.role}={one.label!r}" for one in self.rulesets)
        return f"<Policy {sources}>"
