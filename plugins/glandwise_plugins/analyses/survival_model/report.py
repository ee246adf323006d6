"""What the report says about models of the time to an event."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from glandwise import Exhibit, Result, Study
from glandwise.evaluation import Modelling
from glandwise.report import with_intervals
from glandwise_plugins.analyses.model_answer import (
    choose_model,
    state_answer,
    warn_of_thin_evidence,
    word_classes,
)
from glandwise_plugins.analyses.model_reasons import explain_model
from glandwise_plugins.analyses.model_tables import (
    comparison_table,
    draw_intervals,
    model_names,
    performance_table,
    where_tested,
)


def describe(result: Result, study: Study, settings: Modelling, task: str) -> None:
    """The findings go before any that the result has."""
    findings = []
    for variant, validated in result.validated.items():
        summary = validated.tables["summary"]
        if (scored := summary.dropna(subset="c_index")).empty:
            findings.append(study.about(variant, "No C-index could be measured: see the notes."))
            continue
        values = zip(model_names(scored, summary), with_intervals(scored, "c_index"), strict=True)
        each = "; ".join(
            f"{value} for {name}" if len(summary) > 1 else f"{value}" for name, value in values
        )
        where = where_tested(settings, "C-index", scored["folds"].max())
        findings.append(study.about(variant, f"The {where} is {each}."))
        shown = _exhibits(validated.tables, settings, variant == choose_model(result, study)[0])
        result.exhibits += [replace(one, title=study.about(variant, one.title)) for one in shown]
    result.findings[:0] = findings
    result.answer = state_answer(result, study, settings, task)
    result.warnings += warn_of_thin_evidence(result, study, word_classes(result, settings))
    result.exhibits += explain_model(result, study, settings)


def _exhibits(
    tables: dict[str, pd.DataFrame], settings: Modelling, is_main: bool
) -> Iterator[Exhibit]:
    summary, performance = tables["summary"], tables["performance"]
    caption = "Means over the test folds, with 95% intervals. Patients are compared within sites."
    yield Exhibit(
        "How well the models rank patients",
        f"{caption} The dotted line is chance.",
        draw_intervals(summary, "c_index"),
        is_main,
    )
    yield Exhibit("Performance", caption, performance_table(summary))
    if not settings.repeated:
        values = performance["c_index"].map("{:.2f}".format, na_action="ignore")
        shown = pd.DataFrame(
            {"held out": performance["fold"], "regions": performance["regions"], "C-index": values}
        )
        if len(summary) > 1:
            shown.insert(0, "model", model_names(performance, summary))
        title = "Results in the test cohort" if settings.holdout else "Results by held-out site"
        yield Exhibit(title, "Without events there is no C-index.", shown)
    if len(comparisons := tables["comparisons"]):
        caption = f"Test: {' or '.join(comparisons['test'].unique())}."
        yield Exhibit("Comparisons", caption, comparison_table(comparisons, summary))
