"""The one model that is refitted on all rows, and saved."""

from collections.abc import Mapping, Sequence

import pandas as pd

from glandwise.cohort.cohort import Cohort, Variant
from glandwise.errors import InputError
from glandwise.evaluation.cut_offs import cut_off_cautions
from glandwise.evaluation.intervals import with_intervals
from glandwise.evaluation.learner import ModelName
from glandwise.evaluation.modelling import NONE, Modelling
from glandwise.evaluation.modelling_parts import Final
from glandwise.evaluation.study import Study
from glandwise.evaluation.trials import Trials
from glandwise.evaluation.weak_labels import fit_with_pooling
from glandwise.evaluation.wording import TITLES
from glandwise.messages import Problems, listing, suggestion
from glandwise.plugin.analysis import Result

FILE = "model.glandwise"


def final_choice(settings: Modelling, final: Final, cohort: Cohort) -> tuple[ModelName, Variant]:
    """The model, and its variant. It has to be one that is validated."""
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
    if final.within_site and not settings.within_site:
        problems.add("final: `within_site: true` needs `within_site: true` in the analysis")
    for key, names in choices.items():
        with problems.gather():
            parts[key] = _one(key, getattr(final, key), names)
    problems.raise_any()
    centred = settings.within_site and final.within_site is not False
    name = ModelName(stable=bool(final.stable), within_site=centred, **parts)
    variant = cohort.variants[0]
    for key, given in (("normalizer", final.normalizer), ("segmenter", final.segmenter)):
        if given is not None:
            names = [each.names[key] for each in cohort.variants if key in each.names]
            variant = variant._replace(**{key: _one(key, given, names)})
    if variant not in cohort.variants:
        raise InputError(f"final: the cohort has no variant {variant}")
    return name, variant


def _one(key: str, given: str | None, choices: Sequence[str]) -> str:
    if given is None and len(choices) > 1:
        raise InputError(f"final: name its `{key}`, one of {listing(choices)}")
    if given is not None and given not in choices:
        raise InputError(f"final: no {key} '{given}' is validated. {suggestion(given, choices)}")
    return given or choices[0]


def save_final(
    result: Result, study: Study, trials: Mapping[Variant, Trials], final: Final
) -> None:
    from glandwise.evaluation.model_file import pack_model

    settings = trials[study.variants[0]].learner.design.settings
    name, variant = final_choice(settings, final, study.cohort)
    learner, validated = trials[variant].learner, result.validated[variant]
    classifier = next(each for each in settings.classifiers if each.alias == name.classifier)
    model = fit_with_pooling(learner, classifier, name.choice, learner.choose(name.choice)[1])
    if model is None:
        why = " ".join(learner.notes + learner.refusals)
        result.failures.append(f"The final model cannot be fitted: {why}")
        return
    summary = validated.tables["summary"]
    target, names = validated.target, learner.design.names
    about = {
        "classes": target.names,
        "ordered": target.ordered,
        "annotations": study.cohort.annotation_rules,
        "split": (split := study.cohort.split) and split.without_map(),
        "per_patient": settings.per_patient,
        "cautions": list(cut_off_cautions(validated.measures, name)) if len(summary) else [],
    }
    try:
        packed = pack_model(
            study.registry, study.recipe, variant, model, names, learner.matrix, about
        )
    except InputError as error:
        result.failures.append(f"The final model cannot be saved: {error}")
        return
    result.files[FILE], features = packed, [names[column] for column in model.columns]
    ranks = {"rank": range(1, len(features) + 1), "feature": features}
    table = pd.DataFrame(variant.names | name._asdict() | ranks)
    result.tables["final"] = table if settings.within_site else table.drop(columns="within_site")
    parts = {name.selector: name.selector != NONE, name.classifier: True}
    parts |= {"with filter": name.stable, "within site": name.within_site}
    measure = target.measures[0]
    value = with_intervals(summary.merge(pd.DataFrame([name])), measure)[0] if len(summary) else ""
    uses = (
        listing(features, 6)
        if settings.selectors or len(features) <= 6
        else f"{len(features)} features"
    )
    result.findings.append(
        f"The final model ({listing(part for part in parts if parts[part])}) has a validated "
        f"{TITLES[measure]} of {value or 'no value'}. Fitted to all {len(learner.train)} rows, it "
        f"is saved as {FILE}, and uses {uses}."
    )
