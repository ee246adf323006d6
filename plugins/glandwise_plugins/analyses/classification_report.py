"""What the report says about the classifiers."""

import pandas as pd

from glandwise import Exhibit, Result, Study, add_boxes, chart

MOST_SELECTED = 10
ARMS = {False: "without filter", True: "with filter"}


def describe(result: Result, study: Study, classes: list[str]) -> None:
    for variant in study.variants:
        tables = {name: study.rows_of(variant, table) for name, table in result.tables.items()}
        summary = tables["summary"]
        if summary["auc"].isna().all():
            result.findings.append(study.about(variant, "No AUC could be measured: see the notes."))
            continue
        findings = [_headline(summary, classes), *_filter_effect(summary, tables["comparisons"])]
        result.findings.append(study.about(variant, " ".join(findings)))
        exhibits = [
            Exhibit(
                "Selector by classifier",
                "Mean AUC over the held-out sites, with its standard deviation. The improvement is "
                "the filter's, over the sites on which both models have an AUC.",
                _leo_table(summary),
            ),
            Exhibit(
                "AUC on each held-out site", "Each dot is a model.", _by_site(tables["performance"])
            ),
        ]
        if (tables["selected"]["selector"] != "none").any():
            caption = "How often a feature was picked, over all selectors and held-out sites."
            exhibits.append(
                Exhibit("Most selected features", caption, _most_selected(tables["selected"]))
            )
        result.exhibits += [
            Exhibit(study.about(variant, e.title), e.caption, e.content) for e in exhibits
        ]


def _headline(summary: pd.DataFrame, classes: list[str]) -> str:
    """Over the models with the most folds: a mean over fewer sites is not comparable."""
    folds = summary["folds"].max()
    scored = summary[summary["folds"] == folds].sort_values("auc", ascending=False, kind="stable")
    best = scored.iloc[0]
    sites = "one held-out site" if folds == 1 else f"{folds} held-out sites"
    start = f"For {classes[1]} against {classes[0]}, the mean AUC on {sites}"
    value = f"{best['auc']:.2f} (95% interval {best['auc_low']:.2f} to {best['auc_high']:.2f})"
    if len(scored) == 1:
        return f"{start} is {value}."
    sets = [best["feature_set"]] * (summary["feature_set"].nunique() > 1)
    name = ", ".join(
        [*sets, best["selector"], best["classifier"], *[ARMS[True]] * bool(best["stable"])]
    )
    return (
        f"{start} has a median of {scored['auc'].median():.2f} over {len(scored)} models. The "
        f"highest is {value}, for {name}; being the best of many, it is optimistic."
    )


def _filter_effect(summary: pd.DataFrame, comparisons: pd.DataFrame) -> list[str]:
    if comparisons.empty:
        return ["The stability filter gave no AUC: see the notes."] * bool(summary["stable"].any())
    change = comparisons["auc_difference"]
    return [
        f"The stability filter raises the AUC of {(change > 0).sum()} of {len(change)} models and "
        f"lowers it for {(change < 0).sum()} (mean change {change.mean():+.3f}); "
        f"{(comparisons['p'] < 0.05).sum()} of the differences have an adjusted p under 0.05."
    ]


def _leo_table(summary: pd.DataFrame) -> pd.DataFrame:
    most = summary["folds"].max()

    def cell(auc: float, sd: float, folds: int) -> str:
        spread = "" if pd.isna(sd) else f" ({sd:.2f})"
        fewer = f", {folds} of {most} sites" if folds < most else ""
        return f"{auc:.2f}{spread}{fewer}" if folds else "not measured"

    keys = ["feature_set"] * (summary["feature_set"].nunique() > 1) + ["selector", "classifier"]
    cells = list(map(cell, summary["auc"], summary["auc_sd"], summary["folds"]))
    indexed = summary.assign(cell=cells).set_index(keys)
    unfiltered, filtered = indexed[~indexed["stable"]], indexed[indexed["stable"]]
    if filtered.empty:
        return unfiltered["cell"].rename("AUC").reset_index()
    columns = {
        ARMS[True]: filtered["cell"],
        ARMS[False]: unfiltered["cell"],
        "improvement %": filtered["improvement_percent"].map("{:+.1f}".format, na_action="ignore"),
    }
    return pd.DataFrame(columns).reset_index()


def _by_site(performance: pd.DataFrame) -> object:
    figure = chart("held-out site", "AUC")
    for stable, part in performance.groupby("stable"):
        names = part["feature_set"] + ", " + part["selector"] + ", " + part["classifier"]
        add_boxes(figure, ARMS[bool(stable)], part["fold"], part["auc"], names)
    return figure.add_hline(0.5, line_dash="dot", line_width=1)


def _most_selected(selected: pd.DataFrame) -> pd.DataFrame:
    counts = pd.crosstab(selected["feature"], selected["stable"].map(ARMS)).rename_axis(
        columns=None
    )
    order = counts.sum(axis=1).sort_values(ascending=False, kind="stable").index
    return counts.loc[order[:MOST_SELECTED]].reset_index()
