"""The one reader of CSV, TSV and xlsx files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from glandwise.cohort import workbooks
from glandwise.cohort.numbers import is_missing, is_number
from glandwise.cohort.table import Table
from glandwise.cohort.text import key, unescape_formula
from glandwise.errors import InputError
from glandwise.messages import Problems, listing
from glandwise.spec.model import ROLES, TableFile

SEPARATORS = "\t;,|"
MOST_TITLE_ROWS = 10
HEAD = 50  # rows in which the separator and the header are sought


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def read_table(path: Path, settings: TableFile) -> Table:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    if not data.startswith(workbooks.MAGIC):
        return _table_of(*_text_rows(data, path.name), path.name, settings)
    cells, sheets = workbooks.sheet_cells(data, path.name, settings.sheet)
    rows = [Row(*each) for each in enumerate(cells, 1)]
    if len(sheets) < 2:
        return _table_of(rows, "", path.name, settings)
    others = f"Its other sheets are {listing(sheets[1:])}: name one with `sheet`."
    # Any message about this table then says which sheet was read.
    name = f"{path.name} (first sheet '{sheets[0]}'; `sheet: {sheets[1]}` would read the next)"
    table = _table_of(rows, "", name, settings)
    table.notes.append(f"{path.name} has {len(sheets)} sheets: '{sheets[0]}' is read. {others}")
    return table


def _table_of(rows: list[Row], separator: str, name: str, settings: TableFile) -> Table:
    notes: list[str] = []
    rows = [row for row in rows if any(row.cells)]
    start = _header_row(rows, {key(each) for each in (*ROLES, *settings.columns.values())})
    if len(rows) <= start + 1:
        raise InputError(f"{name} has no rows below a header")
    header, body = rows[start], rows[start + 1 :]
    _check_shape(header, body, name)
    if extra := _further_headers(body):
        lines = listing(row.line for row in body[:extra])
        notes.append(f"{name}: read as further header rows, and skipped: line {lines}.")
        body = body[extra:]
    columns = {}
    for index, title in enumerate(header.cells):
        cells = [row.cells[index] if index < len(row.cells) else "" for row in body]
        if title and not re.fullmatch(r"Unnamed: \d+", title):
            columns[title] = cells
        elif any(cells):
            notes.append(f"{name}: column {index + 1} has no header, and is left out.")
    table = Table(
        name, columns, [row.line for row in body], "," if separator == ";" else ".", notes
    )
    table = table.renamed(settings.columns, ROLES)
    table.refuse_spreadsheet_errors(ROLES)
    return table


def _text_rows(data: bytes, name: str) -> tuple[list[Row], str]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name}, line {data.count(10, 0, error.start) + 1}: this is not UTF-8 text. Save the "
            "table as 'CSV UTF-8' or as xlsx."
        ) from None
    if "\0" in text:
        raise InputError(f"{name} is not UTF-8 text. Save the table as 'CSV UTF-8' or as xlsx.")
    text = re.sub(r'\A"?sep=.*', "", text.replace("\r\n", "\n").replace("\r", "\n"))
    separator = max(SEPARATORS, key=lambda candidate: _fit(text, candidate))
    reader = _csv(text, separator, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(Row(line, [unescape_formula(cell.strip()) for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: a quote is not closed where its cell ends ({error})"
        ) from None
    return rows, separator


def _csv(text: str, separator: str, strict: bool = False) -> Any:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _fit(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows it cuts into the same number of cells, and into how many."""
    try:
        widths = Counter(len(cells) for cells in islice(_csv(text, separator), HEAD))
    except csv.Error:
        return 0, 0
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))


def _header_row(rows: list[Row], expected: set[str]) -> int:
    """The first row that is about as wide as the table, unless a later one names known columns."""

    def names_columns(index: int) -> bool:
        cells, below = rows[index].cells, rows[index + 1 :]
        known = [place for place, cell in enumerate(cells) if key(cell) in expected]
        # A cell such as `patient` can be data too. It then has numbers beside it, or recurs.
        recurs = any(row.cells[p : p + 1] == [cells[p]] for p in known for row in below[:HEAD])
        return len(known) > 1 or bool(known and not recurs and not any(map(is_number, cells)))

    widest = max((row.filled for row in rows[:HEAD]), default=0)
    wide = [index for index, row in enumerate(rows[:HEAD]) if 2 * row.filled > widest]
    if not wide or expected & set(map(key, rows[wide[0]].cells)):
        return wide[0] if wide else 0
    return next(filter(names_columns, wide[:MOST_TITLE_ROWS]), wide[0])


def _check_shape(header: Row, body: Iterable[Row], name: str) -> None:
    problems = Problems()
    for text, count in Counter(key(cell) for cell in header.cells if cell).items():
        if count > 1:
            problems.add(f"{name}, line {header.line}: the header '{text}' is repeated")
    named = max(index for index, cell in enumerate(header.cells) if cell) + 1
    width, usual = len(header.cells), Counter(len(row.cells) for row in body).most_common(1)[0][0]
    # Separators at the end of every line are harmless. On one line they mean shifted cells.
    ragged = [
        row
        for row in body
        if len(row.cells) < named or any(row.cells[width:]) or len(row.cells) > max(width, usual)
    ]
    if ragged:
        lines = listing(f"line {row.line} has {len(row.cells)}" for row in ragged)
        problems.add(
            f"{name} is ragged: the header has {width} cells, but {lines}. A cell that holds the "
            "separator needs quotes round it."
        )
    if again := [row.line for row in body if row.cells == header.cells]:
        problems.add(f"{name}, line {listing(again)}: the header is repeated among the rows")
    problems.raise_any()


def _further_headers(body: list[Row]) -> int:
    """How many of the first rows (units, other names) have text in every numeric column."""
    below = body[3 : 3 + HEAD]
    numeric = []
    for index, cells in enumerate(zip(*(row.cells for row in below), strict=False)):
        present = [cell for cell in cells if not is_missing(cell)]
        if present and all(map(is_number, present)):
            numeric.append(index)
    for count, row in enumerate(body[:3]):
        cells = tuple(row.cells[index] for index in numeric if index < len(row.cells))
        if any(map(is_number, cells)) or sum(not is_missing(cell) for cell in cells) < 3:
            return count
    return 0
