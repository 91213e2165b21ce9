"""The time for one URL, beside other packages."""

import re
from functools import partial

from benchmarks import verdicts
from benchmarks.contenders import (
    OURS,
    Adblock,
    DuckDb,
    Netlocs,
    Offsite,
    OsNetlocRule,
    Ours,
    OursInterpreted,
    OursOnColumn,
    OursWithSurt,
    Polars,
    UrlIsIn,
)
from benchmarks.race import Entrant, race
from benchmarks.results import Target, figures
from benchmarks.workload import count_lines, read

COLD = "A look-up, every host new"
CRAWL_ORDER = "A look-up, in crawl order"
COLUMN = "A row of a column, every host new"
ADBLOCK, NETLOC_RULE = "adblock-rust", "os-netloc-rule"

_URL_IS_IN_RULES = 100_000
_OFFSITE_RULES, _OFFSITE_URLS = 10_000, 1_000
_READ_AS_A_TLD = re.compile(r"www\d*\.[^.]+").fullmatch  # surt turns www3288.com into com)/.


def cold(work):
    times, (ours, _, netloc_rule, adblock, url_is_in, _) = _race_on_hosts(work, work.cold_urls)
    yield from figures(COLD, times, "µs")
    yield Target("Every host new: speed over url-is-in", url_is_in / ours, at_least=30)
    yield Target("Every host new: speed over adblock-rust", adblock / ours, at_least=12)
    yield Target("Every host new: speed over os-netloc-rule", netloc_rule / ours, at_least=10)


def crawl_order(work):
    times, (ours, *_, url_is_in, _) = _race_on_hosts(work, work.crawl_urls)
    yield from figures(CRAWL_ORDER, times, "µs")
    yield Target("Crawl order: speed over url-is-in", url_is_in / ours, at_least=50)


def column(work):
    contenders = {
        OURS: partial(OursOnColumn, work.hosts, work.cache),
        "DuckDB": partial(DuckDb, work.hosts),
        "Polars": partial(Polars, work.hosts),
    }
    expected = verdicts.by_host(work.hosts, work.column_urls)
    entrants = {name: Entrant(one, work.column_urls, expected) for name, one in contenders.items()}
    times = race(entrants, work.rounds)
    ours, *others = times.values()
    yield from figures(COLUMN, times, "µs")
    name = "A column: speed over the faster of DuckDB and Polars"
    yield Target(name, min(others) / ours, at_least=2)


def paths(work):
    contenders = {
        OURS: partial(OursWithSurt, work.paths, work.cache),
        "url-is-in": partial(UrlIsIn, work.paths),
    }
    expected = verdicts.by_path(work.paths, work.path_urls)
    entrants = {name: Entrant(one, work.path_urls, expected) for name, one in contenders.items()}
    times = race(entrants, work.rounds)
    yield from figures(f"A look-up, {count_lines(work.paths):,} path rules", times, "µs")
    yield Target("Path rules: speed over url-is-in", times["url-is-in"] / times[OURS], at_least=5)


def matchers(work):
    urls = work.cold_urls
    expected = verdicts.by_host(work.hosts, urls)
    # The original tree loses the rule for x on a.x if it has one for b.a.x, so bans go unchecked.
    unlisted_only = [None if verdict else verdict for verdict in expected]
    for name, of_original in (("DictMatcher", expected), ("TreeMatcher", unlisted_only)):
        matcher = partial(Netlocs, work.hosts, name=name)
        entrants = {
            OURS: Entrant(partial(matcher, "scrapy_url_is_in"), urls, expected),
            NETLOC_RULE: Entrant(partial(matcher, "os_netloc_rule"), urls, of_original),
        }
        times = race(entrants, work.rounds)
        yield from figures(f"`{name}.match`", times, "µs")
        speed = times[NETLOC_RULE] / times[OURS]
        yield Target(f"`{name}.match`: speed over the original", speed, at_least=1)


def _race_on_hosts(work, urls):
    some = [host for host in read(work.hosts) if not _READ_AS_A_TLD(host)][:_URL_IS_IN_RULES]
    few = some[:_OFFSITE_RULES]
    some_hosts, few_hosts = work.write("some.txt", some), work.write("few.txt", few)
    few_urls = work.write("few.urls", read(urls, _OFFSITE_URLS))
    expected = verdicts.by_host(work.hosts, urls)
    entrants = {
        OURS: Entrant(partial(Ours, work.hosts, work.cache), urls, expected),
        f"{OURS}, interpreted": Entrant(
            partial(OursInterpreted, work.hosts, work.cache), urls, expected
        ),
        NETLOC_RULE: Entrant(partial(OsNetlocRule, work.hosts), urls, expected),
        ADBLOCK: Entrant(partial(Adblock, work.adblock_hosts), urls, expected),
        f"url-is-in ({len(some):,} rules)": Entrant(
            partial(UrlIsIn, some_hosts), urls, verdicts.by_host(some_hosts, urls)
        ),
        f"OffsiteMiddleware ({len(few):,} rules)": Entrant(
            partial(Offsite, few_hosts), few_urls, verdicts.by_host(few_hosts, few_urls)
        ),
    }
    times = race(entrants, work.rounds)
    return times, times.values()
