"""The classifiers' tables for the report."""

import pandas as pd

from glandwise import with_intervals
from glandwise_plugins.analyses.classification.learner import NONE
from glandwise_plugins.analyses.classification.measures import MEASURES
from glandwise_plugins.analyses.classification.tables import MODEL, WITHIN

MOST_SELECTED = 10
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


def leo_table(summary: pd.DataFrame, comparisons: pd.DataFrame) -> pd.DataFrame:
    most = summary["folds"].max()

    def cell(auc: float, sd: float, folds: int) -> str:
        spread = "" if pd.isna(sd) else f" ({sd:.2f})"
        fewer = f", {folds} of {most} folds" if folds < most else ""
        return f"{auc:.2f}{spread}{fewer}" if folds else "not measured"

    keys = ["feature_set"] * (summary["feature_set"].nunique() > 1) + ["selector", "classifier"]
    cells = list(map(cell, summary["auc"], summary["auc_sd"], summary["folds"]))
    twins = comparisons[comparisons["feature_set"] == comparisons["versus_feature_set"]]
    p = twins.set_index(MODEL)["p"].reindex(pd.MultiIndex.from_frame(summary[MODEL]))
    indexed = summary.assign(cell=cells, p=p.to_numpy()).set_index(keys)
    unfiltered, filtered = indexed[~indexed["stable"]], indexed[indexed["stable"]]
    columns = {
        ARMS[True]: filtered["cell"],
        ARMS[False]: unfiltered["cell"],
        "improvement %": filtered["improvement_percent"].map("{:+.1f}".format, na_action="ignore"),
        "p": filtered["p"].map(_p_text, na_action="ignore"),
    }
    return pd.DataFrame(columns).reset_index()


def performance_table(summary: pd.DataFrame) -> pd.DataFrame:
    columns = {name.replace("auc", "AUC"): with_intervals(summary, name) for name in MEASURES}
    table = pd.DataFrame({"model": model_names(summary, summary)} | columns)
    if WITHIN in summary:
        table["AUC within sites"] = summary[WITHIN].round(2).to_numpy()
    if summary["folds"].nunique() > 1:
        table["folds with an AUC"] = summary["folds"].to_numpy()
    return table


def lee_table(performance: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    repeats = performance.groupby([*MODEL, "repeat"], sort=False)[["accuracy", "auc"]].mean()
    means, sds = summary.set_index(MODEL)[list(repeats)], repeats.groupby(MODEL, sort=False).std()
    cells = means.map("{:.3f}".format, na_action="ignore").astype("string")
    cells += sds.map(" ({:.3f})".format, na_action="ignore").astype("string").fillna("")
    table = cells.rename(columns={"auc": "AUC"}).reset_index()
    return table.assign(model=model_names(table, summary))[["model", "accuracy", "AUC"]]


def comparison_table(comparisons: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    signed = "{:+.3f}".format
    shown = {
        "auc_difference": ("AUC difference", signed),
        "p": ("p", _p_text),
        "p_published": ("p of the published test", _p_text),
        "p_rank_sum": ("p_rank_sum", _p_text),
        "accuracy_difference": ("accuracy difference", signed),
        "accuracy_p": ("accuracy p", _p_text),
    }
    names = {
        "model": model_names(comparisons, summary),
        "against": model_names(comparisons, summary, "versus_"),
    }
    values = {
        title: comparisons[column].map(text, na_action="ignore").tolist()
        for column, (title, text) in shown.items()
        if column in comparisons
    }
    return pd.DataFrame(names | values)


def _p_text(p: float) -> str:
    """Rounded as other numbers are, a small p would read 0."""
    return f"{p:.3f}" if p >= 0.001 else f"{p:.0e}"


def most_selected(frequency: pd.DataFrame, selectors: int) -> pd.DataFrame:
    """Of each set apart: a small set's features are picked often for want of others."""
    arms = frequency.assign(arm=frequency["stable"].map(ARMS))
    shares = arms.pivot_table("share", ["feature_set", "feature"], "arm", "sum", 0) / selectors
    shares = shares.loc[shares.max(axis=1).sort_values(ascending=False, kind="stable").index]
    shares = shares.round(2).rename_axis(columns=None).reset_index()
    if not frequency["stable"].any():
        shares = shares.rename(columns={ARMS[False]: "share of folds"})
    sets = frequency["feature_set"].unique()
    if len(sets) == 1:
        return shares.drop(columns="feature_set").head(MOST_SELECTED)
    parts: list[pd.DataFrame] = [shares[shares["feature_set"] == name] for name in sets]
    return pd.concat(part.head(MOST_SELECTED // 2) for part in parts)
