"""Lines of a hosts file: ``0.0.0.0 a.example b.example``."""

from ipaddress import IPv4Address, IPv6Address, ip_address

from scrapy_url_is_in.formats.damaged import read_damaged
from scrapy_url_is_in.formats.reading import Reading
from scrapy_url_is_in.rules.syntax import parse_pattern
from scrapy_url_is_in.urls import Unreadable

_BOILERPLATE = frozenset(
    {"localhost", "local", "localhost.localdomain", "broadcasthost", "0.0.0.0"}
)


def read_line(reading: Reading, number: int, text: str) -> bool:
    """Read *text* if it is a line of a hosts file, and return whether it is."""
    address, *names = text.split()
    if not names or _address(address) is None:
        return False
    names = [name for name in names if not _is_boilerplate(name.lower())]
    if names and not is_sinkhole(address):
        return False
    read_names(reading, number, names)
    return True


def read_names(reading: Reading, number: int, names: list[str]) -> None:
    """Read the names of a DNS list as list lines that keep their exact meaning."""
    style = reading.style(wide=False)
    for name in names:
        try:
            reading.rule(number, name, parse_pattern(name, style))
        except Unreadable as error:
            read_damaged(reading, number, name, error, style)


def is_sinkhole(text: str) -> bool:
    """Tell whether *text* is an address that leads nowhere."""
    address = _address(text)
    return address is not None and (address.is_loopback or address.is_unspecified)


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address("0.0.0.0" if text == "0" else text)
    except ValueError:
        return None


def _is_boilerplate(name: str) -> bool:
    return name in _BOILERPLATE or (name.startswith("ip6-") and "." not in name)
