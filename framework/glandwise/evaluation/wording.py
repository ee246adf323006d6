"""A validation in the words of a manuscript."""

from collections.abc import Iterator

from glandwise.evaluation.modelling import Modelling
from glandwise.evaluation.modelling_parts import ChooseFrom, Pool, StabilityFilter
from glandwise.messages import in_words
from glandwise.plugin.analysis import Namer, Outcome

TITLES = {"auc": "AUC", "c_index": "C-index"}
"""What the report calls the main measures."""
TIME_UNITS = ("days", "weeks", "months", "years")


def word_horizon(outcome: Outcome) -> str:
    """The horizon of an `outcome` with its unit, if the name of the column of times holds one."""
    unit = next((unit for unit in TIME_UNITS if unit in outcome.time.casefold()), None)
    return f"{outcome.horizon:g} {unit}" if unit else f"{outcome.time} = {outcome.horizon:g}"


def describe_validation(
    settings: Modelling, named: Namer, opening: str, measures: str
) -> Iterator[str]:
    """The sentences of a methods paragraph on how models were trained and tested.

    Args:
        settings: The analysis.
        named: Puts a plugin in words.
        opening: What leads up to "trained", as in "To tell a from b, we".
        measures: Such as "AUCs".
    """
    features = "the features" if settings.feature_sets else "all features"
    if settings.selectors:
        selectors = in_words(map(named, settings.selectors), "or")
        features = f"the top {settings.top} features by {selectors}"
    if settings.feature_sets:
        sets = "each of the sets" if len(settings.set_names) > 1 else "the set"
        features += f" of {sets} {in_words(settings.set_names)}"
    classifiers = in_words(map(named, settings.classifiers))
    yield f"{opening} trained {classifiers}, using {features}."
    if any(isinstance(each, ChooseFrom) for each in settings.feature_sets.values()):
        yield "Where a set had alternatives, an inner validation chose among them."
    if settings.pool:
        yield _pooling(settings.pool, measures)
    if settings.stable:
        yield _filter(settings.stable, named)
    if settings.within_site:
        yield (
            "Each model was also fitted within site, with every training site's features moved to "
            "the pooled mean before selection and fitting; test data were not moved."
        )
    yield (
        f"Models were validated {_validation(settings)}; imputation, scaling and all selection "
        f"were fitted on training data only, and {measures} were computed within each test fold."
    )
    if isinstance(settings.target, Outcome):
        yield (
            "Any probabilities were corrected for censoring before the horizon: their odds were "
            "scaled to the Kaplan-Meier risk of the training data. Accuracy was weighted to that "
            "of the test data."
        )
    if settings.risk_scores:
        yield f"They were compared with {in_words(map(named, settings.risk_scores))}, as published."
        yield "A risk score's accuracy is that of the first classifier, trained on it alone."
    yield _intervals(settings, measures)
    if (
        settings.stable
        or settings.within_site
        or len(settings.set_names) + len(settings.risk_scores) > 1
    ):
        yield _tests(settings, measures)


def _pooling(pool: Pool, measures: str) -> str:
    text = f"Tiles were trained with the label of their {pool.by}, and each {pool.by} was scored by"
    if pool.how == "mean":
        return f"{text} the mean of its tiles."
    text += " the mean of the highest tenth of its tiles, corrected for their number."
    if measures != "AUCs":
        return text
    return (
        f"{text} The model was fitted a second time, without the tiles of positive {pool.by}s that "
        "an inner validation scored like negative ones."
    )


def _intervals(settings: Modelling, measures: str) -> str:
    text = (
        "95% confidence intervals are Wilson intervals with a t quantile, from DeLong's variance "
        "(DeLong et al. 1988; "
        "for clustered data, Obuchowski 1997)"
    )
    if measures != "AUCs":
        text = (
            "95% confidence intervals are Wilson intervals with a t quantile, from the variance "
            "by the delta method"
        )
    if settings.holdout:
        return f"{text}."
    if settings.repeated:
        text += " averaged over folds (LeDell et al. 2015)"
    else:
        text += " or the variance between sites, whichever was larger"
    return (
        f"{text}. As folds share training data, this variance was adjusted upwards, at most "
        "twofold, by how far the folds' models disagreed; that adjustment is glandwise's own."
    )


def _tests(settings: Modelling, measures: str) -> str:
    if settings.holdout:
        test = (
            "DeLong's or Obuchowski's test, adjusted to Student's t if a class had under 30 "
            "independent cases"
        )
        if measures != "AUCs":
            test = "a z-test over patients, adjusted to Student's t with under 30 of them"
        published = "the test without any adjustment"
    else:
        test = "a t-test with the adjusted variance of the paired differences"
        published = "the corrected resampled t-test (Nadeau and Bengio 2003)"
        if not settings.repeated:
            published = "the paired t-test over sites, which alone is used for two risk scores"
    return (
        f"The {measures} were compared by {test}, with Holm's correction. For reference, "
        f"we also report {published}."
    )


def _filter(stable: StabilityFilter, named: Namer) -> str:
    source = f"the analysis '{stable.analysis}'" if stable.analysis else named(stable.metric)
    thresholds = sorted({below for below, _ in stable.options()} - {float("inf")})
    uses = []
    if thresholds:
        uses.append(f"keeping features under {in_words((f'{t:g}' for t in thresholds), 'or')}")
    if stable.weight:
        powers = in_words((f"{weight:g}" for weight in stable.weight), "or")
        uses.append(f"weighting features by (1 - instability) to the power {powers}")
    rows = f" on {stable.reference} regions" if stable.reference else ""
    tuned = ", as an inner validation chose" if len(stable.options()) > 1 else ""
    return (
        f"Each model ran with and without a stability filter by {source}{rows}, "
        f"{in_words(uses)}{tuned}."
    )


def _validation(settings: Modelling) -> str:
    if repeated := settings.repeated:
        return f"by {repeated.repeats} x {repeated.folds}-fold stratified cross-validation"
    if holdout := settings.holdout:
        values = in_words(holdout.test, "or")
        return f"on an independent test set, the cases with {holdout.column} {values}"
    return "by holding out each site in turn"
