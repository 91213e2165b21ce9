"""What every format writes to: rules go on to a sink, and unusable lines into a report."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.rules import DISALLOWED, Entry, Priority, Verdict
from scrapy_url_is_in.rules.forms import Form
from scrapy_url_is_in.rules.patterns import Pattern, Reach
from scrapy_url_is_in.rules.syntax import Style
from scrapy_url_is_in.text import counted, safe, shown

Kind = Literal["malformed", "unsupported", "damaged", "doubtful"]
"""The first two are skipped. A damaged ban still bans, and a doubtful line is only pointed out."""

_MAX_MALFORMED_SHARE = 0.05
_MAX_PROBLEMS_KEPT = 1000
_EXAMPLES = 5
_BATCH = 4096


class Options(NamedTuple):
    """All that decides how a file is read, apart from its content."""

    verdict: Verdict = DISALLOWED
    """That of list lines."""
    deny_list: bool = False
    subdomains: bool = True
    format: str | None = None
    column: str | int | None = None
    encoding: str | None = None
    strict: bool = False
    lenient: bool = False
    """Whether to take a list however many of its lines are malformed."""


class Problem(NamedTuple):
    line: int
    kind: Kind
    text: str
    reason: str

    def at(self, label: str) -> str:
        return f"{label}:{self.line}: {self.kind}: {self.text} ({self.reason})"


class Sink(Protocol):
    def add(self, line: int, entry: Entry) -> None: ...

    def add_names(self, names: dict[int, str], form: Form) -> None:
        """Add ``form.entry(name)`` for each line and name, which is all that most lists hold."""

    def note(self, problem: Problem) -> None: ...


@dataclass
class Report:
    """What came of reading one file."""

    format: str = "rules"
    lines: int = 0
    open_line: str = ""
    """The last line, if no line break ends it."""
    rules: int = 0
    bans: int = 0
    guessed: int = 0
    """The rules that came from damaged and doubtful lines."""
    problems: dict[Kind, int] = field(default_factory=dict)
    examples: list[Problem] = field(default_factory=list)

    @property
    def is_sound(self) -> bool:
        """Whether any rule came from a line that was neither damaged nor doubtful."""
        return self.rules > self.guessed

    def count(self, kind: Kind) -> int:
        return self.problems.get(kind, 0)

    def warning(self, label: str) -> str | None:
        if not self.problems:
            return None
        counts = []
        if self.count("malformed") or self.count("unsupported"):
            malformed, unsupported = self.count("malformed"), self.count("unsupported")
            counts.append(f"skipped {malformed:,} malformed and {unsupported:,} unsupported lines")
        if damaged := self.count("damaged"):
            counts.append(f"{counted(damaged, 'damaged line')} still banning")
        if doubtful := self.count("doubtful"):
            counts.append(counted(doubtful, "doubtful line"))
        head = f"{label}: {'; '.join(counts)}. `scrapy-url-is-in lint` lists them all."
        return "\n  ".join([head, *(problem.at(label) for problem in self.examples)])


class Reading:
    """One file while it is read."""

    def __init__(self, label: str, options: Options, sink: Sink) -> None:
        self.label = label
        self.options = options
        self.report = Report()
        self.has_verdicts = False
        """Whether the file is the user's own, which any bad line refuses."""
        self._bad_among_verdicts: list[Problem] = []
        self._sink = sink
        self._form = self.form(wide=False)
        self._names: dict[int, str] = {}
        self._kept: dict[Kind, list[Problem]] = {}

    def style(self, verdict: Verdict | None = None, *, wide: bool = True) -> Style:
        """Return how to read a line that has *verdict*, or a list line if it has none."""
        options = self.options
        if verdict:
            return Style(False, verdict == DISALLOWED and options.deny_list, options.subdomains)
        return Style(True, wide and options.verdict == DISALLOWED, options.subdomains)

    def form(self, *, wide: bool) -> Form:
        """Return the form of a list line that is a plain name."""
        if not self.options.subdomains:
            return Form(self.options.verdict, Reach.HOST)
        return Form(self.options.verdict, Reach.DOMAIN, self.style(wide=wide).wide)

    def name(self, line: int, name: str, form: Form) -> None:
        """Add a plain name. These go on in batches, and no objects are made for them."""
        if form is not self._form or len(self._names) >= _BATCH:
            self._flush()
            self._form = form
        self._names[line] = name

    def rule(
        self,
        line: int,
        text: str,
        covers: Pattern,
        verdict: Verdict | None = None,
        priority: Priority = Priority.NORMAL,
    ) -> None:
        verdict = verdict or self.options.verdict
        self.report.rules += 1
        self.report.bans += verdict == DISALLOWED
        self._sink.add(line, Entry(safe(text), verdict, covers, priority))

    def problem(self, line: int, kind: Kind, text: str, reason: object) -> None:
        problem = Problem(line, kind, shown(text, 120), str(reason))
        self.report.problems[kind] = self.report.count(kind) + 1
        kept = self._kept.setdefault(kind, [])
        if len(kept) < _MAX_PROBLEMS_KEPT:
            kept.append(problem)
        self._sink.note(problem)

    def bad_among_verdicts(self, line: int, text: str, reason: str) -> None:
        """Note a line like ``localhost deny``, which is a title unless the file has verdicts."""
        if len(self._bad_among_verdicts) < _MAX_PROBLEMS_KEPT:
            self._bad_among_verdicts.append(Problem(line, "malformed", text, reason))

    def require_decoded(self, line: int, entry: str) -> None:
        if "\ufffd" in entry:
            raise RuleError(
                f"{self.label}:{line}: {shown(entry, 120)} is not valid "
                f"{self.options.encoding or 'UTF-8'}. Save the file as UTF-8, "
                'or give the source an "encoding", such as "cp1252".'
            )

    def finish(self) -> Report:
        """Return the report, or raise `RuleError` if the file is refused."""
        self._flush()
        report = self.report
        if self.has_verdicts:
            for problem in self._bad_among_verdicts:
                self.problem(*problem)
        malformed, unsupported, damaged = (
            report.count(kind) for kind in ("malformed", "unsupported", "damaged")
        )
        bad = malformed + unsupported + damaged
        if bad and self.has_verdicts:
            raise self._refusal("a file with verdicts may have no bad line", _MAX_PROBLEMS_KEPT)
        if bad and self.options.strict:
            raise self._refusal("the source is strict", _MAX_PROBLEMS_KEPT)
        if bad and not report.rules:
            raise self._refusal("none of its entries became a rule", _EXAMPLES)
        entries = report.rules + malformed + unsupported
        if malformed > _MAX_MALFORMED_SHARE * entries and not self.options.lenient:
            raise self._refusal("over 5% of its entries are malformed", _EXAMPLES)
        report.examples = self._first(_EXAMPLES, "malformed", "damaged", "doubtful", "unsupported")
        return report

    def _flush(self) -> None:
        names, self._names = self._names, {}
        if names:
            self.report.rules += len(names)
            self.report.bans += len(names) * (self._form.verdict == DISALLOWED)
            self._sink.add_names(names, self._form)

    def _first(self, limit: int, *kinds: Kind) -> list[Problem]:
        return sorted([problem for kind in kinds for problem in self._kept.get(kind, ())][:limit])

    def _refusal(self, reason: str, limit: int) -> RuleError:
        listed = self._first(limit, "malformed", "damaged", "unsupported")
        lines = [f"{self.label} is refused: {reason}.", *(bad.at(self.label) for bad in listed)]
        problems = self.report.problems
        if more := sum(problems.values()) - problems.get("doubtful", 0) - len(listed):
            lines.append(f"... and {more:,} more. `scrapy-url-is-in lint` lists them all.")
        return RuleError("\n  ".join(lines))
