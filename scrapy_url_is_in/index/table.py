"""A compiled table: a trie of keys, and for each key the positions and kinds of its rules.

A kind below `FORMS` is the number of a `Form`, and the rest are `FORMS` plus the number of a
record. Most keys have one rule in some form, and cost five bytes beside the trie. The others
point into an overflow array of ``count, position, kind, position, kind...``.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence

from marisa_trie import HUGE_CACHE, Trie

FORMS = 255
SECTIONS = 4

_OVERFLOWS = FORMS


def pack_table(
    keys: list[str], positions: Iterable[int], kinds: Iterable[int], file_starts: list[int]
) -> list[bytes]:
    # Nested tries would save three bytes a name, but are slower to build and to read.
    trie = Trie(keys, num_tries=1, cache_size=HUGE_CACHE)
    slots = array("I", bytes(4 * len(trie)))
    forms = bytearray(len(trie))
    crowded: dict[int, dict[tuple[int, int], int]] = {}
    for slot, position, kind in zip(map(trie.key_id, keys), positions, kinds, strict=True):
        if kind < FORMS and not slots[slot]:
            slots[slot], forms[slot] = position, kind
            continue
        if slot not in crowded:
            first = slots[slot]
            crowded[slot] = {(bisect_left(file_starts, first), forms[slot]): first} if first else {}
            slots[slot], forms[slot] = position, _OVERFLOWS
        # Of a file's equal rules, only the last can win.
        rules, rule = crowded[slot], (bisect_left(file_starts, position), kind)
        rules[rule] = max(position, rules.get(rule, 0))
    overflow = array("I")
    for slot, rules in crowded.items():
        slots[slot] = len(overflow)
        overflow.append(len(rules))
        for (_, kind), position in rules.items():
            overflow.extend((position, kind))
    return [trie.tobytes(), slots.tobytes(), bytes(forms), overflow.tobytes()]


class Table:
    def __init__(self, sections: Sequence[memoryview]) -> None:
        self._mapped, slots, self._forms, overflow = sections  # The trie does not keep its bytes.
        self.trie = Trie().map(self._mapped)
        self._slots = slots.cast("I")
        self._overflow = overflow.cast("I")

    def rules_at(self, slot: int) -> Iterable[tuple[int, int]]:
        """Return the position and the kind of each rule of the key whose id is *slot*."""
        form, start = self._forms[slot], self._slots[slot]
        if form != _OVERFLOWS:
            return ((start, form),)
        overflow = self._overflow
        if overflow[start] == 1:
            return ((overflow[start + 1], overflow[start + 2]),)
        numbers = iter(overflow[start + 1 : start + 1 + 2 * overflow[start]])
        return zip(numbers, numbers, strict=True)
