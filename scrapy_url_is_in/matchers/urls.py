"""Is a URL, or a SURT, in a list?"""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from marisa_trie import Trie

from scrapy_url_is_in.errors import RuleError, suggestion
from scrapy_url_is_in.index.index import Index
from scrapy_url_is_in.loading.rulesets import RuleSet
from scrapy_url_is_in.matchers.surts import convert_url_to_surt, convert_url_to_surt_with_wildcard
from scrapy_url_is_in.policy import Policy
from scrapy_url_is_in.rules import ALLOWED, Rule
from scrapy_url_is_in.rules.rule import Pattern
from scrapy_url_is_in.rules.syntax import SURT, parse_pattern, parse_surt
from scrapy_url_is_in.text import shown
from scrapy_url_is_in.urls import Unreadable, read_url

logger = logging.getLogger(__name__)

Mode = Literal["auto", "trie", "tuple"]

_MODES = ("auto", "trie", "tuple")
_MAX_TUPLE = 100
_OTHER_SCHEME = re.compile(r"(?!https?:)[a-z]+:\S", re.IGNORECASE)
_LEADING_DOTS = re.compile(r"\A((?:[a-z]+://)?)\.+(?=\w)", re.IGNORECASE)


class URLMatcher:
    """Reads each entry as a URL pattern. *mode* is checked, but one index serves all sizes."""

    def __init__(
        self, list_of_urls: Iterable[str], match_subdomains: bool = True, mode: Mode = "auto"
    ) -> None:
        rules, names = [], []
        for number, text in enumerate(_checked(list_of_urls, mode), 1):
            pattern = _pattern(number, text, match_subdomains) if text else None
            if isinstance(pattern, str):
                names.append(pattern)
            elif pattern:
                rules.append(Rule("", ALLOWED, "", "", number, None, (pattern,)))
        self._names = SURTMatcher(names, match_subdomains=False) if names else None
        # A list is a scope: nothing is read wide, and an unreadable URL is outside it.
        self._scope = Policy([RuleSet(Index.of(rules), "allow")], reads_gateways=False)

    def is_in(self, url: str) -> bool:
        if self._names and _OTHER_SCHEME.match(url):
            with suppress(ValueError):
                if convert_url_to_surt(url) in self._names:
                    return True
        return self._scope.allows(url) and (url.startswith("http") or read_url(url) is not None)

    __contains__ = is_in


class SURTMatcher:
    """A plain prefix test on SURT strings."""

    def __init__(
        self, list_of_surts: Iterable[str], match_subdomains: bool = True, mode: Mode = "auto"
    ) -> None:
        surts = _checked(list_of_surts, mode)
        if "" in surts:  # As a prefix it would match everything, and url-is-in refuses it too.
            raise RuleError(f"Entry {surts.index('') + 1} is empty.")
        prefixes = list(surts)
        if match_subdomains:
            sites = (surt.removesuffix(")/") for surt in surts if surt.endswith(")/"))
            prefixes += (site + end for site in sites for end in ",:")
        as_trie = mode == "trie" or (mode == "auto" and len(surts) > _MAX_TUPLE)
        self._trie = Trie(map(_encodable, prefixes)) if as_trie else None
        self._tuple = () if as_trie else tuple(prefixes)

    def is_in(self, surt: str) -> bool:
        if self._trie is None:
            return surt.startswith(self._tuple)
        return bool(self._trie.prefixes(_encodable(surt)))

    __contains__ = is_in


def _checked(entries: Iterable[str], mode: str) -> list[str]:
    if mode not in _MODES:
        raise RuleError(f"Unknown mode {mode!r}. {suggestion(str(mode), _MODES)}")
    if isinstance(entries, str):
        raise RuleError("Expected a list of strings, not one string.")
    texts = list(entries)
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise RuleError(f"Entry {number} is not a string.")
    return [text.strip() for text in texts]


def _pattern(number: int, text: str, subdomains: bool) -> Pattern | str | None:
    """Read an entry as a pattern, or else as url-is-in does. Only what both refuse is an error.

    A name with no host, such as ``dns:example.com``, gives its SURT.
    """
    try:
        # In url-is-in, .example.com is example.com and not just its subdomains.
        return parse_pattern(_LEADING_DOTS.sub(r"\1", text), subdomains=subdomains, as_url=True)
    except Unreadable as error:
        problem = f"Entry {number}, {shown(text)}, cannot be read: {error}."
    try:
        surt = convert_url_to_surt_with_wildcard(text)
    except ValueError:
        raise RuleError(problem) from None
    if SURT.fullmatch(surt):
        with suppress(Unreadable):
            return parse_surt(surt, subdomains=subdomains)
    if _OTHER_SCHEME.match(surt):
        return surt
    logger.warning("%s It is left out.", problem)
    return None


def _encodable(text: str) -> str:
    """Escape *text* one character at a time, since a trie takes no NUL or lone surrogate."""
    return text.encode("unicode_escape").decode()
