"""One row a patient, and the patients on whom all predictors are compared."""

import pandas as pd

from glandwise import Analysis, Cohort, InputError, Result
from glandwise.cohort import read_follow_up, select_rows
from glandwise.messages import in_words, listing
from glandwise.plugin import Event
from glandwise_plugins.analyses.phrases import count_of
from glandwise_plugins.analyses.survival.predictors import Predictor

FEW_EVENTS = 10
LARGE_LOSS = 0.2


def by_patient(cohort: Cohort, analysis: Analysis, values: pd.DataFrame) -> pd.DataFrame:
    """From one row a region to one a patient, within `where`. Empty cells conflict with nothing."""
    chosen = select_rows(cohort, analysis)
    grouped = values[chosen].groupby(cohort.rows["patient"][chosen])
    conflicts = grouped.nunique() > 1
    if problems := [
        f"{name} differs between the regions of a patient: {listing(conflicts.index[differs])}"
        for name, differs in conflicts.items()
        if differs.any()
    ]:
        raise InputError(*problems)
    return grouped.first()


def follow_up_by_patient(
    cohort: Cohort, analysis: Analysis, event: str | Event, time: str
) -> pd.DataFrame:
    """`time` and `event`, either of which may be NaN, and `site`."""
    happened, times = read_follow_up(cohort, event, time)
    names = [f"'{name}'" for name in (time, event if isinstance(event, str) else event.column)]
    if names[0].casefold() == names[1].casefold():
        raise InputError(f"`time` and `event` are both {names[0]}")
    table = by_patient(cohort, analysis, pd.concat([times, happened], axis=1, keys=names))
    if table.dropna().empty:
        raise InputError(f"no patient has both {names[0]} and {names[1]}")
    rows = cohort.rows[select_rows(cohort, analysis)]
    sites = rows["site"].groupby(rows["patient"]).agg(lambda own: " + ".join(sorted(set(own))))
    return table.set_axis(["time", "event"], axis=1).assign(site=sites)


def shared(
    patients: pd.DataFrame, predictors: list[Predictor], result: Result, case: str
) -> pd.DataFrame:
    """Adds `used` and `reason`. A predictor that scores nobody takes no patient from the others."""
    followed = patients[["time", "event"]].notna().all(axis=1)
    scoring = [p for p in predictors if patients.index[followed].isin(p.risk.index).any()]
    lacks = {"follow-up": ~followed}
    for predictor in scoring:
        absent = followed & ~patients.index.isin(predictor.risk.index)
        lacks[predictor.source] = absent | lacks.get(predictor.source, False)
    lacking = pd.DataFrame(lacks)
    reasons = ["; ".join(f"no {name}" for name in lacking.columns[row]) for row in lacking.values]
    patients = patients.assign(used=~lacking.any(axis=1), reason=reasons)
    result.notes.append(_who(patients, lacking, case))
    result.warnings += _doubts(patients, scoring, case)
    return patients.astype({"event": "Int64"})


def _who(patients: pd.DataFrame, lacking: pd.DataFrame, case: str) -> str:
    used, left = patients[patients["used"]], patients[~patients["used"]]
    start = f"All predictors are compared on the same {len(used)} of {len(patients)} {case}s."
    if left.empty:
        return start
    causes = in_words(f"no {name} for {count}" for name, count in lacking.sum().items() if count)
    return (
        f"{start} Of the {len(left)} left out, {left['event'].sum():.0f} had the event; "
        f"patients.csv names them. There is {causes}."
    )


def _doubts(patients: pd.DataFrame, scoring: list[Predictor], case: str) -> list[str]:
    used = patients[patients["used"]]
    followed = patients.dropna(subset=["time", "event"]).index
    # A holdout scores only its test patients by design, so that is no loss.
    widest = [p for p in scoring if p.is_model] or scoring
    most = max((followed.isin(p.risk.index).sum() for p in widest), default=0)
    doubts = []
    if len(used) < (1 - LARGE_LOSS) * most:
        doubts.append(
            f"Missing scores leave {len(used)} of {most} {case}s, which may not be typical. "
            "Give the predictor that lacks most a `survival` analysis of its own."
        )
    if 0 < (events := used["event"].sum()) < FEW_EVENTS:
        doubts.append(f"With only {count_of(int(events), 'event')}, all these results are rough.")
    return doubts
