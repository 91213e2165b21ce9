"""List formats: lines in, rules and problems out."""

from collections.abc import Callable, Iterable
from itertools import islice

from scrapy_url_is_in.formats import aclj, adblock, plain, tables, ut1
from scrapy_url_is_in.formats.lines import Lines
from scrapy_url_is_in.formats.reading import Options, Reading, Report, Sink
from scrapy_url_is_in.formats.words import trimmed
from scrapy_url_is_in.text import without_passwords

READERS: dict[str, Callable[[Iterable[str], Reading], None]] = {
    "rules": plain.read,
    "adblock": adblock.read,
    "csv": tables.read,
    "aclj": aclj.read,
    "ut1-urls": ut1.read,
}

_SAMPLE_LINES = 5000


def read_file(lines: Lines, options: Options, sink: Sink) -> Report:
    """Send the rules in *lines* to *sink*. Raises `RuleError` if the file is refused."""
    reading = Reading(lines.label, options, sink)
    report = reading.report
    report.format = options.format or recognise(lines)
    READERS[report.format](lines, reading)
    report.lines, report.open_line = lines.count, without_passwords(lines.open_line)
    return reading.finish()


def recognise(lines: Lines) -> str:
    """Return the format of a file whose name and source do not give one."""
    sample = list(islice(filter(None, map(trimmed, filter(None, lines))), _SAMPLE_LINES))
    if aclj.recognises(sample):
        return "aclj"
    return "adblock" if adblock.recognises(sample, lines) else "rules"
