"""Read audit logs. Those of every earlier release must open."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from scrapy_url_is_in.audit_format import EVENTS, VERSION, host_of
from scrapy_url_is_in.cli.console import Failure, warn
from scrapy_url_is_in.cli.streams import blocks_of, label_of
from scrapy_url_is_in.text import counted

HITS = ("drop", "tag", "discard")
"""The events in which the rules disallowed a URL."""
EARLIEST, LATEST = "", "~"
"""Texts that sort before and after every timestamp."""

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", re.ASCII)


class NamedRule(NamedTuple):
    """A rule as a record names it."""

    file: str
    line: int | None
    pattern: str
    verdict: str
    note: str | None
    covers: tuple[str, ...]
    """Plain patterns that together cover what the rule does."""


class SourceChange(NamedTuple):
    """What a ``load`` or ``reload`` record says of one source."""

    source: str
    versions: dict[str, tuple[object, ...]]
    """For each file, a value that is the same wherever the file has the same rules."""
    held: set[str]
    added: list[NamedRule]
    lifted: list[NamedRule]
    names_all_added: bool
    names_all_lifted: bool


class AuditRecord(NamedTuple):
    """One line of a log. Format 1 has no ``run`` or ``seq``."""

    time: str
    event: str
    spider: str | None = None
    url: str | None = None
    referrer: str | None = None
    reason: str | None = None
    source: str | None = None
    file: str | None = None
    line: int | None = None
    pattern: str | None = None
    verdict: str | None = None
    note: str | None = None
    host: str | None = None
    worker: str | None = None
    run: str | None = None
    seq: int = 0
    fetches: bool | None = None
    changes: tuple[SourceChange, ...] = ()
    may_retry: bool = False
    """Whether a fetch may be repeated, with no record, until one that says it has `ended`."""
    ended: tuple[str, ...] = ()
    """The hosts of such a download that is now over."""

    @property
    def rule(self) -> str | None:
        note = f"  # {self.note}" if self.note else ""
        return f"{self.file}:{self.line}: {self.pattern}{note}" if self.file else None


NOT_IN_A_STORY = ("fetches", "changes", "may_retry", "ended")
_TEXTS = [name for name in AuditRecord._fields if name not in ("line", "seq", *NOT_IN_A_STORY)]
# A story holds every record on its site, so they share the texts that most of them repeat.
_REPEATED = ("event", "spider", "run", "host", "source", "file", "pattern", "reason", "verdict")


class Gap(NamedTuple):
    """A period of which the logs cannot tell what was fetched."""

    start: str
    end: str
    reason: str


class Logs:
    """Yields the records of some logs. Afterwards, its attributes say what could not be read."""

    def __init__(self, names: Iterable[str], spider: str | None) -> None:
        self._names = names
        self._spider = spider
        self.damaged: dict[str, int] = {}
        """For each log, how many lines are not records, as when a disk filled in mid-line."""
        self.newer = 0
        """How many records are in the format of a later release."""
        self.gaps: list[Gap] = []

    def __iter__(self) -> Iterator[AuditRecord]:
        for name in self._names:
            for record in self._read(name):
                if self._spider in (None, record.spider):
                    yield record

    def warn_of_damage(self) -> None:
        for label, lines in self.damaged.items():
            warn(f"{label}: skipped {counted(lines, 'cut-off or damaged line')}.")

    def refuse_newer(self) -> None:
        if self.newer:
            raise Failure(self.upgrade_advice)

    @property
    def upgrade_advice(self) -> str:
        return (
            f'Left out {counted(self.newer, "record")} with a "v" above {VERSION}. '
            "Upgrade scrapy-url-is-in to read the whole log."
        )

    def _read(self, name: str) -> Iterator[AuditRecord]:
        label, is_log = label_of(name), False
        last_time, damage = EARLIEST, None
        for number, line in enumerate(_lines(name), 1):
            if not line.strip():
                continue
            fields = _parse(line)
            # A first record that was cut off still starts like one.
            is_log = is_log or fields is not None or line.startswith('{"v"')
            if fields and fields["v"] > VERSION:
                self.newer += 1
            elif fields and (record := _record(fields)):
                if damage:
                    self.gaps.append(damage._replace(end=record.time))
                last_time, damage = record.time, None
                yield record
            else:
                self.damaged[label] = self.damaged.get(label, 0) + 1
                reason = f"{label}:{number} is cut off or damaged."
                damage = damage or Gap(last_time, LATEST, reason)
        if damage and not is_log:
            raise Failure(f"{label} is not an audit log.")
        if damage:
            self.gaps.append(damage)


def _lines(name: str) -> Iterator[str]:
    is_in_overlong_line = False
    for block in blocks_of(name, progress=True):
        if not block.is_overlong:
            yield from block.lines()
        elif not is_in_overlong_line:
            yield "(too long)"
        is_in_overlong_line = block.is_overlong and not block.data.endswith(b"\n")


def _parse(line: str) -> dict[str, Any] | None:
    try:
        fields = json.loads(line.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) and isinstance(fields.get("v"), int) else None


def _record(fields: dict[str, Any]) -> AuditRecord | None:
    """Return the record, or ``None`` if a field is missing or of the wrong type."""
    try:
        known = {name: _typed(fields[name], str | None) for name in _TEXTS if name in fields}
        known |= {name: sys.intern(known[name]) for name in _REPEATED if known.get(name)}
        record = AuditRecord(
            **known,
            line=_typed(fields.get("line"), int | None),
            seq=_typed(fields["seq"], int) if fields["v"] > 1 else 0,
            fetches=_typed(fields.get("fetches"), bool | None),
            changes=tuple(map(_change, fields.get("sources", ()))),
            may_retry=_typed(fields.get("may_retry", False), bool),
            ended=tuple(_typed(host, str) for host in fields.get("ended", ())),
        )
    except (AttributeError, KeyError, TypeError):
        return None
    if not record.time or record.event not in EVENTS:
        return None
    if fields["v"] <= 1:
        return record._replace(run=None, host=host_of(record.url) if record.url else None)
    has_url = record.event not in ("fetch", *HITS) or (record.url and "host" in fields)
    return record if record.run and has_url and _TIMESTAMP.fullmatch(record.time) else None


def _change(source: dict[str, Any]) -> SourceChange:
    versions: dict[str, tuple[object, ...]] = {}
    for file in source["files"]:
        # The number of rules counts too, since dates start and end rules in an unchanged file.
        version = _typed(file["sha256"], str | None), _typed(file["rules"], int)
        name = _typed(file["file"], str)
        versions[name] = (*versions.get(name, ()), version)
    added, lifted = ([*map(_named_rule, source.get(key) or ())] for key in ("added", "lifted"))
    return SourceChange(
        _typed(source["source"], str),
        versions,
        {file["file"] for file in source["files"] if file.get("held")},
        added,
        lifted,
        names_all_added=source.get("added_count") == len(added),
        names_all_lifted=source.get("lifted_count", 0) == len(lifted),
    )


def _named_rule(rule: dict[str, Any]) -> NamedRule:
    return NamedRule(
        _typed(rule["file"], str),
        _typed(rule["line"], int | None),
        _typed(rule["pattern"], str),
        _typed(rule["verdict"], str),
        _typed(rule.get("note"), str | None),
        tuple(_typed(pattern, str) for pattern in rule["covers"]),
    )


def _typed(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError
    return value
