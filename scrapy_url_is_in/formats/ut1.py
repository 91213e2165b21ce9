"""The ``urls`` file of a UT1 or squidGuard category: plain prefixes on a site's www forms."""

import re
from collections.abc import Iterable

from scrapy_url_is_in.formats import plain
from scrapy_url_is_in.formats.damaged import read_damaged
from scrapy_url_is_in.formats.reading import Reading
from scrapy_url_is_in.formats.words import content, trimmed
from scrapy_url_is_in.rules.pathsyntax import prefix_paths
from scrapy_url_is_in.rules.patterns import Reach
from scrapy_url_is_in.rules.syntax import exact_pattern
from scrapy_url_is_in.urls import Unreadable

_ENTRY = re.compile(r"(?:https?://)?([^/?]*)([^#]*)(#.+)?#?", re.IGNORECASE)


def read(lines: Iterable[str], reading: Reading) -> None:
    for number, line in enumerate(lines, 1):
        text = content(trimmed(line))
        if len(text.split()) > 1:  # Not one URL, so it may have a verdict or a note.
            plain.read_line(reading, number, line)
        elif text and (entry := _ENTRY.fullmatch(text)):
            reading.require_decoded(number, text)
            authority, target, fragment = entry.groups()
            try:
                paths = prefix_paths(target, page=bool(fragment))
                reading.rule(number, text, exact_pattern(Reach.SITE, authority, paths))
            except Unreadable as error:
                read_damaged(reading, number, text, error, reading.style(wide=False))
