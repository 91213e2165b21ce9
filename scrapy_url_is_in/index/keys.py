"""The keys of the SURT trie: a group, the literal start of a path, and perhaps a parameter."""

from collections.abc import Iterator

from scrapy_url_is_in.rules import Rule
from scrapy_url_is_in.rules.patterns import STAR, Ending, Paths, Pattern
from scrapy_url_is_in.urls.paths import read_query

# The last letter of a group. In the plain ones, a rule's key says all that it covers.
PLAIN_TREES = "T"
"""Paths that end at a segment, with no port, wildcard or query."""
PLAIN_QUERIES = "Q"
"""One page with one value of one parameter, such as ``watch?v=abc``."""
_OTHERS = "-"

Shape = tuple[str, bool]
"""A parameter's name, and whether a rule takes more than one value of it.

The first rule of each shape is filed under its path, and tells which parameters of a URL to look
up. The others are filed under a parameter. From `MAX_SHAPES` on, all parameters are looked up.
"""
MAX_SHAPES = 16


def group_of(pattern: Pattern) -> str:
    """Return the start of the key that the path rules for the same hosts share."""
    (reach, name, wide), port, paths = pattern
    assert paths
    kind = _OTHERS
    if not (port or STAR in paths.text):
        if paths.ending == Ending.TREE and not paths.parameters:
            kind = PLAIN_TREES
        elif paths.ending == Ending.PAGE and len(paths.parameters) == 1:
            kind = _OTHERS if STAR in "".join(paths.parameters[0]) else PLAIN_QUERIES
    return f"{name}){reach:d}{wide:d}{kind}"


def shapes_of(paths: Paths | None) -> dict[Shape, str]:
    """Return each parameter that a rule can be filed under, and its value or `STAR`."""
    return {
        (name, STAR in value): STAR if STAR in value else value
        for name, value in (paths.parameters if paths else ())
        if STAR not in name
    }


def parameter_key(path_key: str, name: str, value: str) -> str:
    return f"{path_key} {name!a}={value!a}"  # No normal path has a space.


def parameter_keys(path_key: str, filed: list[Rule], query: str) -> Iterator[str]:
    """Yield the keys of the rules that may cover *query*, beside those *filed* at *path_key*."""
    shapes = {shape for rule in filed for shape in shapes_of(rule.covers.paths)}
    present = read_query(query) if shapes else {}
    if len(shapes) >= MAX_SHAPES:
        shapes = {(name, any_value) for name in present for any_value in (False, True)}
    for name, any_value in shapes:
        if name in present:
            for value in (STAR,) if any_value else present[name]:
                yield parameter_key(path_key, name, value)
