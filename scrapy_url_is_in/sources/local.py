"""Find the files of a source that is on this machine."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase
from importlib import resources
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.sources import Source
from scrapy_url_is_in.sources.files import UT1_FILES, ListFile, without_compression
from scrapy_url_is_in.text import printable

if TYPE_CHECKING:
    from importlib.resources.abc import Traversable

MAX_UNSEEKABLE_BYTES = 256 * 1024**2

_NOT_RULES = re.compile(
    r"\.|README|LICEN[CS]E|(?i:(?:readme|licen[cs]e)(?:\.\w+)?\Z)"
    r"|~\$|.*~\Z|#.*#\Z|Thumbs\.db\Z|desktop\.ini\Z"  # Left by editors and file managers.
    r"|__init__\.py|__pycache__\Z|__MACOSX\Z"
    r"|global_usage\Z|cc-by-sa[\d-]*\.pdf\Z"  # At the top of the UT1 archive.
)
_LIST_NAMES = ("hosts", ".txt", ".list", ".rules", ".csv", ".tsv", ".conf", ".aclj")
_LIKE_A_URL = re.compile(r"://|@|^https?\W")
_GLOB = re.compile(r"[*?[]")


def find_files(source: Source) -> list[ListFile]:
    """Return the files of *source*, sorted by label, which is their order as rules."""
    if not source.path:
        return [ListFile.of(source, source.label, source.text.encode(errors="replace"))]
    found = _in_package(source) if source.path.startswith("pkg:") else _on_disk(source)
    if not found:
        raise RuleError(f"{source.label} matches no rule file.")
    return sorted(
        ListFile.of(source, label, _content(label, file)) for label, file in found.items()
    )


def _on_disk(source: Source) -> dict[str, Traversable]:
    written = Path(os.path.expanduser(source.path))  # noqa: PTH111 Path's raises for "~x.txt".
    for folder in source.folders:
        if os.path.exists(folder / written):  # noqa: PTH110 Path's raises for a long name.
            return _at(written.as_posix(), folder / written)
        if hits := _GLOB.search(source.path) and _glob(str(written), folder):
            return dict(_among(hits, set()))
    if _GLOB.search(source.path) and not _LIKE_A_URL.search(source.path):
        return {}
    tried = [folder / written for folder in source.folders]
    places = " or ".join(dict.fromkeys(printable(str(path)) for path in tried))
    raise RuleError(f"{source.label} does not exist{_hint(source, tried[-1], places)}")


def _glob(pattern: str, folder: Path) -> dict[str, Traversable]:
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 May be absolute.
    return {PurePath(name).as_posix(): folder / name for name in sorted(names)}


def _hint(source: Source, path: Path, places: str) -> str:
    if _LIKE_A_URL.search(source.path):  # Its password is not to be repeated.
        return ". A remote list's URL starts with http:// or https://."
    siblings = [entry.name for entry in path.parent.glob("*")] if len(path.name) < 256 else []
    close = get_close_matches(path.name, siblings, n=1)
    if close:
        return f" (looked for {places}). Did you mean {printable(close[0])}?"
    return f' (looked for {places}). A source is a file; rules themselves go in {{"lines": [...]}}.'


def _in_package(source: Source) -> dict[str, Traversable]:
    package, *parts = source.path.removeprefix("pkg:").strip("/").split("/")
    try:
        found = {f"pkg:{package}": resources.files(package)}
    except (ImportError, TypeError, ValueError) as error:
        raise RuleError(f"{source.label}: {error}. Write pkg:package/folder/file.") from error
    for part in parts:
        found = {
            f"{label}/{child.name}": child
            for label, folder in found.items()
            if folder.is_dir()
            for child in folder.iterdir()
            if child.name == part or fnmatchcase(child.name, part)
        }
    if not found:
        raise RuleError(f"{source.label} does not exist. Is it declared as package data?")
    return dict(_among(found, set())) if _GLOB.search(source.path) else _at(*found.popitem())


def _at(label: str, place: Traversable) -> dict[str, Traversable]:
    return dict(_below(label, place, set())) if place.is_dir() else {label: place}


def _below(label: str, folder: Traversable, seen: set[str]) -> Iterator[tuple[str, Traversable]]:
    # A link may lead in a circle, and UT1 links some categories under a second name.
    if (real := os.path.realpath(str(folder))) in seen:
        return
    seen.add(real)
    try:
        children = sorted(folder.iterdir(), key=lambda c: (os.path.islink(str(c)), c.name))  # noqa: PTH114
    except OSError as error:
        raise RuleError(f"{printable(label)} cannot be read: {error.strerror}.") from error
    yield from _among({f"{label.rstrip('/')}/{child.name}": child for child in children}, seen)


def _among(entries: dict[str, Traversable], seen: set[str]) -> Iterator[tuple[str, Traversable]]:
    """Yield the rule files among *entries* and below them."""
    ut1 = {
        label
        for label, entry in entries.items()
        if without_compression(entry.name) in UT1_FILES and not entry.is_dir()
    }
    categories = {label.rpartition("/")[0] for label in ut1}
    for label, entry in entries.items():
        if _NOT_RULES.match(entry.name):
            continue
        if entry.is_dir():
            yield from _below(label, entry, seen)
        elif label in ut1 or label.rpartition("/")[0] not in categories or _is_list(entry.name):
            yield label, entry


def _is_list(name: str) -> bool:
    """Tell a list that someone put into a UT1 category from the category's other files."""
    return without_compression(name).lower().endswith(_LIST_NAMES)


def _content(label: str, file: Traversable) -> Path | bytes:
    if isinstance(file, Path) and not (file.is_fifo() or file.is_char_device()):
        return file
    with file.open("rb") as stream:  # A pipe can be read only once.
        content = stream.read(MAX_UNSEEKABLE_BYTES + 1)
    if len(content) > MAX_UNSEEKABLE_BYTES:
        raise RuleError(f"{printable(label)} is past the limit of 256 MiB for a pipe or an egg.")
    return content
