"""The one reader of CSV, TSV and xlsx files."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from glandwise.cohort.numbers import is_missing, is_number
from glandwise.cohort.table import Table
from glandwise.cohort.text import key, undefused
from glandwise.errors import InputError, Problems, listing, suggestion
from glandwise.spec.model import ROLES, TableFile

WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SEPARATORS = "\t;,|"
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
    notes: list[str] = []
    if data.startswith(WORKBOOK_MAGIC):
        rows, separator = _workbook_rows(data, path.name, settings.sheet, notes), ""
    else:
        rows, separator = _text_rows(data, path.name)
    rows = [row for row in rows if any(row.cells)]
    start = _header_row(rows, {key(name) for name in (*ROLES, *settings.columns.values())})
    if len(rows) <= start + 1:
        raise InputError(f"{path.name} has no rows below a header")
    header, body = rows[start], rows[start + 1 :]
    _check_shape(header, body, path.name)
    if extra := _further_headers(body):
        lines = listing(row.line for row in body[:extra])
        notes.append(f"{path.name}: read as further header rows, and skipped: line {lines}.")
        body = body[extra:]
    columns = {}
    for index, name in enumerate(header.cells):
        cells = [row.cells[index] if index < len(row.cells) else "" for row in body]
        if name and not re.fullmatch(r"Unnamed: \d+", name):
            columns[name] = cells
        elif any(cells):
            notes.append(f"{path.name}: column {index + 1} has no header, and is left out.")
    table = Table(
        path.name, columns, [row.line for row in body], "," if separator == ";" else ".", notes
    )
    return table.renamed(settings.columns, ROLES)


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
            rows.append(Row(line, [undefused(cell.strip()) for cell in cells]))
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


def _workbook_rows(data: bytes, name: str, title: str | None, notes: list[str]) -> list[Row]:
    try:
        sheets = _filled_sheets(data, name, title)
        if not sheets:
            return []
        values, merged = sheets[0].to_python(skip_empty_area=False), sheets[0].merged_cell_ranges
    except CalamineError as error:
        raise InputError(f"{name} cannot be read as an Excel workbook: {error}") from None
    for (top, left), (bottom, _) in merged:
        for row in values[top + 1 : bottom + 1]:
            row[left : left + 1] = values[top][left : left + 1]  # it shows in each of its rows
    if len(sheets) > 1:
        notes.append(
            f"{name} has {len(sheets)} sheets: '{sheets[0].name}' is read. `sheet` names another."
        )
    return [Row(line, [_text(value) for value in row]) for line, row in enumerate(values, 1)]


def _filled_sheets(data: bytes, name: str, title: str | None) -> list[CalamineSheet]:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    if title is not None and title not in workbook.sheet_names:
        raise InputError(
            f"{name} has no sheet '{title}'. {suggestion(title, workbook.sheet_names)}"
        )
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    titles = [title] if title else visible
    sheets = (workbook.get_sheet_by_name(each, load_merged_cells=True) for each in titles)
    return [sheet for sheet in sheets if sheet.height]


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return undefused(str(value).strip())


def _header_row(rows: list[Row], expected: set[str]) -> int:
    """The first row that is about as wide as the table, and names a known column if any does."""
    widest = max((row.filled for row in rows[:HEAD]), default=0)
    wide = [index for index, row in enumerate(rows[:HEAD]) if 2 * row.filled > widest]
    known = (index for index in wide if expected & {key(cell) for cell in rows[index].cells})
    return next(known, wide[0] if wide else 0)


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
