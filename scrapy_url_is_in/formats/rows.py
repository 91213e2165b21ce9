"""Split a table into rows, and find its delimiter and its header from the first of them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from scrapy_url_is_in.errors import RuleError
from scrapy_url_is_in.formats.damaged import full_pattern, names_a_host
from scrapy_url_is_in.formats.words import VERDICTS, content, trimmed, words_of

HOST_HEADING = re.compile(r"url|domain|host|site", re.IGNORECASE)

_ONE_COLUMN = "\x1f"  # A delimiter that no table has.
_SAMPLE_LINES = 500
_NOT_A_ROW = re.compile(r"#(?:\s|#|\Z)|sep=.\Z")
_DOTLESS_PATTERN = re.compile(r"\*(?:/\S+)?|\*?\.[^\W\d]{2,}|localhost(?:[:/]\S+)?")

Row = list[str]


def holds_host(cell: str) -> bool:
    """Tell whether *cell* starts with a pattern that no heading or remark would be."""
    words = words_of(content(trimmed(cell)))
    return bool(words) and bool(_DOTLESS_PATTERN.fullmatch(words[0]) or full_pattern(words[0]))


def rows(lines: Iterable[str], delimiter: str, label: str) -> Iterator[tuple[int, Row]]:
    """Yield each row that is not empty, with the line it starts on."""
    taken: list[str] = []

    def take() -> Iterator[str]:
        for line in lines:
            taken.append("\n" if _NOT_A_ROW.match(line) else line.rstrip(" \xa0") + "\n")
            yield taken[-1]

    split = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    start = 1
    try:
        for row in split(take()):
            if len(taken) > 1:  # Or a stray quote would swallow the next rows in silence.
                next(split(taken, strict=True))
            if any(row):
                yield start, row
            start += len(taken)
            taken.clear()
    except csv.Error:
        raise RuleError(f"{label}:{start}: a quote is out of place or left open.") from None


class Table:
    """The first rows of a table, as one delimiter splits them."""

    def __init__(self, lines: list[str], delimiter: str, wanted_heading: str) -> None:
        self.delimiter = delimiter
        self._wanted_heading = wanted_heading.casefold()
        sample: list[tuple[int, Row]] = []
        with suppress(RuleError):  # Another delimiter may fit, or the full reading reports it.
            sample.extend(rows(lines, delimiter, ""))
        self.header_line, self.header = self._find_header(sample)
        self.data = [row for line, row in sample if line > self.header_line]
        self.is_headed = self._is_headed(self.header)
        widths = Counter(map(len, [self.header] * (len(self.header) > 1) + self.data))
        usual_width = max(widths, key=widths.__getitem__, default=1)
        self.width = max(usual_width, len(self.header) if self.is_headed else 1)

    @classmethod
    def of(cls, lines: Iterable[str], wanted_heading: str) -> "Table":
        first = list(islice(lines, _SAMPLE_LINES))
        tables = [cls(first, delimiter, wanted_heading) for delimiter in "\t,;"]
        fitting = [table for table in tables if table.width > 1]
        return max(fitting, key=cls._fit) if fitting else cls(first, _ONE_COLUMN, wanted_heading)

    def heading(self, column: int) -> str:
        is_title = len(self.header) == 1 < self.width
        return "" if is_title or column >= len(self.header) else trimmed(self.header[column])

    def cells(self, column: int) -> list[str]:
        return [cell for row in self.data if column < len(row) and (cell := trimmed(row[column]))]

    def is_mostly_hosts(self, column: int) -> bool:
        cells = self.cells(column)
        return 2 * sum(map(holds_host, cells)) > max(len(cells), len(self.data) // 2)

    def _fit(self) -> tuple[bool, int, int]:
        regular = sum(len(row) == self.width for row in self.data)
        hosts = sum(full_pattern(trimmed(cell)) is not None for row in self.data for cell in row)
        return self.is_headed and len(self.header) > 1, regular, hosts

    def _find_header(self, sample: list[tuple[int, Row]]) -> tuple[int, Row]:
        """Among the rows above the data, prefer a full row to a title, then a heading for hosts."""
        above: list[tuple[int, Row]] = []
        for number, (line, row) in enumerate(sample):
            if not _is_data(row):
                above.append((line, row))
            # A lone link at the top may say where the table came from.
            elif _filled(row) > 1 or not any(self._is_header(r) for _, r in sample[number + 1 : 4]):
                break
        else:
            above = [(line, row) for line, row in above if self._is_headed(row)]
        return max(
            above,
            key=lambda found: (_filled(found[1]) > 1, self._is_headed(found[1]), _filled(found[1])),
            default=(0, []),
        )

    def _is_header(self, row: Row) -> bool:
        return _filled(row) > 1 and self._is_headed(row) and not _is_data(row)

    def _is_headed(self, row: Row) -> bool:
        if self._wanted_heading in (trimmed(cell).casefold() for cell in row if cell):
            return True
        return any(map(HOST_HEADING.search, row))


def _is_data(row: Row) -> bool:
    return any(
        holds_host(cell) or cell.lower() in VERDICTS or (names_a_host(cell) and "(" not in cell)
        for cell in row  # A heading may give an example: "Domain (such as a.example)".
    )


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)
