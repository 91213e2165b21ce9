"""pywb access lists: ``org,example)/path - {"access": "block"}``."""

import json
import re
from collections.abc import Iterable

from scrapy_url_is_in.formats.reading import Reading
from scrapy_url_is_in.formats.words import is_comment, trimmed
from scrapy_url_is_in.rules import ALLOWED, DISALLOWED, Verdict
from scrapy_url_is_in.rules.patterns import Hosts, Pattern, Reach
from scrapy_url_is_in.rules.syntax import SURT, parse_surt
from scrapy_url_is_in.urls import Unreadable

_LINE = re.compile(r"(\S+)\s+(-|\d+)\s+(\{.*)")
_DATE_KEYS = frozenset({"before", "after", "newer", "older"})


def recognises(sample: list[str]) -> bool:
    return any('"access"' in line and _LINE.fullmatch(line) for line in sample[:20])


def read(lines: Iterable[str], reading: Reading) -> None:
    for number, line in enumerate(map(trimmed, lines), 1):
        if line and not is_comment(line):
            try:
                _read_line(reading, number, line)
            except Unreadable as error:
                reading.problem(number, "malformed", line, error)


def _read_line(reading: Reading, number: int, line: str) -> None:
    parts = _LINE.fullmatch(line)
    if not parts:
        raise Unreadable("expected a SURT, a dash and a JSON object")
    key, date, text = parts.groups()
    reading.require_decoded(number, key)
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        raise Unreadable("its JSON is broken") from None
    if date != "-" or fields.keys() & _DATE_KEYS or fields.get("user") not in (None, "", "public"):
        reading.problem(number, "unsupported", line, "it holds only for some dates or one user")
    else:
        reading.rule(number, key, _pattern(key), _verdict(str(fields.get("access"))))


def _pattern(key: str) -> Pattern:
    if key == "*,":
        return Pattern(Hosts(Reach.ANY, ""))
    surt = key.removesuffix("###")
    if not SURT.fullmatch(surt):
        raise Unreadable("its key is not a SURT prefix")
    return parse_surt(surt, subdomains=False, page=surt != key)


def _verdict(access: str) -> Verdict:
    if access in ("block", "exclude"):
        return DISALLOWED
    if access.startswith("allow"):
        return ALLOWED
    raise Unreadable('"access" must be allow, block or exclude')
