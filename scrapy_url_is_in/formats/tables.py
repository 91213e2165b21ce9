"""CSV and TSV files: each line of a cell in the chosen column is read like a line of a list."""

from collections.abc import Iterable

from scrapy_url_is_in.formats import plain
from scrapy_url_is_in.formats.columns import host_column, verdict_column
from scrapy_url_is_in.formats.damaged import read_damaged
from scrapy_url_is_in.formats.reading import Reading
from scrapy_url_is_in.formats.rows import Row, Table, holds_host, rows
from scrapy_url_is_in.formats.words import VERDICTS, is_comment, near_verdict, trimmed
from scrapy_url_is_in.rules import ALLOWED
from scrapy_url_is_in.urls.hosts import is_plain_name

_NO_ENTRY = frozenset({"", "n/a", "#n/a", "none", "tbd", "unknown"})


def read(lines: Iterable[str], reading: Reading) -> None:
    table = Table.of(lines, str(reading.options.column or ""))
    column, verdicts = host_column(table, reading), verdict_column(table, reading)
    with_hosts = {column, *filter(table.is_mostly_hosts, range(table.width))}
    listed = reading.form(wide=True)
    for start, row in rows(lines, table.delimiter, reading.label):
        cell, word = _cell(row, column), trimmed(_cell(row, verdicts))
        if row == table.header or (start < table.header_line and not holds_host(cell)):
            continue
        # "#12" may be a ticket as well as a comment, so such a row can ban but not allow.
        if is_comment(row[0]) and VERDICTS.get(word.lower(), reading.options.verdict) == ALLOWED:
            continue
        line = start + "".join(row[:column]).count("\n")
        if not word and is_plain_name(cell) and cell[0] != "-":
            reading.name(line, cell, listed)
            strays = row[table.width :]
        elif holds_host(cell):
            _read_cell(reading, line, cell, word)
            strays = row[table.width :]
        else:
            is_shifted = len(row) != table.width
            strays = [one for n, one in enumerate(row) if is_shifted or n not in with_hosts]
            is_entry = "." in cell or not any(map(holds_host, strays))
            if is_entry and trimmed(cell).lower() not in _NO_ENTRY:
                heard = reading.report.rules, sum(reading.report.problems.values())
                _read_cell(reading, line, cell, word)
                if heard == (reading.report.rules, sum(reading.report.problems.values())):
                    reading.problem(line, "doubtful", cell, "it names no host, and is ignored")
        for stray in filter(holds_host, strays):
            read_damaged(reading, start, stray, "it is in the wrong column", reading.style())


def _cell(row: Row, column: int | None) -> str:
    return row[column] if column is not None and column < len(row) else ""


def _read_cell(reading: Reading, line: int, cell: str, word: str) -> None:
    verdict = VERDICTS.get(word.lower())
    reading.has_verdicts |= bool(word)
    if word and not verdict:
        fix = near_verdict(word) or "ALLOWED or DISALLOWED"
        reading.problem(line, "malformed", f"{cell} {word}", f"the verdict must be {fix}")
        return
    for offset, text in enumerate(cell.split("\n")):
        plain.read_line(reading, line + offset, text, verdict)
