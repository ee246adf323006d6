"""Validated models as tables for the report."""

import pandas as pd
from matplotlib.figure import Figure

from glandwise.evaluation import MODEL, NONE, TITLES, WITHIN, Modelling
from glandwise.messages import listing
from glandwise.report import COLOURS, chart, with_intervals
from glandwise_plugins.analyses.plotting import shorten_label

MEASURES = ("auc", "c_index", "kappa", "accuracy", "sensitivity", "specificity")
CENTRINGS = {False: "pooled", True: "within site"}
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
        if len(summary) == 1 and model["feature_set"] == "all":
            return "the model"
        parts = model | {"stable": ARMS[bool(model["stable"])]}
        parts["within_site"] = CENTRINGS[bool(model["within_site"])]
        order = sorted(varying, key=lambda part: part in ("stable", "within_site"))
        return ", ".join(str(parts[part]) for part in order)

    rows = table[[prefix + part for part in MODEL]].itertuples(index=False)
    return [name(dict(zip(MODEL, row, strict=True))) for row in rows]


def where_tested(settings: Modelling, measure: str, folds: int) -> str:
    """Such as "mean AUC on 3 held-out sites"."""
    if repeated := settings.repeated:
        return f"mean {measure} in {repeated.repeats} x {repeated.folds}-fold cross-validation"
    if settings.holdout:
        return f"{measure} in the test cohort {listing(settings.holdout.test)}"
    return f"mean {measure} on {'one held-out site' if folds == 1 else f'{folds} held-out sites'}"


def twins_by(comparisons: pd.DataFrame, part: str) -> pd.DataFrame:
    """The comparisons of two models that differ in `stable`, or in `within_site`."""
    same_set = comparisons["feature_set"] == comparisons["versus_feature_set"]
    return comparisons[same_set & (comparisons[part] != comparisons[f"versus_{part}"])]


def typical_model(summary: pd.DataFrame) -> pd.DataFrame:
    """The row of the fitted model with the median result: the best of many would flatter."""
    measure = next(name for name in MEASURES if name in summary)
    fitted = summary[summary["classifier"] != NONE].dropna(subset=measure)
    ranked = fitted[fitted["folds"] == fitted["folds"].max()].sort_values(measure, kind="stable")
    median: pd.DataFrame = ranked.tail(len(ranked) // 2 + 1).head(1)
    return median


def draw_intervals(summary: pd.DataFrame, measure: str) -> Figure:
    """A row for each model, with its value and its 95% interval."""
    scored = summary.dropna(subset=measure)
    figure, axes = chart(TITLES[measure], "", size=(6, 0.9 + 0.45 * len(scored)))
    rows = range(len(scored))
    axes.hlines(rows, scored[f"{measure}_low"], scored[f"{measure}_high"], COLOURS[0])
    axes.plot(scored[measure], rows, "o", color=COLOURS[0])
    values = zip(model_names(scored, summary), with_intervals(scored, measure), strict=True)
    axes.set_yticks(rows, [f"{shorten_label(name, 32)}\n{value}" for name, value in values])
    axes.axvline(0.5, color="black", linestyle=":", linewidth=1)
    axes.set(xlim=(min(0.45, axes.get_xlim()[0]), 1), ylim=(len(scored) - 0.5, -0.5))
    return figure


def leo_table(summary: pd.DataFrame, comparisons: pd.DataFrame) -> pd.DataFrame:
    most = summary["folds"].max()

    def cell(auc: float, sd: float, folds: int) -> str:
        spread = "" if pd.isna(sd) else f" ({sd:.2f})"
        fewer = f", {folds} of {most} folds" if folds < most else ""
        return f"{auc:.2f}{spread}{fewer}" if folds else "not measured"

    keys = [part for part in ("feature_set", "within_site") if summary[part].nunique() > 1]
    keys += ["selector", "classifier"]
    cells = list(map(cell, summary["auc"], summary["auc_sd"], summary["folds"], strict=True))
    twins = twins_by(comparisons, "stable")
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
    columns = {
        TITLES.get(name, name): with_intervals(summary, name)
        for name in MEASURES
        if name in summary
    }
    table = pd.DataFrame({"model": model_names(summary, summary)} | columns)
    if WITHIN in summary:
        table["AUC within sites"] = summary[WITHIN].round(2).to_numpy()
    if summary["folds"].nunique() > 1:
        table["folds with a result"] = summary["folds"].to_numpy()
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
        "c_index_difference": ("C-index difference", signed),
        "p": ("p", _p_text),
        "p_published": ("p of the published test", _p_text),
        "p_rank_sum": ("p of the rank-sum test", _p_text),
        "accuracy_difference": ("accuracy difference", signed),
        "accuracy_p": ("accuracy p", _p_text),
        "accuracy_p_rank_sum": ("accuracy p of the rank-sum test", _p_text),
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
    arm = frequency["stable"].map(ARMS) if frequency["stable"].any() else "share of folds"
    if frequency["within_site"].any():
        arm += ", " + frequency["within_site"].map(CENTRINGS)
    arms = frequency.assign(arm=arm)
    shares = arms.pivot_table("share", ["feature_set", "feature"], "arm", "sum", 0) / selectors
    shares = shares.loc[shares.max(axis=1).sort_values(ascending=False, kind="stable").index]
    shares = shares.round(2).rename_axis(columns=None).reset_index()
    sets = frequency["feature_set"].unique()
    if len(sets) == 1:
        return shares.drop(columns="feature_set").head(MOST_SELECTED)
    parts: list[pd.DataFrame] = [shares[shares["feature_set"] == name] for name in sets]
    return pd.concat(part.head(MOST_SELECTED // 2) for part in parts)
