"""The tables of one variant."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from glandwise import holm
from glandwise_plugins.analyses.classification.analysis import Classification
from glandwise_plugins.analyses.classification.censoring import odds_factor
from glandwise_plugins.analyses.classification.curves import calibration, mean_roc
from glandwise_plugins.analyses.classification.learner import NONE, Choice, ModelName, Option
from glandwise_plugins.analyses.classification.measures import MEASURES, Measures, within_site_auc
from glandwise_plugins.analyses.classification.trials import Outcome

MODEL, CHOICE, SPLIT = list(ModelName._fields), list(Choice._fields), ["repeat", "fold"]
WITHIN = "auc_within_site"


def tabulate(
    outcomes: list[Outcome], settings: Classification, times: "pd.Series[float] | None"
) -> dict[str, pd.DataFrame]:
    labelled = [outcome.part(censored=False) for outcome in outcomes]
    odds = [odds_factor(outcome.rows, times, settings.classes[1]) for outcome in outcomes]
    measures = Measures(labelled, settings, odds)
    performance, selected = _performance(measures), _selected(outcomes)
    tables = {
        "performance": performance,
        "summary": _summary(performance, measures),
        "comparisons": _comparisons(measures, settings),
        "selected": selected,
        "frequency": _frequency(selected, len(outcomes)),
        "predictions": _predictions(labelled, settings.classes),
        "roc": mean_roc(measures),
        "calibration": calibration(outcomes, settings.classes[1], times),
    }
    if times is not None:
        censored = [outcome.part(censored=True) for outcome in outcomes]
        tables["censored_predictions"] = _predictions(censored, settings.classes).assign(label="")
    if any(outcome.chosen for outcome in outcomes):
        tables["tuning"] = _tuning(outcomes)
    return tables


def _performance(measures: Measures) -> pd.DataFrame:
    rows, mixed = [], any(len(set(outcome.rows.sites)) > 1 for outcome in measures.outcomes)
    for fold, (outcome, labels) in enumerate(zip(measures.outcomes, measures.labels, strict=True)):
        split, sites = outcome.split, outcome.rows.sites
        for model, found in outcome.predictions.items():
            within = within_site_auc(labels, found.scores, sites) if found and mixed else np.nan
            values = measures.of_fold(model, fold)
            rows.append((*model, split.repeat, split.fold, *values, within, len(labels)))
    table = pd.DataFrame(rows, columns=[*MODEL, *SPLIT, *MEASURES, WITHIN, "regions"])
    return table if mixed else table.drop(columns=WITHIN)


def _summary(performance: pd.DataFrame, measures: Measures) -> pd.DataFrame:
    by_model = performance.groupby(MODEL, sort=False)
    columns: dict[str, object] = {}
    for index, name in enumerate(MEASURES):
        bounds = np.reshape([measures.interval(model, index) for model in measures.models], (-1, 2))
        columns[name] = by_model[name].mean()
        if name == "auc":
            columns["auc_sd"] = by_model[name].std()
        columns |= {f"{name}_low": bounds[:, 0], f"{name}_high": bounds[:, 1]}
    if WITHIN in performance:
        columns[WITHIN] = by_model[WITHIN].mean()
    columns["improvement_percent"] = [_improvement(model, measures) for model in measures.models]
    return pd.DataFrame(columns | {"folds": by_model["auc"].count()}).reset_index()


def _improvement(model: ModelName, measures: Measures) -> float:
    """The filter's, over the folds that a model and its unfiltered twin both have."""
    pair = measures.compare(model, model._replace(stable=False)) if model.stable else None
    return 100 * (pair.own.mean() / pair.other.mean() - 1) if pair and pair.other.any() else np.nan


def _pairs(models: list[ModelName], baseline: str) -> Iterator[tuple[ModelName, ModelName]]:
    """Each model against its twin without the filter, and against its twin of the baseline set."""
    for model in models:
        if model.stable:
            yield model, model._replace(stable=False)
        for versus in (
            each for each in models if each.feature_set == baseline != model.feature_set
        ):
            if model[1:] == versus[1:] or NONE in (model.classifier, versus.classifier):
                yield model, versus


def _comparisons(measures: Measures, settings: Classification) -> pd.DataFrame:
    pairs = _pairs(measures.models, settings.compare_to or settings.set_names[0])
    found = {pair: each for pair in pairs if (each := measures.compare(*pair))}
    table = pd.DataFrame(
        [(*a, *b, each.difference.value, each.difference.p()) for (a, b), each in found.items()],
        columns=[*MODEL, *(f"versus_{name}" for name in MODEL), "auc_difference", "p_unadjusted"],
    )
    table["p"] = holm(table["p_unadjusted"].to_numpy(float))
    table["test"] = [f"{each.test}, Holm-adjusted" for each in found.values()]
    table["p_published"] = [each.p_published for each in found.values()]
    table["published_test"] = [each.published_test for each in found.values()]
    accuracies = [measures.compare(*pair, MEASURES.index("accuracy")) for pair in found]
    table["accuracy_difference"] = [c.difference.value if c else np.nan for c in accuracies]
    table["accuracy_p"] = holm(np.array([c.difference.p() if c else np.nan for c in accuracies]))
    table["accuracy_p_published"] = [c.p_published if c else np.nan for c in accuracies]
    if settings.rank_sum_test:
        from scipy.stats import mannwhitneyu

        table["p_rank_sum"] = [float(mannwhitneyu(c.own, c.other).pvalue) for c in found.values()]
    return table


def _selected(outcomes: list[Outcome]) -> pd.DataFrame:
    rows = [
        (*choice, outcome.split.repeat, outcome.split.fold, rank, feature)
        for outcome in outcomes
        for choice, features in outcome.selected.items()
        for rank, feature in enumerate(features, 1)
    ]
    return pd.DataFrame(rows, columns=[*CHOICE, *SPLIT, "rank", "feature"])


def _frequency(selected: pd.DataFrame, folds: int) -> pd.DataFrame:
    table = selected.groupby([*CHOICE, "feature"], sort=False, as_index=False).agg(
        folds=("rank", "size"), mean_rank=("rank", "mean")
    )
    table = table.assign(
        share=table["folds"] / folds, order=table.groupby(CHOICE, sort=False).ngroup()
    )
    table = table.sort_values(["order", "folds", "mean_rank"], ascending=[True, False, True])
    return table.drop(columns="order").reset_index(drop=True)


def _tuning(outcomes: list[Outcome]) -> pd.DataFrame:
    rows = [
        (*choice, outcome.split.repeat, outcome.split.fold, *option)
        for outcome in outcomes
        for choice, option in outcome.chosen.items()
    ]
    return pd.DataFrame(rows, columns=[*CHOICE, *SPLIT, *Option._fields]).replace(np.inf, np.nan)


def _predictions(outcomes: list[Outcome], classes: list[str]) -> pd.DataFrame:
    parts = [(o, model, found) for o in outcomes for model, found in o.predictions.items() if found]
    keys = pd.DataFrame(
        [(*model, o.split.repeat, o.split.fold) for o, model, _ in parts], columns=[*MODEL, *SPLIT]
    )
    table = keys.loc[keys.index.repeat([len(o.rows) for o, _, _ in parts])].reset_index(drop=True)
    said = np.hstack([np.empty((3, 0)), *(found for _, _, found in parts)])
    return table.assign(
        region=[name for o, _, _ in parts for name in o.rows.regions.tolist()],
        patient=[name for o, _, _ in parts for name in o.rows.patients.tolist()],
        label=[classes[n] for o, _, _ in parts for n in o.rows.of_class(classes[1]).tolist()],
        score=said[0],
        prediction=np.take([*classes, ""], np.nan_to_num(said[1], nan=2).astype(int)),
        probability=said[2],
    )
