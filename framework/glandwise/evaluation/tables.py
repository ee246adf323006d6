"""The tables of one variant's validation, for any target."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from glandwise.arrays import Floats, Texts
from glandwise.evaluation.fitting import Prediction
from glandwise.evaluation.intervals import adjust_by_holm
from glandwise.evaluation.learner import Choice, Design, ModelName, Option
from glandwise.evaluation.measures import Measures, within_site_auc
from glandwise.evaluation.modelling import NONE
from glandwise.evaluation.targets import Target, TwoClasses
from glandwise.evaluation.trials import TestedFold

MODEL = list(ModelName._fields)
"""The columns that name a model in the tables of a validation."""
CHOICE, SPLIT = list(Choice._fields), ["repeat", "fold"]
WITHIN = "auc_within_site"
"""The column with the AUC among rows of the same site."""


def tabulate(
    folds: list[TestedFold], measures: Measures, design: Design
) -> dict[str, pd.DataFrame]:
    performance, selected = _performance(measures), _selected(folds)
    tables = {
        "performance": performance,
        "summary": _summary(performance, measures),
        "comparisons": _comparisons(measures),
        "selected": selected,
        "frequency": _frequency(selected, len(folds)),
        "predictions": _predictions(measures.tested, design.target),
        "importance": _importance(folds, design),
    }
    if isinstance(design.target, TwoClasses) and design.target.times is not None:
        censored = [fold.part(censored=True) for fold in folds]
        tables["censored_predictions"] = _predictions(censored, design.target)
    if design.bags is not None:
        for table in (table for name, table in tables.items() if name.endswith("predictions")):
            table["region"] = table["region"].map(design.bags)
        tiles = [fold.tiles for fold in folds if fold.tiles]
        tables["tile_predictions"] = _predictions(tiles, design.target)
    if any(fold.chosen for fold in folds):
        tables["tuning"] = _tuning(folds)
    return tables


def _performance(measures: Measures) -> pd.DataFrame:
    rows, target = [], measures.target
    mixed = target.kind == "two_classes" and any(
        len(set(f.rows.sites)) > 1 for f in measures.tested
    )
    for number, fold in enumerate(measures.tested):
        split, sites, labels = fold.split, fold.rows.sites, target.labels(fold.rows)
        for model, found in fold.predictions.items():
            within = within_site_auc(labels, found.scores, sites) if found and mixed else np.nan
            values = measures.of_fold(model, number)
            rows.append((*model, split.repeat, split.fold, *values, within, len(labels)))
    table = pd.DataFrame(rows, columns=[*MODEL, *SPLIT, *measures.names, WITHIN, "regions"])
    return table if mixed else table.drop(columns=WITHIN)


def _summary(performance: pd.DataFrame, measures: Measures) -> pd.DataFrame:
    by_model = performance.groupby(MODEL, sort=False)
    columns: dict[str, object] = {}
    for index, name in enumerate(measures.names):
        bounds = np.reshape([measures.interval(model, index) for model in measures.models], (-1, 2))
        columns[name] = by_model[name].mean()
        if index == 0:
            columns[f"{name}_sd"] = by_model[name].std()
        columns |= {f"{name}_low": bounds[:, 0], f"{name}_high": bounds[:, 1]}
    if WITHIN in performance:
        columns[WITHIN] = by_model[WITHIN].mean()
    columns["improvement_percent"] = [_improvement(model, measures) for model in measures.models]
    return pd.DataFrame(columns | {"folds": by_model[measures.names[0]].count()}).reset_index()


def _improvement(model: ModelName, measures: Measures) -> float:
    """Over the folds that a model and its twin without the filter, or else centring, both have."""
    twin = model._replace(stable=False) if model.stable else model._replace(within_site=False)
    pair = measures.compare(model, twin) if twin != model else None
    return 100 * (pair.own.mean() / pair.other.mean() - 1) if pair and pair.other.any() else np.nan


def _pairs(models: list[ModelName], baseline: str) -> Iterator[tuple[ModelName, ModelName]]:
    """Each model against its twins: without the filter, not centred, and of the baseline set."""
    for model in models:
        if model.stable:
            yield model, model._replace(stable=False)
        if model.within_site:
            yield model, model._replace(within_site=False)
        for versus in (
            each for each in models if each.feature_set == baseline != model.feature_set
        ):
            if model[1:] == versus[1:] or NONE in (model.classifier, versus.classifier):
                yield model, versus


def _comparisons(measures: Measures) -> pd.DataFrame:
    settings, difference = measures.settings, f"{measures.names[0]}_difference"
    pairs = _pairs(measures.models, settings.compare_to or settings.set_names[0])
    found = {pair: each for pair in pairs if (each := measures.compare(*pair))}
    table = pd.DataFrame(
        [(*a, *b, each.difference.value, each.difference.p()) for (a, b), each in found.items()],
        columns=[*MODEL, *(f"versus_{name}" for name in MODEL), difference, "p_unadjusted"],
    )
    table["p"] = adjust_by_holm(table["p_unadjusted"].to_numpy(float))
    table["test"] = [f"{each.test}, Holm-adjusted" for each in found.values()]
    table["p_published"] = [each.p_published for each in found.values()]
    table["published_test"] = [each.published_test for each in found.values()]
    for name in (name for name in measures.names if name in ("accuracy", "kappa")):
        others = [measures.compare(*pair, measures.names.index(name)) for pair in found]
        table[f"{name}_difference"] = [c.difference.value if c else np.nan for c in others]
        table[f"{name}_p"] = adjust_by_holm(
            np.array([c.difference.p() if c else np.nan for c in others])
        )
        table[f"{name}_p_published"] = [c.p_published if c else np.nan for c in others]
    return table


def _selected(folds: list[TestedFold]) -> pd.DataFrame:
    rows = [
        (*choice, fold.split.repeat, fold.split.fold, rank, feature)
        for fold in folds
        for choice, features in fold.selected.items()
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


def _tuning(folds: list[TestedFold]) -> pd.DataFrame:
    rows = [
        (*choice, fold.split.repeat, fold.split.fold, *option)
        for fold in folds
        for choice, option in fold.chosen.items()
    ]
    return pd.DataFrame(rows, columns=[*CHOICE, *SPLIT, *Option._fields]).replace(np.inf, np.nan)


def _predictions(folds: list[TestedFold], target: Target) -> pd.DataFrame:
    parts = [(f, model, found) for f in folds for model, found in f.predictions.items() if found]
    keys = pd.DataFrame(
        [(*model, f.split.repeat, f.split.fold) for f, model, _ in parts], columns=[*MODEL, *SPLIT]
    )
    table = keys.loc[keys.index.repeat([len(f.rows) for f, _, _ in parts])].reset_index(drop=True)
    if not parts:
        return table.reindex(
            columns=[*table.columns, "region", "patient", "label", "score", "prediction"]
        )
    rows = parts[0][0].rows.joined(*(fold.rows for fold, _, _ in parts[1:]))
    found = Prediction(*map(np.concatenate, zip(*(found for _, _, found in parts), strict=True)))
    return table.assign(region=rows.regions, patient=rows.patients, **target.columns(rows, found))


def _importance(folds: list[TestedFold], design: Design) -> pd.DataFrame:
    """The mean over folds, in which a feature that was not picked counts as 0.

    A fold counts by its patients: at a site of two, any score correlates fully with the outcome.
    """
    places, target = {name: n for n, name in enumerate(design.names)}, design.target
    by_model, sizes = defaultdict(list), defaultdict(list)
    for fold in (fold.part(censored=False) for fold in folds if fold.importance):
        for model, own in fold.importance.items():
            if not np.isnan(own[:, 0]).all():
                by_model[model].append(full := np.zeros((len(places), own.shape[1])))
                full[[places[name] for name in fold.selected[model.choice]]] = own
                sizes[model].append(target.patients(fold.rows)[0])
    columns = ["feature", "family", "importance", "importance_sd", "direction", "towards"]
    tables = [pd.DataFrame(columns=[*MODEL, *columns])]
    for model, parts in by_model.items():
        means = np.average(parts, axis=0, weights=sizes[model])
        squares = np.average((parts - means) ** 2, axis=0, weights=sizes[model])[:, 0]
        spread = np.sqrt(squares * len(parts) / (len(parts) - 1)) if len(parts) > 1 else np.nan
        importance, slopes = means[:, 0], means[:, 1:]
        values = design.names, design.families, importance, spread, *_directions(slopes, target)
        table = pd.DataFrame(model._asdict() | dict(zip(columns, values, strict=True)))
        table = table[np.any(parts, axis=(0, 2))]
        tables.append(table.sort_values("importance", ascending=False, kind="stable"))
    return pd.concat(tables[1:] or tables, ignore_index=True)


def _directions(slopes: Floats, target: Target) -> tuple[Texts, Texts]:
    """Whether a feature's higher or lower values point to a class, and to which."""
    names = np.array(target.names or ("the event",))
    if slopes.shape[1] == 1 or target.ordered:
        trend = np.arange(slopes.shape[1]) - (slopes.shape[1] - 1) / 2 if target.ordered else [1]
        slope, towards = slopes @ trend, np.full(len(slopes), names[-1])
    else:
        strongest = np.abs(slopes).argmax(axis=1)
        slope, towards = slopes[np.arange(len(slopes)), strongest], names[strongest]
    return np.where(slope < 0, "lower", "higher"), towards
