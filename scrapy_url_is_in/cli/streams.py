"""Read files of any size, compressed or not, as blocks of whole lines."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedIOBase
from typing import IO, NamedTuple, cast

import click
from xopen import xopen

from scrapy_url_is_in.cli.console import Failure, warn
from scrapy_url_is_in.text import safe

MAX_LINE_BYTES = 16 * 1024**2
"""Room for a line of JSON that holds a whole page."""

_CHUNK = 1 << 18
_WORTH_A_BAR = 4 * 1024**2
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


class Block(NamedTuple):
    data: bytes
    is_overlong: bool = False
    """Whether this is only a piece of one line, which is too long to hold."""

    def lines(self) -> list[str]:
        """Return the lines without their ``\\n``. `encoded` gives the same bytes back."""
        return self.data.decode(errors="surrogateescape").removesuffix("\n").split("\n")


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def label_of(name: str) -> str:
    return "stdin" if name == "-" else name


def blocks_of(name: str, *, progress: bool, end_last_line: bool = False) -> Iterator[Block]:
    """Read the file *name*, or stdin for ``-``."""
    held = bytearray()
    is_overlong = False
    for number, chunk in enumerate(_chunks(name, progress)):
        if number == 0 and chunk.startswith(_UTF16_MARKS):
            raise Failure(f"{label_of(name)} is UTF-16. Save it as UTF-8.")
        if is_overlong:
            piece, end, chunk = chunk.partition(b"\n")
            yield Block(piece + end, is_overlong=True)
            is_overlong = not end
        lines, end, rest = chunk.rpartition(b"\n")
        if end:
            yield Block(b"".join((held, lines, end)))
            held.clear()
        held += rest
        if len(held) > MAX_LINE_BYTES:
            warn(f"{label_of(name)} has a line of over 16 MiB, which counts as unreadable.")
            is_overlong = True
            yield Block(bytes(held), is_overlong)
            held.clear()
    if held or is_overlong:
        yield Block(bytes(held) + b"\n" * end_last_line, is_overlong)


def _chunks(name: str, progress: bool) -> Iterable[bytes]:
    try:
        with (
            click.open_file(name, "rb") as raw,
            _progress_bar(name, raw, progress and name != "-") as show_progress,
            xopen(raw, "rb", threads=0) as stream,
        ):
            # read1() does not wait for a full chunk, so a slow pipe is answered as it goes.
            for chunk in iter(partial(cast(BufferedIOBase, stream).read1, _CHUNK), b""):
                show_progress()
                yield chunk
    except Exception as error:  # Each decompressor has an error class of its own.
        reason = getattr(error, "strerror", None) or error
        raise Failure(f"{label_of(name)} cannot be read: {reason}.") from error


@contextmanager
def _progress_bar(name: str, raw: IO[bytes], is_wanted: bool) -> Iterator[Callable[[], None]]:
    size = os.fstat(raw.fileno()).st_size if is_wanted and sys.stderr.isatty() else 0
    if size < _WORTH_A_BAR:
        yield lambda: None
        return
    with click.progressbar(length=size, label=safe(name), file=sys.stderr) as bar:
        yield lambda: bar.update(raw.tell() - bar.pos)
