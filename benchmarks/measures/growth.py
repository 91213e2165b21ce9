"""What more rules, files, sources, networks and more rules on one path cost."""

import random
import string
from functools import partial
from ipaddress import IPv4Address
from shutil import rmtree
from statistics import mean

from benchmarks import verdicts
from benchmarks.contenders import OsNetlocRule, Ours
from benchmarks.measures.loads import empty_cache, load
from benchmarks.measures.lookups import NETLOC_RULE
from benchmarks.race import Entrant, race
from benchmarks.results import Target, figures
from benchmarks.workload import count_lines, read

_FILES = 50
_SOURCES = 500


def scale(work):
    small, big = f"{work.host_count:,} rules", f"{count_lines(work.big_hosts):,} rules"
    lists = {small: work.hosts, big: work.big_hosts}
    # A short load may fall into a fast spell of the machine, so the best times would not compare.
    turns = [work.hosts, *[work.big_hosts, work.hosts] * work.slow_rounds]
    done = [_first_load(work, rules) for rules in turns]
    loads = {small: done[::2], big: done[1::2]}
    seconds = {name: mean(one.seconds for one in some) for name, some in loads.items()}
    peaks = {name: max(one.peak for one in some) for name, some in loads.items()}
    entrants = {
        name: _entrant(work, rules, verdicts.by_host(rules, work.cold_urls))
        for name, rules in lists.items()
    }
    times = race(entrants, 2 * work.rounds)
    yield from figures("First load, by size", seconds, "s")
    yield from figures("Peak memory of a first load", peaks, "MB")
    yield from figures("A look-up, by size", times, "µs")
    yield Target(f"{big}: first load time over {small}", seconds[big] / seconds[small], at_most=12)
    yield Target(f"{big}: peak memory", peaks[big] / 1000, "GB", at_most=2)
    yield Target(f"{big}: look-up time over {small}", times[big] / times[small], at_most=1.5)


def folder(work):
    hosts = list(read(work.hosts))
    for number in range(_FILES):
        work.write(f"folder/{number}.txt", hosts[number::_FILES])
    expected = verdicts.by_host(work.hosts, work.cold_urls)
    entrants = {
        "One file": _entrant(work, work.hosts, expected),
        f"{_FILES} files": _entrant(work, work.scratch / "folder", expected),
    }
    times = race(entrants, 2 * work.rounds)
    one, many = times.values()
    yield from figures("A look-up, by number of files", times, "µs")
    yield Target(f"A folder of {_FILES} files: look-up time over one", many / one, at_most=1.5)


def sources(work):
    hosts = list(read(work.hosts))
    files = [work.write(f"sources/{n}.txt", hosts[n::_SOURCES]) for n in range(_SOURCES)]
    networks, probes = (2_000, 1_000) if work.quick else (200_000, 40_000)
    expected = verdicts.by_host(work.hosts, work.cold_urls)
    entrants = {
        f"{_SOURCES} small sources": _entrant(work, files, expected),
        f"{networks:,} networks": _network_entrant(work, networks, probes),
    }
    peer = Entrant(partial(OsNetlocRule, work.hosts), work.cold_urls, expected)
    times = race({**entrants, f"{NETLOC_RULE}, on names": peer}, work.slow_rounds)
    *_, on_names = times.values()
    yield from figures("A look-up, by kind of source", times, "µs")
    for name in entrants:
        yield Target(
            f"{name}: speed over {NETLOC_RULE} on names", on_names / times[name], at_least=1
        )


def queries(work):
    count, probes = (2_000, 1_000) if work.quick and work.is_generated else (100_000, 20_000)
    entrants = {f"{rules:,} rules": _watch_entrant(work, rules, probes) for rules in (100, count)}
    times = race(entrants, work.rounds)
    few, many = times.values()
    yield from figures("A look-up, `watch?v=` rules", times, "µs")
    yield Target(f"{count:,} `watch?v=` rules: look-up time over 100", many / few, at_most=1.5)


def _first_load(work, rules):
    cache = empty_cache(work)
    done = load(partial(Ours, rules, cache), work)
    rmtree(cache)
    return done


def _entrant(work, rules, expected):
    return Entrant(partial(Ours, rules, work.cache), work.cold_urls, expected)


def _network_entrant(work, count, probes):
    """Each network starts a block of 256 addresses. A fifth of the URLs are in such a block."""
    rng = random.Random(count)
    blocks = rng.sample(range(1 << 24), count)
    lengths = {block: rng.randint(24, 28) for block in blocks}
    rules = (f"{IPv4Address(block << 8)}/{length}" for block, length in lengths.items())
    addresses = [
        (rng.choice(blocks) if rng.random() < 0.2 else rng.getrandbits(24), rng.getrandbits(8))
        for _ in range(probes)
    ]
    expected = [block in lengths and last >> 32 - lengths[block] == 0 for block, last in addresses]
    urls = (f"http://{IPv4Address(block << 8 | last)}/page" for block, last in addresses)
    contender = partial(Ours, work.write("networks.txt", rules), work.cache)
    return Entrant(contender, work.write("networks.urls", urls), expected)


def _watch_entrant(work, count, probes):
    """Half of the URLs are listed, and these are drawn from all the rules."""
    rng = random.Random(count)

    def video():
        return f"https://video.test/watch?v={''.join(rng.choices(string.ascii_letters, k=11))}"

    rules = [video() for _ in range(count)]
    expected = [number % 2 == 0 for number in range(probes)]
    urls = (
        f"{rng.choice(rules) if is_listed else video()}&t={number}"
        for number, is_listed in enumerate(expected)
    )
    contender = partial(Ours, work.write(f"watch-{count}.txt", rules), work.cache)
    return Entrant(contender, work.write(f"watch-{count}.urls", urls), expected)
