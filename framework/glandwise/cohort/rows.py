"""The text columns of a cohort, from a manifest or a feature table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from glandwise.cohort.cohort import IDENTITY, SIZES, VARIANT, Cohort
from glandwise.cohort.table import Table
from glandwise.cohort.text import key, one_spelling
from glandwise.errors import InputError
from glandwise.messages import Problems

RESERVED = ("region", *SIZES, *VARIANT)


def check_identities(table: Table) -> None:
    problems = Problems()
    for column in ("id", "patient", "site"):
        with problems.gather():
            table.filled(column)
    spelling: dict[str, int] = {}
    patients = table.columns.get("patient", [])
    for row, patient in enumerate(patients):
        first = spelling.setdefault(patient.casefold(), row)
        if patients[first] != patient:
            problems.add(
                f"{table.place(row)}: is patient '{patient}' the '{patients[first]}' of line "
                f"{table.lines[first]}? Spell one patient one way, and two patients differently."
            )
    problems.raise_any()


def set_aside_reserved(table: Table, used: Iterable[str] = ()) -> Table:
    """Rename columns whose names the results use for something else."""
    names = {
        header: f"{header}_given" if key(header) in RESERVED and header not in used else header
        for header in table.columns
    }
    notes = [
        f"{table.name}: the column '{old}' is carried along as '{new}'."
        for old, new in names.items()
        if old != new
    ]
    columns = {names[header]: cells for header, cells in table.columns.items()}
    return replace(table, columns=columns, notes=table.notes + notes)


def build_cohort(
    table: Table, rows: Sequence[int], known: Mapping[str, Sequence[str]], carried: Iterable[str]
) -> Cohort:
    """One region for each of these table rows. `known` gives `region`, and what else is settled."""
    carried = [column for column in carried if column not in IDENTITY]
    absent = [""] * len(table)
    cells = {name: table.columns.get(name, absent) for name in (*IDENTITY, *carried)}
    columns = {
        name: known.get(name) or [column[row] for row in rows] for name, column in cells.items()
    }
    for name in ("site", "label"):
        columns[name] = one_spelling(columns[name])
    frame = pd.DataFrame(columns, index=pd.Index(known["region"], dtype=str), dtype=str)
    if frame.index.has_duplicates:
        twice = frame.index[frame.index.duplicated()][0]
        raise InputError(
            f"{table.name}: two regions would be called '{twice}'. Give each row an `id`."
        )
    positions = pd.Series(rows, frame.index, dtype=int)
    in_file = (column for column in table.columns if column not in IDENTITY)
    origins = dict.fromkeys(in_file, (table, positions))
    cohort = Cohort(frame.sort_index(), origins, notes=list(table.notes))
    cohort.input_order = list(positions.sort_values(kind="stable").index)
    # A features.csv of ours repeats the image or the region where it knew no patient.
    stand_ins = (table.columns.get(name) for name in ("image", "region"))
    cohort.knows_patients = (
        named := table.filled("patient")
    ) is not None and named not in stand_ins
    if named is None:
        what = "image" if "image" in table.columns else "row"
        lack = "an empty" if "patient" in table.columns else "no"
        cohort.notes.append(
            f"{table.name} has {lack} `patient` column: each {what} is its own patient."
        )
    return cohort
