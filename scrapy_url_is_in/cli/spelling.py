"""Write a rule of any format in the rule syntax.

What a line means depends on its file's role, so each spelling is tried on the real reader.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from scrapy_url_is_in.cli.candidates import candidates
from scrapy_url_is_in.formats import plain
from scrapy_url_is_in.formats.reading import Options, Problem, Reading
from scrapy_url_is_in.rules import DISALLOWED, Entry, Verdict
from scrapy_url_is_in.rules.forms import Form
from scrapy_url_is_in.rules.patterns import STAR, Ending, Hosts, Paths, Pattern, Reach
from scrapy_url_is_in.sources import Role, default_options
from scrapy_url_is_in.urls.hosts import is_plain_name, site_of

_ALL_PATHS = (Paths("/", Ending.PAGE), Paths(f"/{STAR}", Ending.TREE))


class Spelling(NamedTuple):
    lines: dict[Pattern, str]
    """Each line, under what it covers."""
    caveat: str = ""


class Speller:
    def __init__(self, role: Role) -> None:
        self._options = default_options(role)
        self._choices: dict[tuple[int, bool, bool, Verdict], int] = {}

    def exactly(self, pattern: Pattern, verdict: Verdict) -> str | None:
        """Return the line that reads back as *pattern*, if there is one."""
        (reach, name, wide), port, paths = pattern
        lines = self._lines(pattern, verdict)
        # Plain names of one shape are all spelt in one way, and a list may have millions.
        is_plain = not (port or paths) and is_plain_name(name)
        shape = reach, wide, site_of(name) != name, verdict
        if is_plain and shape in self._choices:
            return next(islice(lines, self._choices[shape], None))
        for number, line in enumerate(lines):
            if _read(line, self._options) == [(pattern, verdict)]:
                if is_plain:
                    self._choices[shape] = number
                return line
        return None

    def spell(self, pattern: Pattern, verdict: Verdict) -> Spelling:
        """Return lines for *pattern*. If they must differ from it, they fetch less."""
        if line := self.exactly(pattern, verdict):
            return Spelling({pattern: line})
        if lines := self._all(_parts(pattern), verdict):
            return Spelling(lines)
        if verdict == DISALLOWED:
            for wider in _wider(pattern):
                if lines := self._all(wider, verdict):
                    return Spelling(lines, "widened: this syntax cannot ban it more exactly")
        return Spelling({}, "left out: this syntax cannot allow it exactly")

    def _all(self, patterns: list[Pattern], verdict: Verdict) -> dict[Pattern, str]:
        lines = {pattern: line for pattern in patterns if (line := self.exactly(pattern, verdict))}
        return lines if len(lines) == len(patterns) else {}

    def _lines(self, pattern: Pattern, verdict: Verdict) -> Iterator[str]:
        for text in candidates(pattern):
            yield f"{text} {verdict}"
            if verdict == self._options.verdict:
                yield text


def _parts(pattern: Pattern) -> list[Pattern]:
    """Return simpler patterns that together cover the same URLs."""
    (reach, name, wide), port, paths = pattern
    if reach == Reach.SITE and not paths:
        return [pattern._replace(paths=part) for part in _ALL_PATHS]
    if reach not in (Reach.DOMAIN, Reach.SUBDOMAINS, Reach.SITE):
        return []
    if reach == Reach.DOMAIN and wide and not paths:
        return [Pattern(Hosts(Reach.DOMAIN_AND_SITE, name), port)]
    if reach != Reach.DOMAIN and not wide:
        return []
    top = Reach.SITE if wide and reach != Reach.SUBDOMAINS else Reach.HOST
    return [Pattern(Hosts(part, name), port, paths) for part in (top, Reach.SUBDOMAINS)]


def _wider(pattern: Pattern) -> Iterator[list[Pattern]]:
    """Yield ever wider ways to cover *pattern*."""
    hosts, port, paths = pattern
    yield [Pattern(hosts._replace(wide=True), port, paths)]
    has_name = hosts.reach not in (Reach.ANY, Reach.NETWORK)
    domain = Hosts(Reach.DOMAIN, site_of(hosts.name)) if has_name else hosts
    yield [Pattern(domain, port, paths)]
    yield _parts(Pattern(domain, port, paths))
    yield [Pattern(domain)]
    yield [Pattern(Hosts(Reach.ANY, ""))]


class _Echo(list[tuple[Pattern, Verdict] | Problem]):
    """A sink that keeps all it is told."""

    def add(self, line: int, entry: Entry) -> None:
        self.append((entry.covers, entry.verdict))

    def add_names(self, names: dict[int, str], form: Form) -> None:
        raise NotImplementedError  # Only whole files are read in batches.

    def note(self, problem: Problem) -> None:
        self.append(problem)


def _read(line: str, options: Options) -> _Echo:
    echo = _Echo()
    plain.read_line(Reading("", options, echo), 1, line)
    return echo
