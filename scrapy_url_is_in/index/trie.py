"""A prefix trie from strings to values."""

from collections.abc import Mapping
from typing import Generic, TypeVar

from marisa_trie import Trie

Value = TypeVar("Value")


class PrefixTrie(Generic[Value]):
    def __init__(self, values: Mapping[str, Value]) -> None:
        self._values = values
        self._trie = Trie(values)

    def get(self, key: str) -> Value | None:
        return self._values.get(key)

    def along(self, text: str) -> list[tuple[str, Value]]:
        """Return each key that *text* starts with, and its value."""
        return [(key, self._values[key]) for key in self._trie.prefixes(text)]
