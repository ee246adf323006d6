"""The tables of one variant."""

from itertools import combinations, product

import numpy as np
import pandas as pd

from glandwise import Floats, Texts
from glandwise.evaluation import adjust_by_holm
from glandwise_plugins.analyses.phrases import write_p
from glandwise_plugins.analyses.survival.cox import CoxFit, NoFit, standardised
from glandwise_plugins.analyses.survival.predictors import Predictor
from glandwise_plugins.analyses.survival.statistics import (
    CURVE,
    Concordance,
    FollowUp,
    Interval,
    balance_groups,
    kaplan_meier,
    log_rank,
)

SMALL_GROUP = 5
NOT_PROPORTIONAL = 0.01  # stricter than usual, as every predictor is checked


def _interval(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]


SUMMARY = [
    *("predictor", "n", "events", "logrank_p", "descriptive"),
    *_interval("hazard_ratio"),
    *("contrast", "cut_off"),
    *_interval("hazard_ratio_per_sd"),
    *_interval("c_index"),
    *("proportional_hazards_p", "c_index_within_site", "n_scored", "c_index_all_scored"),
]
ADDED_VALUE = [
    *("predictor", "added_to", "n", "events", "descriptive", "chi_square", "p_unadjusted"),
    *_interval("hazard_ratio_per_sd"),
    *("c_index_without", "c_index_with"),
    *_interval("c_index_change"),
]
COMPARISONS = [
    *("predictor", "versus", "descriptive"),
    *_interval("c_index_difference"),
    "p_unadjusted",
]
RISKS = ["patient", "predictor", "risk", "group", "time", "event", "site", "weight"]
INFERENCE = r"_low$|_high$|^logrank_p$|^chi_square$|^p_unadjusted$"
"""The columns that would pass for a test."""
Row = dict[str, object]


class PredictorComparison:
    """Published scores and one variant's models, on the patients who are `used`.

    `patients` has their `time`, `event`, `site` and `stratum`. Notes call each a `case`.
    """

    def __init__(
        self, patients: pd.DataFrame, scores: list[Predictor], models: list[Predictor], case: str
    ) -> None:
        self.case = case
        self.followed = patients.dropna(subset=["time", "event"])
        used = patients[patients["used"]]
        self.follow_up, self.sites = _follow_up(used), used["site"].to_numpy(str)
        self.listed = [*models, *scores]
        self.predictors = {
            p.name: p.on(used["stratum"])
            for p in self.listed
            if len(used) and used.index.isin(p.risk.index).all()
        }
        self.models = [p for p in self.predictors.values() if p.is_model]
        self.scores = [p for p in self.predictors.values() if not p.is_model]
        self.concordance = {
            name: Concordance.of(self.follow_up, p.risk) for name, p in self.predictors.items()
        }
        self.size = {"n": len(used), "events": int(self.follow_up.event.sum())}
        self.notes: list[tuple[Predictor, str]] = []
        self.changing_effects: list[tuple[Predictor, str]] = []

    def tables(self) -> dict[str, pd.DataFrame]:
        versus = [*product(self.models, self.scores), *combinations(self.scores, 2)]
        bases = [(score, self._cox(score, "Cox model", score)) for score in self.scores]
        added = [self._added_value(model, *base) for model in self.models for base in bases]
        return {
            "summary": _tabulate(list(map(self._summary, self.listed)), SUMMARY),
            "risks": self._risks(),
            "curves": self._curves(),
            "comparisons": _adjusted([self._difference(*pair) for pair in versus], COMPARISONS),
            "added_value": _adjusted(added, ADDED_VALUE),
        }

    def _summary(self, listed: Predictor) -> Row:
        scored = self.followed[self.followed.index.isin(listed.risk.index)]
        on_all = Concordance.of(_follow_up(scored), listed.risk[scored.index])
        row: Row = {"predictor": listed.name, "descriptive": listed.descriptive}
        row |= {"n": 0, "events": 0, "n_scored": len(scored), "c_index_all_scored": on_all.value}
        if (predictor := self.predictors.get(listed.name)) is None:
            return row
        cox = self._cox(predictor, "Cox model", predictor)
        if cox:
            row["proportional_hazards_p"] = self._check_proportion(predictor, cox)
        if len(set(self.sites)) > 1:
            by_site = self.follow_up._replace(strata=np.unique_inverse(self.sites)[1])
            row["c_index_within_site"] = Concordance.of(by_site, predictor.risk).value
        return (
            row
            | self.size
            | self._between_groups(predictor)
            | _named("hazard_ratio_per_sd", cox.hazard_ratio() if cox else Interval())
            | _named("c_index", self.concordance[predictor.name].estimate())
        )

    def _check_proportion(self, predictor: Predictor, cox: CoxFit) -> float:
        """Where hazards are not proportional, one ratio is only an average: give two."""
        if (p := cox.proportional_hazards_p()) < NOT_PROPORTIONAL:
            time, event, _ = self.follow_up
            middle = np.median(time[event])
            early, late = (
                _ratio_text(self.follow_up._replace(event=event & half), cox.matrix[:, 0])
                for half in (time <= middle, time > middle)
            )
            text = (
                f"The effect of {predictor.name} changes over time ({write_p(p)}). Its hazard "
                f"ratio per standard deviation is {early} up to a time of {middle:.4g}, and "
                f"{late} after it."
            )
            self.changing_effects.append((predictor, text))
        return p

    def _between_groups(self, predictor: Predictor) -> Row:
        groups, present = _groups(predictor)
        row: Row = {"cut_off": predictor.cut_off}
        if len(present) < 2:
            why = f"all {self.case}s are in the group '{present[0]}'"
            self._note(predictor, f"no log-rank test and no hazard ratio, as {why}")
            return row
        if min(np.sum(groups == name) for name in present) < SMALL_GROUP:
            self._note(
                predictor,
                f"a group has under {SMALL_GROUP} {self.case}s, so its hazard ratio is rough",
            )
        row["logrank_p"] = log_rank(self.follow_up, groups)
        row["contrast"] = f"{present[-1]} against {present[0]}"
        ends = np.isin(groups, [present[0], present[-1]])
        try:
            cox = CoxFit.fit(self.follow_up.take(ends), (groups[ends] == present[-1]).astype(float))
        except NoFit as why:
            self._note(predictor, f"no hazard ratio between groups, as {why}")
            return row
        return row | _named("hazard_ratio", cox.hazard_ratio())

    def _added_value(self, model: Predictor, score: Predictor, base: CoxFit | None) -> Row:
        row: Row = {"predictor": model.name, "added_to": score.name}
        row |= self.size | {"descriptive": model.descriptive}
        both = self._cox(model, f"Cox model with {score.name}", score, model) if base else None
        if base is None or both is None:
            return row
        row["chi_square"], row["p_unadjusted"] = both.likelihood_ratio(base)
        before, after = (Concordance.of(self.follow_up, cox.risk) for cox in (base, both))
        return (
            row
            | {"c_index_without": before.value, "c_index_with": after.value}
            | _named("c_index_change", after.minus(before)[0])
            | _named("hazard_ratio_per_sd", both.hazard_ratio())
        )

    def _difference(self, one: Predictor, other: Predictor) -> Row:
        difference, p = self.concordance[one.name].minus(self.concordance[other.name])
        row: Row = {"predictor": one.name, "versus": other.name, "descriptive": one.descriptive}
        return row | _named("c_index_difference", difference) | {"p_unadjusted": p}

    def _risks(self) -> pd.DataFrame:
        time, event, strata = self.follow_up
        rows = []
        for name, predictor in self.predictors.items():
            groups = _groups(predictor)[0]
            own = predictor.risk, groups.tolist(), time, 1 * event, self.sites.tolist()
            columns = predictor.risk.index, *own, balance_groups(strata, groups)
            rows += [(patient, name, *values) for patient, *values in zip(*columns, strict=True)]
        return pd.DataFrame(rows, columns=RISKS)

    def _curves(self) -> pd.DataFrame:
        columns, curves = ["predictor", "group", *CURVE], []
        for name, predictor in self.predictors.items():
            groups, present = _groups(predictor)
            weights = balance_groups(self.follow_up.strata, groups)
            if lost := np.sum(weights == 0):
                why = "their site lacks one of the groups"
                self._note(predictor, f"the curves leave out {lost} of the {self.case}s, as {why}")
            for group in present if weights.any() else []:
                own = (groups == group) & (weights > 0)
                curve = kaplan_meier(self.follow_up.take(own), weights[own])
                curves.append(curve.assign(predictor=name, group=group)[columns])
        return pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(columns=columns)

    def _cox(self, about: Predictor, what: str, *predictors: Predictor) -> CoxFit | None:
        try:
            return CoxFit.fit(self.follow_up, *(standardised(p.covariate) for p in predictors))
        except NoFit as why:
            self._note(about, f"no {what}, as {why}")
            return None

    def _note(self, predictor: Predictor, text: str) -> None:
        if self.follow_up.event.any():  # otherwise one finding says it for all
            self.notes.append((predictor, f"{predictor.name}: {text}."))


def _follow_up(patients: pd.DataFrame) -> FollowUp:
    time, event = patients["time"].to_numpy(float), patients["event"].to_numpy(bool)
    return FollowUp(time, event, patients["stratum"].to_numpy(np.int64))


def _ratio_text(follow_up: FollowUp, covariate: Floats) -> str:
    try:
        return f"{CoxFit.fit(follow_up, covariate).hazard_ratio().value:.2f}"
    except NoFit:
        return "not estimable"


def _groups(predictor: Predictor) -> tuple[Texts, list[str]]:
    """Each patient's group, and the groups that occur, from the lowest risk up."""
    groups = np.asarray(predictor.group, str)
    return groups, [name for name in predictor.order if name in groups]


def _named(name: str, estimate: Interval) -> Row:
    return dict(zip(_interval(name), estimate, strict=True))


def _tabulate(rows: list[Row], columns: list[str]) -> pd.DataFrame:
    """Folds share training outcomes, so a test of their scores would reject too often."""
    table = pd.DataFrame(rows, columns=columns)
    table.loc[table["descriptive"].astype(bool), table.filter(regex=INFERENCE).columns] = np.nan
    return table


def _adjusted(rows: list[Row], columns: list[str]) -> pd.DataFrame:
    table = _tabulate(rows, columns)
    return table.assign(p=adjust_by_holm(table["p_unadjusted"].to_numpy(float)))
