"""Tell a site's story: a timeline of all crawls, and then a paragraph on each."""

import json
from collections import Counter
from collections.abc import Iterator

from scrapy_url_is_in.cli.console import styled
from scrapy_url_is_in.cli.report.crawls import Crawl
from scrapy_url_is_in.cli.report.logs import HITS, NOT_IN_A_STORY, AuditRecord
from scrapy_url_is_in.cli.report.replay import StoryEntry, entries_by_crawl
from scrapy_url_is_in.cli.report.site import ReportedSite
from scrapy_url_is_in.rules import DISALLOWED
from scrapy_url_is_in.text import counted, safe, without_passwords

_JSON_FIELDS = [name for name in AuditRecord._fields if name not in NOT_IN_A_STORY]


class Story:
    """What the *crawls* did to a site, oldest first."""

    def __init__(self, site: ReportedSite, crawls: list[Crawl]) -> None:
        self._site = site
        self._by_crawl = entries_by_crawl(site, crawls)

    def fetches(self) -> list[StoryEntry]:
        return [entry for entries in self._by_crawl.values() for entry in entries if entry.is_fetch]

    def timeline(self, since: str) -> list[StoryEntry]:
        """Return all entries but the ordinary fetches.

        Of those it keeps each crawl's last, the last before each ban, and all from *since* on.
        """
        kept: list[StoryEntry] = []
        for entries in self._by_crawl.values():
            wants_fetch, own = True, []
            for entry in reversed(entries):
                record = entry.record
                if record.event != "fetch" or entry.after_ban:
                    own.append(entry)
                    wants_fetch = wants_fetch or record.event == "ban"
                elif wants_fetch or record.time >= since:
                    own.append(entry)
                    wants_fetch = False
            kept += reversed(own)
        return sorted(kept, key=lambda entry: entry.record.time)

    def lines(self, since: str) -> Iterator[str]:
        """Yield the timeline, and then a paragraph for each crawl."""
        timeline = self.timeline(since)
        yield from map(_line, timeline)
        if not timeline:
            yield f"The logs have no ban, fetch, drop, tag or discard on {self._site.name}."
            return
        for crawl, entries in self._by_crawl.items():
            yield ""
            yield styled(safe(f"{crawl.title}, {crawl.first.time} to {crawl.last.time}"), bold=True)
            yield from (safe(f"  {line}") for line in _paragraph(crawl, entries))


def _line(entry: StoryEntry) -> str:
    record = entry.record
    parts = [record.time, entry.crawl.name, f"{record.event:<7}", record.url]
    if record.event == "reload":
        parts.append(f"{record.source} lifted more rules than its record names")
    elif not record.url:
        parts.append(record.rule)
    elif record.event != "fetch":
        parts.append(f"({record.reason}: {record.rule})" if record.rule else f"({record.reason})")
        parts.append(record.referrer and f"from {record.referrer}")
    line = "  ".join(safe(part) for part in parts if part)
    return f"{line}  {styled('AFTER THE BAN', 'red', bold=True)}" if entry.after_ban else line


def _paragraph(crawl: Crawl, entries: list[StoryEntry]) -> Iterator[str]:
    bans = [number for number, entry in enumerate(entries) if entry.bans_the_site]
    if not bans:
        has_others = any(entry.record.event == "ban" for entry in entries)
        heading = "No ban on the site itself" if has_others else "No ban on record"
        yield f"{heading}: {_totals(crawl, entries)}"
        return
    for entry in entries:
        record = entry.record
        if record.verdict == DISALLOWED and record.event in ("ban", "lift"):
            label = "Banned" if record.event == "ban" else "Lifted"
            yield f"{label}  {record.time}  {record.rule}"
    yield f"Before  {_totals(crawl, entries[: bans[0]])}"
    yield f"After   {_totals(crawl, entries[bans[0] :], has_ban=True)}"


def _totals(crawl: Crawl, entries: list[StoryEntry], has_ban: bool = False) -> str:
    events = Counter(entry.record.event for entry in entries)
    parts = [counted(events[event], event) for event in HITS if events[event]]
    fetches = [entry for entry in entries if entry.is_fetch]
    if not crawl.has_fetches:
        parts.append("fetches not recorded")
    elif not fetches:
        parts.append("no fetch")
    else:
        banned = f" ({sum(entry.after_ban for entry in fetches):,} under a ban)" * has_ban
        parts.append(
            f"{counted(len(fetches), 'fetch')}{banned}, the last at {fetches[-1].record.time}"
        )
    return ", ".join(parts)


def as_json(entry: StoryEntry) -> str:
    record = entry.record._replace(worker=entry.crawl.worker)
    fields = {name: getattr(record, name) for name in _JSON_FIELDS}
    masked = {k: without_passwords(v) if isinstance(v, str) else v for k, v in fields.items()}
    return json.dumps(masked | {"after_ban": entry.after_ban})
