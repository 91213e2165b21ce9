"""The hash table by itself, compiled and interpreted, against a set of names."""

import random
from array import array
from itertools import accumulate

import pytest

from tests.index.lookups import MODULES, each_module, interpreted, needs_compiled

ALLOWED, DISALLOWED, UNSURE = interpreted.ALLOWED, interpreted.DISALLOWED, interpreted.UNSURE
COLLISIONS = [("vqhbtw.test", "jatrpc.test"), ("fcuavy.test", "vdphh.test")]


def lines(names):
    return "".join(f"\n{name}" for name in names).encode() + b"\n"


def table_of(module, names):
    tags, offsets = module.build_table(lines(names), len(names))
    return module.Table(lines(names), tags, memoryview(offsets).cast("I"))


def banning(module, tables):
    return module.Lookup(tables, [module.DROPS] * len(tables), ALLOWED, ALLOWED, 0)


def some_names(rng, count):
    labels = ["".join(rng.choices("abc-1", k=rng.randint(1, 4))) for _ in range(300)]
    return [".".join([*rng.choices(labels, k=rng.randint(1, 3)), "test"]) for _ in range(count)]


def suffixes(host):
    return {host.split(".", start)[-1] for start in range(host.count(".") + 1)}


@each_module
@pytest.mark.parametrize("count", [1, 4, 5, 17, 70])
def test_each_of_many_tables_is_found_behind_the_sieve(module, count):
    rng = random.Random(count)
    lists = [set(some_names(rng, rng.choice([0, 1, 5, 40]))) for _ in range(count)]
    lookup = banning(module, [table_of(module, sorted(names)) for names in lists])
    listed = sorted(set().union(*lists))
    for host in [*listed, *(f"x.{name}" for name in listed[::5]), *some_names(rng, 200)]:
        holders = {number for number, names in enumerate(lists) if names & suffixes(host)}
        assert set(lookup.tables_with(host.encode())) == holders, host
        assert lookup.answer(f"https://{host}/") == (DISALLOWED if holders else ALLOWED), host


@needs_compiled
def test_a_large_table_stands_beside_the_sieve():
    module = MODULES[-1]
    lists = [[f"small-{number}.test"] for number in range(6)]
    lists.insert(3, [f"{number}.large.test" for number in range(150_000)])
    lookup = banning(module, [table_of(module, names) for names in lists])
    for number, names in enumerate(lists):
        assert all(lookup.tables_with(name.encode()) == [number] for name in names)
    assert lookup.answer("http://150000.large.test/") == ALLOWED


@each_module
@pytest.mark.parametrize(("one", "other"), COLLISIONS)
def test_names_with_the_same_hash_are_told_apart(module, one, other):
    assert len({interpreted._hash(name.encode(), 0, len(name)) for name in (one, other)}) == 1
    for listed in ([one], [other], [one, other]):
        table = table_of(module, listed)
        for name in (one, other):
            assert banning(module, [table]).answer(f"http://a.{name}/") == (name not in listed)
            assert len(table.find(name.encode())) == (name in listed)
            kept = table.without_known(f"{name}\n".encode())
            assert kept == (b"\n" if name in listed else f"{name}\n".encode())


@each_module
@pytest.mark.parametrize("seed", range(20))
def test_the_lines_that_an_edit_has_added(module, seed):
    rng = random.Random(seed)
    old = some_names(rng, 200)
    new = list(old)
    for _ in range(30):
        near = rng.choice(old)
        other = rng.choice([near, near[1:], f"a{near}", f"www/{near}", "", *some_names(rng, 1)])
        place = rng.randrange(len(new))
        new[place : place + rng.randrange(3)] = [other]
    kept = table_of(module, old).without_known(lines(new))
    assert kept == lines("" if name in old else name for name in new)


@each_module
def test_names_that_crowd_the_last_slots_go_on_in_the_first(module):
    candidates = (f"{number}.test" for number in range(5000))
    late = [
        name for name in candidates if interpreted._hash(name.encode(), 0, len(name)) >> 26 == 63
    ]
    listed, others = late[:30], late[30:]
    lookup = banning(module, [table_of(module, listed)])
    assert {lookup.answer(f"http://{name}/") for name in listed} == {DISALLOWED}
    assert {lookup.answer(f"http://{name}/") for name in others} == {ALLOWED}


@each_module
@pytest.mark.parametrize(
    "url",
    [
        *("", "http", "http://", "https://", "http:///a.test", "http:/a.test/", "httpx://a.test/"),
        *(
            "HTTP://a.test/",
            "ftp://a.test/",
            " http://a.test/",
            "http://A.test/",
            "http://a.test:80",
        ),
        *("http://a.test./", "http://.a.test/", "http://b..a.test/", "http://a.test\\@b.test/"),
        *("http://a.test@b.test/", "http://%62.test/", "http://é.test/", "http://\ud800.test/"),
        *("http://a.test\t/", "http://192.0.2.1/", "http://0x7f/", "http://[::1]/", "http://a.-/"),
        pytest.param(f"http://{'a' * 249}.test/", id="long host"),
        pytest.param("http://a.test/".ljust(65_537, "a"), id="long URL"),
    ],
    ids=ascii,
)
def test_an_unusual_url_is_left_to_the_careful_path(module, url):
    lookup = banning(module, [table_of(module, ["b.test"])])
    data = url.encode(errors="surrogatepass")
    assert lookup.answer(url) == UNSURE
    assert list(lookup.answers(data + b"x/", array("q", [0, len(data)]))) == [UNSURE]


@each_module
def test_a_row_of_a_column_ends_where_the_next_one_starts(module):
    lookup = banning(module, [table_of(module, ["b.test"])])
    rows = [b"http://b.tes", b"t/", b"http://b.test", b"s/", b"https:/", b"/b.test/"]
    offsets = array("q", [7 + len(b"".join(rows[:row])) for row in range(len(rows) + 1)])
    expected = [ALLOWED, UNSURE, DISALLOWED, UNSURE, UNSURE, UNSURE]
    assert list(lookup.answers(b"".join(rows), offsets)) == expected


@each_module
@pytest.mark.parametrize("count", [1, 3, 17])
def test_a_column_gets_the_answers_of_its_urls(module, count):
    rng = random.Random(count)
    lists = [some_names(rng, 300 // count) for _ in range(count)]
    lookup = banning(module, [table_of(module, names) for names in lists])
    hosts = [name for names in lists for name in names] + some_names(rng, 300) + ["a..test", "A.b"]
    rng.shuffle(hosts)
    # A run of deep hosts has more names than are screened at once.
    urls = [f"http://{below}{host}/" for below in ("", "a." * 20) for host in hosts]
    answers = lookup.answers("".join(urls).encode(), array("q", accumulate(map(len, ["", *urls]))))
    assert list(answers) == list(map(lookup.answer, urls))
    assert set(answers) == {ALLOWED, DISALLOWED, UNSURE}


@needs_compiled
def test_both_forms_write_the_same_table():
    names = some_names(random.Random(1), 2000)
    one, other = (module.build_table(lines(names), len(names)) for module in MODULES)
    assert one == other


@needs_compiled
def test_the_compiled_look_up_refuses_offsets_outside_the_text():
    lookup = banning(MODULES[-1], [])
    for offsets in ([0, 500], [9, 0, 20], []):
        with pytest.raises((IndexError, ValueError)):
            lookup.answers(b"http://a.test", array("q", offsets))


def test_a_table_of_random_bytes_is_never_read_out_of_bounds():
    """Python checks each subscript, so the compiled form must give the same answers and errors."""
    rng = random.Random(1)
    outcomes = set()
    for _ in range(300):
        names = some_names(rng, 6)
        parts = [lines(names), *interpreted.build_table(lines(names), len(names))]
        for number in rng.sample(range(3), rng.randint(1, 3)):
            size = rng.choice([0, 8, 64, len(parts[number]) // 8 * 8])
            parts[number] = rng.choice([rng.randbytes(size), b"\xff" * size, parts[number][:size]])
        copies = rng.choice([1, 5])
        for name in names[:3]:
            found = [outcomes_of(module, parts, copies, name) for module in MODULES]
            assert found[0] == found[-1], (parts, name)
            outcomes.update(map(repr, found[0]))
    assert {repr(IndexError), repr(ALLOWED), repr(DISALLOWED)} <= outcomes


def outcomes_of(module, parts, copies, name):
    table = module.Table(parts[0], parts[1], array("I", parts[2]))
    url = f"http://{name}/"
    calls = (
        lambda: table.find(name.encode()),
        lambda: table.without_known(f"{name}\n".encode()),
        lambda: banning(module, [table] * copies).answer(url),
        lambda: banning(module, [table] * copies).answers(url.encode(), array("q", [0, len(url)])),
    )
    outcomes = []
    for call in calls:
        try:
            outcomes.append(call())
        except IndexError:
            outcomes.append(IndexError)
    return outcomes
