"""All the rules and problems of a source's files, which an index cannot list."""

import heapq
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path

from scrapy_url_is_in.cli.console import warn
from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.formats import read_file
from scrapy_url_is_in.formats.reading import Problem, Report
from scrapy_url_is_in.loading.build import check_size
from scrapy_url_is_in.rules import Entry, Rule, Verdict
from scrapy_url_is_in.rules.forms import Form
from scrapy_url_is_in.sources import Source
from scrapy_url_is_in.sources.files import ListFile
from scrapy_url_is_in.sources.local import find_files


class Contents:
    """One file, read as far as it can be. Plain names become objects only when asked for."""

    def __init__(self, source: Source, file: ListFile) -> None:
        self.source = source
        self.file = file
        self.problems: list[Problem] = []
        self.kinds: set[tuple[Verdict, int]] = set()
        """The verdicts and priorities of the rules."""
        self.report = Report()
        self.refusal: RuleError | None = None
        self._rules: list[Rule] = []
        self._batches: list[tuple[dict[int, str], Form]] = []
        try:
            self.report = read_file(file.lines(), file.options, self)
        except RuleError as error:
            self.refusal = error

    def add(self, line: int, entry: Entry) -> None:
        self.kinds.add((entry.verdict, entry.priority))
        self._rules.append(self._rule(line, entry))

    def add_names(self, names: dict[int, str], form: Form) -> None:
        self.kinds.add((form.verdict, form.priority))
        self._batches.append((names, form))

    def note(self, problem: Problem) -> None:
        self.problems.append(problem)

    def names(self) -> Iterator[str]:
        """Yield the host name of each rule, in no order."""
        yield from (rule.covers.hosts.name for rule in self._rules)
        for names, _ in self._batches:
            yield from names.values()

    def rules(self, named: Callable[[str], object] = lambda name: True) -> Iterator[Rule]:
        """Yield the rules whose host name is wanted, in the order of their lines."""
        batched = (
            self._rule(line, form.entry(name))
            for names, form in self._batches
            for line, name in names.items()
            if named(name)
        )
        single = (rule for rule in self._rules if named(rule.covers.hosts.name))
        return heapq.merge(batched, single, key=attrgetter("line"))

    def _rule(self, line: int, entry: Entry) -> Rule:
        text, verdict, covers, priority = entry
        return Rule(text, verdict, self.file.name, self.file.label, line, covers, priority)


@contextmanager
def files_of(source: Source) -> Iterator[list[ListFile]]:
    """Yield the files of *source*. A remote list is as its server has it now, good or not."""
    with tempfile.TemporaryDirectory(prefix="url-is-in-") as folder:
        files = [_downloaded(source, Path(folder))] if source.is_remote else find_files(source)
        check_size(files)
        yield files


def read_sound(source: Source, files: list[ListFile], *, quiet: bool = False) -> list[Contents]:
    """Read *files* with the warnings and the refusals that a crawl would give."""
    contents = [Contents(source, file) for file in files]
    if refusals := [str(one.refusal) for one in contents if one.refusal]:
        raise RuleError("\n".join(refusals))
    for one in contents:
        if not quiet and (warning := one.report.warning(one.file.label)):
            warn(warning)
    return contents


def _downloaded(source: Source, folder: Path) -> ListFile:
    from scrapy_url_is_in.sources.http import download  # aiohttp is slow to import.

    download(source, {}, folder / "list")
    return ListFile.of(source, source.label, folder / "list")
