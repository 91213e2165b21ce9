"""Pattern syntax: text in, a `Pattern` out, or `Unreadable` with the reason."""

import re
from ipaddress import ip_network
from typing import NamedTuple

from scrapy_url_is_in.rules.pathsyntax import pasted_paths, prefix_paths
from scrapy_url_is_in.rules.patterns import Hosts, Paths, Pattern, Reach
from scrapy_url_is_in.urls import DEFAULT_PORTS, Unreadable
from scrapy_url_is_in.urls.addresses import address_bits, is_address, network_bits
from scrapy_url_is_in.urls.hosts import read_authority, site_of

SURT = re.compile(r"(?:[\w-]+,)+|[\w-]+(?:,[\w-]+)*(?::\d+)?\)(?:/.*)?")

_URL = re.compile(r"(?:(?:([a-z][a-z0-9+-]*|\*):)?(//))?([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_NETWORK = re.compile(
    r"(?:[0-9]+(?:\.[0-9]+){3}|[0-9a-fA-F.]*:[0-9a-fA-F.]*:[0-9a-fA-F:.]*)/[0-9.]+"
)
# "2024", "10.1" and ranges are no host that their writer had in mind.
_STRAY_NUMBERS = re.compile(r"[0-9]{1,7}\.?|[0-9]+(?:\.[0-9]+){1,2}\.?|[0-9.]*-[0-9.-]*|[-_.]+")


class Style(NamedTuple):
    """What a line's place in its file adds to the meaning of its pattern."""

    list_line: bool = False
    wide: bool = False
    subdomains: bool = True


def parse_pattern(text: str, style: Style, *, as_url: bool = False) -> Pattern:
    """Read *text*. With *as_url*, a plain name is read as if it had a scheme."""
    if "," in text or ")" in text:
        if SURT.fullmatch(text):
            return parse_surt(text, subdomains=style.subdomains)
    elif _NETWORK.fullmatch(text):
        return _parse_network(text)
    exact = text.startswith("=")
    parts = _URL.fullmatch(text.removeprefix("="))
    assert parts  # Each group may be empty.
    scheme, slashes, authority, target = parts.groups()
    if "@" in authority:
        credentials, _, authority = authority.rpartition("@")
        if not slashes and (":" not in credentials or credentials.startswith("mailto:")):
            raise Unreadable("an e-mail address names no host")
    if not slashes and _STRAY_NUMBERS.fullmatch(authority):
        raise Unreadable("an address has four parts, and a range is written as 10.0.0.0/8")
    if authority == "*" and target.startswith("?"):
        target = f"/*{target}"
    paths = pasted_paths(target)
    pattern = _parse_hosts(
        f"={authority}" if exact else authority,
        paths,
        style,
        as_url=as_url or bool(slashes or target),
    )
    if _is_dotless_before_path(pattern, authority, target) and not exact:
        raise Unreadable("its host has no dot. If that is meant, start with =")
    if scheme and pattern.port == DEFAULT_PORTS.get(scheme.lower()):
        return pattern._replace(port=None)
    return pattern


def parse_surt(text: str, *, subdomains: bool = True, page: bool = False) -> Pattern:
    """Read ``com,example)/docs`` or ``com,example,``. A SURT is never read wide."""
    labels, closed, target = text.partition(")")
    authority = authority_of_surt(labels)
    if not closed:
        return exact_pattern(Reach.SUBDOMAINS, authority)
    paths = prefix_paths(target, page=page)
    return exact_pattern(Reach.DOMAIN if subdomains and not paths else Reach.SITE, authority, paths)


def authority_of_surt(text: str) -> str:
    """Turn ``com,example:8080`` into ``example.com:8080``."""
    labels, colon, port = text.partition(":")
    return ".".join(reversed(labels.rstrip(",").split(","))) + colon + port


def without_default_port(authority: str, scheme: str | None) -> str:
    port = DEFAULT_PORTS.get(scheme.lower()) if scheme else None
    return authority.removesuffix(f":{port}") if port else authority


def exact_pattern(reach: Reach, authority: str, paths: Paths | None = None) -> Pattern:
    """Return the pattern for *authority*, which has the given *reach* unless it is an address."""
    if authority.count(":") > 1 and not authority.startswith("["):
        authority = f"[{authority}]"
    host, port = read_authority(authority)
    if is_address(host):
        return Pattern(Hosts(Reach.NETWORK, address_bits(host)), port, paths)
    return Pattern(Hosts(reach, host), port, paths)


def _parse_network(text: str) -> Pattern:
    try:
        return Pattern(Hosts(Reach.NETWORK, network_bits(ip_network(text, strict=False))))
    except ValueError:
        raise Unreadable("it is not a network. For a path, start with http://") from None


def _parse_hosts(authority: str, paths: Paths | None, style: Style, *, as_url: bool) -> Pattern:
    if authority == "*" or authority.startswith("*:"):
        return Pattern(Hosts(Reach.ANY, ""), read_authority(f"x{authority[1:]}")[1], paths)
    prefix = authority[: _prefix_length(authority)]
    if "*" in authority[len(prefix) :]:
        raise Unreadable("a host takes * only as its whole first label")
    hosts, port, _ = exact_pattern(Reach.DOMAIN, authority[len(prefix) :])
    if hosts.reach == Reach.NETWORK:
        return Pattern(hosts, port, paths)
    name = hosts.name
    is_www = site_of(name) != name
    if prefix == "=":
        reach = Reach.HOST
    elif prefix:
        reach = Reach.DOMAIN if prefix == "." and style.list_line else Reach.SUBDOMAINS
    elif paths or (as_url and not style.subdomains):
        reach = Reach.SITE
    elif not style.subdomains or (style.list_line and "." not in name):
        reach = Reach.HOST
    else:
        reach = Reach.DOMAIN_AND_SITE if as_url and is_www else Reach.DOMAIN
    can_widen = reach in (Reach.SUBDOMAINS, Reach.SITE) or (reach == Reach.DOMAIN and is_www)
    return Pattern(Hosts(reach, name, style.wide and style.subdomains and can_widen), port, paths)


def _prefix_length(authority: str) -> int:
    return 2 if authority.startswith("*.") else int(authority.startswith(("=", ".")))


def _is_dotless_before_path(pattern: Pattern, authority: str, target: str) -> bool:
    """Spot a mistyped scheme or a relative path: ``https:/a.example``, ``docs/intro``."""
    reach, name, _ = pattern.hosts
    named = reach not in (Reach.ANY, Reach.NETWORK) and not _prefix_length(authority)
    return bool(target) and named and "." not in name and name != "localhost"
