"""Compare two rules without a URL: where they meet, and which wins there."""

from collections.abc import Iterator

from scrapy_url_is_in.rules import DISALLOWED, Match, Rule, winner
from scrapy_url_is_in.rules.patterns import STAR, Ending, Hosts, Paths, Pattern, Reach, ends_well
from scrapy_url_is_in.sources import Role
from scrapy_url_is_in.urls.hosts import parents, site_of

Placed = tuple[int, Rule]
"""The number of a rule's source, and the rule."""


def lineage(hosts: Hosts) -> Iterator[str]:
    """Yield the site or the network of *hosts*, then each that it lies within."""
    if hosts.reach == Reach.NETWORK:
        return (hosts.name[:length] for length in range(len(hosts.name), -1, -1))
    return parents(site_of(hosts.name))


def sample_hosts(*patterns: Pattern) -> set[str]:
    """Return one host of each kind that *patterns* can tell apart."""
    samples = set()
    for (reach, name, _), _, _ in patterns:
        if reach in (Reach.ANY, Reach.NETWORK):
            samples.add(name)
        else:
            site = site_of(name)
            # No rule names a label with a "?" in it, and hardly any this www form.
            samples |= {name, site, f"?.{name}", f"www.{name}", f"www000.{site}"}
    return samples


def prevailing(host: str, *rules: Placed) -> Rule | None:
    """Return the winner among those *rules* that cover *host*, read as one file or rule set."""
    matches = [
        Match(rule, rank, (source, 0))
        for source, rule in rules
        if (rank := rule.covers.hosts.rank(host)) is not None
    ]
    return winner(matches).rule if matches else None


def bans(host: str, role: Role, allowing: Placed, banning: Placed) -> bool:
    """Tell whether the ban wins on a *host* that both rules cover."""
    if role != "rules" and not in_one_file(allowing, banning):
        return role == "deny"  # Each file decides alone.
    rule = prevailing(host, allowing, banning)
    return rule is not None and rule.verdict == DISALLOWED


def in_one_file(one: Placed, other: Placed) -> bool:
    return one[0] == other[0] and one[1].file == other[1].file


def may_meet(one: Pattern, other: Pattern) -> bool:
    """Tell whether the ports and paths of two patterns can have a URL in common."""
    if one.port and other.port and one.port != other.port:
        return False
    if not (one.paths and other.paths):
        return True
    first, second = (paths.text.partition(STAR)[0] for paths in (one.paths, other.paths))
    return first.startswith(second) or second.startswith(first)


def surely_includes(outer: Pattern, inner: Pattern) -> bool:
    """Tell whether *outer* covers all the ports and paths that *inner* does."""
    return outer.port in (None, inner.port) and _includes(outer.paths, inner.paths)


def _includes(outer: Paths | None, inner: Paths | None) -> bool:
    if outer is None or outer == inner:
        return True
    if inner is None or outer.ending == Ending.PAGE or outer.parameters:
        return False
    text = inner.text + STAR * (inner.ending == Ending.PREFIX)
    return text.startswith(outer.text) and ends_well(outer.ending, text, len(outer.text))
