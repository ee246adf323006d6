"""Where predictors come from: published scores, classifiers and columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from glandwise import Analysis, Cohort, InputError, Result, RiskScore, Study, Variant
from glandwise.cohort import select_rows
from glandwise.evaluation import MODEL, NONE, Modelling, Validated
from glandwise.messages import suggestion
from glandwise.plugin import Event, Reference
from glandwise_plugins.analyses.phrases import name_case
from glandwise_plugins.analyses.survival.patients import by_patient
from glandwise_plugins.analyses.survival.predictors import (
    BY_CLASS,
    PUBLISHED_GROUPS,
    Predictor,
    normal_scores,
)

SIZES = "area_um2", "glands"


@dataclass(frozen=True)
class Sources:
    study: Study
    analysis: Analysis
    """Its `where` picks the regions."""
    thresholds: Mapping[str, float]
    result: Result
    """It takes the notes and warnings."""

    def risk_scores(self, references: Sequence[Reference[RiskScore]]) -> list[Predictor]:
        cohort, predictors, scores_by_note = self.study.cohort, [], defaultdict(list)
        for reference in references:
            name, risk = reference.alias, self.study.risk(reference)
            self.result.warnings += risk.warnings
            for note in risk.notes:
                scores_by_note[note].append(name)
            groups = [""] * len(risk.values) if risk.groups is None else list(risk.groups)
            label = f"the score of {name}"
            rows = pd.DataFrame({label: risk.values, "its group": groups}, cohort.rows.index)
            rows = rows.where(rows[label].notna(), axis=0)
            table = by_patient(cohort, self.analysis, rows).dropna()
            values, group = table[label], table["its group"]
            predictor = Predictor(
                name,
                f"score from {name}",
                values,
                label=self._label(reference),
                plural="published scores",
            )
            if risk.groups is not None:
                order = tuple(values.groupby(group).mean().sort_values().index)
                predictor = replace(predictor, group=group, order=order, cut_off=PUBLISHED_GROUPS)
            predictors.append(self._with_threshold(predictor))
        self.result.notes += [f"{', '.join(of)}: {note}" for note, of in scores_by_note.items()]
        return predictors

    def columns(self, names: Sequence[str], variant: Variant) -> list[Predictor]:
        """A patient has the mean of their regions."""
        cohort, predictors = self.study.cohort, []
        patients = cohort.rows["patient"][select_rows(cohort, self.analysis)]
        for name in names:
            measured = cohort.values[variant]
            values = measured[name] if name in measured else cohort.numbers(name)
            means = values.loc[patients.index].astype(float).groupby(patients).mean().dropna()
            predictor = Predictor(
                name, f"value of {name}", means, is_model=True, plural="single measures"
            )
            predictors.append(self._with_threshold(predictor))
        return predictors

    def models(
        self, aliases: Sequence[str], variant: Variant, event: str | Event, by_class: bool
    ) -> list[Predictor]:
        study, predictors = self.study, []
        regions = study.cohort.rows.index[select_rows(study.cohort, self.analysis)]
        for alias in aliases:
            source = study.finished[alias][0]
            if not isinstance(source, Modelling):
                raise InputError(f"survival: `models` names '{alias}', which fits no models")
            validated = study.result(alias).validated[variant]
            names, rows = validated.target.names, _predictions(validated)
            if by_class and len(names) != 2:
                raise InputError(f"survival: '{alias}' predicts no two classes to group by")
            try:
                rising = source.rises_with_risk(event)
            except InputError as error:
                raise InputError(f"survival: for the model '{alias}', {error}") from None
            varying = [column for column in MODEL if rows[column].nunique() > 1]
            kept = study.cohort.rows.loc[list(regions), source.pool.by if source.pool else "region"]
            rows = rows[rows["region"].isin(kept)]
            if rows.empty:
                note = f"{alias} scored none of these {name_case(study.cohort)}s."
                self.result.notes.append(study.about(variant, note))
            for _, own in rows.groupby(MODEL, sort=False):
                name = _name(alias, own.iloc[0], varying)
                predictor = Predictor(
                    name,
                    f"score from {alias}",
                    _rank_within_folds(own) * (1 if rising else -1),
                    is_model=True,
                    descriptive=source.holdout is None,
                    label=f"the model '{name}'",
                    plural=f"models of '{alias}'",
                )
                order = names if rising else names[::-1]
                predictors.append(_by_class(predictor, own, *order) if by_class else predictor)
        return predictors

    def _label(self, score: Reference[RiskScore]) -> str:
        """An alias may be all that tells two uses of one score apart."""
        long_name = self.study.registry.build(score).long_name
        return long_name if long_name and score.alias == score.name else score.alias

    def _with_threshold(self, predictor: Predictor) -> Predictor:
        threshold = self.thresholds.get(predictor.name)
        return predictor if threshold is None else predictor.cut_at(threshold)


def check_column(cohort: Cohort, name: str, outcomes: Sequence[str]) -> None:
    """Raise unless the name is a feature, or a numeric column other than the outcome."""
    if name.casefold() in map(str.casefold, outcomes):
        raise InputError(f"columns: '{name}' is the outcome, and cannot be a predictor")
    if name in (*cohort.features.index, *SIZES):
        return
    if not cohort.has(name):
        hint = suggestion(name, [*cohort.features.index, *cohort.rows.columns])
        raise InputError(f"columns: '{name}' is no feature or column. {hint}")
    cohort.numbers(name)


def _predictions(validated: Validated) -> pd.DataFrame:
    """Patients who were censored before the horizon count too: without them, curves are biased."""
    tables = validated.tables
    rows = tables["predictions"]
    if len(censored := tables.get("censored_predictions", rows[:0])):
        rows = pd.concat([rows, censored], ignore_index=True)
    return rows[rows["classifier"] != NONE]


def _name(alias: str, model: "pd.Series[str]", varying: list[str]) -> str:
    words = {**model, "stable": "stable" if model["stable"] else "unfiltered"}
    words["within_site"] = "within site" if model["within_site"] else "pooled"
    return f"{alias} ({', '.join(words[column] for column in varying)})" if varying else alias


def _rank_within_folds(rows: pd.DataFrame) -> "pd.Series[float]":
    """Each fold's model has a scale of its own, so only a patient's rank in the fold is kept."""
    scores = rows.groupby(["repeat", "fold", "patient"])["score"].mean()
    ranked = normal_scores(scores, ["repeat", "fold"])
    return ranked.groupby("patient").mean().round(12).dropna()


def _by_class(predictor: Predictor, rows: pd.DataFrame, better: str, worse: str) -> Predictor:
    votes = (rows["prediction"] == worse).groupby(rows["patient"]).mean()
    group = (votes >= 0.5).map({False: better, True: worse})
    return replace(predictor, group=group, order=(better, worse), cut_off=BY_CLASS)
