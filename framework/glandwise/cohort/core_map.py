"""Joins the cores of microarrays to their patients, by row and column."""

import re
from dataclasses import replace

import pandas as pd

from glandwise.cohort.cohort import IDENTITY, Cohort
from glandwise.cohort.numbers import is_missing
from glandwise.cohort.rows import check_identities, set_aside_reserved
from glandwise.cohort.table import Table
from glandwise.cohort.text import key, one_spelling
from glandwise.errors import InputError
from glandwise.messages import Problems, listing

PLACE = ("row", "column")
CORE_NAME = re.compile(r"[A-Z]+-[0-9]+")
NO_PATIENT = ("-", "blank", "control", "empty", "marker")


def core_name(row: int, column: int) -> str:
    """As QuPath names them: `A-1` is at the top left. Both numbers count from 1."""
    letters = ""
    while row:
        row, last = divmod(row - 1, 26)
        letters = chr(ord("A") + last) + letters
    return f"{letters}-{column}"


def with_core_map(cohort: Cohort, table: Table) -> Cohort:
    """A region for each core that has a patient. Which of them are there shows only later."""
    table = set_aside_reserved(table.renamed({}, PLACE))
    if absent := [name for name in (*PLACE, "patient") if name not in table.columns]:
        raise InputError(*map(table.no_column, absent))
    places, slides = _places(table), _slides_of(table, cohort)
    names = [core_name(*place) for place in places]
    table.refuse_repeats("the core", zip(slides, names, strict=True), names)
    listed = pd.Series(places).groupby(slides).agg(sorted)
    wholes = {r.id: replace(r, cores=tuple(listed[r.id])) for r in cohort.regions if r.id in listed}
    patients = table.columns["patient"]
    used = [n for n, slide in enumerate(slides) if slide and not _is_no_patient(patients[n])]
    check_identities(table.take(used))
    parts = [
        replace(whole := wholes[slides[n]], id=f"{whole.id}#{names[n]}", whole=whole, part=names[n])
        for n in used
    ]
    unmapped = set(cohort.rows.index) - set(wholes)
    cohort = cohort.without({id: f"{table.name} has no core of {id}" for id in unmapped})
    cohort = cohort.split_into(parts, [slides[n] for n in used])
    _add_columns(cohort, table, pd.Series(used, [part.id for part in parts]).sort_index())
    cohort.refuse_if_empty()
    return cohort


def _is_no_patient(cell: str) -> bool:
    return is_missing(cell) or key(cell) in NO_PATIENT


def _places(table: Table) -> list[tuple[int, int]]:
    problems, numbers = Problems(), []
    for name in PLACE:
        cells = table.columns[name]
        numbers.append([_number(cell) for cell in cells])
        if 0 in numbers[-1]:
            row = numbers[-1].index(0)
            problems.add(
                f"{table.place(row)}: a {name} counts from 1 or A, and is not '{cells[row]}'"
            )
    problems.raise_any()
    return list(zip(*numbers, strict=True))


def _number(cell: str) -> int:
    """0 if the cell is neither a number nor letters."""
    if re.fullmatch(r"[A-Za-z]{1,2}", cell):
        return sum(26**n * (ord(c) - ord("a") + 1) for n, c in enumerate(cell.lower()[::-1]))
    return int(float(cell)) if re.fullmatch(r"[0-9]{1,3}(\.0)?", cell) else 0


def _slides_of(table: Table, cohort: Cohort) -> list[str]:
    """Each core's region in the cohort. It is empty if that slide was excluded."""
    images, excluded = cohort.rows["image"], {each.image: "" for each in cohort.excluded}
    if images.duplicated().any():
        raise InputError(
            f"with a core map, {images[images.duplicated()].iloc[0]} needs one outline"
        )
    regions = excluded | {image: str(id) for id, image in images.items()}
    if (cells := table.filled("image")) is None:
        if len(regions) > 1:
            raise InputError(f"{table.no_column('image')} It must say which slide each core is on.")
        return [str(images.index[0])] * len(table)
    if unknown := sorted(set(cells) - set(regions)):
        raise InputError(f"{table.name} names images that the manifest lacks: {listing(unknown)}")
    return [regions[cell] for cell in cells]


def _add_columns(cohort: Cohort, table: Table, rows: "pd.Series[int]") -> None:
    """The map is about one core and the manifest about the whole slide, so the map holds."""
    existing = {key(column): column for column in cohort.rows.columns}
    for header, cells in table.columns.items():
        if header not in ("image", "id") and any(cells):
            column, values = existing.get(key(header), header), [cells[row] for row in rows]
            cohort.rows[column] = one_spelling(values) if column in ("site", "label") else values
            if column not in IDENTITY:
                cohort.origins[column] = table, rows
    cohort.knows_patients = True
    cohort.notes = [note for note in cohort.notes if "is its own patient" not in note] + table.notes
