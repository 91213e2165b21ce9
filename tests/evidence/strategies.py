"""Random policies and URLs, from a vocabulary so small that they keep meeting each other.

For a longer search, multiply the examples: ``URL_IS_IN_TEST_EFFORT=50 pytest tests/evidence``.
"""

import os
from tempfile import TemporaryDirectory
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from scrapy_url_is_in import Policy

NAMES = [
    "a.test",
    "www.a.test",
    "www2.a.test",
    "m.a.test",
    "x.www.a.test",
    "www.m.a.test",
    "www.test",
    "ba.test",
    "www.www.a.test",
    "xn--fa-hia.test",
]
ADDRESSES = ["192.0.2.1", "192.0.2.200", "198.51.100.1", "[2001:db8::1]", "[2001:db8:1::1]"]
NETWORKS = ["192.0.2.0/24", "192.0.2.128/25", "0.0.0.0/0", "2001:db8::/32", "2001:db8::1"]
RULE_TARGETS = [
    *("/d", "/d/", "/d/*", "/D/p", "/do", "/d/p.pdf", "/%64/./p", "/é"),
    *("/d*", "/d/p*", "/*/p", "/*.pdf$", "/*p*", "/d*p", "/*/p$", "/*/*/p"),
    *("/$", "/d$", "/d/p$", "/d#part", "/d#/", "/d?utm_source=x"),
    *("/d?v=1", "/d?v", "/d?w=2&v=1", "/d?V=a+b", "/?v=1", "/*?v=1", "/d?v=1&gclid=x"),
]
PATHS = [
    *("", "/", "/d", "/d/", "/D", "/do", "/d-old", "/d;s=1", "/d;s=1/p", "/é", "/x"),
    *("/d/p", "/d/p;s", "/d/px", "/d/p/x", "/d/x/p", "/d/p.pdf", "/x/p", "/x.pdf/x", "/x/../d"),
]
QUERIES = ["", "", "", "?v=1", "?v=2", "?v", "?v=1&w=2", "?w=2&x&V=%31", "?v=a%20b", "#v=1"]


def seeded(examples):
    return settings(
        max_examples=examples * int(os.environ.get("URL_IS_IN_TEST_EFFORT", "1")),
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.explicit, Phase.generate],  # Shrinking a policy takes minutes.
        suppress_health_check=list(HealthCheck),
    )


def joined(*parts):
    """One piece from each of *parts*, which are lists or strategies."""
    pieces = (st.sampled_from(part) if isinstance(part, list) else part for part in parts)
    return st.tuples(*pieces).map("".join)


def run_of(pieces, most):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


_ports = ["", "", "", "", ":8080", ":443"]
_surts = ["test,a", "test,a,www", "test,a,m"]
_hosts = st.one_of(
    joined(["", "", "https://", "=", ".", "*."], NAMES[:4] * 3 + NAMES),
    joined(["", "http://"], NAMES[:4]),
    st.sampled_from([*ADDRESSES, "*", "*", "*", ".test", "*.test"]),
)
patterns = st.one_of(
    joined(_hosts, _ports),
    joined(_hosts, _ports, RULE_TARGETS),
    joined(_hosts, _ports, ["/", "/*", "/d", "/d", "/d/p"]),
    joined(_surts, [",", ")/", ")/d", ")/d/", ")/d/p"]) | st.sampled_from([*NETWORKS, "test"]),
)
_lines = st.lists(joined(patterns, ["", " ALLOWED", " DISALLOWED"]), min_size=1, max_size=10)


@st.composite
def policies(draw):
    """Arguments for `Policy.load`. Each source ends with a line that makes it acceptable."""
    roles = {}
    for role in sorted(draw(st.sets(st.sampled_from(["deny", "rules", "allow"]), min_size=1))):
        roles[role] = []
        for number in range(draw(st.integers(1, 2))):
            last = "z.example ALLOWED" if role == "allow" else "z.example DISALLOWED"
            source = {"name": f"{role}{number}", "lines": [*draw(_lines), last]}
            special = {"deny": {"action": "tag"}, "rules": {"verdict": "ALLOWED"}}.get(role, {})
            source |= draw(st.sampled_from([{}, {}, {}, special, {"subdomains": False}]))
            roles[role].append(source)
    return roles


def usual_urls(random, count):
    hosts = [*NAMES[:4] * 3, *NAMES, *ADDRESSES, "test", "other.example"]
    parts = (["http://", "https://"], hosts, _ports, PATHS, QUERIES)
    return ["".join(map(random.choice, parts)) for _ in range(count)]


ODD_PIECES = [
    *"/\\.:@?#;&=%*[] \t\n\0。ßİK\uffff\ud800",
    *("//", "..", "/..", "/./", "%2e", "%2f", "%5c", "%25", "%00", ":0", ":80", ":8080", "D"),
]


def damaged(random, url):
    for _ in range(random.randint(1, 3)):
        at = random.randint(0, len(url))
        url = url[:at] + random.choice(ODD_PIECES) + url[at + random.randint(0, 1) :]
    return url


randoms = st.randoms(use_true_random=True)  # Seeded by Hypothesis, and far cheaper than its draws.


def both_indexes(roles):
    """The policy of *roles* with its index in memory, and with a compiled one."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        in_memory = Policy.load(**roles, cache_dir=cache)
        with patch("scrapy_url_is_in.loading.build.SMALL_BYTES", -1):
            return in_memory, Policy.load(**roles, cache_dir=cache)
