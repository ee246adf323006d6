"""What the report says about the classifiers."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from glandwise import Result, Study, listing
from glandwise_plugins.analyses.classification.analysis import Classification
from glandwise_plugins.analyses.classification.figures import exhibits
from glandwise_plugins.analyses.classification.report_tables import model_names
from glandwise_plugins.analyses.classification.tables import MODEL, WITHIN

SITE_GAP = 0.1


def describe(result: Result, study: Study, settings: Classification) -> None:
    if settings.harmonize:
        _declare_combat(result, settings)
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
        warnings = *_site_warning(summary), *_folds_warning(tables["performance"], summary)
        result.warnings += [study.about(variant, text) for text in warnings]
        result.exhibits += [
            replace(each, title=study.about(variant, each.title))
            for each in exhibits(tables, settings)
        ]


def _declare_combat(result: Result, settings: Classification) -> None:
    how = "combat, with the held-out site's unlabelled features"
    warning = (
        "ComBat aligned each held-out site by that site's own features, without their labels. "
        "The AUCs hold for a new site only if a like batch of its cases is at hand."
    )
    if settings.repeated or settings.holdout:
        how = "combat, with the unlabelled features of any site that has no training rows"
        warning = (
            "ComBat aligned each site by its training rows, or if it has none by its test rows, "
            "without their labels. The AUCs hold only for sites that are aligned likewise."
        )
    for name in ("summary", "performance"):
        result.tables[name]["harmonize"] = how
    result.warnings.append(warning)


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
    interval = f"95% interval {best['auc_low']:.2f} to {best['auc_high']:.2f}"
    value = f"{best['auc']:.2f} ({interval if pd.notna(best['auc_low']) else 'no interval'})"
    if pd.notna(within := best.get(WITHIN)):
        value += f", or {within:.2f} within sites"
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
        f"the adjusted p is under 0.05 for {(comparisons['p'] < 0.05).sum() or 'none'} of them."
    ]


def _set_effect(summary: pd.DataFrame, comparisons: pd.DataFrame) -> Iterator[str]:
    if len(comparisons := comparisons.dropna(subset="p")):
        clear = comparisons[comparisons["p"] < 0.05]
        named = (
            f"{name} ({change:+.2f})"
            for name, change in zip(
                model_names(clear, summary), clear["auc_difference"], strict=True
            )
        )
        yield (
            f"Against {comparisons['versus_feature_set'].iloc[0]}, the adjusted p is under 0.05 "
            f"for {len(clear) or 'none'} of the {len(comparisons)} differences in AUC"
            + (f": {listing(named, 5)}." if len(clear) else ".")
        )


def _folds_warning(performance: pd.DataFrame, summary: pd.DataFrame) -> Iterator[str]:
    """A fitted model has an accuracy even in a fold of one class."""
    folds = performance.groupby(MODEL, sort=False)["accuracy"].agg(["count", "size"]).reset_index()
    partial = folds[folds["count"].between(0, folds["size"], inclusive="neither")]
    if len(partial):
        counts = zip(model_names(partial, summary), partial["count"], strict=True)
        yield (
            f"Some models could be fitted in only some of the {folds['size'].max()} folds: "
            f"{listing((f'{name} ({count})' for name, count in counts), 4)}. Those folds are no "
            "fair sample, so their means can mislead."
        )


def _site_warning(summary: pd.DataFrame) -> Iterator[str]:
    if WITHIN in summary and (gaps := summary["auc"] - summary[WITHIN]).max() >= SITE_GAP:
        worst = summary.loc[[gaps.idxmax()]]
        yield (
            f"The AUC of {model_names(worst, summary)[0]} falls from {worst['auc'].iloc[0]:.2f} to "
            f"{worst[WITHIN].iloc[0]:.2f} within sites: much of it comes from telling sites apart."
        )
