"""The classifiers' figures, and their order in the report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from glandwise import Exhibit
from glandwise.evaluation import MODEL, NONE, Modelling
from glandwise.messages import listing
from glandwise.report import COLOURS, MOST_VECTOR_DOTS, chart, with_intervals
from glandwise_plugins.analyses.model_tables import (
    ARMS,
    comparison_table,
    lee_table,
    leo_table,
    model_names,
    most_selected,
    performance_table,
)
from glandwise_plugins.analyses.plotting import (
    add_legend,
    add_level,
    box_chart,
    group_values,
    shorten_label,
)

MOST_CURVES = 8
TWINS = [part for part in MODEL if part != "stable"]  # one model, with and without the filter


def exhibits(
    tables: dict[str, pd.DataFrame], settings: Modelling, model: pd.DataFrame
) -> Iterator[Exhibit]:
    """`model` is the row of the summary that the report speaks of."""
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
        caption = "Each dot is a repeat. The dotted line is chance."
        yield Exhibit("AUC over repeats", caption, _by_repeat(performance, summary))
    elif len(summary) > 1 and not (settings.repeated or settings.holdout):
        caption = "Each dot is a model that never saw the site. The dotted line is chance."
        yield Exhibit("AUC on each held-out site", caption, _by_site(performance))
        caption = (
            "Each model's AUC. A site has none if it has one class, or if no model was fitted."
        )
        yield Exhibit(
            "Each model at each held-out site", caption, _site_table(performance, summary)
        )
    if not settings.repeated:
        caption = (
            "Sensitivity, specificity and accuracy are at the cut-off from training. A good "
            "AUC does not mean that this cut-off carries."
        )
        title = "Results in the test cohort" if settings.holdout else "Results by held-out site"
        counted = f"{settings.pool.by}s" if settings.pool else "regions"
        table = _cut_offs(performance, summary, model).rename(columns={"regions": counted})
        yield Exhibit(title, caption, table)
    other_set = comparisons["feature_set"] != comparisons["versus_feature_set"]
    of_sets = comparisons[
        other_set | (comparisons["within_site"] != comparisons["versus_within_site"])
    ]
    if len(of_sets):
        caption = f"Test: {' or '.join(of_sets['test'].unique())}."
        yield Exhibit("Comparisons", caption, comparison_table(of_sets, summary))
    yield from _curve_exhibits(tables, model) if "roc" in tables else _class_exhibits(tables, model)
    if settings.selectors and len(tables["frequency"]):
        caption = "The share of folds in which a feature was picked, averaged over the selectors."
        table = most_selected(tables["frequency"], len(settings.selectors))
        yield Exhibit("Most selected features", caption, table)
    if len(tuning := tables.get("tuning", pd.DataFrame())):
        unused = ["repeat", "fold", *([] if settings.within_site else ["within_site"])]
        counts = tuning.drop(columns=unused).dropna(axis=1, how="all")
        counts = counts.value_counts(dropna=False, sort=False).reset_index(name="folds")
        yield Exhibit("Chosen inside the folds", "How many folds chose each option.", counts)


def _cut_offs(performance: pd.DataFrame, summary: pd.DataFrame, main: pd.DataFrame) -> pd.DataFrame:
    own = performance.merge(typical_models(summary, main)[MODEL]).dropna(subset="accuracy")
    measures = ["accuracy", "kappa"] if "kappa" in own else ["sensitivity", "specificity"]
    shown = own[["fold", "regions"]].join(
        own[["auc", *measures]].map("{:.2f}".format, na_action="ignore")
    )
    if len(summary) > 1:
        shown.insert(0, "model", model_names(own, summary))
    return shown.rename(columns={"fold": "held out", "auc": "AUC"})


def _class_exhibits(tables: dict[str, pd.DataFrame], model: pd.DataFrame) -> Iterator[Exhibit]:
    if model.empty:
        return
    counts, name = tables["confusion"].merge(model[MODEL]), model_names(model, tables["summary"])[0]
    order = counts["label"].unique()
    table = counts.pivot(index="label", columns="prediction", values="regions").loc[order, order]
    caption = "Each row is a true class, and shows how many of its regions got each call."
    figure = _draw_confusion(table, model.iloc[0])
    yield Exhibit("What the model calls each class", caption, figure, shows_answer=True)
    aucs = tables["classes"].merge(model[MODEL]).set_index("label")["auc"]
    scores = {"called rightly": (np.diag(table) / table.sum(axis=1)).round(2), "AUC": aucs.round(2)}
    table = table.round(1).add_prefix("called ").assign(**scores)
    caption = f"Regions by their label and by what {name!r} called them, per repeat."
    yield Exhibit("What is taken for what", caption, table.rename_axis(columns=None).reset_index())


def _draw_confusion(counts: pd.DataFrame, model: "pd.Series[float]") -> Figure:
    figure, axes = chart("called", "labelled", size=(4.8, 4))
    shares = counts.div(counts.sum(axis=1), axis=0).to_numpy(float)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts.to_numpy(float)):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, f"{count:.0f}", color=colour, ha="center", va="center")
    names = [shorten_label(name, 12) for name in counts.index]
    axes.set_xticks(range(len(names)), names)
    axes.set_yticks(range(len(names)), names)
    axes.set_title(f"Mean AUC {model['auc']:.2f}, kappa {model['kappa']:.2f}", fontsize="medium")
    axes.grid(False)
    return figure


def _curve_exhibits(tables: dict[str, pd.DataFrame], model: pd.DataFrame) -> Iterator[Exhibit]:
    summary = tables["summary"]
    shown = typical_models(summary, model)
    names = pd.Series(model_names(shown, summary))
    which = ""
    if len(shown) < len(summary):
        which = " One model of each set is shown: the final one, or that with the middle AUC."
        if shown["stable"].any():
            which += " The same model is drawn with and without the stability filter."
    caption = (
        "How many positives are found (sensitivity) against how many negatives are called wrongly, "
        "at every cut-off. The curve is a mean over the tests, and the dotted line is chance."
        f"{which}"
    )
    has_roc = _has_rows(shown, tables["roc"])
    if not has_roc.all():
        caption += f" Without an AUC, and so not drawn: {_quoted(names[~has_roc])}."
    aucs = [
        f"{name}: AUC {auc}" for name, auc in zip(names, with_intervals(shown, "auc"), strict=True)
    ]
    points = tables["roc"].rename(columns={"false_positive_rate": "x", "sensitivity": "y"})
    titles = "false positive rate (1 - specificity)", "sensitivity"
    yield Exhibit(
        "ROC curves", caption, _curves(points, shown.assign(label=aucs), titles), shows_answer=True
    )

    calibrated = _has_rows(shown, tables["calibration"])
    if not calibrated.any():
        caption = "There is no calibration curve, because these models gave no probabilities."
        if len(tables["calibration"]):
            caption += " The points of models that are not shown are in calibration.csv."
        yield Exhibit("Calibration", caption, names.to_frame("model"))
        return
    caption = f"The share of positives in each fifth of the predicted probabilities.{which}"
    if not calibrated.all():
        caption += f" Without probabilities, and so not drawn: {_quoted(names[~calibrated])}."
    points = tables["calibration"].rename(columns={"predicted": "x", "observed": "y"})
    titles = "predicted probability", "observed share of positives"
    yield Exhibit("Calibration", caption, _curves(points, shown.assign(label=names), titles, "o"))


def typical_models(summary: pd.DataFrame, main: pd.DataFrame) -> pd.DataFrame:
    """All of a few models. Of many, each set's main or middle one, with its filtered twin."""
    if len(summary) <= MOST_CURVES:
        return summary.reset_index(drop=True)
    scored = summary.dropna(subset="auc")
    scored = scored.assign(arms=scored.groupby(TWINS)["auc"].transform("size"))
    chosen = [main]
    others = scored[~scored["feature_set"].isin(main["feature_set"])]
    for _, models in others.groupby("feature_set", sort=False):
        complete = models[models["arms"] == models["arms"].max()]
        ranked = complete.sort_values(["stable", "auc"]).drop_duplicates(TWINS)
        chosen.append(ranked.iloc[[(len(ranked) - 1) // 2]])
    return summary.merge(pd.concat(chosen)[TWINS])


def _quoted(names: "pd.Series[str]") -> str:
    """Models' names have commas of their own."""
    return listing(f"'{name}'" for name in names)


def _has_rows(models: pd.DataFrame, table: pd.DataFrame) -> "pd.Series[bool]":
    present = set(table[MODEL].itertuples(index=False))
    return pd.Series([model in present for model in models[MODEL].itertuples(index=False)])


def _curves(
    points: pd.DataFrame, models: pd.DataFrame, titles: tuple[str, str], marker: str = ""
) -> Figure:
    """A model has one colour in all figures, and is dashed with the filter."""
    figure, axes = chart(*titles, size=(5.5, 4.2))
    axes.plot([0, 1], [0, 1], color="black", linestyle=":", linewidth=1)
    models = models.assign(number=models.groupby(TWINS, sort=False).ngroup())
    lines, labels = [], []
    for _, curve in models[[*MODEL, "number", "label"]].merge(points).groupby(MODEL, sort=False):
        model = curve.iloc[0]
        turn, colour = divmod(model["number"], len(COLOURS))
        style = ["-", "--", "-.", ":"][2 * (turn % 2) + int(model["stable"])]
        start = [] if marker else [0]  # an ROC curve rises from the origin
        x, y = [*start, *curve["x"]], [*start, *curve["y"]]
        lines += axes.plot(x, y, color=COLOURS[colour], linestyle=style, marker=marker, ms=4)
        labels.append(model["label"])
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    add_legend(figure, lines, labels)
    return figure


def _site_table(performance: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    names = model_names(performance, summary)
    aucs = performance.assign(model=names).pivot(index="model", columns="fold", values="auc")
    aucs = aucs.reindex(list(dict.fromkeys(names))).map("{:.2f}".format, na_action="ignore")
    return aucs.add_prefix("at ").rename_axis(columns=None).reset_index()


def _by_site(performance: pd.DataFrame) -> Figure:
    arms = {ARMS[bool(stable)]: part for stable, part in performance.groupby("stable")}
    means = (
        f"{part['auc'].mean():.2f} {arm if len(arms) > 1 else ''}".strip()
        for arm, part in arms.items()
        if part["auc"].notna().any()
    )
    series = {arm: group_values(part["auc"], part["fold"]) for arm, part in arms.items()}
    title = f"Mean AUC of all dots: {', '.join(means)}"
    figure, axes = box_chart(series, "held-out site", "AUC", title)
    add_level(axes, 0.5)
    return figure


def _by_repeat(performance: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    """A row for each model, as their names are long."""
    means = performance.groupby([*MODEL, "repeat"], sort=False)["auc"].mean().reset_index()
    means = means.dropna(subset="auc")
    aucs = group_values(means["auc"], pd.Series(model_names(means, summary), means.index))
    figure, axes = chart("AUC", "", size=(6, 1 + 0.5 * len(aucs)))
    for row, values in enumerate(aucs.values()):
        rows = row + np.linspace(-0.2, 0.2, len(values))
        axes.plot(
            values,
            rows,
            "o",
            color=COLOURS[0],
            ms=3,
            alpha=0.5,
            rasterized=len(means) > MOST_VECTOR_DOTS,
        )
    axes.boxplot(
        list(aucs.values()),
        positions=range(len(aucs)),
        orientation="horizontal",
        widths=0.6,
        showfliers=False,
        medianprops={"color": "black"},
    )
    overall = dict(zip(model_names(summary, summary), summary["auc"], strict=True))
    labels = [f"{shorten_label(name, 36)}\nAUC {overall[name]:.2f}" for name in aucs]
    axes.set_yticks(range(len(aucs)), labels)
    axes.invert_yaxis()
    axes.axvline(0.5, color="black", linestyle=":", linewidth=1)
    return figure
