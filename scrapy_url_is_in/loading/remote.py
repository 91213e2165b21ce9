"""A remote list and its stored copy. Only an answer that proves good replaces the copy."""

from __future__ import annotations

import hashlib
import json
import logging
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.loading.build import Compile, build, compile_files
from scrapy_url_is_in.loading.cache import Cache
from scrapy_url_is_in.loading.disk import replacing
from scrapy_url_is_in.loading.rulesets import RuleSet
from scrapy_url_is_in.sources import Source
from scrapy_url_is_in.sources.files import ListFile

logger = logging.getLogger(__name__)

_HALVING_FROM = 10  # Half a list is likelier to come from a server's fault than from an editor.


class _Copy(NamedTuple):
    sha256: str
    conditions: dict[str, str]


class RemoteList:
    def __init__(self, source: Source, cache: Cache, compile_: Compile = compile_files) -> None:
        self._source = source
        self._cache = cache
        self._compile = compile_
        name = hashlib.sha256(source.path.encode(errors="replace")).hexdigest()[:32]
        self.folder = cache.folder / "remote" / name

    def load(self) -> RuleSet:
        """Load the list at start-up, falling back on the stored copy."""
        stored = self._stored()
        try:
            ruleset = self.refresh(stored)
        except RuleError as error:
            if stored is None:
                raise RuleError(f"{error}\nThere is no stored copy of it to start from.") from None
            logger.warning("%s\nUsing the copy stored in %s.", error, self.folder)
            return stored
        for loss in ruleset.losses:
            logger.warning(
                "%s, so the bans of its stored copy stay in force. To accept it, remove %s.",
                loss,
                self.folder,
            )
        return ruleset

    def refresh(self, previous: RuleSet | None) -> RuleSet:
        """Ask the server, and return what succeeds *previous*. Raises `RuleError`."""
        from scrapy_url_is_in.sources.http import download  # aiohttp is slow to import.

        # Another process may have stored a newer copy, whose conditions are not ours to send.
        copy = self._copy()
        ours = previous.current.files[0].sha256 if previous else None
        conditions = copy.conditions if copy and copy.sha256 == ours else {}
        with self._scratch_folder() as folder:
            body = Path(folder, "list")
            next_conditions = download(self._source, conditions, body)
            if next_conditions is None:
                assert previous  # Only a conditional request is answered "not modified".
                return previous
            if previous and self._file(body).sha256() == ours:
                ruleset = previous
            else:
                ruleset = self._build(body)
                ruleset = ruleset.succeeding(previous, _HALVING_FROM) if previous else ruleset
            if not ruleset.held:
                self._store(body, _Copy(ruleset.current.files[0].sha256, next_conditions))
        return ruleset

    def stored_file(self) -> ListFile | None:
        """Return the last good copy, if there is one."""
        copy = self._copy()
        return self._file(self._path_of(copy)) if copy else None

    def _scratch_folder(self) -> tempfile.TemporaryDirectory[str]:
        try:
            return tempfile.TemporaryDirectory(prefix="url-is-in-")
        except OSError as error:
            raise RuleError(f"{self._source.label} cannot be fetched: {error}") from error

    def _path_of(self, copy: _Copy) -> Path:
        return self.folder / f"{copy.sha256}.list"

    def _file(self, path: Path) -> ListFile:
        return ListFile.of(self._source, self._source.label, path)

    def _build(self, path: Path) -> RuleSet:
        ruleset = build(self._source, [self._file(path)], self._cache, self._compile)
        # An error in plain text, such as "Forbidden", can pass for a list of one doubtful line.
        if not ruleset.current.files[0].report.is_sound:
            raise RuleError(f"{self._source.label} answered with no rules.")
        if ruleset.role == "allow" and ruleset.bans == ruleset.rules:
            raise RuleError(f"{self._source.label} answered with a scope that allows nothing.")
        return ruleset

    def _copy(self) -> _Copy | None:
        try:
            return _Copy(**json.loads((self.folder / "copy.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def _stored(self) -> RuleSet | None:
        with suppress(RuleError):
            if copy := self._copy():
                ruleset = self._build(self._path_of(copy))
                if ruleset.current.files[0].sha256 == copy.sha256:
                    return ruleset
        return None

    def _store(self, body: Path, copy: _Copy) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            former = self._copy()
            with replacing(self._path_of(copy)) as temporary:
                shutil.copyfile(body, temporary)
            with replacing(self.folder / "copy.json") as temporary:
                temporary.write_text(json.dumps(copy._asdict()))
            if former and former.sha256 != copy.sha256:
                self._path_of(former).unlink(missing_ok=True)
        except OSError as error:
            logger.warning("Cannot store a copy of %s: %s", self._source.label, error)
