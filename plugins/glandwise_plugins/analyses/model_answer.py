"""What a validation found, in the few sentences that open the report."""

from collections.abc import Iterator

import pandas as pd

from glandwise import Result, Study, Variant
from glandwise.evaluation import MODEL, TITLES, Modelling
from glandwise.messages import in_words, listing
from glandwise_plugins.analyses.model_tables import typical_model
from glandwise_plugins.analyses.phrases import name_case

FEW_PATIENTS = 20
MOST_NAMED = 5


def choose_model(result: Result, study: Study) -> tuple[Variant, pd.DataFrame]:
    """The variant and the summary's row to speak of: the final model, or else a typical one."""
    if "final" in result.tables:
        final = result.tables["final"].head(1)
        variant = next(each for each in study.variants if len(study.rows_of(each, final)))
        return variant, result.validated[variant].tables["summary"].merge(final.filter(MODEL))
    summary = result.validated[study.variants[0]].tables["summary"]
    sets = summary[summary["folds"] > 0]["feature_set"]
    first = summary[summary["feature_set"].isin(sets.head(1))]
    return study.variants[0], typical_model(first)


def state_answer(result: Result, study: Study, settings: Modelling, task: str) -> str:
    """`task` completes "A model was trained to", as in "tell cancer from benign"."""
    variant, model = choose_model(result, study)
    validated = result.validated[variant]
    summary, measure = validated.tables["summary"], validated.measures.names[0]
    if model[measure].isna().all():
        return f"No model to {task} could be tested: see the notes."
    row = model.iloc[0]
    rivals = _scored(summary[summary["feature_set"] == row["feature_set"]], measure)
    subject = "A model was"
    verb = "it reached"
    if len(rivals) > 1:
        subject = f"{len(rivals)} models were"
        verb = "the final one reached" if "final" in result.tables else "the middle one reached"
    features = f" on the features '{row['feature_set']}'" if settings.feature_sets else ""
    article = "an" if measure == "auc" else "a"
    text = (
        f"{subject} trained{features} to {task}. {_where_tested(settings, row['folds'])}, {verb} "
        f"{article} {TITLES[measure]} of {_with_interval(row, measure)}"
    )
    if "kappa" in row:
        text += f" and a kappa of {row['kappa']:.2f}"
    text += "."
    if row[f"{measure}_low"] <= 0.5 <= row[f"{measure}_high"]:
        text += " That may be no better than guessing."
    if len(study.variants) > 1:
        text += f" That is with {study.cohort.name_variant(variant)}."
    return " ".join([text, *_name_alternatives(result, study, variant, model, measure)])


def warn_of_few_patients(result: Result, study: Study) -> Iterator[str]:
    """Counted among those who were tested."""
    tested = result.validated[study.variants[0]].tables["predictions"]
    who = f"{name_case(study.cohort)}s"
    if "event" in tested:
        count, which = tested["patient"][tested["event"] == 1].nunique(), "had the event"
    elif len(counts := tested.groupby("label")["patient"].nunique()):
        count, which = counts.min(), f"are of the class '{counts.idxmin()}'"
    else:
        return
    if count < FEW_PATIENTS:
        yield f"Only {count} of the tested {who} {which}, so the result is uncertain."


def _name_alternatives(
    result: Result, study: Study, variant: Variant, model: pd.DataFrame, measure: str
) -> Iterator[str]:
    """The other sets of features, and the like of this model in the other variants."""
    summary, own = result.validated[variant].tables["summary"], model["feature_set"].iloc[0]
    others = _scored(summary[summary["feature_set"] != own], measure)
    values = [
        f"{own.median():.2f} for {name}"
        + (f" (the middle of {len(own)} models)" if len(own) > 1 else "")
        for name, own in others.groupby("feature_set", sort=False)[measure]
    ]
    if values:
        yield f"In the same test, the {TITLES[measure]} is {_join(values)}."
    # A model that is in the middle in one variant may be the best in another.
    is_final = "final" in result.tables
    same = model[MODEL if is_final else ["feature_set"]]
    twins = (
        (study.cohort.name_variant(other), each.tables["summary"].merge(same)[measure].dropna())
        for other, each in result.validated.items()
        if other != variant
    )
    if values := [f"{own.median():.2f} with {name}" for name, own in twins if len(own)]:
        which = "same" if is_final or len(summary.merge(same)) == 1 else "middle"
        yield f"The {which} model reaches {_join(values)}."


def _join(values: list[str]) -> str:
    return in_words(values) if len(values) <= MOST_NAMED else listing(values, MOST_NAMED)


def _scored(summary: pd.DataFrame, measure: str) -> pd.DataFrame:
    return summary.dropna(subset=measure)


def _with_interval(row: "pd.Series[float]", measure: str) -> str:
    low, high = row[f"{measure}_low"], row[f"{measure}_high"]
    interval = f"95% interval {low:.2f} to {high:.2f}" if pd.notna(low) else "with no interval"
    return f"{row[measure]:.2f} ({interval})"


def _where_tested(settings: Modelling, folds: int) -> str:
    if settings.repeated:
        return "In cross-validation, on cases that it had not seen"
    if settings.holdout:
        return f"In the separate test cohort ({listing(settings.holdout.test)})"
    if folds == 1:
        return "At one site that was left out of its training"
    return f"At {folds} sites, each left out of its training in turn"
