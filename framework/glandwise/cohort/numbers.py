"""Numbers as spreadsheets write them."""

import math
import re
from collections.abc import Sequence
from typing import Literal

MISSING = frozenset(
    {"", "na", "n/a", "#n/a", "nan", "null"}
    | {"[not available]", "[not applicable]", "[not evaluated]", "[unknown]"}
)
UNCOMPUTED = "#FORMULA!"
"""Stands for a workbook's formula whose value was never stored."""
SPREADSHEET_ERROR = re.compile(r"#(NAME\?|[A-Z/0_]+!)")
Mark = Literal[".", ","]
MARKS: tuple[Mark, ...] = (".", ",")

_SPACES = " \u00a0\u202f'\u2019"
_PLAIN = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(
    rf"[+-]?[1-9]\d{{0,2}}(?P<group>[.,{_SPACES}])\d{{3}}(?:(?P=group)\d{{3}})*"
    r"(?:(?!(?P=group))(?P<mark>[.,])\d+)?",
    re.ASCII,
)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)  # 1,234: one, or a thousand?


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def is_number(cell: str) -> bool:
    cell = cell.replace("\u2212", "-")
    return bool(_PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell))


def spreadsheet_advice(cell: str) -> str:
    if cell == UNCOMPUTED:
        return "it is a formula without a stored value. Open the file in a spreadsheet and save it"
    return f"'{cell}' is a spreadsheet's error. Mend its formula, or empty the cell"


def decimal_marks(cells: Sequence[str]) -> set[Mark]:
    """The marks that these cells use in a way that can only be decimal."""
    return {mark for mark in MARKS if any(_is_decimal(mark, c) for c in cells if mark in c)}


def _is_decimal(mark: Mark, cell: str) -> bool:
    grouped = _GROUPED.fullmatch(cell)  # which includes the forms that could be either
    return grouped["mark"] == mark if grouped else bool(_PLAIN.fullmatch(cell))


def parse_number(cell: str, decimal: Mark | None) -> float:
    """NaN if missing. `decimal` settles a form like 1,234; ValueError tells what is wrong."""
    if is_missing(cell):
        return math.nan
    if SPREADSHEET_ERROR.fullmatch(cell):
        raise ValueError(spreadsheet_advice(cell))
    text = cell.replace("\u2212", "-")
    if _EITHER.fullmatch(text):
        if text[-4] != decimal:
            thousands, fraction = text[:-4] + text[-3:], f"{text[:-4]}{decimal or '.'}{text[-3:]}"
            raise ValueError(
                f"'{cell}' could be {thousands} or {fraction}. Save the table with one decimal "
                "mark and without thousands separators"
            )
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["group"], "")
    elif not _PLAIN.fullmatch(text):
        raise ValueError(
            f"'{cell}' is not a number. For a missing value, leave it empty or write NA"
        )
    number = float(text.replace(",", "."))
    if math.isinf(number):
        raise ValueError(f"'{cell}' is too large a number")
    return number
