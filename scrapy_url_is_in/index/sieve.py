"""Three bits for each domain that has rules, so that most hosts are cleared without a look-up.

A domain here is a name's last two labels, which it shares with all its parents but the last.
"""

from collections.abc import Iterable
from itertools import combinations, cycle, islice
from zlib import crc32

EVERYTHING = b"\xff"
"""The sieve of an index with rules for ``*`` or a top-level domain."""

MASKS = bytes(map(sum, islice(cycle(combinations([1 << bit for bit in range(8)], 3)), 256)))
"""The top byte of a domain's hash picks its bits. They share a byte, and so a cache line."""

_BYTES_PER_DOMAIN = 2  # One unlisted domain in fifty gets through.


def domain_hash(name: str) -> int:
    return crc32(name[name.rfind(".", 0, name.rfind(".")) + 1 :].encode())


def make_sieve(digests: Iterable[int], count: int) -> bytes:
    size = _BYTES_PER_DOMAIN * count + 509
    sieve = bytearray(size)
    for digest in digests:
        sieve[digest % size] |= MASKS[digest >> 24]
    return bytes(sieve)


def may_hold(sieve: bytes, digest: int) -> bool:
    mask = MASKS[digest >> 24]
    return sieve[digest % len(sieve)] & mask == mask
