"""The keys of the SURT trie: a group, the literal start of a path, and perhaps a parameter."""

from collections.abc import Iterator
from functools import lru_cache
from zlib import crc32

from scrapy_url_is_in.rules.patterns import STAR, Ending, Pattern
from scrapy_url_is_in.urls.paths import read_query

PLAIN_TREES = "T"
"""The last letter of a group whose rules have no port, wildcard or query, and end at a segment.

The key of such a rule says all that it covers.
"""


def group_of(pattern: Pattern) -> str:
    """Return the start of the key that the path rules for the same hosts share."""
    (reach, name, wide), port, paths = pattern
    assert paths
    is_plain = paths.ending == Ending.TREE and not (port or paths.parameters or STAR in paths.text)
    return f"{name}){reach:d}{wide:d}{PLAIN_TREES if is_plain else '-'}"


def parameter_suffix(name: str, value: str) -> str:
    # No normal path has a space. Two parameters with one hash only make one more candidate.
    return f" {crc32(f'{name}={value}'.encode(errors='surrogatepass')):x}"


def parameter_keys(path_key: str, query: str) -> Iterator[str]:
    """Yield the keys below *path_key* under which a rule that covers *query* may be filed."""
    return map(path_key.__add__, _suffixes(query))


@lru_cache(maxsize=1)  # Each key along a path asks again.
def _suffixes(query: str) -> list[str]:
    parameters = read_query(query).items()
    return [parameter_suffix(name, one) for name, values in parameters for one in (STAR, *values)]
