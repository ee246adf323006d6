"""Each patient's risk and group, from a model or a published score. No outcome is read here."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glandwise import Floats, InputError, Outcome, Study, Variant, included
from glandwise_plugins.analyses.classification.analysis import Classification
from glandwise_plugins.analyses.classification.learner import NONE, ModelName
from glandwise_plugins.analyses.survival.patients import by_patient

if TYPE_CHECKING:
    from glandwise_plugins.analyses.survival.analysis import Survival

MODEL = list(ModelName._fields)
NO_EVENT = {"0", "no", "false"}


@dataclass(frozen=True)
class Predictor:
    name: str
    source: str
    """What a patient without a risk is said to lack."""
    risk: pd.Series[float]
    """By patient, for those who have one. Higher is worse."""
    group: pd.Series[str] | None = None
    """None until `on` cuts at the median."""
    order: tuple[str, ...] = ()
    """The groups, from the lowest risk up."""
    cut_off: str = ""
    is_model: bool = False
    descriptive: bool = False
    """Whether each patient's outcome helped to train the models that scored the others."""

    def on(self, patients: pd.Index[str]) -> Predictor:
        """For these patients only, in their order."""
        risk = self.risk.loc[patients]
        if self.group is None:
            return replace(self, risk=risk).cut_at(risk.median(), "the median, ")
        return replace(self, risk=risk, group=self.group.loc[patients])

    def cut_at(self, threshold: float, what: str = "") -> Predictor:
        group = (self.risk > threshold).map({False: "low", True: "high"})
        cut_off = f"high is above {what}{threshold:.3g}"
        return replace(self, group=group, order=("low", "high"), cut_off=cut_off)

    @property
    def covariate(self) -> Floats:
        """For a Cox model. A published chance p enters as log(-log(1 - p)), a log hazard:
        on the wrong scale it would fit badly, and anything like it would seem to add to it."""
        risk = np.array(self.risk, float)
        if self.is_model or not ((risk > 0) & (risk <= 1)).all():
            return risk
        return np.asarray(np.log(-np.log1p(-np.minimum(risk, np.nextafter(1, 0)))))


def from_risk_scores(study: Study, analysis: Survival, notes: list[str]) -> list[Predictor]:
    predictors, scores_by_note = [], defaultdict(list)
    for reference in analysis.risk_scores:
        name, risk = reference.alias, study.risk(reference)
        for note in risk.notes:
            scores_by_note[note].append(name)
        groups = [""] * len(risk.values) if risk.groups is None else list(risk.groups)
        label = f"the score of {name}"
        rows = pd.DataFrame({label: risk.values, "its group": groups}, study.cohort.rows.index)
        table = by_patient(study.cohort, analysis, rows.where(rows[label].notna(), axis=0)).dropna()
        values, group = table[label], table["its group"]
        predictor = Predictor(name, f"score from {name}", values)
        if name in analysis.thresholds:
            predictor = predictor.cut_at(analysis.thresholds[name])
        elif risk.groups is not None:
            order = tuple(values.groupby(group).mean().sort_values().index)
            predictor = replace(predictor, group=group, order=order, cut_off="published groups")
        predictors.append(predictor)
    notes += [f"{', '.join(names)}: {note}" for note, names in scores_by_note.items()]
    return predictors


def from_models(
    study: Study, analysis: Survival, variant: Variant, notes: list[str]
) -> list[Predictor]:
    regions = study.cohort.rows.index[included(study.cohort, analysis)]
    predictors = []
    for alias in analysis.models:
        source = study.finished[alias][0]
        if not isinstance(source, Classification):
            raise InputError(f"survival: `models` names '{alias}', which is no classification")
        rows = _predictions(study, alias)
        varying = [column for column in MODEL if rows[column].nunique() > 1]
        rows = study.rows_of(variant, rows)
        rows = rows[rows["region"].isin(regions)]
        if rows.empty:
            notes.append(study.about(variant, f"{alias} scored none of these patients."))
        for _, own in rows.groupby(MODEL, sort=False):
            name = _name(alias, own.iloc[0], varying)
            predictors.append(_out_of_fold(name, alias, own, source, analysis))
    return predictors


def _predictions(study: Study, alias: str) -> pd.DataFrame:
    """Patients who were censored before the horizon count too: without them, curves are biased."""
    tables = study.result(alias).tables
    rows = tables["predictions"]
    if len(censored := tables.get("censored_predictions", rows[:0])):
        rows = pd.concat([rows, censored], ignore_index=True)
    # Rows with a class were left out if they lacked a published score. To keep the censored
    # ones that do would pick patients by their outcome.
    unscored = rows["region"][rows["score"].isna()]
    return rows[(rows["classifier"] != NONE) & ~rows["region"].isin(unscored)]


def _name(alias: str, model: pd.Series[str], varying: list[str]) -> str:
    words = {**model, "stable": "stable" if model["stable"] else "unfiltered"}
    return f"{alias} ({', '.join(words[column] for column in varying)})" if varying else alias


def _out_of_fold(
    name: str, alias: str, rows: pd.DataFrame, source: Classification, analysis: Survival
) -> Predictor:
    better, worse = source.classes
    risk = rows["score"].groupby(rows["patient"]).mean()
    if _predicts_no_event(source, analysis):
        better, worse, risk = worse, better, -risk
    votes = (rows["prediction"] == worse).groupby(rows["patient"]).mean()
    return Predictor(
        name,
        f"score from {alias}",
        risk,
        (votes >= 0.5).map({False: better, True: worse}),
        (better, worse),
        "predicted class",
        is_model=True,
        descriptive=source.holdout is None,
    )


def _predicts_no_event(source: Classification, analysis: Survival) -> bool:
    """Whether the spec made the good outcome the positive class."""
    target, event, positive = source.target, analysis.event, source.classes[1].casefold()
    if isinstance(target, Outcome):
        return positive in NO_EVENT
    if isinstance(event, str):
        return target.casefold() == event.casefold() and positive in NO_EVENT
    events = [value.casefold() for value in event.value]
    return target.casefold() == event.column.casefold() and source.classes[0].casefold() in events
