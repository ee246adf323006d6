"""The tables of `confounding`."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from glandwise import Analysis, Study, Variant
from glandwise.evaluation import NONE, Samples, known_mean
from glandwise.messages import listing
from glandwise_plugins.analyses.confounding.sites import SitePrediction
from glandwise_plugins.analyses.confounding.tie import (
    cramers_v,
    patient_shares,
    permutation_p,
    site_alone_auc,
)
from glandwise_plugins.analyses.phrases import name_case

TIE = ["sites", "classes", "patients", "cramers_v", "p", "site_auc"]
SETS = ["kind", "name", "features", "auc", "accuracy", "accuracy_chance"]


class FeatureSet(NamedTuple):
    kind: str
    name: str
    versions: list[tuple[str, ...]]
    """Its features: once, or as selected in each split of a classification."""


def tie_tables(samples: Samples, folds: int, seed: int) -> dict[str, pd.DataFrame]:
    rows = pd.DataFrame(
        {"site": samples.sites, "class": samples.targets, "patient": samples.patients}
    )
    counts = rows.groupby(["site", "class"], as_index=False).agg(
        regions=("patient", "size"), patients=("patient", "nunique")
    )
    sites, classes, patients = rows.nunique()
    measures = [np.nan] * 3
    if min(sites, classes) > 1:
        shares, site = patient_shares(samples)
        # Of two classes, either has the other's AUC.
        names = np.unique(samples.targets)[int(classes == 2) :]
        aucs = np.array([site_alone_auc(samples, name, folds, seed) for name in names])
        p = permutation_p(shares, site, seed)
        measures = [cramers_v(shares, site), p, float(known_mean(aucs))]
    tie = pd.DataFrame([(sites, classes, patients, *measures)], columns=TIE)
    return {"tie": tie, "counts": counts}


def site_tables(
    study: Study, analysis: Analysis, classes: list[str], folds: int, notes: list[str]
) -> dict[str, pd.DataFrame]:
    features, of_sets, of_features = study.cohort.features, [], []
    for variant in study.variants:
        sets = feature_sets(study, variant)
        used = (name for each in sets for version in each.versions for name in version)
        names = pd.Index(list(dict.fromkeys([*features.index, *used])))
        samples = study.samples(analysis, variant, classes, list(names[len(features) :]))
        parts = _by_class(study, samples, folds, notes)
        of_sets.append(pd.DataFrame([_row(each, names, parts) for each in sets], columns=SETS))
        aucs = np.reshape([part.one_by_one() for part in parts], (len(parts), len(names)))
        single = features[["family"]].assign(auc=known_mean(aucs)[: len(features)])
        of_features.append(single.reset_index(names="feature"))
    return {"sets": study.tidy(of_sets), "features": study.tidy(of_features)}


def feature_sets(study: Study, variant: Variant) -> list[FeatureSet]:
    features = study.cohort.features
    sets = [FeatureSet("all", "all features", [tuple(features.index)])]
    if features["family"].nunique() > 1:
        families = features.groupby("family", sort=False)
        sets += [FeatureSet("family", str(name), [tuple(own.index)]) for name, own in families]
    for alias, (_, result) in study.finished.items():
        if result.validated:
            sets += _selections(alias, result.validated[variant].tables["selected"])
    return sets


def _selections(alias: str, selected: pd.DataFrame) -> list[FeatureSet]:
    selected = selected[selected["selector"] != NONE]
    choices = selected.groupby(["feature_set", "stable", "within_site", "selector"], sort=False)
    return [
        FeatureSet(
            "selected",
            f"{alias}: {selector} on {title}{', stable' if stable else ''}"
            + (", within site" if within else ""),
            [tuple(sorted(split["feature"])) for _, split in picks.groupby(["repeat", "fold"])],
        )
        for (title, stable, within, selector), picks in choices
    ]


def _by_class(study: Study, samples: Samples, folds: int, notes: list[str]) -> list[SitePrediction]:
    """For each class that two sites have enough patients of."""
    parts, case, seed = [], name_case(study.cohort), study.seed
    for name in np.unique(samples.targets):
        rows = samples.take(samples.targets == name)
        sizes = pd.Series(rows.patients).groupby(rows.sites).nunique()
        if len(small := sizes.index[sizes < folds]):
            among = f" of the class {name}" if name else ""
            notes.append(
                f"Sites with under {folds} {case}s{among} are not predicted: {listing(small)}."
            )
        if len(sizes) - len(small) > 1:
            parts.append(SitePrediction.of(rows.take(~np.isin(rows.sites, small)), folds, seed))
    return parts


def _row(
    features: FeatureSet, names: pd.Index, parts: Sequence[SitePrediction]
) -> tuple[object, ...]:
    """The mean over the set's versions, and then over classes."""
    distinct = Counter(features.versions)
    columns = [names.get_indexer(pd.Index(version)).astype(np.int64) for version in distinct]
    by_class = np.full((len(parts), 3), np.nan)
    for row, part in zip(by_class, parts, strict=True):
        found = np.repeat([part.together(each) for each in columns], [*distinct.values()], axis=0)
        row[:2] = known_mean(found)
        row[2] = np.nan if np.isnan(row[1]) else 1 / part.count
    auc, accuracy, chance = known_mean(by_class)
    size = max(map(len, distinct))
    return features.kind, features.name, size, auc, accuracy, chance
