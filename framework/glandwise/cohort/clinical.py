"""Join a table with one row a patient."""

import pandas as pd

from glandwise.cohort.cohort import Cohort
from glandwise.cohort.rows import set_aside_reserved
from glandwise.cohort.table import Table
from glandwise.cohort.text import key, one_spelling
from glandwise.errors import InputError
from glandwise.messages import Problems, listing


def check_clinical(table: Table) -> None:
    patients = table.filled("patient")
    if patients is None:
        raise InputError(
            f"{table.no_column('patient')} Name it with `clinical: {{file: ..., columns: "
            "{patient: HEADER}}`."
        )
    table.refuse_repeats("patient", map(str.casefold, patients), patients)


def join_clinical(cohort: Cohort, table: Table) -> None:
    table = set_aside_reserved(table)
    patients = table.columns["patient"]
    row_of = {patient.casefold(): row for row, patient in enumerate(patients)}
    ours = cohort.rows["patient"]
    rows = pd.Series([row_of.get(patient.casefold(), -1) for patient in ours], ours.index)
    joined = set(rows)
    only_here = sorted(set(ours[rows < 0]))
    only_there = [patient for row, patient in enumerate(patients) if row not in joined]
    zeros = {name.lstrip("0") for name in only_here} & {name.lstrip("0") for name in only_there}
    hint = ""
    if zeros:
        hint = " Some differ only in leading zeros, which a spreadsheet may have dropped."
    if joined == {-1}:
        raise InputError(
            f"{table.name} shares no patient with the cohort: it has {listing(only_there, 3)}, "
            f"and the cohort {listing(only_here, 3)}.{hint}"
        )
    cohort.notes += table.notes
    if only_here:
        cohort.notes.append(f"Patients without a row in {table.name}: {listing(only_here)}.{hint}")
    if only_there:
        cohort.notes.append(f"Patients in {table.name} without a region: {listing(only_there)}.")
    _add_columns(cohort, table, rows)


def _add_columns(cohort: Cohort, table: Table, rows: "pd.Series[int]") -> None:
    existing = {key(column): column for column in cohort.rows.columns}
    problems, added = Problems(), {}
    for header, cells in table.columns.items():
        if header in ("patient", "id", "image"):
            continue
        values = pd.Series([cells[row] if row >= 0 else "" for row in rows], rows.index, dtype=str)
        if key(header) not in existing:
            added[header] = values
            cohort.origins[header] = table, rows
            continue
        own = cohort.rows[column := existing[key(header)]]
        differs = (own != "") & (values != "") & (own.map(key) != values.map(key))
        if differs.any():
            first = own.index[differs][0]
            problems.add(
                f"{table.place(rows[first])}: {header} is '{values[first]}', but "
                f"the cohort has '{own[first]}' for that patient. If they are different "
                "things, rename one under `columns`."
            )
        elif not own.any():
            cohort.rows[column] = one_spelling(values)
            cohort.origins[column] = table, rows
    problems.raise_any()
    cohort.rows = pd.concat([cohort.rows, pd.DataFrame(added, rows.index)], axis=1)
    cohort.clinical_columns = list(added)
    sites = cohort.rows["site"]
    if sites.any() and not sites.all():
        lacking = listing(sorted(set(cohort.rows["patient"][sites == ""])))
        raise InputError(f"{table.name} gives the sites, but none for these patients: {lacking}")
