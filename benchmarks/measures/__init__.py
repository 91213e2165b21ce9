"""Each measure takes a `Workload`, and yields figures and targets."""

from benchmarks.measures import crawls, growth, loads, lookups, slowest

MEASURES = {
    "cold": lookups.cold,
    "crawl-order": lookups.crawl_order,
    "paths": lookups.paths,
    "loads": loads.loads,
    "scale": growth.scale,
    "folder": growth.folder,
    "queries": growth.queries,
    "matchers": lookups.matchers,
    "crawl": crawls.overhead,
    "slowest": slowest.slowest,
    "stall": crawls.stall,
}
