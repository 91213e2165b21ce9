"""Rule files and plain lists. Hosts, dnsmasq and Heritrix lines are told apart one by one."""

import re
from collections.abc import Iterable

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.formats import adblock, dnsmasq, heritrix, hostsfile, prose
from scrapy_url_is_in.formats.damaged import read_damaged, read_other_ways
from scrapy_url_is_in.formats.reading import Reading
from scrapy_url_is_in.formats.words import VERDICTS, content, trimmed, words_of
from scrapy_url_is_in.rules import Verdict
from scrapy_url_is_in.rules.patterns import Reach
from scrapy_url_is_in.rules.syntax import parse_pattern
from scrapy_url_is_in.urls import Unreadable
from scrapy_url_is_in.urls.hosts import MAX_NAME_LENGTH, PLAIN_NAME

_USUAL_LINE = re.compile(rf"((?:0\.0\.0\.0|127\.0\.0\.1)[ \t](?!localhost\.))?(?!-)({PLAIN_NAME})")


def read(lines: Iterable[str], reading: Reading) -> None:
    listed, in_hosts_file = reading.form(wide=True), reading.form(wide=False)
    has_bullets = False
    for number, line in enumerate(lines, 1):
        if len(line) <= MAX_NAME_LENGTH and (usual := _USUAL_LINE.fullmatch(line)):
            address, name = usual.groups()
            reading.name(number, name, in_hosts_file if address else listed)
        elif line := trimmed(line):
            # Read as a list, "https://a.example/x,Acme" would ban a path that does not exist.
            if number == 1 and prose.is_table_header(text := content(line), words_of(text)):
                raise RuleError(
                    f"{reading.label} starts like a table. "
                    'Name it .csv, or give the source "format": "csv".'
                )
            has_bullets = has_bullets or (line[:2] == "* " and content(line)[:1] != "*")
            if line != "*" or not has_bullets:  # An empty bullet is not the rule for every URL.
                read_line(reading, number, line)


def read_line(reading: Reading, number: int, line: str, verdict: Verdict | None = None) -> None:
    """Read any one line. A table may give its *verdict*."""
    line = trimmed(line)
    if adblock.is_only_adblock(line):
        reading.problem(number, "unsupported", line, "an AdBlock rule, outside an AdBlock list")
        return
    text = content(line)
    if not (words := words_of(text)):
        return
    if not text.isascii():
        for word in words:
            reading.require_decoded(number, word if "." in word[:-1] else "")

    if fix := prose.title_or_mistake(words):
        reading.bad_among_verdicts(number, text, fix)
    elif len(words) > 1 and words[-1].lower() in VERDICTS and _are_patterns(words[:-1]):
        reading.has_verdicts = True
        pattern_text = text[: text.rindex(words[-1])].rstrip().rstrip(",;")
        _read_patterns(reading, number, pattern_text, words[:-1], VERDICTS[words[-1].lower()])
    elif fix := prose.mistaken_verdict(text, words, verdict or reading.options.verdict):
        reading.has_verdicts = True
        reading.problem(number, "malformed", text, fix)
    elif verdict or not any(
        dialect.read_line(reading, number, text) for dialect in (hostsfile, dnsmasq, heritrix)
    ):
        _read_patterns(reading, number, text, words, verdict)


def _are_patterns(words: list[str]) -> bool:
    """Tell whether *words* may all be patterns: among several, each has a dot or a colon."""
    if len(words) == 1:
        return not (words[0].endswith(":") and words[0][:-1].isalpha())
    return all("." in word.rstrip(".") or ":" in word[:-1] for word in words)


def _read_patterns(
    reading: Reading, number: int, text: str, words: list[str], verdict: Verdict | None
) -> None:
    style = reading.style(verdict)
    try:
        if not _are_patterns(words):
            raise Unreadable("not every word is a pattern. A comment starts with #")
        patterns = [parse_pattern(word, style) for word in words]
    except Unreadable as error:
        if verdict:
            reading.problem(number, "malformed", text, error)
        elif not prose.is_title(text, words):
            read_damaged(reading, number, text, error, style)
            read_other_ways(reading, number, text, words, verdict)
        return
    for word, pattern in zip(words, patterns, strict=True):
        reading.rule(number, word, pattern, verdict)
        reach, name, _ = pattern.hosts
        if reach == Reach.HOST and "." not in name and name != "localhost" and word[0] != "=":
            reason = "it has no dot, so it covers one host. A top-level domain starts with a dot"
            reading.problem(number, "doubtful", word, reason)
            reading.report.guessed += 1
    read_other_ways(reading, number, text, words, verdict)
