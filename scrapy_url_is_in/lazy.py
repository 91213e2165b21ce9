"""Put off imports and the compiling of regexes, most of which a usual crawl never needs."""

import re
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import AnyStr, cast


def importer(package: str, modules: Mapping[str, str]) -> Callable[[str], object]:
    """Return a ``__getattr__`` for *package*. *modules* gives the module that has each name."""

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    return find


def regex(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return what has the methods of ``re.compile(source, flags)``, and compiles on first use."""
    return cast(re.Pattern[AnyStr], _Regex(source, flags))


class _Regex:
    def __init__(self, source: str | bytes, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):  # Such as those that copying looks for.
            raise AttributeError(name)
        value: object = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, value)
        return value
