"""What the report says about survival."""

from dataclasses import replace

import pandas as pd

from glandwise import Exhibit, Result, Study, Variant
from glandwise.messages import in_words
from glandwise_plugins.analyses.phrases import count_of, name_case
from glandwise_plugins.analyses.survival import sentences
from glandwise_plugins.analyses.survival.exhibits import (
    show_curves,
    show_numbers_at_risk,
    show_tables,
)
from glandwise_plugins.analyses.survival.predictors import Predictor
from glandwise_plugins.analyses.survival.tables import PredictorComparison

MOST_MODELS_DRAWN = 8
DESCRIPTIVE = (
    "The models' scores are cross-validated, so each {case}'s outcome shaped the others' scores. "
    "A test of them would reject too often, so they have no p and no interval: use a holdout."
)
BY_SITE = (
    "Only {case}s of one site are compared: tests, hazard ratios and C-indices are stratified by "
    "site, and the curves are weighted to one mix of sites."
)
POOLED = (
    "The results also compare sites with each other (`by_site: false`), so a predictor can look "
    "good just by knowing the site."
)


def describe(
    result: Result, study: Study, comparisons: list[PredictorComparison], time: str, by_site: bool
) -> None:
    case, size = name_case(study.cohort), comparisons[0].size
    if len(set(comparisons[0].sites)) > 1:
        if by_site:
            result.notes.append(BY_SITE.format(case=case))
        else:
            result.warnings.append(POOLED)
    cases = f"{count_of(size['n'], case)} with {count_of(size['events'], 'event')}"
    summary = _label_predictors(result.tables["summary"], comparisons)
    if summary.empty:
        result.answer = f"In {cases}, no two can be put in order by their time to the event."
        if not comparisons[0].predictors:
            result.answer = f"No predictor could be measured, as no {case} has all that is needed."
        result.findings.append(result.answer)
    else:
        distinct = _name_variants(study, summary)
        result.answer = sentences.answer(cases, distinct, result.tables["added_value"])
    for variant, comparison in zip(study.variants, comparisons, strict=True):
        if variant is study.variants[0] or comparison.models:  # published scores do not vary
            _describe_variant(result, study, variant, comparison, cases, summary)
            result.exhibits += _exhibits(result, study, variant, comparison, time)
    _mark_first_figure(result.exhibits)
    result.warnings += _warn_of_changing_effects(comparisons)
    if any(len(comparison.models) > MOST_MODELS_DRAWN for comparison in comparisons):
        result.notes.append(f"The first {MOST_MODELS_DRAWN} models are drawn; curves.csv has all.")
    if result.tables["summary"]["descriptive"].any():
        result.notes.append(DESCRIPTIVE.format(case=case))
    for said in (result.findings, result.notes, result.warnings):
        said[:] = dict.fromkeys(said)


def _label_predictors(
    summary: pd.DataFrame, comparisons: list[PredictorComparison]
) -> pd.DataFrame:
    """The predictors that have a C-index, with what `sentences` needs to know of them."""
    listed = {each.name: each for comparison in comparisons for each in comparison.listed}
    summary = summary.dropna(subset="c_index")
    predictors = [listed[name] for name in summary["predictor"]]
    return summary.assign(
        label=[each.label or each.name for each in predictors],
        group=[each.plural for each in predictors],
        published=[not each.is_model for each in predictors],
    )


def _name_variants(study: Study, summary: pd.DataFrame) -> pd.DataFrame:
    """One row for a predictor that all variants agree on, and else a named row for each."""
    varies = summary.groupby("predictor")["c_index"].transform("nunique") > 1
    labels = summary["label"].copy()
    for variant in study.variants:
        own = study.rows_of(variant, summary[varies]).index
        labels.loc[own] += f" with {study.cohort.name_variant(variant)}"
    return summary.assign(label=labels).drop_duplicates(["predictor", "label"])


def _describe_variant(
    result: Result,
    study: Study,
    variant: Variant,
    comparison: PredictorComparison,
    cases: str,
    summary: pd.DataFrame,
) -> None:
    def name_variant_if_own(predictor: Predictor, text: str) -> str:
        return study.about(variant, text) if predictor.is_model else text

    if len(own := study.rows_of(variant, summary)):
        added = study.rows_of(variant, result.tables["added_value"])
        findings = sentences.state_c_indices(cases, own), *sentences.state_additions(own, added)
        result.findings += [study.about(variant, text) for text in findings]
    result.findings += [name_variant_if_own(*each) for each in comparison.changing_effects]
    result.notes += [name_variant_if_own(*each) for each in comparison.notes]


def _exhibits(
    result: Result, study: Study, variant: Variant, comparison: PredictorComparison, time: str
) -> list[Exhibit]:
    tables = {
        name: study.rows_of(variant, table)
        for name, table in result.tables.items()
        if name != "patients"
    }
    drawn = comparison.models[:MOST_MODELS_DRAWN]
    if variant is study.variants[0]:
        drawn += comparison.scores
    drawn = [each for each in drawn if each.name in set(tables["curves"]["predictor"])]
    exhibits = show_tables(tables, name_case(study.cohort))
    for each in drawn:
        heading = sentences.start_sentence(each.label or each.name)
        if each.is_model and len(study.variants) > 1:
            heading += f" with {study.cohort.name_variant(variant)}"
        exhibits.append(show_curves(each, tables, time, heading))
    if drawn:
        exhibits.append(show_numbers_at_risk(drawn, tables["curves"], time))
    return [replace(each, title=study.about(variant, each.title)) for each in exhibits]


def _mark_first_figure(exhibits: list[Exhibit]) -> None:
    """It is of the spec's first predictor: the best of several would be optimistic."""
    for place, exhibit in enumerate(exhibits):
        if not isinstance(exhibit.content, pd.DataFrame):
            exhibits[place] = replace(exhibit, shows_answer=True)
            return


def _warn_of_changing_effects(comparisons: list[PredictorComparison]) -> list[str]:
    names = dict.fromkeys(
        predictor.name for each in comparisons for predictor, _ in each.changing_effects
    )
    if not names:
        return []
    return [f"For {in_words(names)}, the hazard ratio changes over time and is only an average."]
