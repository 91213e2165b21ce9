"""Bytes to lines of text, within the limits, for files as people save them."""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

import webencodings
from xopen import xopen

from scrapy_url_is_in.errors import RuleError

MAX_LINE_LENGTH = 65_536
MAX_SOURCE_BYTES = 2 * 1024**3

Opener = Callable[[], BinaryIO]

_CHUNK = 1 << 18
_AS_TEXT = "Save the list as plain text or CSV"
_NOT_LISTS = [
    (re.compile(signature, re.IGNORECASE), message)
    for signature, message in [
        (r"PK\x03\x04", f"is a workbook or a zip archive. {_AS_TEXT}, or unpack it"),
        (r"\ufffd+\x11", f"is an Excel or Word file. {_AS_TEXT}"),
        (r"%PDF-|\{\\rtf", f"is a PDF or RTF document. {_AS_TEXT}"),
        (
            r"\s*<(?:[!?]|(?:html|head|body|meta|title|script|center|div|h1|pre|p)[\s>])",
            "is an HTML page or XML, not a list. Download the raw file",
        ),
        (r"""\s*(?:\{|\[\s*["{\]])""", f"is JSON. {_AS_TEXT}"),
        (r"version https://git-lfs", "is a Git LFS pointer. Run: git lfs pull"),
    ]
]


class Lines:
    """The lines of one file. Each iteration reads it anew, in constant memory."""

    def __init__(self, label: str, opener: Opener, encoding: str | None = None) -> None:
        self.label = label
        self._opener = opener
        # A byte order mark overrides this, and UTF-16 without one comes from Windows.
        self._codec = codecs.lookup("utf-16-le" if encoding == "utf-16" else encoding or "utf-8")
        self.count = 0
        """The number of lines, once they were all read."""
        self.open_line = ""
        """The last line, if no line break ends it."""

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self._blocks())

    def size(self, limit: int) -> int:
        """Return the size after decompression, or stop counting once it is past *limit*."""
        total = 0
        for chunk in self._chunks():
            total += len(chunk)
            if total > limit:
                break
        return total

    def _blocks(self) -> Iterator[list[str]]:
        count, rest = 0, ""
        for text in self._texts():
            text = rest + text
            # The line break that a last CR starts may go on in the next chunk.
            held = 2 if text.endswith("\r\r") else int(text.endswith("\r"))
            *lines, rest = _split(text[: len(text) - held])
            if max(map(len, [*lines, rest])) > MAX_LINE_LENGTH:
                long = next(n for n, x in enumerate([*lines, rest]) if len(x) > MAX_LINE_LENGTH)
                raise RuleError(
                    f"{self.label}:{count + long + 1}: the line is longer than "
                    f"{MAX_LINE_LENGTH:,} characters. A list has one entry a line."
                )
            rest += "\r" * held
            count += len(lines)
            yield lines
        self.count = count + bool(rest)
        self.open_line = "" if rest.endswith("\r") else rest
        if rest:
            yield [rest.rstrip("\r")]

    def _texts(self) -> Iterator[str]:
        for number, text in enumerate(self._decoded()):
            for signature, message in _NOT_LISTS if number == 0 else ():
                if signature.match(text):
                    raise RuleError(f"{self.label} {message}.")
            if "\0" in text:
                raise RuleError(
                    f"{self.label} is a binary file, or UTF-16 with no byte order mark. "
                    f'{_AS_TEXT}, or give the source an "encoding".'
                )
            yield text

    def _decoded(self) -> Iterator[str]:
        fallback = webencodings.Encoding(self._codec.name, self._codec)
        try:
            yield from webencodings.iter_decode(self._chunks(), fallback)[0]
        except UnicodeError as error:
            raise RuleError(f"{self.label} cannot be read as {fallback.name}: {error}.") from None

    def _chunks(self) -> Iterator[bytes]:
        try:
            with self._opener() as raw, xopen(raw, "rb", threads=0) as stream:
                yield from iter(partial(stream.read, _CHUNK), b"")
        except Exception as error:  # Each decompressor has an error class of its own.
            reason = getattr(error, "strerror", None) or error
            raise RuleError(f"{self.label} cannot be read: {reason}.") from error


def _split(text: str) -> list[str]:
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.split("\n")
