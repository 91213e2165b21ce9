"""Build the rule set of some files: in memory if they are small, else through the cache."""

import hashlib
from collections.abc import Callable, Sequence

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.formats import read_file
from scrapy_url_is_in.formats.lines import MAX_SOURCE_BYTES
from scrapy_url_is_in.formats.reading import Report
from scrapy_url_is_in.index import Index
from scrapy_url_is_in.index.builder import Builder
from scrapy_url_is_in.index.compiler import Compiler
from scrapy_url_is_in.index.memory import MemoryBuilder
from scrapy_url_is_in.loading.cache import Cache, cache_key
from scrapy_url_is_in.loading.rulesets import LoadedFile, RuleSet, Version
from scrapy_url_is_in.sources import Source
from scrapy_url_is_in.sources.files import ListFile, stamps_of

SMALL_BYTES = 64 * 1024

Compile = Callable[[str, Sequence[ListFile], Sequence[str]], bytes]


class StillChanging(RuleError):
    """A file changed while it was read."""


def compile_files(key: str, files: Sequence[ListFile], digests: Sequence[str]) -> bytes:
    """Compile *files*, whose content had the given *digests* when *key* was made."""
    check_size(files)
    compiler = Compiler()
    return compiler.finish(key, _read_all(files, digests, compiler))


def build(
    source: Source, files: Sequence[ListFile], cache: Cache, compile_: Compile = compile_files
) -> RuleSet:
    if sum(file.stored_size() for file in files) > MAX_SOURCE_BYTES:
        raise _too_large(source.label)
    stamps = stamps_of(files)
    digests = [file.sha256() for file in files]
    names = [(file.name, file.label) for file in files]
    index: Index
    if _first_past(files, SMALL_BYTES) is None:
        builder = MemoryBuilder(names)
        reports = _read_all(files, digests, builder)
        index = builder.finish()
    else:
        key = cache_key(digests, [file.options for file in files])
        index = cache.index(key, names, lambda: compile_(key, files, digests))
        reports = index.reports
        if source.path:
            cache.supersede(_identity(source), key)
    loaded = tuple(map(LoadedFile, (file.label for file in files), digests, reports))
    return RuleSet(
        source.label, source.role, source.scope, source.tags, Version(index, loaded), stamps
    )


def check_size(files: Sequence[ListFile]) -> None:
    """Refuse a compression bomb before any of it is parsed."""
    if file := _first_past(files, MAX_SOURCE_BYTES):
        raise _too_large(file.label)


def _first_past(files: Sequence[ListFile], limit: int) -> ListFile | None:
    for file in files:
        limit -= file.lines().size(limit)
        if limit < 0:
            return file
    return None


def _read_all(files: Sequence[ListFile], digests: Sequence[str], builder: Builder) -> list[Report]:
    reports: list[Report] = []
    refusals = []
    for file, digest in zip(files, digests, strict=True):
        builder.begin_file(reports[-1].lines if reports else 0)
        try:
            reports.append(read_file(file.lines(), file.options, builder))
        except RuleError as error:
            refusals.append(str(error))
        # Or the cache would hold one content under the key of another.
        if file.sha256() != digest:
            raise StillChanging(f"{file.label} keeps changing while it is read.")
    if refusals:
        raise RuleError("\n".join(refusals))
    return reports


def _identity(source: Source) -> str:
    facts = (source.path, source.options, () if source.is_remote else source.folders)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def _too_large(label: str) -> RuleError:
    return RuleError(f"{label} takes its source past the limit of 2 GiB after decompression.")
