"""Which rows an analysis uses, and the class of each."""

import re

import numpy as np
import pandas as pd

from glandwise.arrays import Bools
from glandwise.cohort.cohort import Cohort
from glandwise.cohort.text import key, words_of
from glandwise.errors import InputError
from glandwise.messages import Problems, listing
from glandwise.plugin.analysis import Analysis, Event, Range

CENSORED = "censored before the horizon"
BOUNDS = {
    "below": np.less,
    "at_most": np.less_equal,
    "at_least": np.greater_equal,
    "above": np.greater,
}
OPPOSITE = re.compile(
    r"(censor|cens|alive|living|free|survived|survivor|no|non|without)(ed|ing|ship)?"
)
UNKNOWN = re.compile(r"\W*(unk|not (known|rep|avail|app|eval|rec|ass)|missing|lost|n\W?[ad]\W*$|$)")
UNEVEN_GAPS = 0.25  # between the shares of events and of others that have no time


def check_rows(cohort: Cohort, analysis: Analysis) -> None:
    """The checks that all analyses share."""
    problems = Problems()
    for column, values in analysis.where.items():
        with problems.gather():
            if isinstance(values, Range):
                cohort.any_numbers(column)
            else:
                cohort.require(column, values)
    with problems.gather():
        read_classes(cohort, analysis)
    if analysis.per_patient == "largest" and cohort.is_tiled:
        problems.add("of equal tiles none is the `largest`: use `per_patient: mean`, or `pool`")
    problems.raise_any()
    if not select_rows(cohort, analysis).any():
        raise InputError("no region meets all conditions of `where`")


def check_classes(cohort: Cohort, analysis: Analysis, classes: list[str]) -> None:
    """Raise `InputError` unless the rows of `cohort` that `analysis` uses have all `classes`."""
    if isinstance(analysis.target, str):
        cohort.require(analysis.target, classes)
    present = set(read_classes(cohort, analysis)[select_rows(cohort, analysis)])
    if absent := [name for name in classes if key(name) not in present]:
        raise InputError(
            f"none of its regions has the class '{absent[0]}'. "
            f"They have: {listing(sorted(present))}."
        )


def select_rows(cohort: Cohort, analysis: Analysis, ignoring: list[str] | None = None) -> Bools:
    """Flag the rows of `cohort` that meet the `where` of `analysis`.

    Conditions on the columns in `ignoring` are skipped. So is a range on a value that is yet to be
    measured.
    """
    chosen = np.ones(len(cohort.rows), bool)
    for column, values in analysis.where.items():
        if key(column) in map(key, ignoring or []):
            continue
        if not isinstance(values, Range):
            chosen &= cohort.matching(column, values)
        elif (numbers := cohort.any_numbers(column)) is not None:
            for bound, limit in values.model_dump(exclude_none=True).items():
                chosen &= BOUNDS[bound](numbers.to_numpy(float), limit)
    return chosen


def reference_rows(cohort: Cohort, analysis: Analysis, reference: str) -> Bools:
    """The rows with the reference label, even where `where` picks another label or target."""
    column = "label"
    if isinstance(analysis.target, str) and not cohort.matching(column, [reference]).any():
        column = analysis.target
    return cohort.matching(column, [reference]) & select_rows(
        cohort, analysis, ["label", *analysis.target_columns]
    )


def check_reference(cohort: Cohort, analysis: Analysis, reference: str | None) -> None:
    """Raise `InputError` unless `cohort` has rows with the label `reference` for `analysis`.

    Nothing is checked if the label is None.
    """
    if reference is not None and not reference_rows(cohort, analysis, reference).any():
        cohort.require("label", [reference])
        raise InputError(f"`where` leaves no region with the reference label '{reference}'")


def read_classes(cohort: Cohort, analysis: Analysis) -> "pd.Series[str]":
    """Each row's class, as a matching key."""
    if isinstance(analysis.target, str):
        return cohort.rows[cohort.column(analysis.target)].map(key)
    outcome = analysis.target
    happened, time = read_follow_up(cohort, outcome.event, outcome.time)
    cases = {
        "": happened.isna() | time.isna(),
        "1": (happened == 1) & (time <= outcome.horizon),
        "0": time >= outcome.horizon,
    }
    return pd.Series(np.select(list(cases.values()), list(cases), CENSORED), time.index, dtype=str)


def read_follow_up(
    cohort: Cohort, event: str | Event, time: str
) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    """Read two series by region: 1 if the event happened and 0 if not, and the time.

    Both are NaN where they are unknown.

    Args:
        cohort: The rows to read.
        event: A column of 0/1, yes/no or true/false, or an `Event` that gives its coding.
        time: The column with the time to the event or to censoring.
    """
    times = cohort.numbers(time)
    if (times < 0).any():
        raise InputError(f"'{time}' is negative for {listing(times.index[times < 0])}")
    happened = _coded(cohort, event) if isinstance(event, Event) else _flagged(cohort, event)
    lacking = times.isna().groupby(happened)
    shares = lacking.mean()
    if len(shares) == 2 and abs(shares[1] - shares[0]) > UNEVEN_GAPS and lacking.sum().max() > 2:
        raise InputError(
            f"'{time}' is missing for {shares[1]:.0%} of the rows with an event, and for "
            f"{shares[0]:.0%} of the others. Leaving those out would pick patients by their "
            "outcome. Give each a time: to the event, or else to the last follow-up."
        )
    return happened, times


def _coded(cohort: Cohort, event: Event) -> "pd.Series[float]":
    cohort.require(event.column, [*event.value, *event.none])
    cells = cohort.texts(event.column)
    events, none = set(map(key, event.value)), set(map(key, event.none))
    others = sorted(set(cells) - events - {""})
    if events & none:
        raise InputError(f"'{min(events & none)}' cannot mark both an event and none")
    if not none and (len(others) > 1 or any(map(UNKNOWN.match, others))):
        raise InputError(
            f"besides its events, the column '{event.column}' holds {listing(others)}. Say which "
            "of them mean no event, as `none: [VALUE]` beside `is`. The others are then unknown."
        )
    return cells.map(dict.fromkeys(none or others, 0.0) | dict.fromkeys(events, 1.0)).astype(float)


def _flagged(cohort: Cohort, column: str) -> "pd.Series[float]":
    cohort.column(column)
    hint = f"Say which value is the event: `event: {{column: {column}, is: VALUE}}`."
    if any(map(OPPOSITE.fullmatch, words_of(column))):
        raise InputError(f"by its name, a 1 or yes in '{column}' may mean no event. {hint}")
    try:
        return cohort.flags(column)
    except InputError as error:
        raise InputError(f"{error} {hint}") from None
