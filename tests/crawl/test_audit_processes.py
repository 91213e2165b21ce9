"""Two crawls share an audit log, and both are killed."""

import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from tests.crawl.spiders import QUIET

SPIDER = """
import scrapy

class Endless(scrapy.Spider):
    name = "endless"
    start_urls = ["data:,"]

    def parse(self, response):
        for number in range(10**6):
            yield scrapy.Request(f"http://{self.name}.bad.test/{number}/{'x' * 1000}")
"""


def test_two_killed_crawls_leave_a_log_that_report_reads(site):
    Path("spider.py").write_text(SPIDER)
    Path("deny.txt").write_text("bad.test\n")
    log = Path("audit.jsonl")
    log.touch()
    settings = {
        **QUIET,
        "ADDONS": '{"scrapy_url_is_in.Addon": 100}',
        "URL_IS_IN_DENY": "deny.txt",
        "URL_IS_IN_AUDIT_LOG": log,
    }
    command = [sys.executable, "-m", "scrapy", "runspider", "spider.py", "--nolog"]
    command += [f"--set={name}={value}" for name, value in settings.items()]
    crawls = [subprocess.Popen([*command, "-a", f"name={name}"]) for name in ("one", "two")]
    try:
        deadline = time.monotonic() + 120
        while min(map(log.read_text().count, ("//one.", "//two."))) < 1000:
            assert time.monotonic() < deadline
            time.sleep(0.1)
    finally:
        for crawl in crawls:
            crawl.kill()
            crawl.wait()

    # The kernel may cut short the one write that each kill lands in.
    lines = [line for line in log.read_text().splitlines() if line]
    records = [json.loads(x) for x in lines if x.endswith("}") and x.count('"v"') == 1]
    assert len(records) >= len(lines) - 2
    drops = Counter(record["spider"] for record in records if record["event"] == "drop")
    assert min(drops["one"], drops["two"]) >= 999
    report = subprocess.check_output(
        [sys.executable, "-m", "scrapy_url_is_in", "report", log], text=True
    )
    assert f"{drops.total():,}" in report
    assert site.fetched == []
