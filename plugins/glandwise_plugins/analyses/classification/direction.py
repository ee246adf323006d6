"""Which of two classes is the worse outcome. It is read from the spec, and never from scores."""

import re

import numpy as np
from scipy import stats

from glandwise import Bools, Floats, InputError, Outcome
from glandwise_plugins.analyses.classification.analysis import Classification

EVENT, NO_EVENT = {"1", "yes", "true"}, {"0", "no", "false"}
GOOD_NEWS = re.compile(r"free|alive|surviv|cured|remission|^(no|non|not|without)[\W_]")


def worse_is_second(settings: Classification) -> bool:
    """Raises `InputError` where the spec does not tell."""
    first, second = (name.strip().casefold() for name in settings.classes)
    if settings.worse is not None:
        return settings.worse.strip().casefold() == second
    if isinstance(settings.target, Outcome) or not GOOD_NEWS.search(settings.target.casefold()):
        if first in NO_EVENT and second in EVENT:
            return True
        if first in EVENT and second in NO_EVENT:
            return False
    raise InputError(f"risk needs a direction. {_question(settings)}")


def check_direction(settings: Classification, name: str, positive: Bools, scores: Floats) -> None:
    """A 1 was taken for the worse outcome. Ask if a published score clearly says otherwise."""
    if settings.worse is not None or isinstance(settings.target, Outcome):
        return
    higher, lower = (scores[side & ~np.isnan(scores)] for side in (positive, ~positive))
    if len(higher) and len(lower) and stats.mannwhitneyu(higher, lower, True, "less").pvalue < 0.05:
        raise InputError(
            f"{name} gives less risk to the class of '{settings.target}' that reads as the event. "
            + _question(settings)
        )


def _question(settings: Classification) -> str:
    first, second = settings.classes
    return (
        f"Say which class is the worse outcome: add `worse: {first}` or `worse: {second}` to the "
        "classification."
    )
