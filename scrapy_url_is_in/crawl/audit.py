"""Write the audit log: JSON Lines, each appended in one write."""

import atexit
import json
import logging
import os
import socket
import sys
import time
import weakref
from contextlib import suppress
from datetime import datetime, timezone
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call

from scrapy_url_is_in.audit_format import HEARTBEAT_SECONDS, VERSION, Event, host_of, timestamp
from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.text import without_passwords

logger = logging.getLogger(__name__)

# Written through the descriptor that the process has: a socket, as under systemd, cannot be
# opened again, and a file that is opened again has its lines overwritten by other output.
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}
_APPEND = os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


class AuditLog:
    """The records of one crawl.

    They are numbered, and run from ``load`` to ``close``, so a reader can tell whether it has
    them all. A record that cannot be written still takes its number.
    """

    def __init__(self, template: str, crawler: Crawler, fetches: bool = True) -> None:
        """Create the file, so that a crawl which could keep no record does not start.

        *fetches* is whether the crawl will write ``fetch`` records, which a reader must know.
        """
        assert crawler.stats
        spider = crawler.spider or crawler.spidercls
        try:
            self._output = _open(_expand(template, spider))
        except (OSError, RuntimeError) as error:
            raise _unwritable(error) from None
        self._stats = crawler.stats
        self._identity = json.dumps(
            {"spider": getattr(spider, "name", None), "run": os.urandom(8).hex()}
        )[1:-1]
        # Repeated in each heartbeat, because the load record may be rotated away.
        self._about = {"worker": f"{socket.gethostname()}:{os.getpid()}", "fetches": fetches}
        self._numbers = count()
        self._is_failing = False
        self._is_closed = False
        self._heartbeat = create_looping_call(self.write, "alive")
        crawler.signals.connect(self._start_heartbeat, signals.spider_opened)
        crawler.signals.connect(self._stop_heartbeat, signals.spider_closed)
        crawler.signals.connect(self._close, signals.engine_stopped)

    def fetch(self, url: str, may_retry: bool = False) -> None:
        """Write a ``fetch`` record. Every download has one, so this is quicker than `write`."""
        if not url.startswith("data:"):
            masked, host = json.dumps(without_passwords(url)), json.dumps(host_of(url))
            more = ', "may_retry": true' if may_retry else ""
            self._append("fetch", f'"url": {masked}, "host": {host}{more}')

    def write(self, event: Event, **fields: Any) -> None:
        """Write a record, with no secrets. Raises `RuleError` if the ``load`` record is lost."""
        if "url" in fields:  # The host is kept apart, because masking the URL may hide it.
            fields["host"] = host_of(fields["url"])
        if event in ("load", "alive", "close"):
            fields = self._about | fields
        self._append(event, json.dumps(_masked(fields))[1:-1])
        if event == "load":  # A shell, or a crawl that fails to start, sends no engine_stopped.
            atexit.register(self._close)

    def _append(self, event: Event, fields: str) -> None:
        line = (
            f'{{"v": {VERSION}, "time": "{_now()}", '
            f'"event": "{event}", {self._identity}, "seq": {next(self._numbers)}, {fields}}}\n'
        )
        try:
            self._output.append(line.encode())
        except OSError as error:
            if event == "load":  # Nothing in the log would show that this crawl ever ran.
                raise _unwritable(error) from None
            self._stats.inc_value("url_is_in/audit/failed")
            if not self._is_failing:
                logger.error("Audit records are being lost: %s", error)
            self._is_failing = True
        else:
            self._is_failing = False
        if self._is_closed and event != "close":  # A browser can outlast the engine.
            self.write("close")

    def _start_heartbeat(self) -> None:
        self._heartbeat.start(HEARTBEAT_SECONDS, now=False)

    def _stop_heartbeat(self) -> None:
        if self._heartbeat.running:
            self._heartbeat.stop()

    def _close(self) -> None:
        atexit.unregister(self._close)
        self._is_closed = True
        self.write("close")


class _LogFile:
    """A file that is opened for each record, to follow log rotation."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("a+b").close()
        self._path = os.fspath(path)
        self._end = 0
        """The size of the file after this log's last record, which is known to end a line."""

    def append(self, line: bytes) -> None:
        descriptor = os.open(self._path, os.O_RDWR | _APPEND, 0o666)
        try:
            size = os.lseek(descriptor, 0, os.SEEK_END)
            if size and size != self._end:
                os.lseek(descriptor, size - 1, os.SEEK_SET)
                if os.read(descriptor, 1) != b"\n":  # A full disk or a crash has cut a line off.
                    line = b"\n" + line
            _write(descriptor, line)
            self._end = size + len(line)
        finally:
            os.close(descriptor)


class _LogStream:
    """Standard output, a pipe or a device, which stays open and cannot be read back."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._may_be_cut_off = False

    def append(self, line: bytes) -> None:
        if sys.__stdout__:  # Flush, so that the record does not split a buffered line.
            with suppress(OSError, ValueError):
                sys.__stdout__.flush()
        start, self._may_be_cut_off = b"\n" * self._may_be_cut_off, True
        _write(self._descriptor, start + line)
        self._may_be_cut_off = False


def _open(name: str) -> _LogFile | _LogStream:
    if name in _STANDARD_STREAMS:
        return _LogStream(_STANDARD_STREAMS[name])
    path = Path(name).expanduser().absolute()
    if path.is_file() or not path.exists():
        return _LogFile(path)
    descriptor = os.open(path, os.O_WRONLY | _APPEND)
    stream = _LogStream(descriptor)
    weakref.finalize(stream, os.close, descriptor).atexit = False  # The close record comes later.
    return stream


def _write(descriptor: int, line: bytes) -> None:
    # Unbuffered, so that SIGKILL loses nothing and the lines of two processes do not mix.
    while line:
        line = line[os.write(descriptor, line) :]


def _now() -> str:
    """Return the present `timestamp`. Spelling each one anew is a tenth of a record's cost."""
    second, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    return f"{_up_to_seconds(second)}.{milliseconds:03}Z"


@lru_cache(maxsize=1)
def _up_to_seconds(second: int) -> str:
    return timestamp(datetime.fromtimestamp(second, timezone.utc)).partition(".")[0]


def _masked(value: Any) -> Any:
    if isinstance(value, str):
        return without_passwords(value)
    if isinstance(value, dict):
        return {name: _masked(one) for name, one in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_masked, value))
    return value


def _unwritable(error: Exception) -> RuleError:
    return RuleError(f"URL_IS_IN_AUDIT_LOG cannot be written: {error}")


def _expand(template: str, spider: Spider | type[Spider]) -> str:
    """Fill in ``%(time)s`` and the spider's attributes, as ``FEEDS`` does."""
    now = datetime.now(timezone.utc).replace(microsecond=0).isoformat().replace(":", "-")
    try:
        return template % _Fields(spider, now) if "%(" in template else template
    except (AttributeError, TypeError, ValueError) as error:
        raise RuleError(f"URL_IS_IN_AUDIT_LOG cannot be filled in: {error}.") from None


class _Fields(dict[str, object]):
    """The values for the name of the log. Any other name is an attribute of the spider."""

    def __init__(self, spider: Spider | type[Spider], time: str) -> None:
        super().__init__(time=time)
        self._spider = spider

    def __missing__(self, name: str) -> object:
        return getattr(self._spider, name)
