"""The syntax of what follows the host in a pattern."""

import re

from scrapy_url_is_in.rules.patterns import STAR, Ending, Paths
from scrapy_url_is_in.urls import Unreadable, split_target
from scrapy_url_is_in.urls.paths import careful_path, normal_parameter, normal_path

_ESCAPED_STAR = "%ef%bf%bf"
_STARS = re.compile(r"\*+")
_TRACKING = re.compile(r"utm_[^=]*=|fbclid=|gclid=", re.IGNORECASE)
_EMPTY_FRAGMENTS = ("", "/", "!/")


def pasted_paths(target: str) -> Paths | None:
    """Read a path, query and fragment in the rule syntax. ``None`` stands for all paths."""
    if not target:
        return None
    target, _, fragment = target.partition("#")
    page = target.endswith("$") or fragment not in _EMPTY_FRAGMENTS
    path, query = split_target(target.removesuffix("$"))
    pairs = query.split("&")
    if "*" not in target:
        pairs = [pair for pair in pairs if not _TRACKING.match(pair)]
    return make_paths(path, Ending.PAGE if page else Ending.TREE, pairs)


def prefix_paths(target: str, *, page: bool = False) -> Paths | None:
    """Read a plain prefix, in which a star before the end stands for itself."""
    path, query = split_target(target.rstrip("*").replace("*", "%2A"))
    return make_paths(path, Ending.PAGE if page else Ending.PREFIX, query.split("&"))


def make_paths(path: str, ending: Ending, pairs: list[str]) -> Paths | None:
    """Normalise a *path* and query *pairs* as written, with ``*`` for wildcards."""
    parameters = tuple(sorted({_parameter(pair) for pair in pairs if pair}))
    if parameters:
        ending = Ending.PAGE
    if ending == Ending.PREFIX:
        path = f"{path or '/'}*"
    text = _normal(path)
    if path.endswith("*") and text.endswith(STAR):
        text = text[:-1]
        ending = Ending.TREE if text.endswith("/") else Ending.PREFIX
    if ending == Ending.TREE:
        text = text.removesuffix("/")
    return Paths(text, ending, parameters) if text or parameters else None


def _normal(path: str) -> str:
    if "*" in path:
        marked = _STARS.sub(_ESCAPED_STAR, path)
        return careful_path(marked, allow_ambiguous=True).replace(_ESCAPED_STAR, STAR)
    try:
        return normal_path(path)
    except Unreadable:
        # The rule makes its host one with path rules, where such a URL is refused anyway.
        return careful_path(path, allow_ambiguous=True)


def _parameter(pair: str) -> tuple[str, str]:
    name, equals, value = _STARS.sub(STAR, pair).partition("=")
    return normal_parameter(name), normal_parameter(value) if equals else STAR
