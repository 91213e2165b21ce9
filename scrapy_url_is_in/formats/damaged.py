"""Lines that cannot be read as they stand. A damaged ban still bans."""

import re
from contextlib import suppress

from scrapy_url_is_in.formats.reading import Reading
from scrapy_url_is_in.formats.words import words_of
from scrapy_url_is_in.rules import DISALLOWED, Verdict
from scrapy_url_is_in.rules.patterns import Pattern, Reach
from scrapy_url_is_in.rules.syntax import SURT, Style, parse_pattern
from scrapy_url_is_in.text import shown, without_passwords
from scrapy_url_is_in.urls import Unreadable

_LAST_LABEL = r"(?:xn--[a-z0-9-]+|[^\W\d_]{2,})"
_FULL_NAME = re.compile(rf"\.{_LAST_LABEL}\Z")
_ADDRESS = re.compile(r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}|[0-9a-f]*:[0-9a-f]*:", re.IGNORECASE)
_FULL_HOST = re.compile(
    r"(?<![\w-])(?:"
    rf"(?:[\w-]{{1,63}}\.){{1,32}}{_LAST_LABEL}(?![\w@-])"
    r"|(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?![0-9]))"
)
_EMAIL = re.compile(r"(?<![\w.+/-])[\w.+-]+@[\w.-]+")
_HAS_PATH = re.compile(r"[^/]/[^/]")
_HOST_AFTER_PATH = re.compile(r"[,;](?=[\w-]+\.[a-z])", re.IGNORECASE)
_AS_WRITTEN = Style()


def read_damaged(reading: Reading, line: int, text: str, reason: object, style: Style) -> None:
    """Ban what *text* names if the file's lines are bans, else skip it."""
    found = _salvage(text, style) if reading.options.verdict == DISALLOWED else {}
    for word, pattern in found.items():
        reading.rule(line, word, pattern)
    reading.report.guessed += len(found)
    if found and not reading.has_verdicts:
        names = ", ".join(shown(word, 60) for word in list(found)[:3])
        reading.problem(line, "damaged", text, f"{reason}; read as a ban on {names}")
    else:
        reading.problem(line, "malformed", text, reason)


def read_other_ways(
    reading: Reading, line: int, text: str, words: list[str], verdict: Verdict | None
) -> None:
    """Add what else a line may mean, where a mark could belong to a pattern or to the prose."""
    last = words[-1]
    others = [last.rstrip(",;")] if _HAS_PATH.search(last) else []
    if (verdict or reading.options.verdict) == DISALLOWED:
        if _HAS_PATH.search(last):
            others.append(last.rstrip('.,;:^"'))
            others += _HOST_AFTER_PATH.split(last) if "//" not in last else ()
        if _HAS_PATH.search(words[0]) and text.startswith(f"{words[0]} "):
            others += [text] if "://" not in text[len(words[0]) :] else []
        others.append(words[0].lstrip("-"))
    for other in dict.fromkeys(others):
        if other not in words and (pattern := full_pattern(other, reading.style(verdict))):
            reading.rule(line, other, pattern, verdict)
            reading.report.guessed += 1


def names_a_host(text: str) -> bool:
    return _first_host(text) is not None or any(map(full_pattern, words_of(text)))


def full_pattern(word: str, style: Style = _AS_WRITTEN) -> Pattern | None:
    """Return what *word* covers, if it is a pattern with a full name or address."""
    try:
        pattern = parse_pattern(word, style)
    except Unreadable:
        return None
    reach, name, _ = pattern.hosts
    if reach == Reach.NETWORK:
        return pattern if _ADDRESS.search(word) or SURT.fullmatch(word) else None
    return pattern if _FULL_NAME.search(name) else None


def _salvage(text: str, style: Style) -> dict[str, Pattern]:
    words = (word.lstrip("(|").rstrip(").,:^|") for word in words_of(text))
    found = {word: pattern for word in words if (pattern := full_pattern(word, style))}
    if not found and (host := _first_host(text)):
        with suppress(Unreadable):
            found[host] = parse_pattern(host, style)
    return found


def _first_host(text: str) -> str | None:
    text = without_passwords(text)
    found = _FULL_HOST.search(_EMAIL.sub(" ", text) if "@" in text else text)
    return found[0] if found else None
