"""A worker's extension, through which a test says who may take requests from the queue.

Pausing the engine leaves the plugin running, so a paused worker still reloads its lists.
"""

import json

from scrapy import signals
from scrapy.core.engine import ExecutionEngine
from scrapy.utils.asyncio import create_looping_call

_SECONDS = 0.05


class Foreman:
    def __init__(self, crawler):
        self._crawler = crawler
        self._loop = create_looping_call(self._obey)
        crawler.signals.connect(self._start, signals.spider_opened)
        # Only for speed: an idle worker looks at Redis every five seconds.
        ExecutionEngine._SLOT_HEARTBEAT_INTERVAL = _SECONDS

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    def _start(self):
        self._crawler.engine.pause()
        self._loop.start(_SECONDS, now=False)

    def _obey(self):
        engine, spider = self._crawler.engine, self._crawler.spider
        order = json.loads(spider.server.get("order"))
        if spider.worker in order["workers"]:
            engine.unpause()
        else:
            engine.pause()
        report = {"order": order["number"], "idle": engine.spider_is_idle()}
        spider.server.hset("reports", spider.worker, json.dumps(report))
