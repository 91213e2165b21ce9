"""Each matcher behind one interface. Creating one imports its package; `load` reads the rules."""

import socket
from functools import partial
from importlib import import_module
from urllib.parse import urlsplit

from benchmarks.workload import read

OURS = "scrapy-url-is-in"


class Contender:
    def prepare(self, urls):
        """Return a function and its argument for each URL. This is not timed."""
        raise NotImplementedError

    def is_listed(self, answer):
        return bool(answer)


class Ours(Contender):
    def __init__(self, rules, cache):
        from scrapy_url_is_in import Policy

        self._load = partial(Policy.load, deny=[rules], cache_dir=cache)

    def load(self):
        self.policy = self._load()

    def prepare(self, urls):
        self.policy = type(self.policy)(self.policy.rulesets)  # An empty memo.
        return self.policy.allows, urls

    def is_listed(self, answer):
        return not answer


class UrlIsIn(Contender):
    def __init__(self, rules):
        from url_is_in import URLMatcher

        socket.gethostbyname_ex = _refuse_to_resolve  # surt calls it for numeric hosts.
        self._rules, self._class = rules, URLMatcher

    def load(self):
        self._matcher = self._class(list(read(self._rules)))

    def prepare(self, urls):
        return self._matcher.is_in, urls


class Adblock(Contender):
    def __init__(self, rules):
        import adblock

        self._rules, self._adblock = rules, adblock

    def load(self):
        filters = self._adblock.FilterSet()
        filters.add_filter_list(self._rules.read_text("utf-8"))
        self._engine = self._adblock.Engine(filters)

    def prepare(self, urls):
        check = self._engine.check_network_urls
        return lambda url: check(url, "", "other").matched, urls


class Netlocs(Contender):
    """A `DictMatcher` or a `TreeMatcher`, given netlocs that are already split off."""

    def __init__(self, rules, package, name):
        self._rules, self._matcher = rules, getattr(import_module(package), name)()

    def load(self):
        for host in read(self._rules):
            self._matcher.load(host, True)

    def prepare(self, urls):
        return self._matcher.match, [urlsplit(url).netloc for url in urls]


class OsNetlocRule(Netlocs):
    def __init__(self, rules):
        super().__init__(rules, "os_netloc_rule", "DictMatcher")

    def prepare(self, urls):
        match = self._matcher.match
        return lambda url: match(urlsplit(url).netloc), urls


class Offsite(Contender):
    def __init__(self, rules):
        from scrapy import Request, Spider
        from scrapy.downloadermiddlewares.offsite import OffsiteMiddleware

        self._rules, self._request = rules, Request
        self._spider, self._middleware = Spider("offsite"), OffsiteMiddleware(None)

    def load(self):
        self._spider.allowed_domains = list(read(self._rules))
        self._middleware.spider_opened(self._spider)

    def prepare(self, urls):
        # New requests each round, because Scrapy remembers each one's parsed URL.
        requests = [self._request(url) for url in urls]
        return partial(self._middleware.should_follow, spider=self._spider), requests


def _refuse_to_resolve(name):
    raise socket.gaierror(f"{name} is not resolved in a benchmark")
