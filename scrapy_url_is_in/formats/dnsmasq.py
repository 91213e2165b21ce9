"""Lines of a dnsmasq configuration: ``address=/a.example/b.example/0.0.0.0``."""

import re

from scrapy_url_is_in.formats.hostsfile import is_sinkhole
from scrapy_url_is_in.formats.reading import Reading
from scrapy_url_is_in.rules import opposite
from scrapy_url_is_in.rules.syntax import parse_pattern
from scrapy_url_is_in.urls import Unreadable

_DIRECTIVE = re.compile(r"([a-z][a-z-]*)\s*=\s*(?=\S*\Z)(?:/(\S*)/)?(\S*)", re.IGNORECASE)


def read_line(reading: Reading, number: int, text: str) -> bool:
    """Read *text* if it is a dnsmasq directive, and return whether it is."""
    directive = _DIRECTIVE.fullmatch(text)
    if not directive:
        return False
    option, names, target = directive[1].lower(), directive[2], directive[3]
    if names is None and option not in ("address", "server", "local"):
        return False
    if not names or option not in ("address", "server", "local"):
        reading.problem(number, "unsupported", text, "a dnsmasq option that blocks nothing")
    elif target not in ("", "#") and not is_sinkhole(target):
        reason = "it routes the name: only #, a loopback address or none blocks it"
        reading.problem(number, "unsupported", text, reason)
    else:
        is_exception = target == "#" and option != "address"
        verdict = opposite(reading.options.verdict) if is_exception else None
        style = reading.style(wide=False)
        for name in names.split("/"):
            # dnsmasq has no stray words: a name with no dot is a top-level domain, and # is all.
            spelt = "*" if name == "#" else name if "." in name else f".{name}"
            try:
                reading.rule(number, name, parse_pattern(spelt, style), verdict)
            except Unreadable as error:
                reading.problem(number, "malformed", text, error)
    return True
