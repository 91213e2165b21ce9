"""Spot a rule that covers far more than one site, such as ``co.uk`` or ``*.pdf``."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from scrapy_url_is_in.cli.contents import Contents
from scrapy_url_is_in.rules import Rule
from scrapy_url_is_in.rules.patterns import Reach
from scrapy_url_is_in.urls import Unreadable
from scrapy_url_is_in.urls.hosts import normal_host

_RESERVED = frozenset({"example", "internal", "invalid", "local", "localhost", "test"})
_ALSO_FILE_TYPES = frozenset({"mov", "zip"})


def too_broad(contents: Contents) -> Iterator[tuple[Rule, str]]:
    """Yield each such rule, with a warning."""
    for rule in contents.rules(lambda name: "." not in name or _is_public_suffix(name)):
        (reach, name, _), _, paths = rule.covers
        if reach not in (Reach.DOMAIN, Reach.SUBDOMAINS) or paths or name in _RESERVED:
            continue
        if _is_public_suffix(name) and name not in _ALSO_FILE_TYPES:
            yield rule, f"{name} is a public suffix, so this covers the sites of many owners"
        else:
            yield rule, f"this is the top-level domain .{name}. For files, write */*.{name}$"


def _is_public_suffix(name: str) -> bool:
    rules = _public_suffix_list()
    if name in rules:
        return True
    return f"*.{name.partition('.')[2]}" in rules and f"!{name}" not in rules


@cache
def _public_suffix_list() -> frozenset[str]:
    from tldextract import TLDExtract  # Slow to import.

    # With no URLs and no cache, it has only the snapshot that it ships with.
    snapshot = TLDExtract(cache_dir=None, suffix_list_urls=(), include_psl_private_domains=True)
    rules = set(snapshot.tlds)
    for rule in list(rules):
        if not rule.isascii():
            with suppress(Unreadable):
                rules.add(normal_host(rule))
    # Some top-level domains, such as za, are listed only through the suffixes below them.
    return frozenset(rules | {rule.rpartition(".")[2] for rule in rules})
