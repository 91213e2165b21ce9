"""CSV and TSV files: each line of a cell in the chosen column is read like a line of a list."""

from collections.abc import Iterable

from scrapy_url_is_in.formats import plain
from scrapy_url_is_in.formats.columns import host_column, verdict_column
from scrapy_url_is_in.formats.damaged import read_damaged
from scrapy_url_is_in.formats.reading import Reading
from scrapy_url_is_in.formats.rows import Row, Table, holds_host, rows
from scrapy_url_is_in.formats.words import VERDICTS, near_verdict, trimmed
from scrapy_url_is_in.urls.hosts import is_plain_name


def read(lines: Iterable[str], reading: Reading) -> None:
    table = Table.of(lines, str(reading.options.column or ""))
    column, verdicts = host_column(table, reading), verdict_column(table, reading)
    listed = reading.form(wide=True)
    for start, row in rows(lines, table.delimiter, reading.label):
        cell, word = _cell(row, column), trimmed(_cell(row, verdicts))
        line = start + "".join(row[:column]).count("\n")
        if not word and is_plain_name(cell):
            reading.name(line, cell, listed)
        elif row == table.header or (start < table.header_line and not holds_host(cell)):
            continue
        elif len(row) != table.width and not holds_host(cell) and any(map(holds_host, row)):
            reason = "the row does not have the table's columns"
            read_damaged(reading, start, " ".join(row), reason, reading.style())
        elif trimmed(cell):
            _read_cell(reading, line, cell, word)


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
