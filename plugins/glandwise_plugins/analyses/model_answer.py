"""What a validation found, in the few sentences that open the report."""

from collections.abc import Iterator, Mapping

import pandas as pd

from glandwise import Result, Study, Variant
from glandwise.evaluation import MODEL, NONE, TITLES, Modelling
from glandwise.messages import in_words, listing
from glandwise_plugins.analyses.model_tables import typical_model
from glandwise_plugins.analyses.phrases import name_case, name_class, write_interval

FEW_PATIENTS = 20
MOST_NAMED = 5


def choose_model(result: Result, study: Study) -> tuple[Variant, pd.DataFrame]:
    """The variant and the summary's row to speak of: the final model, or else a typical one."""
    if "final" in result.tables:
        final = result.tables["final"].head(1)
        variant = next(each for each in study.variants if len(study.rows_of(each, final)))
        return variant, result.validated[variant].tables["summary"].merge(final.filter(MODEL))
    models = {}
    for variant, validated in result.validated.items():
        summary = validated.tables["summary"]
        sets = summary[(summary["folds"] > 0) & (summary["classifier"] != NONE)]["feature_set"]
        models[variant] = typical_model(summary[summary["feature_set"].isin(sets.head(1))])
    return max(models.items(), key=lambda each: len(each[1]))  # the first that has one


def word_classes(result: Result, settings: Modelling) -> dict[str, str]:
    """Each class as a reader would know it, such as "grade 4" for "4"."""
    names = next(iter(result.validated.values())).target.names
    if isinstance(settings.target, str):
        return {name: name_class(name, settings.target) for name in names}
    return {name: "event" if name == "1" else "no event" for name in names}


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
        verb = (
            f"the {'final' if 'final' in result.tables else _name_middle(len(rivals))} one reached"
        )
    features = f" on the features '{row['feature_set']}'" if settings.feature_sets else ""
    article = "an" if measure == "auc" else "a"
    text = (
        f"{subject} trained{features} to {task}. {_where_tested(settings, row['folds'])}, {verb} "
        f"{article} {TITLES[measure]} of {row[measure]:.2f} {write_interval(row, measure)}"
    )
    if "kappa" in row:
        text += f" and a kappa of {row['kappa']:.2f}"
    text += "."
    if row[f"{measure}_low"] <= 0.5 <= row[f"{measure}_high"]:
        text += " That may be no better than guessing."
    if len(study.variants) > 1:
        text += f" That is with {study.cohort.name_variant(variant)}."
    return " ".join([text, *_name_alternatives(result, study, variant, model, measure)])


def warn_of_thin_evidence(
    result: Result, study: Study, classes: Mapping[str, str]
) -> Iterator[str]:
    """Few patients or one site, among those who were tested."""
    validated = result.validated[choose_model(result, study)[0]]
    tested, sites = validated.tables["predictions"], study.cohort.rows["site"]
    if len(used := set(sites.loc[validated.values.index])) == 1:
        start = "The sites are not known" if used == {""} else "All cases are from one site"
        yield f"{start}, so nothing here shows how the model does at another site."
    who = f"{name_case(study.cohort)}s"
    if "event" in tested:
        count, which = tested["patient"][tested["event"] == 1].nunique(), "had the event"
    elif len(counts := tested.groupby("label")["patient"].nunique()):
        count, which = counts.min(), f"are labelled '{classes[str(counts.idxmin())]}'"
    else:
        return
    if count < FEW_PATIENTS:
        yield f"Only {count} of the tested {who} {which}, so the result is uncertain."


def _name_alternatives(
    result: Result, study: Study, variant: Variant, model: pd.DataFrame, measure: str
) -> Iterator[str]:
    """The other sets of features, and the like of this model in the other variants."""
    summary, own = result.validated[variant].tables["summary"], model["feature_set"].iloc[0]
    values = []
    for name, rows in _scored(summary, measure).groupby("feature_set", sort=False):
        if name != own:
            which = (
                f" (the {_name_middle(len(rows))} of {len(rows)} models)" if len(rows) > 1 else ""
            )
            values.append(f"{_find_middle(rows, measure):.2f} for {name}{which}")
    if values:
        yield f"In the same test, the {TITLES[measure]} is {_join(values)}."
    # A model that is in the middle in one variant may be the best in another.
    same = model[MODEL if "final" in result.tables else ["feature_set"]]
    twins = (
        (study.cohort.name_variant(other), _scored(each.tables["summary"].merge(same), measure))
        for other, each in result.validated.items()
        if other != variant
    )
    if values := [
        f"{_find_middle(rows, measure):.2f} with {name}" for name, rows in twins if len(rows)
    ]:
        count = len(_scored(summary.merge(same), measure))
        yield f"The {_name_middle(count) if count > 1 else 'same'} model reaches {_join(values)}."


def _find_middle(rows: pd.DataFrame, measure: str) -> float:
    """By the rule that chose the main model. A risk score stands alone."""
    return float((typical_model(rows) if len(rows) > 1 else rows)[measure].iloc[0])


def _name_middle(count: int) -> str:
    return "worse" if count == 2 else "middle"


def _join(values: list[str]) -> str:
    return in_words(values) if len(values) <= MOST_NAMED else listing(values, MOST_NAMED)


def _scored(summary: pd.DataFrame, measure: str) -> pd.DataFrame:
    return summary.dropna(subset=measure)


def _where_tested(settings: Modelling, folds: int) -> str:
    if settings.repeated:
        return "In cross-validation, on cases that it had not seen"
    if settings.holdout:
        return f"In the separate test cohort ({listing(settings.holdout.test)})"
    if folds == 1:
        return "At one site that was left out of its training"
    return f"At {folds} sites, each left out of its training in turn"
