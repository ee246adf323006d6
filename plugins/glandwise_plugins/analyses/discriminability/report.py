"""What the report says about single features."""

import pandas as pd

from glandwise import Exhibit, Result, Study, Variant, chart, plain
from glandwise_plugins.analyses.discriminability.corners import corner_table

BEST = 10


def describe(result: Result, study: Study, classes: list[str]) -> None:
    for variant in study.variants:
        scores = study.rows_of(variant, result.tables["scores"]).dropna(subset="auc")
        if scores.empty:
            result.findings.append(study.about(variant, "No feature has an AUC: see the notes."))
            continue
        scores, metric = _with_instability(
            scores[["feature", "family", "auc", "sites"]], study, variant
        )
        best = scores.sort_values("auc", ascending=False, kind="stable").head(BEST)
        finding = (
            f"The best single feature for {classes[1]} against {classes[0]} is "
            f"{best['feature'].iloc[0]}, with a within-site AUC of {best['auc'].iloc[0]:.2f}. "
            f"The median of the {len(scores)} features is {scores['auc'].median():.2f}."
        )
        result.findings.append(study.about(variant, finding))
        if metric:
            caption = (
                "Each dot is a feature: the best lie at the top left. Both axes use all sites, so "
                "choosing features from this plot would bias a held-out AUC."
            )
            title = study.about(variant, f"AUC against {metric}")
            result.exhibits.append(Exhibit(title, caption, _scatter(scores, metric)))
            caption = "The features in the outer thirds of both axes, the highest AUC first."
            title = study.about(variant, "The plot's corners")
            result.exhibits.append(Exhibit(title, caption, corner_table(scores, metric)))
        caption = "The highest of many AUCs is optimistic. 'sites' counts the sites that gave one."
        best = best.rename(columns={"instability": metric})
        result.exhibits.append(Exhibit(study.about(variant, "Best single features"), caption, best))


def _with_instability(
    scores: pd.DataFrame, study: Study, variant: Variant
) -> tuple[pd.DataFrame, str]:
    """Add the first metric of the first stability analysis, if the spec has one."""
    for stability in study.results_of("stability"):
        table = study.rows_of(variant, stability.tables["scores"])
        metric = table["metric"].iloc[0]
        values = table[table["metric"] == metric].set_index("feature")["value"]
        if values.notna().any():
            return scores.assign(instability=scores["feature"].map(values)), metric
    return scores, ""


def _scatter(scores: pd.DataFrame, metric: str) -> object:
    figure = chart(f"{metric} (instability across sites)", "AUC within sites")
    for family, part in scores.groupby("family", sort=False):
        figure.add_scatter(
            x=part["instability"],
            y=part["auc"],
            text=part["feature"].map(plain),
            name=plain(str(family)),
            mode="markers",
            marker={"size": 7, "opacity": 0.8},
            hovertemplate="%{text}<br>%{x:.3f}, %{y:.3f}<extra></extra>",
        )
    return figure.add_hline(0.5, line_dash="dot", line_width=1)
