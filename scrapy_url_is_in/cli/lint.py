"""``lint``: is this list sound?"""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import click

from scrapy_url_is_in.cli.console import ERROR, FOUND, complain, say, styled
from scrapy_url_is_in.cli.contents import Contents, files_of
from scrapy_url_is_in.cli.losers import Contest
from scrapy_url_is_in.cli.options import Selection, source_options, sources_of
from scrapy_url_is_in.cli.suffixes import too_broad
from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.formats import recognise
from scrapy_url_is_in.index.memory import MemoryIndex
from scrapy_url_is_in.loading.load import check_roles
from scrapy_url_is_in.loading.rulesets import LoadedFile, RuleSet, Version
from scrapy_url_is_in.rules import Rule
from scrapy_url_is_in.sources import Source
from scrapy_url_is_in.sources.files import ListFile
from scrapy_url_is_in.text import counted, safe

_FAULTS = ("malformed", "damaged")
_REPEATS_LISTED = 10
_SAMPLE_LINES = 5000
_DIALECTS = {
    "hosts": re.compile(r"\s*(?:0(?:\.0){3}|127(?:\.\d+){3}|::1?)\s+[^#\s]+\."),
    "dnsmasq": re.compile(r"\s*(?:address|server|local)\s*=\s*/"),
    "Heritrix": re.compile(r"\s*(?:\+\S|https?://\()"),
    "SURT": re.compile(r"\s*[\w-]+,[\w,:-]*(?:\)|,\s*\Z)"),
}

_Finding = tuple[int, str, str, str]
"""A line number, the kind of finding, the line's text, and a reason."""


@click.command("lint", short_help="Check lists before they are deployed.")
@click.argument("paths", metavar="[SOURCE]...", nargs=-1)
@source_options
def command(selection: Selection, paths: tuple[str, ...]) -> None:
    """Show each file's format and counts, the lines that are skipped, and likely mistakes.

    Each file of a SOURCE is checked by itself, as a rule file. The sources of the options or of
    the project are checked in their roles, and against each other. Exit status 1 means that a
    line is malformed or damaged, or that bad lines refuse a file.

    \b
    Examples:
      scrapy-url-is-in lint optout.txt ut1/
      scrapy-url-is-in lint --spider news
      scrapy-url-is-in lint '{"path": "legal.csv", "column": "Website"}'
    """
    statuses = [_lint([source], together=False) for source in sources_of("rules", paths)]
    if not (paths and selection.is_empty):
        statuses.append(_lint(selection.resolve()[0], together=True))
    sys.exit(max(statuses))


def _lint(sources: list[Source], *, together: bool) -> int:
    status = 0
    files: list[Contents] = []
    formats: list[str] = []
    for source in sources:
        try:
            with files_of(source) as found:
                files += [Contents(source, file) for file in found]
                formats += map(_format, found)
        except RuleError as error:
            complain(error)
            status = ERROR
    contest = Contest(files) if together else None
    for number, (contents, format_) in enumerate(zip(files, formats, strict=True)):
        losers = contest.losers(number) if contest else Contest([contents]).losers(0)
        status = max(status, _report(contents, format_, losers))
    if together and not status:
        check_roles([_ruleset(contents) for contents in files])
    return status


def _report(contents: Contents, format_: str, losers: Iterable[tuple[Rule, Rule]]) -> int:
    if contents.refusal and not contents.problems:
        complain(contents.refusal)  # It is no list at all, or cannot be read.
        return ERROR
    findings: list[_Finding] = [*contents.problems]
    findings += ((rule.line, "warning", rule.pattern, why) for rule, why in too_broad(contents))
    repeats = 0
    for rule, rival in losers:
        is_repeat = rule.verdict == rival.verdict
        repeats += is_repeat
        if not is_repeat:
            why = f"can never win against {rival}"
            findings.append((rule.line, "warning", f"{rule.pattern} {rule.verdict}", why))
        elif repeats <= _REPEATS_LISTED:
            why = f"{rival.file}:{rival.line} covers it too, and wins"
            findings.append((rule.line, "repeated", rule.pattern, why))
    counts = Counter(kind for _, kind, _, _ in findings)
    counts["repeated"] = repeats
    say(_lines(contents.file.label, sorted(findings)))
    say(_summary(contents, format_, +counts))
    return FOUND if contents.refusal or any(counts[kind] for kind in _FAULTS) else 0


def _lines(label: str, findings: list[_Finding]) -> Iterator[str]:
    for line, kind, text, reason in findings:
        heading = styled(kind, "red" if kind in _FAULTS else "yellow")
        yield f"{label}:{line}: {heading}: {safe(text)} ({safe(reason)})"


def _summary(contents: Contents, format_: str, counts: Counter[str]) -> Iterator[str]:
    report = contents.report
    rules = counted(sum(1 for _ in contents.names()), "rule")
    if allowed := report.rules - report.bans:
        rules += f" ({allowed:,} ALLOWED)"
    found = [
        counted(count, kind) if kind == "warning" else f"{count:,} {kind}"
        for kind, count in sorted(counts.items())
    ]
    yield styled(f"{contents.file.label}: format {', '.join([format_, rules, *found])}", bold=True)
    if contents.refusal:
        yield styled(safe(str(contents.refusal).partition("\n")[0]), "red", bold=True)


def _format(file: ListFile) -> str:
    name, dialects = file.options.format or "unknown", []
    with suppress(RuleError):  # Reading it has said why.
        name = file.options.format or recognise(file.lines())
        sample = list(islice(file.lines(), _SAMPLE_LINES)) if name == "rules" else []
        dialects = [key for key, regex in _DIALECTS.items() if any(map(regex.match, sample))]
    return f"{name} ({', '.join(dialects)})" if dialects else name


def _ruleset(contents: Contents) -> RuleSet:
    """Return a rule set with the counts of *contents*, which is all that `check_roles` reads."""
    source, label = contents.source, contents.file.label
    version = Version(MemoryIndex({}, {}, {}), (LoadedFile(label, "", contents.report),))
    return RuleSet(label, source.role, source.scope, source.tags, version)
