"""Which rows an analysis uses, and the class of each."""

import numpy as np
import pandas as pd

from glandwise.arrays import Bools
from glandwise.cohort.cohort import Cohort
from glandwise.cohort.numbers import is_missing
from glandwise.cohort.text import key
from glandwise.errors import InputError, Problems, listing
from glandwise.plugin.analysis import Analysis, Event, Outcome

EVENT_CODES = {"1": 1.0, "yes": 1.0, "true": 1.0, "0": 0.0, "no": 0.0, "false": 0.0}
CENSORED = "censored before the horizon"


def check_rows(cohort: Cohort, analysis: Analysis) -> None:
    """The checks that all analyses share."""
    problems = Problems()
    for column, values in analysis.where.items():
        with problems.gather():
            cohort.require(column, values)
    with problems.gather():
        targets(cohort, analysis)
    problems.raise_any()
    if not included(cohort, analysis).any():
        raise InputError("no region meets all conditions of `where`")


def check_classes(cohort: Cohort, analysis: Analysis, classes: list[str]) -> None:
    """Raise unless the rows that the analysis uses hold each of the classes."""
    if isinstance(analysis.target, str):
        cohort.require(analysis.target, classes)
    present = set(targets(cohort, analysis)[included(cohort, analysis)])
    if absent := [name for name in classes if key(name) not in present]:
        raise InputError(
            f"none of its regions has the class '{absent[0]}'. "
            f"They have: {listing(sorted(present))}."
        )


def included(cohort: Cohort, analysis: Analysis, ignoring: list[str] | None = None) -> Bools:
    """The rows that meet `where`."""
    chosen = np.ones(len(cohort.rows), bool)
    for column, values in analysis.where.items():
        if key(column) not in map(key, ignoring or []):
            chosen &= cohort.matching(column, values)
    return chosen


def reference_rows(cohort: Cohort, analysis: Analysis, reference: str) -> Bools:
    """The rows with the reference label, even where `where` picks another label or target."""
    column = "label"
    if isinstance(analysis.target, str) and not cohort.matching(column, [reference]).any():
        column = analysis.target
    return cohort.matching(column, [reference]) & included(
        cohort, analysis, ["label", *analysis.target_columns]
    )


def check_reference(cohort: Cohort, analysis: Analysis, reference: str | None) -> None:
    """Raise unless the analysis has rows with its reference label."""
    if reference is not None and not reference_rows(cohort, analysis, reference).any():
        cohort.require("label", [reference])
        raise InputError(f"`where` leaves no region with the reference label '{reference}'")


def targets(cohort: Cohort, analysis: Analysis) -> "pd.Series[str]":
    """Each row's class, as a matching key."""
    if isinstance(analysis.target, str):
        return cohort.rows[cohort.column(analysis.target)].map(key)
    outcome = analysis.target
    happened, time = _events(cohort, outcome), cohort.numbers(outcome.time)
    if (time < 0).any():
        raise InputError(f"'{outcome.time}' is negative for {listing(time.index[time < 0])}")
    cases = {
        "": happened.isna() | time.isna(),
        "1": (happened == 1) & (time <= outcome.horizon),
        "0": time >= outcome.horizon,
    }
    return pd.Series(np.select(list(cases.values()), list(cases), CENSORED), time.index, dtype=str)


def _events(cohort: Cohort, outcome: Outcome) -> "pd.Series[float]":
    name = outcome.event_column
    cells = cohort.rows[cohort.column(name)]
    cells = cells[~cells.map(is_missing)]
    if isinstance(outcome.event, Event):
        cohort.require(name, outcome.event.value)
        codes = cells.map(key).isin(set(map(key, outcome.event.value))).astype(float)
    else:
        codes = cells.map(key).map(EVENT_CODES)
        if codes.isna().any():
            raise InputError(
                f"the event column '{name}' holds {listing(sorted(set(cells)))}, not 0/1, "
                "yes/no or true/false. Say which value is the event: "
                f"`event: {{column: {name}, is: VALUE}}`."
            )
    return codes.reindex(cohort.rows.index)
