"""The ways in which a pattern might be written, the plainest first."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from scrapy_url_is_in.rules.patterns import STAR, Ending, Hosts, Paths, Pattern, Reach
from scrapy_url_is_in.urls.addresses import network_of

_PREFIXES: dict[int, tuple[str, ...]] = {
    Reach.DOMAIN: ("", "."),
    Reach.DOMAIN_AND_SITE: ("https://", "http://"),  # One of them keeps the port.
    Reach.SUBDOMAINS: ("*.",),
    Reach.SITE: ("",),
    Reach.HOST: ("=",),
}
_TRACKING = re.compile(r"\A(?:u(?=tm_)|f(?=bclid)|g(?=clid))")
# First what can stand for itself in most places, then what always can.
_SAFE_IN_PATHS = ("/%!$&'()+,:;=@[]", "/%")


def candidates(pattern: Pattern) -> Iterator[str]:
    hosts, port, paths = pattern
    after = f":{port}" if port else ""
    for safe in _SAFE_IN_PATHS if paths else _SAFE_IN_PATHS[:1]:
        target = _target(paths, safe) if paths else ""
        for authority in _authorities(hosts, is_alone=not (port or paths)):
            yield authority + after + target
        # A SURT is the only way to write a ban in a deny list that is not read wide.
        surt = ",".join(reversed(hosts.name.split(".")))
        if hosts.reach == Reach.SUBDOMAINS:
            yield f"{surt},"
        elif hosts.reach in (Reach.DOMAIN, Reach.SITE):
            yield f"{surt}{after}){_surt_target(paths, safe) if paths else '/'}"


def _authorities(hosts: Hosts, *, is_alone: bool) -> list[str]:
    if hosts.reach == Reach.ANY:
        return ["*"]
    if hosts.reach != Reach.NETWORK:
        return [prefix + hosts.name for prefix in _PREFIXES[hosts.reach]]
    network = network_of(hosts.name)
    if network.num_addresses > 1:
        return [str(network)]
    address = str(network.network_address)
    host = f"[{address}]" if network.version == 6 else address
    # Without a scheme, a path such as /8 would make it a network.
    return [address, host] if is_alone else [host, f"http://{host}", f"https://{host}"]


def _target(paths: Paths, safe: str) -> str:
    text, ending, parameters = paths
    path = _escaped(text, safe)
    if ending == Ending.PREFIX:
        path += "*"
    elif ending == Ending.TREE and parameters:
        path += "/*"
    elif text.endswith(STAR):  # A last star alone would make it a prefix.
        path += "/"
    return path + (_query(paths) or "$" * (ending == Ending.PAGE))


def _surt_target(paths: Paths, safe: str) -> str:
    return _escaped(paths.text, safe) + "/" * (paths.ending == Ending.TREE) + _query(paths)


def _query(paths: Paths) -> str:
    pairs = (
        # A tracking parameter is ignored, unless it is in disguise.
        _TRACKING.sub(lambda letter: f"%{ord(letter[0]):x}", _escaped(name, "[]"))
        + ("" if value == STAR and name else f"={_escaped(value, '/:')}")
        for name, value in paths.parameters
    )
    return f"?{'&'.join(pairs)}" if paths.parameters else ""


def _escaped(text: str, safe: str) -> str:
    return "*".join(quote(part, safe, errors="surrogateescape") for part in text.split(STAR))
