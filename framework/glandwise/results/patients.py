"""The table that opens a clinical paper: who the patients are."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import pandas as pd

from glandwise.cohort.cohort import Cohort
from glandwise.errors import InputError
from glandwise.plugin.analysis import Result

MOST_LEVELS = 6  # a column with more is numbers, or else names and free text, which stay out
COHORT = "cohort"


def patient_table(cohort: Cohort, results: Iterable[Result] = ()) -> pd.DataFrame:
    """Each clinical column, for all patients, for each site's and for each cohort's.

    Cohorts are told apart by a column named `cohort`, and by any by which one of the analyses'
    `results` holds patients out.
    """
    rows = cohort.rows
    everyone = rows.drop_duplicates("patient").index
    by_site = rows.drop_duplicates(["patient", "site"]).groupby("site")
    groups = [("all patients", everyone)]
    if len(by_site) > 1:
        groups += [(str(site), part.index) for site, part in by_site]
    for column in _find_cohort_columns(cohort, results):
        groups += _split_patients(cohort, column)
    lines: list[list[str | None]] = [["patients", *(str(len(index)) for _, index in groups)]]
    for column in cohort.clinical_columns:
        texts = cohort.texts(column)
        levels = sorted(set(texts) - {""})
        if len(levels) <= min(MOST_LEVELS, len(everyone) / 2):
            typed = dict(zip(texts, rows[column], strict=True))
            flags = {f"{column}: {typed[level]}": texts == level for level in levels}
        else:
            flags = {}
            with suppress(InputError):
                numbers = cohort.numbers(column)
                lines.append([column, *(_quartiles(numbers.loc[index]) for _, index in groups)])
        if levels and (texts == "").any():
            flags[f"{column}: missing"] = texts == ""
        for title, found in flags.items():
            lines.append([title, *(_count(found.loc[index]) for _, index in groups)])
    return pd.DataFrame(lines, columns=["", *(name for name, _ in groups)])


def _find_cohort_columns(cohort: Cohort, results: Iterable[Result]) -> list[str]:
    names = [COHORT]
    for result in results:
        holdouts = (each.measures.settings.holdout for each in result.validated.values())
        names += [holdout.column for holdout in holdouts if holdout]
    columns = []
    for name in names:
        with suppress(InputError):
            columns.append(cohort.column(name))
    return [column for column in dict.fromkeys(columns) if column != "site"]


def _split_patients(cohort: Cohort, column: str) -> Iterator[tuple[str, pd.Index[str]]]:
    """A title and one region of each patient for each value, unless there is one or too many."""
    rows = pd.DataFrame({"patient": cohort.rows["patient"], "value": cohort.texts(column)})
    by_value = rows.drop_duplicates().groupby("value")
    if 1 < len(by_value) <= MOST_LEVELS:
        for value, part in by_value:
            typed = cohort.rows[column][part.index[0]] if value else "missing"
            yield f"{column} {typed}", part.index


def _quartiles(values: "pd.Series[float]") -> str | None:
    median, low, high = values.quantile([0.5, 0.25, 0.75])
    return f"{median:.4g} ({low:.4g} to {high:.4g})" if values.notna().any() else None


def _count(found: "pd.Series[bool]") -> str:
    return f"{found.sum()} ({found.mean():.0%})"
