"""Which rows an analysis uses, and the class of each."""

import numpy as np
import pandas as pd

from glandwise.arrays import Bools
from glandwise.cohort.cohort import Cohort
from glandwise.cohort.text import key
from glandwise.errors import InputError, Problems, listing
from glandwise.plugin.analysis import Analysis, Event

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
    happened, time = follow_up(cohort, outcome.event, outcome.time)
    cases = {
        "": happened.isna() | time.isna(),
        "1": (happened == 1) & (time <= outcome.horizon),
        "0": time >= outcome.horizon,
    }
    return pd.Series(np.select(list(cases.values()), list(cases), CENSORED), time.index, dtype=str)


def follow_up(
    cohort: Cohort, event: str | Event, time: str
) -> "tuple[pd.Series[float], pd.Series[float]]":
    """For each region: 1 if the event happened and 0 if not, and the time. Both may be NaN."""
    times = cohort.numbers(time)
    if (times < 0).any():
        raise InputError(f"'{time}' is negative for {listing(times.index[times < 0])}")
    if isinstance(event, Event):
        cohort.require(event.column, event.value)
        cells = cohort.texts(event.column)
        return cells.isin(set(map(key, event.value))).astype(float).where(cells != ""), times
    cohort.column(event)
    try:
        return cohort.flags(event), times
    except InputError as error:
        hint = f"Say which value is the event: `event: {{column: {event}, is: VALUE}}`."
        raise InputError(f"{error} {hint}") from None
