"""One file of a source, and what its name says about it."""

import hashlib
import io
from collections.abc import Iterable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.formats.lines import Lines
from scrapy_url_is_in.formats.reading import Options
from scrapy_url_is_in.sources import Source
from scrapy_url_is_in.text import printable

UT1_FILES = ("domains", "urls")

_COMPRESSED = (".gz", ".bz2", ".xz")
_FORMAT_OF_SUFFIX = {".csv": "csv", ".tsv": "csv", ".aclj": "aclj"}

Stamps = tuple[tuple[str, tuple[int, ...]], ...]


class ListFile(NamedTuple):
    label: str
    """What decisions and messages call the file."""
    name: str
    """What decisions and stats call its source."""
    options: Options
    content: Path | bytes

    @classmethod
    def of(cls, source: Source, label: str, content: Path | bytes) -> "ListFile":
        path = PurePosixPath(without_compression(label))
        by_name = "ut1-urls" if path.name == "urls" else _FORMAT_OF_SUFFIX.get(path.suffix.lower())
        options = source.options._replace(format=source.options.format or by_name)
        category = path.parent.name if path.name in UT1_FILES else ""
        return cls(
            printable(label), source.name or printable(category or path.stem), options, content
        )

    def open(self) -> BinaryIO:
        return (
            io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")
        )

    def lines(self) -> Lines:
        return Lines(self.label, self.open, self.options.encoding)

    def stored_size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.stamp()[0]

    def stamp(self) -> tuple[int, ...]:
        """Return what changes whenever the content does: nothing, unless it is on disk."""
        if isinstance(self.content, bytes):
            return ()
        try:
            status = self.content.stat()
        except OSError as error:
            raise self._unreadable(error) from error
        return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns

    def sha256(self) -> str:
        digest = hashlib.sha256()
        try:
            with self.open() as stream:
                for chunk in iter(partial(stream.read, 1 << 18), b""):
                    digest.update(chunk)
        except OSError as error:
            raise self._unreadable(error) from error
        return digest.hexdigest()

    def _unreadable(self, error: OSError) -> RuleError:
        return RuleError(f"{self.label} cannot be read: {error.strerror}.")


def stamps_of(files: Iterable[ListFile]) -> Stamps:
    return tuple((file.label, file.stamp()) for file in files)


def without_compression(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(_COMPRESSED) else name
