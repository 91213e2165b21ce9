"""Writing a file so that no reader sees part of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which then takes the place of *path* in one step."""
    # Not tempfile: its files are private, and an image's cache is built as root for another user.
    temporary = path.with_name(f"{os.urandom(16).hex()}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
