"""A loaded source, and the bans of its earlier versions that stay in force."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.formats.reading import Report
from scrapy_url_is_in.index import Index
from scrapy_url_is_in.sources import Role
from scrapy_url_is_in.sources.files import Stamps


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
    losses: tuple[str, ...] = ()
    """Why they are held."""

    @property
    def rules(self) -> int:
        return sum(file.report.rules for file in self.current.files)

    @property
    def bans(self) -> int:
        return sum(file.report.bans for file in self.current.files)

    @property
    def contents(self) -> list[list[tuple[str, str]]]:
        """What tells two rule sets of one source apart."""
        versions = (*self.held, self.current)
        return [[(file.label, file.sha256) for file in version.files] for version in versions]

    def warnings(self) -> list[str]:
        return [text for file in self.current.files if (text := file.report.warning(file.label))]

    def succeeding(self, previous: RuleSet, halving_from: int = 100) -> RuleSet:
        """Return this set, holding on to what *previous* had and it seems to have lost."""
        now = {file.label: file.report for file in self.current.files}
        seen = {file.sha256 for file in self.current.files}  # Also a file that was only renamed.
        held = []
        losses: dict[str, str] = {}
        for index, files in (*previous.held, previous.current):
            lost = []
            for file in files:
                loss = _loss(file.report, now.get(file.label), halving_from)
                if loss and file.sha256 not in seen:
                    seen.add(file.sha256)
                    lost.append(file)
                    losses.setdefault(file.label, f"{file.label} {loss}")
            if lost:
                held.append(Version(index, tuple(lost)))
        if self.role != "allow":
            return replace(self, held=tuple(held), losses=tuple(losses.values()))
        # A scope that shrinks fetches less, unless it lost its exceptions or the end of a line.
        for label, _, old in (file for version in held for file in version.files):
            new = now.get(label)
            if new and (new.bans < old.bans or _is_cut_off(old, new)):
                raise RuleError(f"{losses[label]}, so the scope may have grown by accident.")
        return self

    def adding_to(self, previous: RuleSet, problems: tuple[str, ...]) -> RuleSet:
        """Return *previous* with the bans of this set added."""
        held = (*previous.held, previous.current)
        return replace(self, held=held, losses=(*previous.losses, *problems))


def _loss(old: Report, new: Report | None, halving_from: int) -> str | None:
    """Say how a file seems to have lost rules by accident, if it does."""
    if not old.rules:
        return None
    if new is None:
        return "is gone"
    if not new.rules:
        return "has become empty"
    if _is_cut_off(old, new):
        return "no longer ends in a line break"
    if old.is_sound and not new.is_sound:
        return "has only damaged and doubtful lines left"
    if old.bans and not new.bans:
        return "has no DISALLOWED rule left"
    for kind, before, after in (("rules", old.rules, new.rules), ("bans", old.bans, new.bans)):
        if before >= halving_from and 2 * after <= before:
            return f"went from {before:,} {kind} to {after:,}"
    return None


def _is_cut_off(old: Report, new: Report) -> bool:
    return bool(new.open_line) and not old.open_line and new.lines <= old.lines
