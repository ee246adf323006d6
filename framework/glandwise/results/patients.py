"""The table that opens a clinical paper: who the patients are."""

from contextlib import suppress

import pandas as pd

from glandwise.cohort.cohort import Cohort
from glandwise.errors import InputError

MOST_LEVELS = 6  # a column with more is numbers, or else names and free text, which stay out


def patient_table(cohort: Cohort) -> pd.DataFrame:
    """Each clinical column, for all patients and for those of each site."""
    rows = cohort.rows
    everyone = rows.drop_duplicates("patient").index
    by_site = rows.drop_duplicates(["patient", "site"]).groupby("site")
    groups = [("all patients", everyone)]
    groups += [(str(site), part.index) for site, part in by_site] if len(by_site) > 1 else []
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


def _quartiles(values: "pd.Series[float]") -> str | None:
    median, low, high = values.quantile([0.5, 0.25, 0.75])
    return f"{median:.4g} ({low:.4g} to {high:.4g})" if values.notna().any() else None


def _count(found: "pd.Series[bool]") -> str:
    return f"{found.sum()} ({found.mean():.0%})"
