"""What the report says about the classifiers."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from glandwise import Result, Study, listing
from glandwise_plugins.analyses.classification.analysis import Classification
from glandwise_plugins.analyses.classification.figures import exhibits, model_names
from glandwise_plugins.analyses.classification.tables import WITHIN

SITE_GAP = 0.1


def describe(result: Result, study: Study, settings: Classification) -> None:
    if settings.harmonize:
        for name in ("summary", "performance"):
            result.tables[name]["harmonize"] = (
                "combat, with the held-out site's unlabelled features"
            )
        result.warnings.append(
            "ComBat aligned each held-out site by that site's own features, without their labels. "
            "The AUCs hold for a new site only if a like batch of its cases is at hand."
        )
    if settings.rank_sum_test:
        result.warnings.append(
            "`p_rank_sum` treats repeats as independent, which they are not: it is far too small."
        )
    for variant in study.variants:
        tables = {name: study.rows_of(variant, table) for name, table in result.tables.items()}
        summary = tables["summary"]
        if summary["auc"].isna().all():
            result.findings.append(study.about(variant, "No AUC could be measured: see the notes."))
            continue
        comparisons = tables["comparisons"]
        twins = comparisons["feature_set"] == comparisons["versus_feature_set"]
        findings = [
            _headline(summary, settings),
            *_filter_effect(summary, comparisons[twins]),
            *_set_effect(summary, comparisons[~twins]),
        ]
        result.findings.append(study.about(variant, " ".join(findings)))
        result.warnings += [study.about(variant, text) for text in _site_warning(summary)]
        result.exhibits += [
            replace(each, title=study.about(variant, each.title))
            for each in exhibits(tables, settings)
        ]


def _headline(summary: pd.DataFrame, settings: Classification) -> str:
    """Over the models with the most folds: a mean over fewer is not comparable."""
    folds = summary["folds"].max()
    scored = summary[summary["folds"] == folds].sort_values("auc", ascending=False, kind="stable")
    best, (negative, positive) = scored.iloc[0], settings.classes
    if repeated := settings.repeated:
        where = f"mean AUC in {repeated.repeats} x {repeated.folds}-fold cross-validation"
    elif settings.holdout:
        where = f"AUC in the test cohort {listing(settings.holdout.test)}"
    else:
        where = f"mean AUC on {'one held-out site' if folds == 1 else f'{folds} held-out sites'}"
    start = f"For {positive} against {negative}, the {where}"
    value = f"{best['auc']:.2f} (95% interval {best['auc_low']:.2f} to {best['auc_high']:.2f})"
    if len(scored) == 1:
        return f"{start} is {value}."
    return (
        f"{start} has a median of {scored['auc'].median():.2f} over {len(scored)} models. The "
        f"highest is {value}, for {model_names(scored, summary)[0]}; being the best of many, it is "
        "optimistic."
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


def _set_effect(summary: pd.DataFrame, comparisons: pd.DataFrame) -> Iterator[str]:
    if len(comparisons):
        clear = comparisons[comparisons["p"] < 0.05]
        named = (
            f"{name} ({change:+.2f})"
            for name, change in zip(
                model_names(clear, summary), clear["auc_difference"], strict=True
            )
        )
        yield (
            f"Of {len(comparisons)} comparisons with {comparisons['versus_feature_set'].iloc[0]}, "
            f"{len(clear) or 'none'} have an adjusted p under 0.05"
            + (f": {listing(named, 5)}." if len(clear) else ".")
        )


def _site_warning(summary: pd.DataFrame) -> Iterator[str]:
    if WITHIN in summary and (gaps := summary["auc"] - summary[WITHIN]).max() >= SITE_GAP:
        worst = summary.loc[[gaps.idxmax()]]
        yield (
            f"The AUC of {model_names(worst, summary)[0]} falls from {worst['auc'].iloc[0]:.2f} to "
            f"{worst[WITHIN].iloc[0]:.2f} within sites: much of it comes from telling sites apart."
        )
