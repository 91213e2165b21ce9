"""Compiled indexes on disk. The folder is disposable: whatever fails here costs only time."""

import hashlib
import json
import logging
import mmap
import os
import sys
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import idna
import platformdirs

from scrapy_url_is_in.index.container import Damaged
from scrapy_url_is_in.index.mapped import MappedIndex
from scrapy_url_is_in.loading.disk import replacing

logger = logging.getLogger(__name__)

_UNUSED_SECONDS = 30 * 86_400
_ABANDONED_SECONDS = 86_400
_LOCK_SECONDS = 600
_PACKAGES_THAT_COMPILE = ("formats", "index", "rules", "urls")

Names = list[tuple[str, str]]


class Cache:
    def __init__(self, folder: str | os.PathLike[str] | None = None, base: Path = Path()) -> None:
        # Path.expanduser() would raise for a name such as "~cache".
        self._chosen = (base / os.path.expanduser(folder)).absolute() if folder else None  # noqa: PTH111

    @property
    def folder(self) -> Path:
        """Found at each use, because a pickled cache may wake up on another machine."""
        default = os.environ.get("URL_IS_IN_CACHE_DIR")
        return self._chosen or Path(default or platformdirs.user_cache_dir("scrapy-url-is-in"))

    def index(self, key: str, names: Names, compile_: Callable[[], bytes]) -> "CachedIndex":
        """Return the index for *key*. Of the processes that find it missing, one compiles it."""
        path = self.folder / "indexes" / f"{key}.index"
        if index := self._open(path, names):
            return index
        with _locked(path.with_suffix(".lock")):
            if index := self._open(path, names):
                return index
            data = compile_()
            _prune(path.parent)
            try:
                with replacing(path) as temporary:
                    temporary.write_bytes(data)
            except OSError as error:
                logger.warning("Cannot write to the cache, so rules stay in memory: %s", error)
            return self._open(path, names) or CachedIndex(memoryview(data), names, self)

    def supersede(self, source_id: str, key: str) -> None:
        """Remove the index that a source had before *key*. Those who mapped it keep it."""
        pointer = self.folder / "indexes" / f"{source_id}.last"
        with suppress(OSError):
            previous = pointer.read_bytes().hex() if pointer.exists() else key
            if previous != key:
                pointer.with_name(f"{previous}.index").unlink(missing_ok=True)
                pointer.with_name(f"{previous}.lock").unlink(missing_ok=True)
            with replacing(pointer) as temporary:
                temporary.write_bytes(bytes.fromhex(key))

    def _open(self, path: Path, names: Names) -> "CachedIndex | None":
        try:
            with path.open("rb") as file:
                data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            index = CachedIndex(data, names, self)
        except (OSError, ValueError, Damaged):
            return None
        with suppress(OSError):
            os.utime(path)  # For pruning.
        return index if index.compiled_for == path.stem else None


class CachedIndex(MappedIndex):
    def __init__(self, data: memoryview, names: Names, cache: Cache) -> None:
        super().__init__(data, names)
        self._restore_with = cache, self.compiled_for, names

    def __reduce__(self) -> tuple[Any, ...]:
        # The bytes travel too: a worker may have neither the cache nor the source's files.
        return _restore, (*self._restore_with, self.data.tobytes())


def _restore(cache: Cache, key: str, names: Names, data: bytes) -> CachedIndex:
    return cache.index(key, names, lambda: data)


def cache_key(*facts: object) -> str:
    """Return the key for what this version of the code compiles from *facts*."""
    return hashlib.sha256(json.dumps([_code_version(), *facts]).encode()).hexdigest()[:40]


@cache
def _code_version() -> str:
    # The code itself, since an install from git changes it without a new version number.
    digest = hashlib.sha256(
        f"{sys.byteorder} {idna.__version__} {unicodedata.unidata_version}".encode()
    )
    root = resources.files("scrapy_url_is_in")
    for folder in (root, *(root / name for name in _PACKAGES_THAT_COMPILE)):
        for file in sorted(folder.iterdir(), key=lambda file: file.name):
            if file.name.endswith((".py", ".pyc")):
                digest.update(file.read_bytes())
    return digest.hexdigest()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    from filelock import FileLock  # Slow to import, and a load from the cache needs no lock.

    with ExitStack() as stack:
        with suppress(OSError):  # Read-only, or the holder hangs: compile without the lock.
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path, timeout=_LOCK_SECONDS))
        yield


def _prune(folder: Path) -> None:
    lifetimes = {
        **dict.fromkeys([".index", ".last"], _UNUSED_SECONDS),
        **dict.fromkeys([".lock", ".tmp"], _ABANDONED_SECONDS),
    }
    for suffix, seconds in lifetimes.items():
        for path in folder.glob(f"{'[0-9a-f]' * 32}*{suffix}"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - seconds:
                    path.unlink()
