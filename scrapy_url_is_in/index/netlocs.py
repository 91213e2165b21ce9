"""The netloc dict: a hash table over an index's bytes, and the look-up of usual URLs in it.

Cython compiles this module with the C types in ``netlocs.pxd`` and checks every subscript. Without
a C compiler it runs as it stands. The names lie one after another, each ended by a byte that tells
its kind. A slot of the table has a tag from the name's hash and the offset of that byte. A name is
hashed from its end, so one pass over a host gives the hash of each name that it lies below.

Probing is linear, and starts at a multiple of eight. As in a Swiss table, those eight tags are
first compared at once, which rules out most names in one step.
"""

from __future__ import annotations

from array import array
from typing import Any

IS_COMPILED = not __file__.endswith((".py", ".pyc"))

# The bytes that end a name.
TREES = 9  # Some paths are covered on the name and its subdomains, and a second table has them.
DOMAIN = 10  # A line of a batch, which covers the name and its subdomains.
HOST = 11  # A line of a batch, which covers the name alone.
FILED_DOMAIN = 12  # Other rules are filed here, and one of them covers all of the name.
FILED = 13  # Other rules are filed here.

# What a table's rule for all of a name does to a URL. A positive number is the bit of its scope.
DROPS = -1
UNDECIDED = 0

# The answers of a look-up.
DISALLOWED = 0
ALLOWED = 1
UNLISTED = 2  # No rule names the host, but there are rules for any host.
UNSURE = 3

# Python cannot see a C variable, so the compiled code has its own copies of these.
_TREES, _HOST, _FILED_DOMAIN, _FILED = TREES, HOST, FILED_DOMAIN, FILED
_DROPS, _DISALLOWED, _UNSURE = DROPS, DISALLOWED, UNSURE

_BASIS = 2166136261  # These two are the constants of the 32-bit FNV-1a hash.
_PRIME = 16777619
_LOW = 0xFFFFFFFF
_EACH_BYTE = 0x0101010101010101
_IS_IN_NAME = bytes([byte in b"abcdefghijklmnopqrstuvwxyz0123456789-_." for byte in range(256)])
# A path of these bytes, in which no segment is empty or starts with a dot, is normal but for case.
_IS_IN_PATH = bytes([32 < byte < 127 and byte not in b"#%(;?\\" for byte in range(256)])
_FOLDED = bytes(range(256)).lower().replace(b"/", b"\\")
_MAX_URL = 65_536
_MAX_NAME = 253
_SIEVED_FROM = 5  # With this many small tables, one sieve stands before them all.
_SMALL = 200_000
_ROWS = 1 << 7  # How many URLs of a column are screened together.
_PROBES = 8 * _ROWS  # Each is a row and a digest, for a name that the row's host is or lies below.


def _mixed(state: int) -> int:
    return ((state ^ (state >> 15)) * 0x2C1B3C6D) & _LOW


def _hash(data: bytes, start: int, end: int) -> int:
    """Hash the last name before *end*. Of ``www/x`` that is ``x``."""
    state = _BASIS
    while end > start and data[end - 1] != 47:
        end -= 1
        state = ((state ^ data[end]) * _PRIME) & _LOW
    return _mixed(state)


def _tag(digest: int) -> int:
    return digest & 255 or 1  # A free slot has 0.


def _line_end(data: bytes, start: int) -> int:
    while data[start] > _FILED:
        start += 1
    return start


def _neighbour(slot: int, digest: int) -> int:
    """Return a name's second slot in a sieve. It is so near that one read of memory gets both."""
    return slot ^ (digest & 31 or 1)


def tree_name(site_and_path: bytes) -> bytes:
    """Return ``x/a/b`` backwards, so that the trees above it are like the names above a host."""
    return site_and_path.translate(_FOLDED)[::-1]


def _host_start(data: bytes, start: int, stop: int) -> int:
    """Return where the host starts after a plain ``http://`` or ``https://``, or else 0."""
    if stop - start < 8 or data[start] != 104 or data[start + 3] != 112:
        return 0
    if data[start + 1] != 116 or data[start + 2] != 116:  # With the two above, "http".
        return 0
    start += 8 if data[start + 4] == 115 else 7
    if data[start - 3] != 58 or data[start - 2] != 47 or data[start - 1] != 47:  # "://"
        return 0
    return start


def _host_end(data: bytes, start: int, stop: int) -> int:
    """Return where the host at *start* ends, or 0 if it takes the normaliser to read it."""
    end = start
    while end < stop and _IS_IN_NAME[data[end]]:
        end += 1
    if end < stop and data[end] not in (47, 63, 35):  # One of "/?#".
        return 0
    label = end
    while label > start and data[label - 1] != 46:  # A dot.
        label -= 1
    # A last label that starts with a letter is no part of an address.
    return 0 if end == label or data[label] < 97 or end - start > _MAX_NAME else end


def _path_end(data: bytes, start: int, stop: int) -> int:
    """Return where the path at *start* ends, or 0 if it takes the normaliser to read it."""
    while start < stop and _IS_IN_PATH[data[start]]:
        if data[start - 1] == 47 and data[start] in (46, 47):  # "/." or "//"
            return 0
        start += 1
    return start if start == stop or data[start] in (63, 35) else 0  # One of "?#".


def build_table(names: bytes, count: int) -> tuple[bytes, bytes]:
    """Return the tags and the offsets for up to *count* *names*, which start with a line break."""
    slots = 8 * (count * 7 // 32 + 1)  # Up to 4 in 7 are taken.
    tag_bytes, offset_array = bytearray(slots), array("I", [0]) * slots
    table = Table(names, tag_bytes, offset_array)
    tags, offsets = tag_bytes, offset_array
    start = 1
    while start < len(names):
        end = _line_end(names, start)
        if end > start:
            digest = _hash(names, start, end)
            slot = table._slot_of(names, start, end, digest)  # Of equal lines, the last is kept.
            tags[slot], offsets[slot] = _tag(digest), end
        start = end + 1
    return bytes(tag_bytes), offset_array.tobytes()


class Table:
    """The names of one index. Whatever the bytes are, nothing is read beyond them."""

    def __init__(self, names: Any, tags: Any, offsets: Any, trees: Table | None = None) -> None:
        """*trees* has the `tree_name` of each path that goes with a name of the kind `TREES`."""
        self._names, self._tags, self._offsets, self._trees = names, tags, offsets, trees
        self._eights = memoryview(tags).cast("Q")
        self.size = len(tags)

    def find(self, host: bytes) -> list[int]:
        """Return the offsets of the names that *host* is or lies below."""
        found: list[int] = []
        state = _BASIS
        for start in range(len(host) - 1, -1, -1):
            state = ((state ^ host[start]) * _PRIME) & _LOW
            if start == 0 or host[start - 1] == 46:
                self._kinds(host, start, len(host), _mixed(state), found)
        return found

    def without_known(self, lines: bytes) -> bytes:
        """Return *lines* with those emptied that this table has, kind and all."""
        kept = bytearray()
        start = known = 0
        while start < len(lines):
            end = _line_end(lines, start)
            # Two versions of a list mostly agree in order, so a line is sought after the last one.
            known += end + 1 - start
            if known >= len(self._names) or self._before(known + 1, lines, start, end + 1) > _FILED:
                slot = self._slot_of(lines, start, end, _hash(lines, start, end))
                known = self._offsets[slot] if self._tags[slot] else 0
            if not known:
                kept += lines[start:end]
            kept.append(lines[end])
            start = end + 1
        return bytes(kept)

    def _is_in_a_tree(self, site_and_path: bytes) -> bool:
        name, state = tree_name(site_and_path), _BASIS
        for start in range(len(name) - 1, -1, -1):
            state = ((state ^ name[start]) * _PRIME) & _LOW
            if start == 0 or name[start - 1] == 92:
                digest = _mixed(state)
                if self._may_have(digest) and self._kinds(name, start, len(name), digest, None):
                    return True
        return False

    def _first_slot(self, digest: int) -> int:
        return (digest * self.size) >> 35 << 3

    def _may_have(self, digest: int) -> bool:
        """Tell whether the tag is among the slots that a probe would pass, eight at a time."""
        slot = self._first_slot(digest)
        for _ in range(self.size >> 3):
            others = self._eights[slot >> 3] ^ (_tag(digest) * _EACH_BYTE)
            if (others - _EACH_BYTE) & ~others & (_EACH_BYTE << 7):  # One of its bytes is 0.
                return True
            if self._tags[slot + 7] == 0:
                break
            slot = slot + 8 if slot + 8 < self.size else 0
        return False

    def _mark(self, probes: Any, count: int, doubts: bytearray, read: Any) -> None:
        """Mark the rows whose names this table may have, and bring those into the CPU's cache.

        A look-up mostly waits for memory. In loops as short as these, many reads wait at once.
        """
        for place in range(count):
            read[place] = self._tags[self._first_slot(probes[place] & _LOW)]
        hits = 0
        for place in range(count):
            digest = probes[place] & _LOW
            if self._may_have(digest):
                doubts[probes[place] >> 32] = 1
                slot = self._first_slot(digest)
                for _ in range(7):
                    slot += self._tags[slot] != _tag(digest)
                read[hits] = slot
                hits += 1
        for place in range(hits):
            read[place] = self._offsets[read[place]]
        for place in range(hits):
            read[place] = self._names[read[place]]

    def _kinds(self, data: bytes, start: int, end: int, digest: int, found: Any) -> int:
        """Return a bit for each kind of entry that a name has, and add its offsets to *found*."""
        kinds = 0
        slot = self._first_slot(digest)
        for _ in range(self.size):
            tag = self._tags[slot]
            if tag == 0:
                break
            if tag == _tag(digest):
                offset = self._offsets[slot]
                before = self._before(offset, data, start, end)
                if before <= _FILED or before == 47:
                    kinds |= 1 << (self._names[offset] & 15)
                    if found is not None:
                        found.append(offset)
            slot = slot + 1 if slot + 1 < self.size else 0
        return kinds

    def _slot_of(self, data: bytes, start: int, end: int, digest: int) -> int:
        """Return the slot of a whole line and its last byte, or else the free slot for it."""
        slot = self._first_slot(digest)
        for _ in range(self.size):
            tag = self._tags[slot]
            if tag == 0:
                break
            if tag == _tag(digest):
                offset = self._offsets[slot]
                if self._before(offset + 1, data, start, end + 1) <= _FILED:
                    break
            slot = slot + 1 if slot + 1 < self.size else 0
        return slot

    def _before(self, offset: int, data: bytes, start: int, end: int) -> int:
        """If the given bytes are stored just before *offset*, return the byte before them."""
        if offset <= end - start:
            return 255
        while end > start:
            end -= 1
            offset -= 1
            if self._names[offset] != data[end]:
                return 255
        return self._names[offset - 1]  # type: ignore[no-any-return]

    def sift(self, sieve: Any, bit: int) -> None:
        """Set *bit* in two slots of *sieve* for each name, as in a Bloom filter."""
        names, start = bytes(self._names), 1
        while start < len(names):
            end = _line_end(names, start)
            digest = _hash(names, start, end)
            slot = (digest * len(sieve)) >> 32
            sieve[slot] |= bit
            sieve[_neighbour(slot, digest)] |= bit
            start = end + 1


class Lookup:
    """The tables of a policy, which together decide on most URLs from the host alone."""

    def __init__(
        self, tables: list[Table], effects: list[int], unlisted: int, in_scope: int, scopes: int
    ) -> None:
        """Each table has an effect.

        The answer is *unlisted* for a host with no rules. It is *in_scope* for one that has only
        rules for all of a name, in all the *scopes*.
        """
        small = [number for number, table in enumerate(tables) if table.size < _SMALL]
        sieved = small if len(small) >= _SIEVED_FROM else []
        self._numbers = sorted(set(range(len(tables))) - set(sieved)) + sieved
        self._tables = [tables[number] for number in self._numbers]
        self._effects = array("q", [effects[number] for number in self._numbers])
        self._unsieved = len(tables) - len(sieved)
        self._unlisted, self._in_scope, self._scopes = unlisted, in_scope, scopes
        # A slot has 16 bits, each of which stands for every 16th table.
        sieve = array("H", [0]) * (sum([tables[number].size for number in sieved]) // 32 + 1) * 32
        for number in range(self._unsieved, len(tables)):
            self._tables[number].sift(sieve, 1 << (number & 15))
        self._sieve = sieve

    def answer(self, url: str) -> int:
        if len(url) > _MAX_URL:
            return _UNSURE
        try:
            data = str.encode(url)
        except UnicodeEncodeError:  # It has a lone surrogate.
            return _UNSURE
        return self._answer(data, 0, len(data))

    def answers(self, data: bytes, offsets: Any) -> bytearray:
        """Answer for each URL in *data*. They start at *offsets*, whose first one counts as 0."""
        answers = bytearray(len(offsets) - 1)
        probes, read = array("Q", [0]) * _PROBES, array("Q", [0]) * _PROBES
        for row in range(len(answers)):
            if not row & (_ROWS - 1):
                self._screen(data, offsets, row, answers, probes, read)
            start, stop = offsets[row] - offsets[0], offsets[row + 1] - offsets[0]
            if stop - start > _MAX_URL:
                answers[row] = _UNSURE
            else:
                answers[row] = self._answer(data, start, stop) if answers[row] else self._unlisted
        return answers

    def tables_with(self, host: bytes) -> list[int]:
        """Return the numbers of the tables that have *host*, or a name that it lies below."""
        found: list[int] = []
        self._look_up(host, 0, len(host), len(host), found)
        return found

    def _screen(
        self, data: bytes, offsets: Any, first_row: int, doubts: bytearray, probes: Any, read: Any
    ) -> None:
        """Mark each of the next rows in *doubts*, unless it has a usual host that no table has."""
        count = 0
        for row in range(first_row, min(first_row + _ROWS, len(doubts))):
            stop = offsets[row + 1] - offsets[0]
            first = _host_start(data, offsets[row] - offsets[0], stop)
            end = _host_end(data, first, stop) if first else 0
            doubts[row], state, start = not end, _BASIS, end
            while start > first:
                start -= 1
                state = ((state ^ data[start]) * _PRIME) & _LOW
                while start > first and data[start - 1] != 46:
                    start -= 1
                    state = ((state ^ data[start]) * _PRIME) & _LOW
                if data[start] == 46 or count == _PROBES:
                    doubts[row] = 1
                    break
                probes[count] = row << 32 | _mixed(state)
                count += 1
        for number in range(self._unsieved):
            table = self._tables[number]
            table._mark(probes, count, doubts, read)
        for place in range(count if self._unsieved < len(self._tables) else 0):
            doubts[probes[place] >> 32] |= self._sifted(probes[place] & _LOW) != 0

    def _sifted(self, digest: int) -> int:
        """Return the bits of the sieved tables that may have a name."""
        slot = (digest * len(self._sieve)) >> 32
        return self._sieve[slot] & self._sieve[_neighbour(slot, digest)]

    def _answer(self, data: bytes, start: int, stop: int) -> int:
        first = _host_start(data, start, stop)
        end = _host_end(data, first, stop) if first else 0
        return self._look_up(data, first, end, stop, None) if end else _UNSURE

    def _look_up(self, data: bytes, first: int, end: int, stop: int, found: Any) -> int:
        """The host lies from *first* to *end*, and the rest of the URL from there to *stop*."""
        is_unsure, scopes, state = False, 0, _BASIS
        for start in range(end - 1, first - 1, -1):
            state = ((state ^ data[start]) * _PRIME) & _LOW
            if start > first and data[start - 1] != 46:
                continue
            if data[start] == 46:  # A label is empty.
                return _UNSURE
            digest = _mixed(state)
            bits = self._sifted(digest)
            for number in range(len(self._tables) if bits else self._unsieved):
                if number >= self._unsieved and not bits >> (number & 15) & 1:
                    continue
                table = self._tables[number]
                if not table._may_have(digest):
                    continue
                kinds = table._kinds(data, start, end, digest, None)
                if start > first:
                    kinds &= ~(1 << _HOST)
                effect = self._effects[number]
                if kinds & 1 << _TREES and found is None:
                    kinds ^= 1 << _TREES
                    path_end = _path_end(data, end, stop)
                    if not path_end or table._trees is None:
                        is_unsure = True
                    elif table._trees._is_in_a_tree(data[start:path_end]):
                        if effect == _DROPS:
                            return _DISALLOWED
                        is_unsure = True
                if not kinds:
                    continue
                if found is not None:
                    found.append(self._numbers[number])
                elif effect == _DROPS and kinds != 1 << _FILED:
                    return _DISALLOWED
                elif effect > 0 and not kinds & (1 << _FILED | 1 << _FILED_DOMAIN):
                    scopes |= effect
                else:
                    is_unsure = True
        if is_unsure or (scopes and scopes != self._scopes):
            return _UNSURE
        return self._in_scope if scopes else self._unlisted
