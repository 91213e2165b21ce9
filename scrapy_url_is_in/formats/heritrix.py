"""Lines of a Heritrix SURT file: ``+http://(org,example,`` or ``+http://example.org/``."""

import re

from scrapy_url_is_in.formats.damaged import read_damaged
from scrapy_url_is_in.formats.reading import Reading
from scrapy_url_is_in.rules.pathsyntax import prefix_paths
from scrapy_url_is_in.rules.patterns import Pattern, Reach
from scrapy_url_is_in.rules.syntax import authority_of_surt, exact_pattern, without_default_port
from scrapy_url_is_in.urls import Unreadable, split_target

_SURT = re.compile(r"(?:\+|\+?[a-z]+://)\(([^\s)]*)(\)?)(\S*)", re.IGNORECASE)
_URL = re.compile(r"\+(?:([a-z]+)://)?([^\s/?]+)(\S*)", re.IGNORECASE)


def read_line(reading: Reading, number: int, text: str) -> bool:
    """Read *text* if it is a Heritrix entry, and return whether it is."""
    try:
        pattern = _parse(text)
    except Unreadable as error:
        read_damaged(reading, number, text, error, reading.style(wide=False))
        return True
    if pattern:
        reading.rule(number, text, pattern)
    return pattern is not None


def _parse(text: str) -> Pattern | None:
    if len(text.split(maxsplit=1)) > 1:  # The regexes would take quadratic time to say no.
        return None
    if surt := _SURT.fullmatch(text):
        labels, closed, target = surt.groups()
        reach = Reach.HOST if closed else Reach.DOMAIN
        return exact_pattern(reach, authority_of_surt(labels), prefix_paths(target))
    if url := _URL.fullmatch(text):
        scheme, authority, target = url.groups()
        folder = split_target(target)[0].rpartition("/")[0]
        authority = without_default_port(authority, scheme)
        reach = Reach.HOST if target else Reach.DOMAIN
        return exact_pattern(reach, authority, prefix_paths(f"{folder}/"))
    return None
