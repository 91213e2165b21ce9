"""Where lines come from: files, folders, globs, packages, inline lines and HTTP."""

import codecs
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from scrapy_url_is_in.errors import RuleError, suggestion
from scrapy_url_is_in.formats import READERS
from scrapy_url_is_in.formats.reading import Options
from scrapy_url_is_in.formats.words import VERDICTS
from scrapy_url_is_in.rules import ALLOWED, DISALLOWED
from scrapy_url_is_in.text import printable, safe, shown

Role = Literal["deny", "rules", "allow"]
ROLES: tuple[Role, ...] = get_args(Role)
SourceSpec = str | os.PathLike[str] | Mapping[str, Any]
SourceSpecs = SourceSpec | Iterable[SourceSpec] | None

KEY_TYPES: dict[str, tuple[type, ...]] = {
    "path": (str, os.PathLike),
    "lines": (list, tuple, str),
    "name": (str,),
    "verdict": (str,),
    "subdomains": (bool,),
    "action": (str,),
    "format": (str,),
    "column": (str, int),
    "encoding": (str,),
    "strict": (bool,),
    "refresh": (int, float),
    "timeout": (int, float),
}


@dataclass(frozen=True)
class Source:
    """One checked entry of a setting."""

    role: Role
    options: Options
    path: str = field(default="", repr=False)
    """Empty for inline lines. A URL's may hold a secret: show `label` instead."""
    text: str = field(default="", repr=False)
    name: str | None = None
    tags: bool = False
    refresh: float = 3600
    timeout: float = 30
    folders: tuple[Path, ...] = ()
    """Where a relative path is tried, in order."""
    scope: int = 0
    """A URL must be allowed by a source of each scope."""

    @property
    def is_remote(self) -> bool:
        return self.path.lower().startswith(("http://", "https://"))

    @property
    def label(self) -> str:
        label = safe(self.path)
        if "://" in self.path:  # A query may hold a secret too.
            return label.partition("?")[0].partition("#")[0]
        return label or f"<{self.name}>"


def parse_sources(
    role: Role, specs: SourceSpecs, *, folders: Sequence[Path] = (), scope: int = 0
) -> list[Source]:
    """Check what a user gave for one setting: a source, or a list of them."""
    if specs is None:
        return []
    if isinstance(specs, str | bytes | os.PathLike | Mapping) or not isinstance(specs, Iterable):
        specs = [specs]
    places = tuple(dict.fromkeys(folders)) or (Path.cwd(),)
    return [
        _parse(role, _keys(spec), number, places, scope) for number, spec in enumerate(specs, 1)
    ]


def default_options(role: Role) -> Options:
    """Return how a file in *role* is read, if its source has no keys."""
    return Options(ALLOWED if role == "allow" else DISALLOWED, deny_list=role == "deny")


def inline_name(role: Role, number: int) -> str:
    return f"inline-{role}" if number == 1 else f"inline-{role}-{number}"


def _keys(spec: object) -> dict[str, Any]:
    if isinstance(spec, str | os.PathLike):
        spec = {"path": spec}
    if not isinstance(spec, Mapping):
        raise RuleError(f"A source is a path, a URL or a dict, not {type(spec).__name__}.")
    keys = {key: value for key, value in spec.items() if value is not None}
    for key, value in keys.items():
        if key not in KEY_TYPES:
            raise RuleError(f"Unknown source key {key!r}. {suggestion(str(key), KEY_TYPES)}")
        if not isinstance(value, KEY_TYPES[key]):
            expected = " or ".join(kind.__name__ for kind in KEY_TYPES[key])
            raise RuleError(f'The source key "{key}" takes {expected}, not {shown(repr(value))}.')
    if ("path" in keys) == ("lines" in keys):
        raise RuleError('A source has either "path" or "lines".')
    if keys.get("path") == "":
        raise RuleError("A source's path is empty.")
    return keys


def _parse(
    role: Role, keys: dict[str, Any], number: int, folders: tuple[Path, ...], scope: int
) -> Source:
    tags = _choice(keys, "action", ["drop", "tag"]) == "tag"
    if tags and role != "deny":
        raise RuleError('"action": "tag" is for deny lists. For the rest, set URL_IS_IN_ACTION.')
    for key in ("refresh", "timeout"):
        if not 0 < keys.get(key, 1) < 1e9:
            raise RuleError(f'The source key "{key}" takes a number of seconds above 0.')
    defaults = default_options(role)
    options = defaults._replace(
        verdict=VERDICTS.get(_choice(keys, "verdict", VERDICTS) or "", defaults.verdict),
        subdomains=keys.get("subdomains", True),
        format=_choice(keys, "format", READERS),
        column=keys.get("column"),
        encoding=_encoding(keys) if "path" in keys else None,
        strict=keys.get("strict", False),
    )
    path = os.fspath(keys.get("path", ""))
    return Source(
        role,
        options,
        path=path.strip() if "://" in path else path,
        text=_text(keys.get("lines", "")),
        name=printable(keys.get("name", ""))
        or (inline_name(role, number) if "lines" in keys else None),
        tags=tags,
        refresh=keys.get("refresh", Source.refresh),
        timeout=keys.get("timeout", Source.timeout),
        folders=folders,
        scope=scope if role == "allow" else 0,
    )


def _choice(keys: dict[str, Any], key: str, choices: Iterable[str]) -> str | None:
    value: str | None = keys[key].lower() if key in keys else None
    if value is not None and value not in choices:
        raise RuleError(f'Unknown "{key}" {value!r} in a source. {suggestion(value, choices)}')
    return value


def _encoding(keys: dict[str, Any]) -> str | None:
    if "encoding" not in keys:
        return None
    try:
        "".encode(keys["encoding"])  # Unlike lookup(), this refuses codecs such as "zip".
    except (LookupError, ValueError):
        raise RuleError(f'Unknown "encoding" {keys["encoding"]!r} in a source.') from None
    return codecs.lookup(keys["encoding"]).name


def _text(lines: str | Sequence[object]) -> str:
    if isinstance(lines, str):
        return lines
    try:
        return "\n".join(str.rstrip(line, "\r\n") for line in lines)  # type: ignore[arg-type]
    except TypeError:
        raise RuleError('The source key "lines" takes a list of strings.') from None
