"""Choose a table's column of hosts, and its column of verdicts."""

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.formats.reading import Reading
from scrapy_url_is_in.formats.rows import HOST_HEADING, Table, holds_host
from scrapy_url_is_in.formats.words import VERDICTS
from scrapy_url_is_in.rules import opposite
from scrapy_url_is_in.text import shown

_VERDICT_HEADINGS = ("verdict", "action")
_FEW_VALUES = 8  # More, and it is a column of names in which one happens to be "Block".


def host_column(table: Table, reading: Reading) -> int:
    if (wanted := reading.options.column) is not None:
        return _named_column(table, wanted, reading.label)
    columns = range(table.width)
    hosts = [sum(map(holds_host, table.cells(column))) for column in columns]
    headed = [column for column in columns if HOST_HEADING.search(table.heading(column))]
    candidates = (
        [column for column in headed if hosts[column]]
        or [column for column in columns if 2 * hosts[column] > len(table.cells(column))]
        or [column for column in columns if hosts[column]]
        or headed[:1]
    )
    if len(candidates) > 1:
        raise RuleError(
            f"{reading.label}: the hosts could be in column {_listed(table, candidates, 'or')}. "
            'Name one with the source key "column". For several, list the file once for each.'
        )
    if not candidates and table.width > 1:
        raise RuleError(
            f'{reading.label}: no column holds hosts. Name one with the source key "column".'
        )
    return candidates[0] if candidates else 0


def verdict_column(table: Table, reading: Reading) -> int | None:
    for column in range(table.width):
        if table.heading(column).lower() in _VERDICT_HEADINGS:
            return column
    for column in range(table.width):
        cells = [cell.lower() for cell in table.cells(column)]
        verdicts = [VERDICTS[cell] for cell in cells if cell in VERDICTS]
        if not table.heading(column) and 2 * len(verdicts) > len(cells):
            return column
        if opposite(reading.options.verdict) in verdicts and len(set(cells)) <= _FEW_VALUES:
            raise RuleError(
                f"{reading.label}: column {_listed(table, [column], '')} seems to hold verdicts. "
                'Head it "verdict" to use it, or remove it.'
            )
    return None


def _named_column(table: Table, wanted: str | int, label: str) -> int:
    for column in range(table.width):
        if str(wanted).casefold() in (table.heading(column).casefold(), str(column + 1)):
            return column
    raise RuleError(
        f"{label} has no column {shown(str(wanted))}, "
        f"only {_listed(table, list(range(table.width)), 'and')}."
    )


def _listed(table: Table, columns: list[int], conjunction: str) -> str:
    return f" {conjunction} ".join(
        f'"{shown(table.heading(column), 40)}"' if table.heading(column) else str(column + 1)
        for column in columns[:20]
    )
