"""A host rule with its name left blank. A list of millions of names has only a few forms."""

from typing import NamedTuple

from scrapy_url_is_in.rules import Entry, Priority, Verdict
from scrapy_url_is_in.rules.patterns import Hosts, Pattern, Reach
from scrapy_url_is_in.urls.hosts import site_of


class Form(NamedTuple):
    verdict: Verdict
    reach: int
    wide: bool = False
    """Whether a www name in this form is read wide."""
    before: str = ""
    after: str = ""
    """What was written around the name, such as ``||`` and ``^``."""
    priority: int = Priority.NORMAL
    www: str = ""
    """A label such as ``www.`` that precedes the name."""

    @property
    def covers_whole_name(self) -> bool:
        """Whether a rule in this form covers the name that it is given, and all below it."""
        return self.reach == Reach.DOMAIN and not self.www

    def entry(self, name: str) -> Entry:
        verdict, reach, wide, before, after, priority, www = self
        name = www + name
        if wide and reach == Reach.DOMAIN:
            wide = site_of(name) != name
        return Entry(before + name + after, verdict, Pattern(Hosts(reach, name, wide)), priority)


def form_of(entry: Entry) -> Form | None:
    """Return the form that gives *entry* back from the name of its site, if there is one."""
    text, verdict, ((reach, name, wide), port, paths), priority = entry
    if port or paths or reach in (Reach.ANY, Reach.NETWORK) or name not in text:
        return None
    before, _, after = text.partition(name)
    return Form(verdict, reach, wide, before, after, priority, name.removesuffix(site_of(name)))
