"""The one model that is refitted on all rows, and saved."""

from collections.abc import Sequence

import pandas as pd

from glandwise import (
    Cohort,
    InputError,
    Problems,
    Result,
    Study,
    listing,
    suggestion,
    with_intervals,
)
from glandwise_plugins.analyses.classification.analysis import Classification
from glandwise_plugins.analyses.classification.learner import NONE, ModelName
from glandwise_plugins.analyses.classification.settings import Final
from glandwise_plugins.analyses.classification.trials import Trials

FILE = "model.glandwise"


def final_choice(settings: Classification, final: Final, cohort: Cohort) -> tuple[ModelName, int]:
    """The model, and the number of its variant. It has to be one that is validated."""
    choices = {
        "feature_set": settings.set_names,
        "selector": [each.alias for each in settings.selectors] or [NONE],
        "classifier": [each.alias for each in settings.classifiers],
    }
    problems, parts = Problems(), {}
    if final.stable is None and settings.stable:
        problems.add("final: say whether the model is `stable: true` or `stable: false`")
    if final.stable and not settings.stable:
        problems.add("final: `stable: true` needs a `stable` filter in the analysis")
    for key, names in choices.items():
        with problems.gather():
            parts[key] = _one(key, getattr(final, key), names)
    problems.raise_any()
    name = ModelName(stable=bool(final.stable), **parts)
    variant = cohort.variants[0]
    for key, given in (("normalizer", final.normalizer), ("segmenter", final.segmenter)):
        if given is not None:
            names = [each.names[key] for each in cohort.variants if key in each.names]
            variant = variant._replace(**{key: _one(key, given, names)})
    if variant not in cohort.variants:
        raise InputError(f"final: the cohort has no variant {variant}")
    return name, cohort.variants.index(variant)


def _one(key: str, given: str | None, choices: Sequence[str]) -> str:
    if given is None and len(choices) > 1:
        raise InputError(f"final: name its `{key}`, one of {listing(choices)}")
    if given is not None and given not in choices:
        raise InputError(f"final: no {key} '{given}' is validated. {suggestion(given, choices)}")
    return given or choices[0]


def save_final(result: Result, study: Study, trials: list[Trials], final: Final) -> None:
    settings = trials[0].learner.plan.settings
    name, index = final_choice(settings, final, study.cohort)
    learner = trials[index].learner
    classifier = next(each for each in settings.classifiers if each.alias == name.classifier)
    model = learner.fit(classifier, learner.choose(name.choice)[1])
    if model is None:
        result.failures.append(f"The final model cannot be fitted: {' '.join(learner.notes)}")
        return
    names, variant = learner.plan.names, study.variants[index]
    try:
        result.files[FILE] = study.saved_model(
            settings, variant, model, names, learner.matrix, settings.classes
        )
    except InputError as error:
        result.failures.append(f"The final model cannot be saved: {error}")
        return
    features = [names[column] for column in model.columns]
    ranks = {"rank": range(1, len(features) + 1), "feature": features}
    result.tables["final"] = pd.DataFrame(variant.names | name._asdict() | ranks)
    own = study.rows_of(variant, result.tables["summary"]).merge(pd.DataFrame([name]))
    parts = [name.selector] * (name.selector != NONE) + [name.classifier]
    parts += ["with filter"] * name.stable
    result.findings.append(
        f"The final model ({listing(parts)}) has a validated AUC of "
        f"{with_intervals(own, 'auc')[0] or 'no value'}. Fitted to all {len(learner.train)} rows, "
        f"it is saved as {FILE}, and uses {listing(features, 6)}."
    )
