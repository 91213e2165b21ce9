"""Temporary files that last as long as anything refers to them."""

import shutil
import tempfile
import weakref
from dataclasses import replace
from pathlib import Path

from scrapy_url_is_in.formats.files import BULK_BYTES, ListFile

_IN_MEMORY_BYTES = 1 << 20


class Scratch:
    """A `path` to write to, in a folder that is removed with this object."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="url-is-in-"), "list")
        weakref.finalize(self, shutil.rmtree, self.path.parent, ignore_errors=True)

    def holding(self, file: ListFile) -> ListFile:
        """Return *file* with what was written as its content, which lasts as long as it does."""
        if self.path.stat().st_size <= _IN_MEMORY_BYTES:  # A killed crawl then leaves nothing.
            return replace(file, content=self.path.read_bytes(), size=None)
        held = replace(file, content=self.path)
        weakref.finalize(held, id, self)
        return held


def snapshot(file: ListFile) -> ListFile:
    """Return a copy of *file* that no edit can reach."""
    scratch = Scratch()
    with file.open() as stream, scratch.path.open("wb") as copy:
        shutil.copyfileobj(stream, copy, BULK_BYTES)
    return scratch.holding(file)
