"""Notice that a source has changed, and load it again."""

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.loading.build import StillChanging, build
from scrapy_url_is_in.loading.cache import Cache
from scrapy_url_is_in.loading.remote import RemoteList
from scrapy_url_is_in.loading.rulesets import RuleSet
from scrapy_url_is_in.loading.worker import compile_in_subprocess
from scrapy_url_is_in.sources import Source
from scrapy_url_is_in.sources.files import stamps_of
from scrapy_url_is_in.sources.local import find_files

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
            return None if self._busy_looks % _LOOKS_AT_A_BUSY_FILE else self._load_busy(in_force)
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
        ruleset = self._build()
        if ruleset.stamps != self._seen:
            raise StillChanging
        return ruleset.succeeding(in_force)

    def _load_busy(self, in_force: RuleSet) -> RuleSet | None:
        """A list that is appended to all the time never settles, yet its bans must take effect."""
        if self._source.role == "allow":
            return None
        try:
            ruleset = self._build()
        except RuleError:  # It may well be half-written.
            return None
        if in_force is self._unsettled and ruleset.bans <= in_force.bans:
            return None  # It would take the place of the bans that the last such load added.
        self._unsettled = ruleset.adding_to(self._settled)
        return self._unsettled

    def _build(self) -> RuleSet:
        return build(self._source, find_files(self._source), self._cache, compile_in_subprocess)


class RemoteWatch:
    def __init__(self, source: Source, cache: Cache) -> None:
        self.interval = source.refresh
        self._list = RemoteList(source, cache, compile_in_subprocess)

    def look(self, in_force: RuleSet) -> RuleSet:
        """Return the rules to put in force. Raises `RuleError`."""
        return self._list.refresh(in_force)
