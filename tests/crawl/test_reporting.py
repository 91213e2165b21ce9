"""Tags, stats, the signal, the log and the audit log."""

import gc
import json
import marshal
import pickle
import weakref
from hashlib import sha256
from pathlib import Path

import pytest
from scrapy import Request

from scrapy_url_is_in.crawl import recorder
from tests.crawl.spiders import Follower, lines, own_stats
from tests.support.site import Page, links, redirect

HOME = "http://ok.test/"


def tags(crawler):
    return {response.url: response.meta.get("url_is_in") for response in crawler.spider.responses}


def records(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_each_drop_counts_once(site, crawl, log):
    Path("optout.txt").write_text("# Opt-outs\nbad.test\n")
    dropped = ["http://bad.test/", "http://ok.test/cart", "http://other.test/"]
    site.pages |= {HOME: links(*dropped, "/out"), "/out": redirect("http://ok.test/x/..%2fcart")}
    crawler = crawl(
        HOME,
        URL_IS_IN_DENY=Path("optout.txt"),
        URL_IS_IN_RULES=lines("ok.test/cart DISALLOWED", name="site"),
        URL_IS_IN_ALLOW=lines("ok.test"),
    )
    spider = crawler.spider
    assert own_stats(crawler) == {
        "dropped": 4,
        **{f"dropped/{reason}": 1 for reason in ("deny", "rule", "scope", "invalid")},
        "source/optout": 1,
        "source/site": 1,
    }
    assert [url for url, _ in spider.signalled[:3]] == dropped
    assert len(spider.signalled) == 4
    # Links never reach the queue and fire no errback. The redirect does.
    assert not set(dropped) & set(spider.scheduled)
    assert [pickle.loads(pickle.dumps(error)).decision.reason for error in spider.errors] == [
        "invalid"
    ]
    assert log("INFO") == [
        "Deny list optout.txt: 1 rule",
        "Rules <site>: 1 rule (1 DISALLOWED)",
        "Scope <inline-allow>: 1 rule",
        "Dropped http://bad.test/ (deny: optout.txt:2: bad.test DISALLOWED)",
        "Dropped: 4 (1 invalid, 1 deny, 1 rule, 1 scope). Tagged: 0. Responses discarded: 0",
    ]
    assert len(log("DEBUG")) == 3


def test_async_callbacks_and_items(site, crawl):
    class Async(Follower):
        async def parse(self, response):
            yield {"url": response.url}
            yield Request("http://bad.test/")

    crawler = crawl(HOME, spider=Async, URL_IS_IN_DENY=lines("bad.test"))
    assert crawler.spider.scheduled == [HOME]
    assert crawler.stats.get_value("item_scraped_count") == 1


def test_the_log_is_bounded(site, crawl, log, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_DEBUG_LINES", 5)
    crawler = crawl(*(f"http://{n}.bad.test/" for n in range(60)), URL_IS_IN_DENY=lines("bad.test"))
    assert own_stats(crawler)["dropped"] == 60
    assert (len(log("WARNING")), len(log("DEBUG"))) == (recorder.MAX_WARNINGS, 5)
    assert "start request" in log("WARNING")[0]
    assert "No more of these" in log("DEBUG")[-1]


def test_tagging(site, crawl, log):
    site.pages[HOME] = links("/cart", "/cart", "http://other.test/", "http://bad.test/")
    crawler = crawl(
        HOME,
        URL_IS_IN_ACTION="tag",
        URL_IS_IN_DENY=lines("bad.test"),
        URL_IS_IN_RULES=lines("ok.test/cart DISALLOWED", name="site"),
        URL_IS_IN_ALLOW=lines("ok.test"),
    )
    assert marshal.loads(marshal.dumps(tags(crawler))) == {
        HOME: None,
        "http://ok.test/cart": {
            "verdict": "DISALLOWED",
            "reason": "rule",
            "source": "site",
            "file": "<site>",
            "line": 1,
            "pattern": "ok.test/cart",
        },
        "http://other.test/": {
            "verdict": "DISALLOWED",
            "reason": "scope",
            **dict.fromkeys(["source", "file", "line", "pattern"]),
        },
    }
    assert "http://bad.test/" not in site.fetched
    assert (own_stats(crawler)["tagged"], own_stats(crawler)["dropped"]) == (2, 1)
    assert any("still dropped" in message for message in log("INFO"))


def test_a_tag_counts_once_and_is_not_inherited(site, crawl):
    answers = iter([Page(status=503), redirect("http://trial.test/2")])
    site.pages |= {"http://trial.test/": lambda handler: next(answers), "/2": redirect(HOME)}
    crawler = crawl(
        "http://trial.test/", URL_IS_IN_DENY=lines("trial.test", action="tag", name="t")
    )
    assert tags(crawler) == {HOME: None}
    assert own_stats(crawler) == {"tagged": 2, "source/t": 2}
    assert [decision.tagged for _, decision in crawler.spider.signalled] == [True, True]


def test_the_audit_log(site, crawl):
    Path("optout.txt").write_bytes(b"bad.test\n")
    site.pages[HOME] = links("http://bad.test/", "http://trial.test/")
    deny = ["optout.txt", lines("trial.test", action="tag")]
    crawl(HOME, URL_IS_IN_DENY=deny, URL_IS_IN_AUDIT_LOG="logs/%(name)s-%(time)s.jsonl")
    [path] = Path("logs").glob("follower-20??-??-??T??-??-??+00-00.jsonl")
    load, drop, tag = records(path)
    assert load["sources"][0]["files"] == [
        {
            "file": "optout.txt",
            "sha256": sha256(b"bad.test\n").hexdigest(),
            "rules": 1,
            "held": False,
        }
    ]
    assert drop.pop("time").endswith("Z")
    assert drop == {
        "v": 1,
        "event": "drop",
        "spider": "follower",
        "url": "http://bad.test/",
        "referrer": HOME,
        "verdict": "DISALLOWED",
        "reason": "deny",
        "source": "optout",
        "file": "optout.txt",
        "line": 1,
        "pattern": "bad.test",
    }
    assert (tag["event"], tag["url"]) == ("tag", "http://trial.test/")


def test_the_audit_log_goes_on_after_a_line_that_was_cut_off(crawl):
    Path("audit.jsonl").write_text('{"v": 1, "ti')
    crawl(HOME, URL_IS_IN_DENY=lines("ok.test"), URL_IS_IN_AUDIT_LOG="audit.jsonl")
    _, *whole = Path("audit.jsonl").read_text().splitlines()
    assert [json.loads(line)["event"] for line in whole] == ["load", "drop"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_loses_records_but_no_ban(site, crawl, log):
    crawler = crawl(HOME, URL_IS_IN_DENY=lines("ok.test"), URL_IS_IN_AUDIT_LOG="/dev/full")
    assert site.fetched == []
    assert own_stats(crawler)["audit/failed"] == 2
    assert len(log("ERROR")) == 1


def test_passwords_are_written_nowhere(crawl, log):
    deny = lines("http://bob:hunter2@bad.test/")
    crawler = crawl(
        "http://ann:hunter2@bad.test/", URL_IS_IN_DENY=deny, URL_IS_IN_AUDIT_LOG="a.jsonl"
    )
    written = [
        *log("INFO"),
        *log("WARNING"),
        Path("a.jsonl").read_text(),
        *map(repr, crawler.spider.errors),
    ]
    assert sum("bad.test" in text for text in written) == 3
    assert "hunter2" not in "".join(written)


def test_a_finished_crawl_lets_go_of_its_policy(crawl):
    crawler = crawl(HOME, URL_IS_IN_DENY=lines("bad.test"))
    gate = crawler.engine.downloader.middleware.middlewares[0]
    policy = weakref.ref(gate._guard.policy)
    del crawler, gate
    crawl(HOME)  # The event loop holds on to what it ran last.
    gc.collect()
    assert policy() is None


def test_a_tag_names_the_deny_list_before_the_scope(crawl):
    deny, scope = lines("ok.test", action="tag"), lines("other.test")
    crawler = crawl(HOME, URL_IS_IN_ACTION="tag", URL_IS_IN_DENY=deny, URL_IS_IN_ALLOW=scope)
    assert tags(crawler)[HOME]["reason"] == "deny"
