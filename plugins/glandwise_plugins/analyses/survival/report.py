"""What the report says about survival."""

from typing import Any

import pandas as pd

from glandwise import Exhibit, Result, Study
from glandwise_plugins.analyses.survival.figure import curves_figure
from glandwise_plugins.analyses.survival.predictors import BY_CLASS, Predictor
from glandwise_plugins.analyses.survival.tables import PredictorComparison

MOST_MODELS_DRAWN = 8
DESCRIPTIVE = (
    "The models' scores are cross-validated, so each patient's outcome shaped the others' scores. "
    "A test of them would reject too often, so they have no p and no interval: use a holdout."
)
BY_SITE = (
    "Only patients of one site are compared: tests, hazard ratios and C-indices are stratified by "
    "site, and the curves are weighted to one mix of sites."
)
POOLED = "With `by_site: false`, the curves, tests, hazard ratios and C-indices also compare sites."
SUMMARY = (
    "In brackets are 95% intervals. A C-index of 0.5 is chance. The log-rank test is over all "
    "groups, and is not adjusted for the number of predictors."
)
ADDED_VALUE = (
    "A Cox model of the published score, without and with the model's score. The likelihood-ratio "
    "p is Holm-adjusted. The change in C-index is measured on the patients that the Cox model was "
    "fitted to, so it is a little optimistic."
)
COMPARISONS = "A paired jackknife over patients. The p is Holm-adjusted."


def describe(
    result: Result, study: Study, comparisons: list[PredictorComparison], time: str, by_site: bool
) -> None:
    if len(set(comparisons[0].sites)) > 1:
        (result.notes if by_site else result.warnings).append(BY_SITE if by_site else POOLED)
    for variant, comparison in zip(study.variants, comparisons, strict=True):
        is_baseline = variant is study.variants[0]
        if not is_baseline and not comparison.models:
            continue  # published scores are the same in all variants
        tables = {
            name: study.rows_of(variant, table)
            for name, table in result.tables.items()
            if name != "patients"
        }
        result.findings += [study.about(variant, text) for text in _findings(comparison, tables)]
        for said, own in ((result.notes, comparison.notes), (result.warnings, comparison.warnings)):
            said += [study.about(variant, text) if p.is_model else text for p, text in own]
        drawn = comparison.models[:MOST_MODELS_DRAWN] + comparison.scores * is_baseline
        with_curves = set(tables["curves"]["predictor"])
        figures = [_curves(each, tables, time) for each in drawn if each.name in with_curves]
        result.exhibits += [
            Exhibit(study.about(variant, exhibit.title), exhibit.caption, exhibit.content)
            for exhibit in (*_tables(tables), *figures)
            if not (isinstance(exhibit.content, pd.DataFrame) and exhibit.content.empty)
        ]
    if any(len(comparison.models) > MOST_MODELS_DRAWN for comparison in comparisons):
        result.notes.append(f"The first {MOST_MODELS_DRAWN} models are drawn; curves.csv has all.")
    if result.tables["summary"]["descriptive"].any():
        result.notes.append(DESCRIPTIVE)
    result.notes = list(dict.fromkeys(result.notes))
    result.warnings = list(dict.fromkeys(result.warnings))


def _findings(comparison: PredictorComparison, tables: dict[str, pd.DataFrame]) -> list[str]:
    patients, events = comparison.size["n"], comparison.size["events"]
    if not comparison.predictors:
        return ["No predictor could be measured on shared patients: see the notes."]
    summary = tables["summary"].dropna(subset="c_index")
    if summary.empty:
        return [f"With {events} events in {patients} patients, no two can be put in order."]
    is_model = summary["predictor"].isin([model.name for model in comparison.models])
    models = summary[is_model].sort_values("c_index", ascending=False, kind="stable")
    named = pd.concat([models[:1], summary[~is_model]]).to_dict("records")
    values = ", ".join(f"{_estimate(row, 'c_index')} for {row['predictor']}" for row in named)
    interval = " (95% interval)" if any(pd.notna(row["c_index_low"]) for row in named) else ""
    text = f"On {patients} patients with {events} events, the C-index{interval} is {values}."
    if len(models) > 1:
        best_of = f"{named[0]['predictor']} is the best of {len(models)}"
        text += f" The value for {best_of}, so it is optimistic."
    added = tables["added_value"].dropna(subset="c_index_change")
    best = added[added["predictor"] == named[0]["predictor"]]
    return [text, *map(_addition, best.to_dict("records"))]


def _addition(row: dict[Any, Any]) -> str:
    against = ", with a higher value meaning less risk" if row["hazard_ratio_per_sd"] < 1 else ""
    p = _p(row, "p")
    test = f"the likelihood-ratio p is {p}" if p else "a test of that needs a holdout"
    return (
        f"Adding {row['predictor']} to {row['added_to']} changes the C-index by "
        f"{_estimate(row, 'c_index_change', '+.3f')}{against}; {test}."
    )


def _tables(tables: dict[str, pd.DataFrame]) -> list[Exhibit]:
    summary = [
        {
            "predictor": row["predictor"],
            "patients": row["n"],
            "events": row["events"],
            "C-index": _estimate(row, "c_index"),
            "hazard ratio per SD": _estimate(row, "hazard_ratio_per_sd"),
            "groups": row["contrast"],
            "hazard ratio": _estimate(row, "hazard_ratio"),
            "log-rank p": _p(row, "logrank_p"),
        }
        for row in tables["summary"].to_dict("records")
    ]
    added = [
        {
            "model": row["predictor"],
            "added to": row["added_to"],
            "hazard ratio per SD": _estimate(row, "hazard_ratio_per_sd"),
            "C-index without": row["c_index_without"],
            "change": _estimate(row, "c_index_change", "+.3f"),
            "p": _p(row, "p"),
        }
        for row in tables["added_value"].to_dict("records")
    ]
    differences = [
        {
            "predictor": row["predictor"],
            "against": row["versus"],
            "difference": _estimate(row, "c_index_difference", "+.3f"),
            "p": _p(row, "p"),
        }
        for row in tables["comparisons"].to_dict("records")
    ]
    return [
        Exhibit("Predictors", SUMMARY, pd.DataFrame(summary).dropna(axis=1, how="all")),
        Exhibit(
            "What a model adds to a published score",
            ADDED_VALUE,
            pd.DataFrame(added).dropna(axis=1, how="all"),
        ),
        Exhibit(
            "Differences in C-index",
            COMPARISONS,
            pd.DataFrame(differences).dropna(axis=1, how="all"),
        ),
    ]


def _curves(predictor: Predictor, tables: dict[str, pd.DataFrame], time: str) -> Exhibit:
    name, prefix = predictor.name, "predicted " if predictor.cut_off == BY_CLASS else ""
    summary, curves = (
        tables[table][tables[table]["predictor"] == name] for table in ("summary", "curves")
    )
    [row] = summary.to_dict("records")
    p, ratio = _p(row, "logrank_p"), _estimate(row, "hazard_ratio")
    parts = {"log-rank p =": p, "hazard ratio": ratio}
    if p is None:
        parts["C-index"] = _estimate(row, "c_index")
    title = "; ".join(f"{words} {value}" for words, value in parts.items() if value)
    caption = (
        f"Groups: {row['cut_off']}. Bands are pointwise 95% intervals, and ticks mark censored "
        "patients."
    )
    figure = curves_figure(curves, time, prefix, title[:1].upper() + title[1:])
    return Exhibit(f"Kaplan-Meier curves: {name}", caption, figure)


def _estimate(row: dict[Any, Any], name: str, form: str = ".2f") -> str | None:
    value, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    if pd.isna(value):
        return None
    return f"{value:{form}}" + ("" if pd.isna(low) else f" ({low:{form}} to {high:{form}})")


def _p(row: dict[Any, Any], name: str) -> str | None:
    return None if pd.isna(row[name]) else f"{row[name]:.2g}"
