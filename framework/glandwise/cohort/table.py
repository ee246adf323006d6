"""A user's table: text cells that know their lines."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np

from glandwise.arrays import Floats
from glandwise.cohort.numbers import (
    SPREADSHEET_ERROR,
    Mark,
    decimal_marks,
    is_missing,
    is_number,
    parse_number,
    spreadsheet_advice,
)
from glandwise.cohort.text import key
from glandwise.errors import InputError
from glandwise.messages import listing, suggestion

MOST_PROBLEMS = 5  # of one sort in one table
_SIMPLE = re.compile(r"[0-9.eE+\-]*")


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, list[str]]
    lines: list[int]
    usual_mark: Mark = "."
    """The decimal mark that goes with the file's separator."""
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"

    def renamed(self, names: Mapping[str, str], roles: Iterable[str]) -> Table:
        """With the spec's names for some headers, and the headers of roles in lower case."""
        headers = {key(header): header for header in self.columns}
        if absent := [header for header in names.values() if key(header) not in headers]:
            raise InputError(*(self.no_column(header) for header in absent))
        spelling = {key(role): role for role in roles}
        sources = {spelling.get(key(new), new): headers[key(old)] for new, old in names.items()}
        taken = {key(name) for name in sources}
        columns: dict[str, list[str]] = {}
        for header, cells in self.columns.items():
            if header in sources.values():
                columns |= {name: cells for name, source in sources.items() if source == header}
            elif key(header) not in taken:
                columns[spelling.get(key(header), header)] = cells
        return replace(self, columns=columns)

    def take(self, rows: list[int]) -> Table:
        columns = {header: [cells[n] for n in rows] for header, cells in self.columns.items()}
        return replace(self, columns=columns, lines=[self.lines[n] for n in rows])

    def no_column(self, header: str) -> str:
        return f"{self.name} has no column '{header}'. {suggestion(header, self.columns)}"

    def filled(self, column: str) -> list[str] | None:
        """A column that has to be full if it is used at all."""
        cells = self.columns.get(column, [])
        if not any(cells):
            return None
        if empty := [line for line, cell in zip(self.lines, cells, strict=True) if not cell]:
            raise InputError(f"{self.name}, {_lines(empty)}: `{column}` is empty")
        return cells

    def is_numeric(self, column: str) -> bool:
        """Whether most of the cells that are not missing are numbers."""
        cells = self.columns[column]
        if _simple_numbers(cells) is not None:
            return any(cells)
        present = [cell for cell in cells if not is_missing(cell)]
        numbers = (is_number(c) or bool(SPREADSHEET_ERROR.fullmatch(c)) for c in present)
        return 2 * sum(numbers) > len(present)

    def numbers(self, column: str) -> Floats:
        cells = self.columns[column]
        numbers = _simple_numbers(cells)
        if numbers is not None and self._decimal == ".":
            return numbers
        marks = decimal_marks(cells)
        decimal = marks.pop() if len(marks) == 1 else None if marks else self._decimal
        numbers, problems = np.empty(len(cells)), []
        for row, cell in enumerate(cells):
            try:
                numbers[row] = parse_number(cell, decimal)
            except ValueError as error:
                problems.append(f"{self.place(row)}, column '{column}': {error}")
        self._refuse(problems)
        return numbers

    def refuse_spreadsheet_errors(self, columns: Iterable[str]) -> None:
        """In columns of text, where they would pass for names."""
        self._refuse(
            [
                f"{self.place(row)}, column '{column}': {spreadsheet_advice(cell)}"
                for column in columns
                for row, cell in enumerate(self.columns.get(column, []))
                if SPREADSHEET_ERROR.fullmatch(cell)
            ]
        )

    def refuse_repeats(
        self, what: str, identities: Iterable[Hashable], shown: Iterable[str]
    ) -> None:
        rows = defaultdict(list)
        for identity, line, text in zip(identities, self.lines, shown, strict=True):
            rows[identity].append((line, text))
        self._refuse(
            [
                f"{self.name}, {_lines([line for line, _ in same])}: "
                f"{what} '{same[0][1]}' is repeated"
                for same in rows.values()
                if len(same) > 1
            ]
        )

    @cached_property
    def _decimal(self) -> Mark | None:
        """The mark for a column that does not show its own."""
        used = decimal_marks(list(chain.from_iterable(self.columns.values())))
        if len(used) == 1:
            return used.pop()
        return None if used and self.usual_mark == "," else self.usual_mark

    def _refuse(self, problems: list[str]) -> None:
        if len(problems) > MOST_PROBLEMS:
            more = f"{self.name}: and {len(problems) - MOST_PROBLEMS} more of that sort"
            problems = [*problems[:MOST_PROBLEMS], more]
        if problems:
            raise InputError(*problems)


def _simple_numbers(cells: list[str]) -> Floats | None:
    """A column of plain numbers and empty cells in one go; None for any other."""
    if not _SIMPLE.fullmatch("".join(cells)):
        return None
    try:
        numbers = np.array([float(cell or "nan") for cell in cells])
    except ValueError:
        return None
    return None if np.isinf(numbers).any() else numbers


def _lines(lines: list[int]) -> str:
    return f"line {lines[0]}" if len(lines) == 1 else f"lines {listing(lines)}"
