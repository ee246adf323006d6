"""What the report says about how well the features predict the site."""

import numpy as np
import pandas as pd

from glandwise import Exhibit, Result, Study
from glandwise.messages import in_words
from glandwise.report import COLOURS
from glandwise_plugins.analyses.phrases import (
    head_in_words,
    label_variants,
    name_case,
    span_variants,
)
from glandwise_plugins.analyses.plotting import add_level, box_chart, group_values

GIVEN_AWAY = 0.8  # the AUC for the site from which a warning is given
GIVEN_AWAY_BY_A_PART = 0.9  # stricter for a family or a selection, as there are several
NEAR_CHANCE = 0.6
TELLING = 10
KINDS = {"all": "{}", "family": "the family {}", "selected": "selected in {}"}
SET_HEADINGS = {
    "name": "features used",
    "features": "number of features",
    "auc": "AUC for the site",
    "accuracy": "share assigned to the right site",
    "accuracy_chance": "share by chance",
}


def describe_sites(result: Result, study: Study) -> str:
    """Adds findings, exhibits and any warning. Gives the clause that starts the answer."""
    sets, features = result.tables["sets"], result.tables["features"]
    aucs = sets["auc"][sets["kind"] == "all"].tolist()
    if pd.isna(aucs).all():
        result.findings.append(
            "The site cannot be predicted within a class. That needs features that vary, and a "
            f"class of which two sites have enough {name_case(study.cohort)}s."
        )
        return "It could not be measured whether the features give the site away"
    for variant in study.variants:
        own_sets, own_features = (
            study.rows_of(variant, table).dropna(subset="auc") for table in (sets, features)
        )
        if sentences := [*_state_sets(own_sets), *_state_single_features(own_features)]:
            result.findings.append(study.about(variant, " ".join(sentences)))
    result.warnings += _warn_if_given_away(study, sets)
    span = span_variants(study, aucs, ".2f", best_is_low=True)
    result.exhibits += [
        _draw_boxes(study, features, aucs, span.values),
        _show_sets(study, sets),
        _show_telling_features(study, features),
    ]
    near_chance = np.nanmax(aucs) < NEAR_CHANCE and sets["auc"].max() < GIVEN_AWAY
    verb = "hardly tell" if near_chance else "tell"
    return f"The features {verb} two sites apart, with an AUC of {span.values}{span.remark}"


def _warn_if_given_away(study: Study, sets: pd.DataFrame) -> list[str]:
    whole = (sets["kind"] == "all") & (sets["auc"] >= GIVEN_AWAY)
    revealing = sets[whole | (sets["auc"] >= GIVEN_AWAY_BY_A_PART)]
    telling = [each for each in study.variants if len(study.rows_of(each, revealing))]
    if not telling:
        return []
    subject = "The features" if whole.any() else "Some features"
    when = ""
    if len(telling) < len(study.variants):
        when = " " + in_words(f"with {study.cohort.name_variant(each)}" for each in telling)
    return [
        f"{subject} give the site away{when}, so a model can learn the site in place of the "
        "disease. Trust only results from sites that it was not trained on."
    ]


def _state_sets(sets: pd.DataFrame) -> list[str]:
    sentences = [
        f"Within a class, all features together tell two sites apart with an AUC of {row.auc:.2f}. "
        f"They name the right site {row.accuracy:.0%} of the time, where guessing would do so "
        f"{row.accuracy_chance:.0%} of the time."
        for row in sets[sets["kind"] == "all"].itertuples()
    ]
    subjects = {"family": "One family alone gives", "selected": "The selected features give"}
    for kind, subject in subjects.items():
        ranked = sets[sets["kind"] == kind].sort_values("auc", kind="stable")
        if len(ranked):
            ends = (f"{row.auc:.2f} ({row.name})" for row in ranked.iloc[[0, -1]].itertuples())
            sentences.append(f"{subject} an AUC of {' to '.join(dict.fromkeys(ends))}.")
    return sentences


def _state_single_features(features: pd.DataFrame) -> list[str]:
    if features.empty:
        return []
    aucs = features.set_index("feature")["auc"]
    return [
        f"A single feature gives a median AUC of {aucs.median():.2f}, and at most "
        f"{aucs.max():.2f} ({aucs.idxmax()})."
    ]


def _draw_boxes(study: Study, features: pd.DataFrame, aucs: list[float], span: str) -> Exhibit:
    parts = (study.rows_of(variant, features) for variant in study.variants)
    series = {
        name: group_values(part["auc"], part["family"])
        for name, part in zip(label_variants(study), parts, strict=True)
    }
    title = f"AUC of all features together: {span}"
    figure, axes = box_chart(series, "family of features", "AUC for the site", title)
    add_level(axes, 0.5)
    for number, auc in enumerate(aucs):
        axes.axhline(auc, color=COLOURS[number % len(COLOURS)], linestyle="--", linewidth=1)
    caption = (
        "Each dot is one feature's AUC for telling two sites apart within a class. A dashed line "
        "is that of all features together, and the dotted line is chance."
    )
    return Exhibit("How well each feature predicts the site", caption, figure, shows_answer=True)


def _show_sets(study: Study, sets: pd.DataFrame) -> Exhibit:
    caption = (
        f"Cross-validated by {name_case(study.cohort)}, within each class. The AUC is the mean "
        "over pairs of sites, and the share is the mean over sites."
    )
    if (sets["kind"] == "selected").any():
        caption += " A selection is judged as it was made in each split, and averaged."
    names = [KINDS[kind].format(name) for kind, name in sets[["kind", "name"]].to_numpy()]
    table = head_in_words(study, sets.assign(name=names), SET_HEADINGS)
    return Exhibit("How well sets of features predict the site", caption, table)


def _show_telling_features(study: Study, features: pd.DataFrame) -> Exhibit:
    telling = features.dropna(subset="auc").sort_values("auc", ascending=False, kind="stable")
    headings = {"feature": "feature", "family": "family", "auc": "AUC for the site"}
    return Exhibit(
        "The features that tell most about the site",
        "The highest of many AUCs lie above 0.5 even by chance.",
        head_in_words(study, telling.head(TELLING), headings),
    )
