"""The command line."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import report
from benchmarks.measures import MEASURES
from benchmarks.workload import Workload


@click.command()
@click.option(
    "--workload",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Holds hosts.txt, cold.urls, crawl.urls, paths.txt and paths.urls. Default: generated.",
)
@click.option(
    "--big-hosts",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    help="A list ten times as long as hosts.txt. Default: generated.",
)
@click.option("--only", type=click.Choice(list(MEASURES)), multiple=True, help="Repeatable.")
@click.option("--quick", is_flag=True, help="Fewer rounds, shorter crawls, less generated data.")
@click.option("--write", is_flag=True, help="Put the tables and the chart into docs/.")
def main(workload, big_hosts, only, quick, write):
    """Measure scrapy-url-is-in beside other matchers, and hold it against its targets."""
    if sys.platform != "linux":
        raise click.UsageError("The benchmarks read memory figures from Linux's /proc.")
    if write and (only or quick):
        raise click.UsageError("--write takes a full run, without --only or --quick.")
    results = []
    with TemporaryDirectory(prefix="url-is-in-benchmarks-") as scratch:
        work = Workload(Path(scratch), workload, big_hosts, quick)
        for name in only or MEASURES:
            click.echo(f"{name}... ", nl=False, err=True)
            start = time.monotonic()
            results += MEASURES[name](work)
            click.echo(f"{time.monotonic() - start:.0f} s", err=True)
        click.echo(report.markdown(results, work))
        if write:
            report.write_docs(results, work)


if __name__ == "__main__":
    main()
