"""A classification in the words of a manuscript."""

from collections.abc import Iterator

from glandwise import Namer, Outcome, in_words
from glandwise_plugins.analyses.classification.analysis import Classification
from glandwise_plugins.analyses.classification.settings import ChooseFrom, StabilityFilter


def sentences(settings: Classification, named: Namer) -> Iterator[str]:
    negative, positive = settings.classes
    features = "the features" if settings.feature_sets else "all features"
    if settings.selectors:
        selectors = in_words(map(named, settings.selectors), "or")
        features = f"the top {settings.top} features by {selectors}"
    if settings.feature_sets:
        features += (
            f" of the set{'s' * (len(settings.set_names) > 1)} {in_words(settings.set_names)}"
        )
    classifiers = in_words(map(named, settings.classifiers))
    yield f"To tell {positive} from {negative}, we trained {classifiers} on {features}."
    if any(isinstance(each, ChooseFrom) for each in settings.feature_sets.values()):
        yield "Where a set had alternatives, an inner validation chose among them."
    if settings.stable:
        yield _filter(settings.stable, named)
    if settings.harmonize:
        yield "Sites were aligned by ComBat, which used a held-out site's features without labels."
    yield (
        f"Models were validated {_validation(settings)}; imputation, scaling and all selection "
        "were fitted on training rows only, and AUCs were computed within each test fold."
    )
    if isinstance(settings.target, Outcome):
        yield (
            "Any probabilities were corrected for censoring before the horizon: their odds were "
            "scaled to the Kaplan-Meier risk of the training rows. Accuracy was weighted to that "
            "of the test rows."
        )
    if settings.risk_scores:
        yield f"They were compared with {in_words(map(named, settings.risk_scores))}, as published."
    yield _intervals(settings)
    if settings.stable or len(settings.set_names) + len(settings.risk_scores) > 1:
        yield _tests(settings)


def _intervals(settings: Classification) -> str:
    text = (
        "Intervals are Wilson's with a t quantile, from DeLong's variance (DeLong et al. 1988; "
        "for clustered rows, Obuchowski 1997)"
    )
    if settings.holdout:
        return f"{text}."
    if settings.repeated:
        text += " averaged over folds (LeDell et al. 2015)"
    else:
        text += " or the variance between sites, whichever was larger"
    return (
        f"{text}. As folds share training rows, this variance was adjusted upwards, at most "
        "twofold, by how far the folds' models disagreed; that adjustment is glandwise's own."
    )


def _tests(settings: Classification) -> str:
    if settings.holdout:
        test = (
            "DeLong's or Obuchowski's test, adjusted to Student's t if a class had under 30 "
            "independent cases"
        )
        published = "the test as published"
    else:
        test = "a t-test with the adjusted variance of the paired differences"
        published = "the corrected resampled t-test (Nadeau and Bengio 2003)"
        if not settings.repeated:
            published = "the paired t-test over sites, which alone is used for two risk scores"
    return (
        f"AUCs were compared by {test}, with Holm's correction; p_published is that of {published}."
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
    tuned = ", as an inner validation chose" * (len(stable.options()) > 1)
    return (
        f"Each model ran with and without a stability filter by {source}{rows}, "
        f"{in_words(uses)}{tuned}."
    )


def _validation(settings: Classification) -> str:
    if repeated := settings.repeated:
        return f"by {repeated.repeats} x {repeated.folds}-fold stratified cross-validation"
    if holdout := settings.holdout:
        return f"on the rows with {holdout.column} {in_words(holdout.test, 'or')}"
    return "by holding out each site in turn"
