"""The cells of an Excel sheet, as the text that a CSV of it would hold."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath

from defusedxml import ElementTree
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from glandwise.cohort.numbers import UNCOMPUTED
from glandwise.cohort.text import unescape_formula
from glandwise.errors import InputError
from glandwise.messages import suggestion

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def sheet_cells(data: bytes, name: str, title: str | None) -> tuple[list[list[str]], list[str]]:
    """The rows of the named or else the first sheet, and the titles of all that could be meant."""
    try:
        sheets = _filled_sheets(data, name, title)
        if not sheets:
            return [], []
        values = sheets[0].to_python(skip_empty_area=False, preserve_errors=True)
    except CalamineError as error:
        raise InputError(f"{name} cannot be read as an Excel workbook: {error}") from None
    rows = [[_text(value) for value in row] for row in values]
    for row, column in _uncomputed(data, sheets[0].name):
        rows += [[] for _ in range(len(rows), row + 1)]
        rows[row] += [""] * (column + 1 - len(rows[row]))
        rows[row][column] = UNCOMPUTED
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    for (top, left), (bottom, _) in sheets[0].merged_cell_ranges:
        for cells in rows[top + 1 : bottom + 1]:
            cells[left : left + 1] = rows[top][left : left + 1]  # it shows in each of its rows
    return rows, [sheet.name for sheet in sheets]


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


def _uncomputed(data: bytes, title: str) -> Iterator[tuple[int, int]]:
    """The rows and columns of formulas without a stored value, which calamine gives as empty."""
    if not zipfile.is_zipfile(file := io.BytesIO(data)):
        return
    with zipfile.ZipFile(file) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        sheet = next(each for each in sheets if each.get("name") == title)
        link = next(value for name, value in sheet.attrib.items() if name.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        content = archive.read(str(PurePosixPath("/xl", target))[1:])
    if not re.search(rb"<(\w+:)?f[ >/]", content):
        return
    for cell in ElementTree.fromstring(content).iterfind(".//{*}c[{*}f]"):
        place = re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))
        if place and not cell.findtext("{*}v") and cell.get("t") != "str":
            column = sum((ord(c) - 64) * 26**n for n, c in enumerate(reversed(place[1])))
            yield int(place[2]) - 1, column - 1


def _text(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return unescape_formula(str(value).strip())
