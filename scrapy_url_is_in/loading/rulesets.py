"""A loaded source, and the bans of its earlier versions that stay in force."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.formats.reading import Report
from scrapy_url_is_in.index import Index
from scrapy_url_is_in.sources import Role
from scrapy_url_is_in.sources.files import Stamps

_LARGE = 100


class LoadedFile(NamedTuple):
    label: str
    sha256: str
    report: Report


class Version(NamedTuple):
    index: Index  # type: ignore[assignment] # It hides tuple.index, which has no use here.
    files: tuple[LoadedFile, ...]
    """The files of the index that are in force."""


@dataclass(frozen=True)
class RuleSet:
    label: str
    role: Role
    scope: int
    tags: bool
    current: Version
    stamps: Stamps = ()
    """The state of the files just before they were read."""
    held: tuple[Version, ...] = ()
    """Earlier versions, oldest first, of the files that seem to have lost rules by accident."""

    @property
    def rules(self) -> int:
        return sum(file.report.rules for file in self.current.files)

    @property
    def bans(self) -> int:
        return sum(file.report.bans for file in self.current.files)

    @property
    def size(self) -> str:
        return "1 rule" if self.rules == 1 else f"{self.rules:,} rules"

    @property
    def contents(self) -> list[list[tuple[str, str]]]:
        """What tells two rule sets of one source apart."""
        versions = (*self.held, self.current)
        return [[(file.label, file.sha256) for file in version.files] for version in versions]

    def warnings(self) -> list[str]:
        return [text for file in self.current.files if (text := file.report.warning(file.label))]

    def losses(self) -> list[str]:
        """Say why each held file is held."""
        losses = {
            file.label: f"{file.label} {loss}"
            for version in reversed(self.held)
            for file in version.files
            if (loss := self._loss(file))
        }
        return list(losses.values())

    def succeeding(self, previous: RuleSet) -> RuleSet:
        """Return this set, holding on to what *previous* had and it seems to have lost."""
        held = tuple(self._still_needed((*previous.held, previous.current)))
        if self.role != "allow":
            return replace(self, held=held)
        # A scope that shrinks fetches less, unless what it lost were its exceptions.
        now = {file.label: file.report.bans for file in self.current.files}
        for file in (file for version in held for file in version.files):
            if now.get(file.label, file.report.bans) < file.report.bans:
                raise RuleError(f"{file.label} {self._loss(file)}, DISALLOWED rules among them.")
        return self

    def adding_to(self, previous: RuleSet) -> RuleSet:
        """Return *previous* with the bans of this set added."""
        return replace(self, held=(*previous.held, previous.current))

    def _still_needed(self, versions: tuple[Version, ...]) -> Iterator[Version]:
        seen = {file.sha256 for file in self.current.files}  # Also a file that was only renamed.
        for index, files in versions:
            if lost := tuple(
                file for file in files if file.sha256 not in seen and self._loss(file)
            ):
                seen.update(file.sha256 for file in lost)
                yield Version(index, lost)

    def _loss(self, old: LoadedFile) -> str | None:
        before = old.report
        new = next((file.report for file in self.current.files if file.label == old.label), None)
        if new is None:
            return "is gone" if before.rules else None
        if new.rules >= before.rules:
            return None
        if not new.rules:
            return "has become empty"
        if before.rules >= _LARGE and 2 * new.rules <= before.rules:
            return f"went from {before.rules:,} rules to {new.rules:,}"
        if before.ends_in_line_break and not new.ends_in_line_break:
            return "lost rules and now stops in mid-line"
        return None
