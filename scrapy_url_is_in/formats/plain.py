"""Rule files and plain lists. Hosts, dnsmasq and Heritrix lines are told apart one by one."""

import re
from collections.abc import Iterable
from contextlib import suppress

from scrapy_url_is_in.formats import adblock, dnsmasq, heritrix, hostsfile
from scrapy_url_is_in.formats.damaged import names_a_host, read_damaged
from scrapy_url_is_in.formats.reading import Problem, Reading
from scrapy_url_is_in.formats.words import VERDICTS, content, near_verdict, trimmed, words_of
from scrapy_url_is_in.rules import ALLOWED, DISALLOWED, Verdict
from scrapy_url_is_in.rules.patterns import Reach
from scrapy_url_is_in.rules.syntax import SURT, parse_pattern
from scrapy_url_is_in.text import shown
from scrapy_url_is_in.urls import Unreadable
from scrapy_url_is_in.urls.hosts import MAX_NAME_LENGTH, PLAIN_NAME

_USUAL_LINE = re.compile(rf"((?:0\.0\.0\.0|127\.0\.0\.1)[ \t](?!localhost\.))?({PLAIN_NAME})")
_NOT_A_WORD = re.compile(r"[.:*=/]")
_HAS_PATH = re.compile(r"[^/]/[^/]")
_LIKE_A_PATTERN = re.compile(r"://|(?<!\S)[.=*]\S*\w|\w,\w+[,)]|(?<!\S)/\w")
_MAX_TITLES_KEPT = 1000


def read(lines: Iterable[str], reading: Reading) -> None:
    listed, in_hosts_file = reading.form(wide=True), reading.form(wide=False)
    for number, line in enumerate(lines, 1):
        if len(line) <= MAX_NAME_LENGTH and (usual := _USUAL_LINE.fullmatch(line)):
            address, name = usual.groups()
            reading.name(number, name, in_hosts_file if address else listed)
        elif line:
            read_line(reading, number, line)


def read_line(reading: Reading, number: int, line: str, verdict: Verdict | None = None) -> None:
    """Read any one line. A table may give its *verdict*."""
    line = trimmed(line)
    if adblock.is_only_adblock(line):
        reading.problem(number, "unsupported", line, "an AdBlock rule, outside an AdBlock list")
        return
    text = content(line)
    words = words_of(text)
    if not words:
        return
    if not text.isascii():
        for word in filter(_NOT_A_WORD.search, words):
            reading.require_decoded(number, word.rstrip(".:") if "." in word[:-1] else "")
    if len(words) > 1 and _read_with_verdict(reading, number, text, words):
        return
    if verdict or not any(
        dialect.read_line(reading, number, text) for dialect in (hostsfile, dnsmasq, heritrix)
    ):
        _read_patterns(reading, number, text, words, verdict)


def _read_with_verdict(reading: Reading, number: int, text: str, words: list[str]) -> bool:
    """Read a line that has, or seems to have, a verdict. Return whether this is one."""
    *patterns, last = words
    verdict = VERDICTS.get(last.lower())
    in_full = last.upper() in (ALLOWED, DISALLOWED)
    if not any(_NOT_A_WORD.search(word.rstrip(":")) or SURT.fullmatch(word) for word in patterns):
        if verdict and not (in_full and len(patterns) == 1):
            # Either "Sites to block" or "localhost deny".
            if len(patterns) == 1 and len(reading.titles_with_verdicts) < _MAX_TITLES_KEPT:
                reason = f"after a plain word, write {verdict}"
                reading.titles_with_verdicts.append(
                    Problem(number, "malformed", shown(text), reason)
                )
            return True
        if len(patterns) > 1 and not names_a_host(text):
            return True
    if verdict and all(_is_pattern_among(word, patterns) for word in patterns):
        reading.has_verdicts = True
        _read_patterns(reading, number, text[: text.rindex(last)].rstrip(), patterns, verdict)
        return True
    if mistake := _misplaced_verdict(text, words, reading.options.verdict):
        reading.has_verdicts = True
        reading.problem(number, "malformed", text, mistake)
    return mistake is not None


def _misplaced_verdict(text: str, words: list[str], listed: Verdict) -> str | None:
    if words[1].lower() not in VERDICTS and (meant := near_verdict(words[1])):
        return f"did you mean {meant}?"
    if not names_a_host(text) and not _LIKE_A_PATTERN.search(text):
        return None
    if words[-1].lower() not in VERDICTS and (meant := near_verdict(words[-1])):
        return f"did you mean {meant}?"
    for word in words:
        word = word.rstrip(":.").lower()
        # "Please block a.example" among other bans is a damaged ban.
        if word in ("allowed", "disallowed") or VERDICTS.get(word, listed) != listed:
            return "write the pattern, then the verdict, and start a comment with #"
    return None


def _is_pattern_among(word: str, words: list[str]) -> bool:
    return len(words) == 1 or "." in word.strip(".") or ":" in word[:-1] or word[0] == "."


def _read_patterns(
    reading: Reading, number: int, text: str, words: list[str], verdict: Verdict | None
) -> None:
    style = reading.style(verdict)
    try:
        if not all(_is_pattern_among(word, words) for word in words):
            raise Unreadable("not every word is a pattern. A comment starts with #")
        if words[0].endswith(":") and words[0][:-1].isalpha():
            raise Unreadable("it has no host")
        patterns = [parse_pattern(word, style) for word in words]
    except Unreadable as error:
        if verdict:
            reading.problem(number, "malformed", text, error)
        elif not _is_title(text, words):
            read_damaged(reading, number, text, error, style)
            _ban_other_readings(reading, number, text, words, verdict)
        return
    for word, pattern in zip(words, patterns, strict=True):
        reading.rule(number, word, pattern, verdict)
        reach, name, _ = pattern.hosts
        if reach == Reach.HOST and "." not in name and name != "localhost" and word[0] != "=":
            reason = "it has no dot, so it covers one host. A top-level domain starts with a dot"
            reading.problem(number, "doubtful", word, reason)
            reading.report.guessed += 1
    _ban_other_readings(reading, number, text, words, verdict)


def _is_title(text: str, words: list[str]) -> bool:
    if not any(map(str.isalnum, text)):  # A ruler, such as -----.
        return True
    if len(words) == 1:
        return text.rstrip(":").replace("\ufffd", "").isalpha()
    return not _LIKE_A_PATTERN.search(text) and not names_a_host(text)


def _ban_other_readings(
    reading: Reading, number: int, text: str, words: list[str], verdict: Verdict | None
) -> None:
    """A space or a last comma after a path may or may not be part of it, so ban it both ways."""
    if (verdict or reading.options.verdict) == ALLOWED and not text.endswith((",", ";")):
        return
    other = None
    if words[-1].endswith((",", ";")):
        other = words[-1].rstrip(",;")
    elif len(words) > 1 and text.startswith(f"{words[0]} ") and "://" not in text[len(words[0]) :]:
        other = text
    if other and _HAS_PATH.search(other.partition(" ")[0]):
        with suppress(Unreadable):
            reading.rule(number, other, parse_pattern(other, reading.style(verdict)), verdict)
            reading.report.guessed += 1
