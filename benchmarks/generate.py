"""Seeded stand-ins for real lists and URLs. Every name is under a reserved top-level domain."""

import random
from itertools import islice

_SYLLABLES = [a + b for a in "bcdfghklmnprstvz" for b in ("a", "e", "i", "o", "u", "an", "er")]
_PREFIXES = ["", "", "", "", "", "", "", "cdn.", "ads.", "shop."]
_ENDINGS = [".test", ".test", ".example", ".invalid"]


def names(seed):
    """Yield host names without end. Very few come twice."""
    rng = random.Random(seed)
    words = [_word(rng) for _ in range(50_000)]
    while True:
        columns = [rng.choices(one, k=10_000) for one in (_PREFIXES, words, words, _ENDINGS)]
        yield from map("".join, zip(*columns, strict=True))


def workload(shrink):
    """Return the lines of each file of a workload, *shrink* times smaller than the full one."""
    rng = random.Random(1)
    hosts = list(islice(names(2), 1_000_000 // shrink))
    count = 40_000 // shrink
    sites = rng.sample(hosts, count // 5) + list(islice(names(3), count - count // 5))
    sites = [rng.choice(["", "www."]) + site for site in sites]
    rng.shuffle(sites)
    crawl = [_url(rng, site, 0) for site in sites[: count // 20] for _ in range(50)]
    rng.shuffle(crawl)
    pages = [_url(rng, rng.choice(sites[: count // 40]), 2) for _ in range(65_000 // shrink)]
    return {
        "hosts.txt": hosts,
        "cold.urls": [_url(rng, site, 0) for site in sites],
        "crawl.urls": crawl,
        "paths.txt": pages[: -count // 2],
        "paths.urls": rng.sample(pages[-count:], count),
    }


def _word(rng):
    return "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3)))


def _url(rng, host, least_depth):
    path = "/".join(_word(rng) for _ in range(least_depth + rng.randint(0, 3)))
    query = f"?id={rng.randrange(10_000)}" if rng.random() < 0.05 else ""
    return f"https://{host}/{path}{query}"
