"""IP addresses: their odd spellings, and networks as prefixes of a string of bits."""

import re
from ipaddress import IPv4Address, IPv4Network, IPv6Network, ip_address

_NUMBER = r"(?:0x[0-9a-f]*|0[0-7]*|[1-9][0-9]*)"
_NUMBERS = re.compile(rf"{_NUMBER}(?:\.{_NUMBER}){{0,3}}")


def ipv4_of(name: str) -> str | None:
    """Return the dotted address that resolvers take a lower-case *name* for, if any."""
    if not _NUMBERS.fullmatch(name):
        return None
    *octets, rest = map(_value, name.split("."))
    if max(octets, default=0) > 255 or rest >= 256 ** (4 - len(octets)):
        return None
    return str(IPv4Address(bytes(octets) + rest.to_bytes(4 - len(octets), "big")))


def is_address(host: str) -> bool:
    """Tell a normal address from a normal name."""
    return ":" in host or (host[-1:].isdigit() and ipv4_of(host) is not None)


def address_bits(host: str) -> str:
    """Return ``4:`` or ``6:`` and the bits of an address. Each network it is in is a prefix."""
    address = ip_address(host)
    return f"{address.version}:{int(address):0{address.max_prefixlen}b}"


def network_bits(network: IPv4Network | IPv6Network) -> str:
    """Return the prefix that `address_bits` gives all addresses of *network*."""
    first, length = network.network_address, network.prefixlen
    if mapped := getattr(first, "ipv4_mapped", None):
        first, length = mapped, length - 96
    return address_bits(str(first))[: 2 + length]


def network_of(bits: str) -> IPv4Network | IPv6Network:
    """Undo `network_bits`."""
    kind, width = (IPv4Network, 32) if bits[0] == "4" else (IPv6Network, 128)
    return kind((int(bits[2:].ljust(width, "0"), 2), len(bits) - 2))


def _value(number: str) -> int:
    if number.startswith("0x"):
        return int(number[2:] or "0", 16)
    return int(number, 8 if number.startswith("0") else 10)
