"""The classifiers' figures, and their order in the report."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from glandwise import Exhibit, add_boxes, chart, plain
from glandwise_plugins.analyses.classification.analysis import Classification
from glandwise_plugins.analyses.classification.learner import NONE
from glandwise_plugins.analyses.classification.report_tables import (
    ARMS,
    comparison_table,
    lee_table,
    leo_table,
    model_names,
    most_selected,
    performance_table,
)
from glandwise_plugins.analyses.classification.tables import MODEL

MOST_CURVES = 8


def exhibits(tables: dict[str, pd.DataFrame], settings: Classification) -> Iterator[Exhibit]:
    summary, performance = tables["summary"], tables["performance"]
    comparisons = tables["comparisons"]
    if settings.stable:
        yield Exhibit(
            "Selector by classifier",
            "Mean AUC over the test folds, with its standard deviation. The improvement is the "
            "filter's, over the folds in which both models have an AUC. Its p is adjusted for the "
            "number of comparisons.",
            leo_table(summary[summary["classifier"] != NONE], comparisons),
        )
    caption = "Means over the test folds, with 95% intervals."
    yield Exhibit("Performance", caption, performance_table(summary))
    if settings.repeated and settings.repeated.repeats > 1:
        caption = (
            "The mean (standard deviation) of the repeats. They share their patients, so this "
            "spread is no measure of doubt: the intervals above are."
        )
        yield Exhibit("Accuracy and AUC over repeats", caption, lee_table(performance, summary))
        yield Exhibit("AUC over repeats", "Each dot is a repeat.", _by_repeat(performance, summary))
    elif not (settings.repeated or settings.holdout):
        yield Exhibit(
            "AUC on each held-out site", "Each dot is a model.", _by_site(performance, summary)
        )
    of_sets = comparisons[comparisons["feature_set"] != comparisons["versus_feature_set"]]
    if len(of_sets):
        caption = f"Test: {' or '.join(of_sets['test'].unique())}."
        yield Exhibit("Comparisons", caption, comparison_table(of_sets, summary))
    shown = _typical(summary)
    which = "" if len(shown) == len(summary) else " Of like models, the median one is shown."
    roc = _curves(tables["roc"], shown, summary, "false_positive_rate", "sensitivity")
    yield Exhibit("ROC curves", f"The mean of the test folds' curves.{which}", roc)
    if len(tables["calibration"].merge(shown[MODEL])):
        curves = _curves(tables["calibration"], shown, summary, "predicted", "observed")
        caption = "The share of positives in each fifth of the predicted probabilities."
        yield Exhibit("Calibration", caption + which, curves.update_traces(mode="lines+markers"))
    if settings.selectors and len(tables["frequency"]):
        caption = "The share of folds in which a feature was picked, averaged over the selectors."
        table = most_selected(tables["frequency"], len(settings.selectors))
        yield Exhibit("Most selected features", caption, table)
    if len(tuning := tables.get("tuning", pd.DataFrame())):
        counts = tuning.drop(columns=["repeat", "fold"]).dropna(axis=1, how="all")
        counts = counts.value_counts(dropna=False, sort=False).reset_index(name="folds")
        yield Exhibit("Chosen inside the folds", "How many folds chose each option.", counts)


def _typical(summary: pd.DataFrame) -> pd.DataFrame:
    if len(summary) <= MOST_CURVES:
        return summary
    groups = summary.dropna(subset="auc").groupby(["feature_set", "stable"], sort=False)
    return pd.concat(part.sort_values("auc").iloc[[(len(part) - 1) // 2]] for _, part in groups)


def _by_site(performance: pd.DataFrame, summary: pd.DataFrame) -> object:
    figure = chart("held-out site", "AUC")
    for stable, part in performance.groupby("stable"):
        add_boxes(figure, ARMS[bool(stable)], part["fold"], part["auc"], model_names(part, summary))
    return figure.add_hline(0.5, line_dash="dot", line_width=1)


def _by_repeat(performance: pd.DataFrame, summary: pd.DataFrame) -> object:
    means = performance.groupby([*MODEL, "repeat"], sort=False)["auc"].mean().reset_index()
    figure = chart("", "AUC")
    add_boxes(figure, "", model_names(means, summary), means["auc"], means["repeat"].astype(str))
    return figure.add_hline(0.5, line_dash="dot", line_width=1)


def _curves(table: pd.DataFrame, shown: pd.DataFrame, summary: pd.DataFrame, x: str, y: str) -> Any:
    figure, table = chart(x.replace("_", " "), y), table.merge(shown[MODEL])
    for name, part in table.groupby(pd.Series(model_names(table, summary)), sort=False):
        figure.add_scatter(x=part[x], y=part[y], name=plain(str(name)), mode="lines")
        if len(figure.data) > len(figure.layout.colorway):  # the colours start again
            figure.data[-1].line.dash = "dash"
    figure.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line={"dash": "dot", "width": 1})
    return figure.update_layout(showlegend=True, yaxis_scaleanchor="x", xaxis_constrain="domain")
