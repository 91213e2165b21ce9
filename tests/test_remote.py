"""A list server that misbehaves never loosens the rules."""

import gzip
import pickle
import time

import pytest

from scrapy_url_is_in import Policy, RuleError
from scrapy_url_is_in.loading.cache import Cache
from scrapy_url_is_in.loading.remote import RemoteList
from scrapy_url_is_in.sources import parse_sources
from tests.support.site import Page, Site, redirect

LIST = "".join(f"host{number}.test\n" for number in range(200))
LAST = "http://host199.test/"


def hang(handler):
    handler.rfile.read()  # Until the client gives up.


def drip(start):
    def answer(handler):
        handler.wfile.write(start)
        for _ in range(3000):
            handler.wfile.write(b"a")
            time.sleep(0.02)

    return answer


def cut_off(handler):
    handler.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{LIST[:-40]}".encode())


FAULTS = {
    "hangs": hang,
    "drips its headers": drip(b"HTTP/1.0 200 OK\r\nX: "),
    "drips its body": drip(b"HTTP/1.0 200 OK\r\n\r\n"),
    "hangs up": lambda handler: None,
    "500": Page(LIST[:22], 500),
    "206": Page(LIST[:22], 206),
    "empty": Page(""),
    "HTML": Page("<!doctype html>\nstatus.test\n"),
    "an error in words": Page("Unavailable, see status.test\n"),
    "less than its length": Page(LIST[:-26], headers={"Content-Length": len(LIST)}),
    "too large": Page(LIST[:22], headers={"Content-Length": 3 * 1024**3}),
    "a loop": redirect("/list"),
}
PARTS = {
    "no bans": Page("x.test ALLOWED\n"),
    "half": Page(LIST[: LIST.index("host100.")]),
    "no length, cut off": cut_off,
}


@pytest.fixture
def server():
    with Site({"/list": Page(LIST)}) as server:
        yield server


def source(server, **keys):
    return {"path": f"{server.url}/list", **keys}


@pytest.mark.parametrize("fault", [*FAULTS, *PARTS])
def test_the_stored_copy_serves(server, caplog, fault):
    Policy.load(deny=source(server))
    server.pages["/list"] = {**FAULTS, **PARTS}[fault]
    timeout = 0.3 if fault.startswith(("hangs", "drips")) else 30
    for _ in range(2):  # The bad answer is not stored either.
        assert not Policy.load(deny=source(server, timeout=timeout)).allows(LAST)
    assert "stored" in caplog.text


@pytest.mark.parametrize("fault", FAULTS)
def test_with_no_copy_nothing_starts(server, fault):
    server.pages["/list"] = FAULTS[fault]
    with pytest.raises(RuleError, match="no stored copy"):
        Policy.load(deny=source(server, timeout=0.3))


def test_a_server_that_is_down(cache_dir):
    with Site({"/list": Page(LIST)}) as server:
        Policy.load(deny=source(server))
    assert not Policy.load(deny=source(server)).allows(LAST)
    [copy] = cache_dir.glob("remote/*/*.list")
    copy.write_text(LIST[:22])
    with pytest.raises(RuleError, match=r"(?s)Connection refused.*no stored copy"):
        Policy.load(deny=source(server))


def test_conditional_requests_with_two_processes_on_one_cache(server, cache_dir):
    state, statuses = {"body": LIST}, []

    def answer(handler):
        tag = f'"{len(state["body"])}"'
        statuses.append(304 if handler.headers["If-None-Match"] == tag else 200)
        return Page(state["body"] * (statuses[-1] == 200), statuses[-1], {"ETag": tag})

    server.pages["/list"] = answer
    first, second = (RemoteList(*parse_sources("deny", source(server)), Cache()) for _ in "12")
    of_first, of_second = first.load(), second.load()
    assert first.refresh(of_first) is of_first
    state["body"] += "new.test\n"
    for rules in (first.refresh(of_first), second.refresh(of_second)):
        assert not Policy([rules]).allows("new.test")
    assert statuses == [200, 304, 304, 200, 200]
    assert len(list(cache_dir.glob("remote/*/*.list"))) == 1


def test_the_format_follows_the_url(server):
    server.pages["/optout.csv.gz?v=1"] = Page(gzip.compress(b"name,domain\nA,a.test\n"))
    rule = Policy.load(deny=f"{server.url}/optout.csv.gz?v=1").decide("a.test").rule
    assert (rule.source, rule.file, rule.line) == ("optout", f"{server.url}/optout.csv.gz", 2)


def test_a_cache_that_cannot_be_written(server, tmp_path, caplog):
    (tmp_path / "file").touch()
    assert not Policy.load(deny=source(server), cache_dir=tmp_path / "file").allows(LAST)
    assert "Cannot store a copy" in caplog.text


def test_secrets_are_sent_but_not_written(server, caplog, cache_dir):
    path = "/list?token=hunter2"
    server.pages[path] = lambda h: Page(LIST, 200 if h.headers["Authorization"] else 401)
    url = server.url.replace("//", "//ann:hunter2@") + path
    policy = Policy.load(deny=url)
    server.pages[path] = redirect(path)
    Policy.load(deny=url)
    assert "TooManyRedirects" in caplog.text
    stored = [file.read_bytes() for file in cache_dir.rglob("*") if file.is_file()]
    written = [caplog.text.encode(), repr(policy).encode(), pickle.dumps(policy), *stored]
    assert b"hunter2" not in b"".join(written)


def test_half_of_a_short_list_is_held_back(server):
    for count in (20, 10):
        server.pages["/list"] = Page(LIST[: LIST.index(f"host{count}.")])
        assert not Policy.load(deny=source(server)).allows("host19.test")


def test_a_scope_that_allows_nothing_does_not_replace_the_copy(server):
    for page in (Page(LIST), Page("x.test DISALLOWED\n"), Page(status=500)):
        server.pages["/list"] = page
        assert Policy.load(allow=source(server)).allows(LAST)
