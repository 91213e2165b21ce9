"""Notice that a source has changed, and load it again."""

from dataclasses import replace
from itertools import islice

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.formats.damaged import names_a_host
from scrapy_url_is_in.loading.build import StillChanging, build
from scrapy_url_is_in.loading.cache import Cache
from scrapy_url_is_in.loading.remote import RemoteList
from scrapy_url_is_in.loading.rulesets import RuleSet
from scrapy_url_is_in.loading.worker import compile_in_subprocess
from scrapy_url_is_in.sources import Source
from scrapy_url_is_in.sources.files import stamps_of
from scrapy_url_is_in.sources.local import find_files
from scrapy_url_is_in.text import shown, without_passwords

_LOOKS_AT_A_BUSY_FILE = 6


class LocalWatch:
    def __init__(self, source: Source, cache: Cache, ruleset: RuleSet, interval: float) -> None:
        self.interval = interval
        self._source = source
        self._cache = cache
        self._settled = ruleset
        self._unsettled: RuleSet | None = None
        self._seen: object = ruleset.stamps
        self._tried: object = ruleset.stamps
        self._busy_looks = 0

    def look(self, in_force: RuleSet) -> RuleSet | None:
        """Return the rules to put in force, if the files changed and have now settled.

        Raises `RuleError`, once for each broken state of the files.
        """
        if in_force is not self._unsettled:
            self._settled = in_force
        before, self._seen = self._seen, self._stamps()
        if self._seen == self._tried == before:
            self._busy_looks = 0
            return None
        try:
            if self._seen == before:
                return self._load_settled(in_force)
            self._busy_looks += 1
            # A list that is appended to all the time never settles, yet its bans must take effect.
            is_due = self._busy_looks % _LOOKS_AT_A_BUSY_FILE == 0
            return self._add_bans(in_force) if is_due and self._source.role != "allow" else None
        except StillChanging:
            self._tried = None
            return None

    def _stamps(self) -> object:
        try:
            return stamps_of(find_files(self._source))
        except RuleError as error:
            return str(error)

    def _load_settled(self, in_force: RuleSet) -> RuleSet:
        self._tried = self._seen
        try:
            ruleset = self._build(self._source)
            self._check_appends()
        except StillChanging:
            raise
        except RuleError as error:
            # One stray line in a short list must not hold up every later takedown.
            if self._source.role == "deny" and (widened := self._add_bans(in_force, str(error))):
                return widened
            raise
        if ruleset.stamps != self._seen:
            raise StillChanging
        return ruleset.succeeding(in_force)

    def _add_bans(self, in_force: RuleSet, *problems: str) -> RuleSet | None:
        """Add the bans that can be read now to the last settled rules, and lift none."""
        options = self._source.options._replace(lenient=True)
        try:
            ruleset = self._build(replace(self._source, options=options))
        except RuleError:
            return None
        if in_force is self._unsettled and ruleset.bans <= in_force.bans:
            return None  # It would take the place of the bans that were added last time.
        self._unsettled = ruleset.adding_to(self._settled, problems)
        return self._unsettled

    def _check_appends(self) -> None:
        """Notice ``echo b.example >> list`` on a list whose last line had no line break."""
        before = {file.label: file.report for file in self._settled.current.files}
        for file in find_files(self._source):
            if (old := before.get(file.label)) and old.open_line:
                line = without_passwords(next(islice(file.lines(), old.lines - 1, None), ""))
                added = line[len(old.open_line) :] if line.startswith(old.open_line) else ""
                if added[:1].isalnum() and names_a_host(added):
                    raise RuleError(
                        f"{file.label}:{old.lines}: {shown(added)} has run into the line before "
                        "it. Put a line break between them."
                    )

    def _build(self, source: Source) -> RuleSet:
        return build(source, find_files(source), self._cache, compile_in_subprocess)


class RemoteWatch:
    def __init__(self, source: Source, cache: Cache) -> None:
        self.interval = source.refresh
        self._list = RemoteList(source, cache, compile_in_subprocess)

    def look(self, in_force: RuleSet) -> RuleSet:
        """Return the rules to put in force. Raises `RuleError`."""
        return self._list.refresh(in_force)
