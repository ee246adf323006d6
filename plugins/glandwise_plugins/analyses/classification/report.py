"""What the report says about the classifiers."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from glandwise import Result, Study
from glandwise.evaluation import MODEL, NONE, WITHIN, Modelling, ModelName, cut_off_cautions
from glandwise.messages import in_words, listing
from glandwise.report import with_intervals
from glandwise_plugins.analyses.classification.figures import exhibits
from glandwise_plugins.analyses.model_answer import (
    choose_model,
    state_answer,
    warn_of_thin_evidence,
    word_classes,
)
from glandwise_plugins.analyses.model_reasons import explain_model
from glandwise_plugins.analyses.model_tables import (
    model_names,
    twins_by,
    typical_model,
    where_tested,
)
from glandwise_plugins.analyses.phrases import write_interval

SITE_GAP = 0.1


def describe(result: Result, study: Study, settings: Modelling, task: str) -> None:
    """The findings go before any that the result has."""
    later, result.findings = result.findings, []
    result.answer = state_answer(result, study, settings, task)
    result.warnings += warn_of_thin_evidence(result, study, word_classes(result, settings))
    main_variant, main_model = choose_model(result, study)
    for variant, validated in result.validated.items():
        tables = validated.tables
        summary = tables["summary"]
        if summary["auc"].isna().all():
            result.findings.append(study.about(variant, "No AUC could be measured: see the notes."))
            continue
        comparisons = tables["comparisons"]
        twins = comparisons["feature_set"] == comparisons["versus_feature_set"]
        findings = [
            _headline(summary, settings, tuple(word_classes(result, settings).values())),
            *_filter_effect(summary, twins_by(comparisons, "stable")),
            *_effect("Fitting within site", twins_by(comparisons, "within_site")),
            *_set_effect(summary, comparisons[~twins]),
        ]
        result.findings.append(study.about(variant, " ".join(findings)))
        is_main = variant == main_variant
        model = main_model if is_main else typical_model(summary)
        names = map(ModelName._make, model[MODEL].itertuples(index=False))
        doubts = [
            *_site_warning(summary),
            *_folds_warning(tables["performance"], summary),
            *(text for name in names for text in cut_off_cautions(validated.measures, name)),
        ]
        # The opening speaks of one variant, so the doubts about others stand with their findings.
        (result.warnings if is_main else result.findings).extend(
            study.about(variant, text) for text in doubts
        )
        result.exhibits += [
            replace(
                each,
                title=study.about(variant, each.title),
                shows_answer=each.shows_answer and is_main,
            )
            for each in exhibits(tables, settings, model)
        ]
        if is_main:
            result.exhibits += explain_model(result, study, settings)
    result.findings += [*_explain_names(study, settings), *later]
    result.terms["stability filter"] = (
        "The stability filter drops or weakens features that differ between sites."
    )


def _explain_names(study: Study, settings: Modelling) -> Iterator[str]:
    parts = [*settings.selectors, *settings.classifiers]
    names = {each.alias: study.registry.build(each).long_name for each in parts}
    if len(parts) > 1 and (
        known := [f"{alias} is {name}" for alias, name in names.items() if name]
    ):
        yield f"In the names of the models, {in_words(known)}."


def declare_combat(result: Result, settings: Modelling) -> None:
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


def _headline(summary: pd.DataFrame, settings: Modelling, names: tuple[str, ...]) -> str:
    """Over the fitted models with the most folds: a mean over fewer is not comparable."""
    published = summary[summary["classifier"] == NONE].dropna(subset="auc")
    fitted = summary[summary["classifier"] != NONE].dropna(subset="auc")
    if len(fitted) and len(published):
        scores = zip(published["feature_set"], published["auc"], strict=True)
        theirs = in_words(f"{area:.2f} for {name}" for name, area in scores)
        return f"{_headline(fitted, settings, names)} As published, it is {theirs}."
    folds = summary["folds"].max()
    scored = summary[summary["folds"] == folds].sort_values("auc", ascending=False, kind="stable")
    best = scored.iloc[0]
    task = f"{names[1]} against {names[0]}" if len(names) == 2 else in_words(names)
    start = f"For {task}, the {where_tested(settings, 'AUC', folds)}"
    value = f"{best['auc']:.2f} {write_interval(best, 'auc')}"
    if pd.notna(within := best.get(WITHIN)):
        value += f", or {within:.2f} within sites"
    if "kappa" in scored:
        value += f", with a kappa of {with_intervals(scored, 'kappa')[0]}"
    if len(scored) == 1:
        return f"{start} is {value}."
    return (
        f"{start} has a median of {scored['auc'].median():.2f} over {len(scored)} models. The "
        f"highest is {value}, for {model_names(scored, summary)[0]}; being the best of many, it is "
        "optimistic."
    )


def _filter_effect(summary: pd.DataFrame, comparisons: pd.DataFrame) -> Iterator[str]:
    if comparisons.empty and summary["stable"].any():
        yield "The stability filter gave no AUC: see the notes."
    yield from _effect("The stability filter", comparisons)


def _effect(of: str, comparisons: pd.DataFrame) -> Iterator[str]:
    if len(change := comparisons["auc_difference"]) == 1:
        is_clear = "under" if comparisons["p"].iloc[0] < 0.05 else "not under"
        yield f"{of} changes the AUC by {change.iloc[0]:+.3f}; the adjusted p is {is_clear} 0.05."
    elif len(change):
        yield (
            f"{of} raises the AUC of {(change > 0).sum()} of {len(change)} models and lowers it "
            f"for {(change < 0).sum()} (mean change {change.mean():+.3f}); the adjusted p is "
            f"under 0.05 for {(comparisons['p'] < 0.05).sum() or 'none'} of them."
        )


def _set_effect(summary: pd.DataFrame, comparisons: pd.DataFrame) -> Iterator[str]:
    if len(comparisons := comparisons.dropna(subset="p")):
        clear = comparisons[comparisons["p"] < 0.05]
        named = (
            f"{name} ({change:+.2f})"
            for name, change in zip(
                model_names(clear, summary), clear["auc_difference"], strict=True
            )
        )
        which = listing(named, 5) if len(clear) else "no other model"
        yield (
            f"The AUC differs from that of {comparisons['versus_feature_set'].iloc[0]}, with an "
            f"adjusted p under 0.05, for {which}."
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
