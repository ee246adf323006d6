"""The classifiers' tables and figures for the report."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from glandwise import Exhibit, add_boxes, chart, plain, with_intervals
from glandwise_plugins.analyses.classification.analysis import Classification
from glandwise_plugins.analyses.classification.learner import NONE
from glandwise_plugins.analyses.classification.measures import MEASURES
from glandwise_plugins.analyses.classification.tables import MODEL, WITHIN

MOST_SELECTED, MOST_CURVES = 10, 8
ARMS = {False: "without filter", True: "with filter"}


def model_names(table: pd.DataFrame, summary: pd.DataFrame, prefix: str = "") -> list[str]:
    """By the parts in which the summary's fitted models differ."""
    fitted = summary[summary["classifier"] != NONE]
    varying = [part for part in MODEL if fitted[part].nunique() > 1]
    if len(fitted) < len(summary) or not varying:
        varying = list(dict.fromkeys(["feature_set", *varying]))

    def name(model: dict[str, object]) -> str:
        if model["classifier"] == NONE:
            return str(model["feature_set"])
        parts = model | {"stable": ARMS[bool(model["stable"])]}
        return ", ".join(str(parts[part]) for part in sorted(varying, key=lambda p: p == "stable"))

    rows = table[[prefix + part for part in MODEL]].itertuples(index=False)
    return [name(dict(zip(MODEL, row, strict=True))) for row in rows]


def exhibits(tables: dict[str, pd.DataFrame], settings: Classification) -> Iterator[Exhibit]:
    summary, performance = tables["summary"], tables["performance"]
    if settings.stable:
        yield Exhibit(
            "Selector by classifier",
            "Mean AUC over the test folds, with its standard deviation. The improvement is the "
            "filter's, over the folds in which both models have an AUC.",
            _leo_table(summary[summary["classifier"] != NONE]),
        )
    caption = "Means over the test folds, with 95% intervals."
    yield Exhibit("Performance", caption, _performance_table(summary))
    if settings.repeated:
        yield Exhibit("AUC over repeats", "Each dot is a repeat.", _by_repeat(performance, summary))
    elif not settings.holdout:
        yield Exhibit(
            "AUC on each held-out site", "Each dot is a model.", _by_site(performance, summary)
        )
    comparisons = tables["comparisons"]
    if len(
        comparisons := comparisons[comparisons["feature_set"] != comparisons["versus_feature_set"]]
    ):
        names = {
            "model": model_names(comparisons, summary),
            "against": model_names(comparisons, summary, "versus_"),
        }
        values = comparisons.filter(["auc_difference", "p", "p_rank_sum"]).reset_index(drop=True)
        yield Exhibit(
            "Comparisons",
            f"By the {comparisons['test'].iloc[0]}.",
            pd.DataFrame(names).join(values),
        )
    shown = _typical(summary)
    which = "" if len(shown) == len(summary) else " The median model of each set and arm is shown."
    roc = _curves(tables["roc"], shown, summary, "false_positive_rate", "sensitivity")
    yield Exhibit("ROC curves", f"The mean of the test folds' curves.{which}", roc)
    if len(tables["calibration"].merge(shown[MODEL])):
        curves = _curves(tables["calibration"], shown, summary, "predicted", "observed")
        caption = "The share of positives in each fifth of the predicted probabilities."
        yield Exhibit("Calibration", caption + which, curves.update_traces(mode="lines+markers"))
    if settings.selectors and len(tables["frequency"]):
        caption = "The share of folds in which a feature was picked, averaged over the selectors."
        yield Exhibit("Most selected features", caption, _most_selected(tables["frequency"]))
    if len(tuning := tables.get("tuning", pd.DataFrame())):
        counts = tuning.drop(columns=["repeat", "fold"]).dropna(axis=1, how="all")
        counts = counts.value_counts(dropna=False, sort=False).reset_index(name="folds")
        yield Exhibit("Chosen inside the folds", "", counts)


def _typical(summary: pd.DataFrame) -> pd.DataFrame:
    if len(summary) <= MOST_CURVES:
        return summary
    groups = summary.dropna(subset="auc").groupby(["feature_set", "stable"], sort=False)
    return pd.concat(part.sort_values("auc").iloc[[(len(part) - 1) // 2]] for _, part in groups)


def _leo_table(summary: pd.DataFrame) -> pd.DataFrame:
    most = summary["folds"].max()

    def cell(auc: float, sd: float, folds: int) -> str:
        spread = "" if pd.isna(sd) else f" ({sd:.2f})"
        fewer = f", {folds} of {most} folds" if folds < most else ""
        return f"{auc:.2f}{spread}{fewer}" if folds else "not measured"

    keys = ["feature_set"] * (summary["feature_set"].nunique() > 1) + ["selector", "classifier"]
    cells = list(map(cell, summary["auc"], summary["auc_sd"], summary["folds"]))
    indexed = summary.assign(cell=cells).set_index(keys)
    unfiltered, filtered = indexed[~indexed["stable"]], indexed[indexed["stable"]]
    columns = {
        ARMS[True]: filtered["cell"],
        ARMS[False]: unfiltered["cell"],
        "improvement %": filtered["improvement_percent"].map("{:+.1f}".format, na_action="ignore"),
    }
    return pd.DataFrame(columns).reset_index()


def _performance_table(summary: pd.DataFrame) -> pd.DataFrame:
    columns = {name.replace("auc", "AUC"): with_intervals(summary, name) for name in MEASURES}
    table = pd.DataFrame({"model": model_names(summary, summary)} | columns)
    if WITHIN in summary:
        table["AUC within sites"] = summary[WITHIN].round(2).to_numpy()
    return table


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
    figure.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line={"dash": "dot", "width": 1})
    return figure.update_layout(showlegend=True, yaxis_scaleanchor="x", xaxis_constrain="domain")


def _most_selected(frequency: pd.DataFrame) -> pd.DataFrame:
    keys = ["feature_set"] * (frequency["feature_set"].nunique() > 1) + ["feature"]
    arms = frequency.assign(arm=frequency["stable"].map(ARMS))
    shares = arms.pivot_table("share", keys, "arm", "sum", 0) / frequency["selector"].nunique()
    order = shares.sum(axis=1).sort_values(ascending=False, kind="stable").index
    return shares.loc[order[:MOST_SELECTED]].round(2).rename_axis(columns=None).reset_index()
