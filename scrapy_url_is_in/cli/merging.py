"""What changes when rules of any files and formats become the lines of one rule file.

Such a file has no AdBlock tiers and no files that decide alone, and a rule that had to be spelt
in another way may rank in another way.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from scrapy_url_is_in.cli import rivals
from scrapy_url_is_in.cli.rivals import Placed
from scrapy_url_is_in.cli.spelling import Speller, Spelling
from scrapy_url_is_in.rules import ALLOWED, DISALLOWED, Priority, Rule
from scrapy_url_is_in.sources import Role

_Line = tuple[Placed, list[Placed]]
"""A rule in its own file, and what it becomes in the merged one."""


def reconcile(
    role: Role, speller: Speller, rules: Callable[[], Iterable[Placed]]
) -> dict[Placed, Spelling]:
    """Return the ALLOWED rules that would act otherwise, with what to write for them."""
    at: dict[str, list[_Line]] = defaultdict(list)
    below: dict[str, list[_Line]] = defaultdict(list)
    for line in _lines(speller, rules(), ALLOWED):
        own, *above = rivals.lineage(line[0][1].covers.hosts)
        at[own].append(line)
        for name in above:
            below[name].append(line)

    changed: dict[Placed, Spelling] = {}
    for ban in _lines(speller, rules(), DISALLOWED):
        names = list(rivals.lineage(ban[0][1].covers.hosts))
        for near in (below.get(names[0], ()), *(at.get(name, ()) for name in names)):
            for allowance in near:
                for was_banned in _reversals(role, allowance, ban):
                    placed, other = allowance[0], ban[0][1]
                    where = f"{other.file}:{other.line}"
                    if was_banned:
                        changed[placed] = Spelling({}, f"left out: here it would beat {where}")
                    elif placed not in changed:
                        lines = speller.spell(placed[1].covers, ALLOWED).lines
                        changed[placed] = Spelling(lines, f"narrowed: here {where} beats it")
    return changed


def _lines(speller: Speller, rules: Iterable[Placed], verdict: str) -> Iterator[_Line]:
    for number, (source, rule) in enumerate(rules):
        if rule.verdict == verdict:
            merged = [
                (0, Rule("", rule.verdict, "", "", number, covers, Priority.NORMAL))
                for covers in speller.spell(rule.covers, rule.verdict).lines
            ]
            yield (source, rule), merged


def _reversals(role: Role, allowance: _Line, ban: _Line) -> Iterator[bool]:
    """For each kind of host where the winner of the two changes, yield whether the ban won."""
    (allowing, merged_allowing), (banning, merged_banning) = allowance, ban
    patterns = allowing[1].covers, banning[1].covers
    if not rivals.may_meet(*patterns):
        return
    for host in rivals.sample_hosts(*patterns):
        if all(pattern.hosts.rank(host) is not None for pattern in patterns):
            was_banned = rivals.bans(host, role, allowing, banning)
            outcomes = {
                rivals.bans(host, role, one, other)
                for one in merged_allowing
                for other in merged_banning
                if all(rule.covers.hosts.rank(host) is not None for _, rule in (one, other))
            }
            if (not was_banned) in outcomes:
                yield was_banned
