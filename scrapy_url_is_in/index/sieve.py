"""A bit for each domain that has rules, so that most hosts are cleared without a look-up.

A domain here is a name's last two labels, which it shares with all its parents but the last.
"""

from collections.abc import Iterable
from zlib import crc32

EVERYTHING = b"\xff"
"""The sieve of an index with rules for ``*`` or a top-level domain."""

_BYTES_PER_DOMAIN = 2  # One unlisted domain in sixteen gets through.


def domain_hash(name: str) -> int:
    return crc32(name[name.rfind(".", 0, name.rfind(".")) + 1 :].encode())


def make_sieve(digests: Iterable[int], count: int) -> bytes:
    size = _BYTES_PER_DOMAIN * count + 509
    sieve = bytearray(size)
    for digest in digests:
        sieve[digest % size] |= 1 << (digest >> 29)
    return bytes(sieve)


def may_hold(sieve: bytes, digest: int) -> int:
    return sieve[digest % len(sieve)] >> (digest >> 29) & 1
