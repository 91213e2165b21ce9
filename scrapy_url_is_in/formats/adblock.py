"""AdBlock filter lists. What cannot be honoured exactly is reported, and never widened."""

import re
from collections.abc import Iterable

from scrapy_url_is_in.formats import hostsfile
from scrapy_url_is_in.formats.reading import Reading
from scrapy_url_is_in.formats.words import (
    ANY_VERDICT,
    content,
    is_comment,
    is_quoted,
    trimmed,
    words_of,
)
from scrapy_url_is_in.rules import Priority, opposite
from scrapy_url_is_in.rules.forms import Form
from scrapy_url_is_in.rules.pathsyntax import make_paths
from scrapy_url_is_in.rules.patterns import Ending, Paths, Pattern, Reach
from scrapy_url_is_in.rules.syntax import exact_pattern, parse_pattern, without_default_port
from scrapy_url_is_in.urls import Unreadable
from scrapy_url_is_in.urls.hosts import MAX_NAME_LENGTH, PLAIN_NAME

_HEADER = re.compile(r"\[Adblock", re.IGNORECASE)
_USUAL_LINE = re.compile(rf"\|\|({PLAIN_NAME})\^")
# At the start of a line, "## Title" and "###Title" are comments.
_COSMETIC = re.compile(r"[^\s/#!;][^\s/#]*(?:#@?[?$%]{0,2}#|\$@?\$)(?:[^\s#]|#[^\s#])|##[.\[]")
_ANCHORED = re.compile(r"(\|\|?)(?:([a-z]+)://)?([^/?^|]*)(.*?)(\^?\|?)", re.IGNORECASE)
_BARE_NAME = re.compile(
    r"[^\W_][\w-]*(?:\.[\w-]+)*\.(?:[^\W\d_]{2,}|xn--[\w-]+)|[0-9]+(?:\.[0-9]+){3}"
)
_VERDICT_LINE = re.compile(rf"[^\s!#;]+\s+(?:{ANY_VERDICT})(?:\s+#.*)?", re.IGNORECASE)
_HONOURED_OPTIONS = frozenset({"important", "badfilter", "all", "document", "doc"})

_Filter = tuple[str, frozenset[str]]


class _Unsupported(Exception):
    pass


def is_only_adblock(line: str) -> bool:
    """Tell whether *line* would say something else, or too much, in any other format."""
    if line.startswith("@@") or (line.startswith("|") and "$" in line):
        return True
    return ("#" in line or "$" in line) and _COSMETIC.match(line) is not None


def recognises(sample: list[str], lines: Iterable[str]) -> bool:
    """Tell from its first lines that are not blank whether a file is an AdBlock list."""
    if any(map(_HEADER.match, sample)):
        return True
    entries = [line for line in sample if is_only_adblock(line) or not is_comment(line)]
    filters = sum(line.startswith("|") or is_only_adblock(line) for line in entries)
    return 2 * filters > len(entries) and not any(
        _VERDICT_LINE.fullmatch(trimmed(line)) for line in lines if " " in line or "\t" in line
    )


def read(lines: Iterable[str], reading: Reading) -> None:
    marked = (_split(trimmed(line)) for line in lines if "badfilter" in line)
    cancelled = {(body, opts - {"badfilter"}) for body, opts in marked if "badfilter" in opts}
    form = Form(reading.options.verdict, Reach.DOMAIN, before="||", after="^")
    plainly_cancelled = {body for body, options in cancelled if not options}
    for number, line in enumerate(lines, 1):
        usual = _USUAL_LINE.fullmatch(line) if len(line) <= MAX_NAME_LENGTH else None
        if usual and line not in plainly_cancelled:
            reading.name(number, usual[1], form)
        elif (line := trimmed(line)) and not _HEADER.match(line):
            try:
                _read_line(reading, number, line, cancelled)
            except _Unsupported as error:
                reading.problem(number, "unsupported", line, error)
            except Unreadable as error:
                reading.problem(number, "malformed", line, error)


def _read_line(reading: Reading, number: int, line: str, cancelled: set[_Filter]) -> None:
    if _COSMETIC.match(line) or re.match(r"#@?[?$%]{0,2}##?[^\s#]", line):
        raise _Unsupported("a cosmetic rule")
    if " " in line or "\t" in line or is_comment(line) or is_quoted(line):
        line = content(line)
    if not line or hostsfile.read_line(reading, number, line):
        return
    if len(names := words_of(line)) > 1 and all(map(_BARE_NAME.fullmatch, names)):
        hostsfile.read_names(reading, number, names)
        return
    body, options = _split(line)
    is_exception = body.startswith("@@")
    address = body.removeprefix("@@")
    if len(address) > 1 and address[0] == address[-1] == "/":
        raise _Unsupported("a regular expression, or text that is not anchored to a host")
    if options - _HONOURED_OPTIONS:
        raise _Unsupported("an option that depends on the page or the request")
    if "badfilter" in options or (body, options) in cancelled:
        return
    if _BARE_NAME.fullmatch(address):
        pattern = parse_pattern(address, reading.style(wide=False))
    else:
        reading.require_decoded(number, address if address.startswith("|") else "")
        pattern = _parse_anchored(address)
    if is_exception:
        reading.rule(number, line, pattern, opposite(reading.options.verdict), Priority.EXCEPTION)
    else:
        priority = Priority.IMPORTANT if "important" in options else Priority.NORMAL
        reading.rule(number, line, pattern, priority=priority)


def _split(line: str) -> _Filter:
    body, dollar, options = line.rpartition("$")
    if not dollar:
        return line, frozenset()
    return body, frozenset(option.strip().lower() for option in options.split(","))


def _parse_anchored(address: str) -> Pattern:
    parts = _ANCHORED.fullmatch(address)
    if not parts:
        raise _Unsupported("text that is not anchored to a host")
    anchor, scheme, authority, target, end = parts.groups()
    if "*" in authority:
        raise _Unsupported("a wildcard in the host")
    if not authority or not (target or end):
        raise _Unsupported("the host is left open. End it with ^")
    if any(char in target for char in "^|#"):
        raise _Unsupported("^, | or # before the end")
    authority = without_default_port(authority, scheme)
    reach = Reach.DOMAIN if anchor == "||" else Reach.HOST
    return exact_pattern(reach, authority, _paths(target, end) if target else None)


def _paths(target: str, end: str) -> Paths | None:
    path, has_query, query = target.partition("?")
    pairs = [pair.removesuffix("=") for pair in query.split("&") if pair]
    if end == "|" or (end and path == "/"):
        ending = Ending.PAGE
    else:
        ending = Ending.TREE if end else Ending.PREFIX
    paths = make_paths(path, ending, pairs or ["*"] if has_query else [])
    if paths is None and target not in ("/", "/*"):
        raise _Unsupported("a path that is empty once it is normalised")
    return paths
