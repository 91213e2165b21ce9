"""The slowest URL: as long as is allowed, against rules that are made to nearly match it."""

from itertools import chain

from benchmarks import usage
from benchmarks.processes import new_process
from benchmarks.race import best
from benchmarks.results import Figure, Target, figures
from benchmarks.workload import read

_SITE = "https://slow.test"
_RULES_OF_EACH_SHAPE = 100
_SHAPES = [
    "slow.test/*a*a*a*a*a*a*a*a*a*a*a*a*b{}",
    "slow.test/*aaaaaaaaaaaaaaaab{}aaaaaaaaaaaaaaaa*",
    "*/*/a/*/a/*/a/*.b{}$",
    "slow.test/*%2A*%C3%A9*%25*b{}",
    "slow.test/q?a=*a*a*a*b{}",
    "slow.test/q?*a*b{}=*a*",
    "slow.test/*?a=1&b={}",
]
# A start, a piece that is repeated up to the limit (with a count for {}), and an end.
_URLS = {
    "One long segment": (f"{_SITE}/", "a", ""),
    "Many segments": (_SITE, "/a", ""),
    "Dot segments": (_SITE, "/a/..", "/a"),
    "Dot segments that remove escapes": (_SITE, "/%61/..", "/a"),
    "Doubled slashes and backslashes": (_SITE, "//a\\", ""),
    "Path parameters": (f"{_SITE}/", "a;", ""),
    "Escapes": (f"{_SITE}/", "%2A%C3%A9%61", ""),
    "Nested escapes": (f"{_SITE}/", "%252561", ""),
    "Escapes nested without end": (f"{_SITE}/%", "25", ""),
    "Stray percent signs": (f"{_SITE}/", "%", ""),
    "Non-ASCII path": (f"{_SITE}/", "é\U0001f600", ""),
    "Session segments": (_SITE, f"/(s({'a' * 24}))", "/a.aspx"),
    "One long value": (f"{_SITE}/q?a=", "a", ""),
    "Many values": (f"{_SITE}/q?", "a=a{}&", ""),
    "Many parameters": (f"{_SITE}/q?", "a{}&", ""),
    "Escaped parameters": (f"{_SITE}/q?", "%61{}=%ff+&", ""),
    "Session parameters": (f"{_SITE}/q?", "cfid=1", ""),
    "Many labels": ("https://", "a.", "slow.test/"),
    "Non-ASCII host": ("https://", "é", ".slow.test/"),
    "Escaped host": ("https://", "%61", ".slow.test/"),
    "Long user name": ("https://", "a:@", "slow.test/"),
}


def slowest(work):
    rules = [shape.format(n) for shape in _SHAPES for n in range(_RULES_OF_EACH_SHAPE)]
    # A small source is indexed in memory, and a large one is compiled.
    small = work.write("slow.txt", rules)
    large = work.write("slow-large.txt", chain(rules, read(work.hosts, 20_000)))
    with new_process() as process:
        first, times = process.submit(
            _time_all, [small, large], work.cache, work.slow_rounds
        ).result()
    group = f"The slowest URLs, {len(rules)} wildcard and query rules"
    names = sorted(times, key=times.get, reverse=True)
    yield from figures(group, {name: times[name] for name in names[:3]}, "ms")
    yield Figure("Once in a process", "The first unusual path, which imports surt", first, "ms")
    yield Target("The slowest URL up to the length limit", times[names[0]], "ms", at_most=100)


def _time_all(sources, cache, rounds):
    from scrapy_url_is_in import Policy
    from scrapy_url_is_in.urls import MAX_URL_LENGTH

    plain = Policy.load(deny={"lines": ["slow.test/a"]})
    first = _milliseconds(plain.allows, f"{_SITE}/%62")
    policies = [Policy.load(deny=[source], cache_dir=cache) for source in sources]
    checks = [check for policy in policies for check in (policy.allows, policy.decide)]
    # Every shape comes between two calls with one URL, so no cache of queries can help.
    urls = {name: _url(*parts, MAX_URL_LENGTH) for name, parts in _URLS.items()}
    times = [
        best(
            [{name: _milliseconds(check, url) for name, url in urls.items()} for _ in range(rounds)]
        )
        for check in checks
    ]
    return first, {name: max(one[name] for one in times) for name in urls}


def _url(start, piece, end, length):
    room = length - len(start) - len(end)
    return start + "".join(map(piece.format, range(room)))[:room] + end


def _milliseconds(check, url):
    start = usage.cpu_seconds()
    check(url)
    return (usage.cpu_seconds() - start) * 1000
