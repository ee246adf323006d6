"""From the patterns of feature sets to columns."""

from glandwise.cohort.cohort import Cohort
from glandwise.cohort.text import matches_pattern
from glandwise.errors import InputError
from glandwise.evaluation.modelling import Modelling
from glandwise.evaluation.modelling_parts import ChooseFrom
from glandwise.messages import suggestion


def resolve_sets(settings: Modelling, cohort: Cohort) -> dict[str, dict[str, list[str]]]:
    """For each set, the columns of each of its alternatives. Most sets have one."""
    if cohort.features.empty and not settings.feature_sets:
        raise InputError("there are no features. List a family, or name columns in `feature_sets`.")
    sets: dict[str, dict[str, list[str]]] = {}
    for title, written in (settings.feature_sets or {"all": ["*"]}).items():
        alternatives = written.choose_from if isinstance(written, ChooseFrom) else [written]
        sets[title] = {
            ", ".join(patterns): list(
                dict.fromkeys(name for p in patterns for name in _named(p, settings, cohort))
            )
            for patterns in alternatives
        }
        if not all(sets[title].values()):
            raise InputError(f"the feature set '{title}' is empty")
    return sets


def _named(pattern: str, settings: Modelling, cohort: Cohort) -> list[str]:
    """The features that match; or else the one column of exactly this name."""
    if features := [name for name in cohort.features.index if matches_pattern(name, pattern)]:
        return features
    try:
        column = cohort.column(pattern)
    except InputError:
        hint = suggestion(pattern, [*cohort.features.index, *cohort.rows.columns])
        raise InputError(
            f"feature_sets: '{pattern}' matches no feature or column. {hint}"
        ) from None
    if column in map(cohort.column, settings.target_columns):
        raise InputError(f"feature_sets: '{pattern}' is the target, and cannot be a feature")
    cohort.numbers(column)
    return [column]
