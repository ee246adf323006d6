"""The regions that a model got most wrong. Scores are compared within a test fold only."""

import numpy as np
import pandas as pd

from glandwise import Floats

MOST_ERRORS = 6
MOST_EACH = 2  # of one patient, whose tiles would otherwise fill the page
FOLD = ["repeat", "fold"]


def find_worst_errors(
    tested: pd.DataFrame, classes: dict[str, str], is_pooled: bool
) -> dict[str, str]:
    """A sentence for each such region, from one model's predictions.

    `classes` has the words for each class, in order. If tiles are pooled, one of a positive slide
    may be negative itself, so only those of negative slides can be called errors.
    """
    if len(classes) == 2:
        return _find_misranked_classes(tested, classes, is_pooled)
    if is_pooled:
        return {}
    return _find_missed_events(tested) if "event" in tested else _find_wrong_calls(tested, classes)


def _find_misranked_classes(
    tested: pd.DataFrame, classes: dict[str, str], is_pooled: bool
) -> dict[str, str]:
    is_negative = tested["label"] == next(iter(classes))
    negative, positive = classes.values()
    errors: dict[str, str] = {}
    sides = [(is_negative, 1, negative, "above", positive)]
    if not is_pooled:
        sides.append((~is_negative, -1, positive, "below", negative))
    for own, sign, label, side, other in sides:
        shares = _share_outscored(tested.assign(score=sign * tested["score"]), own, ~own)
        for region, share in shares[shares > 0].head(MOST_ERRORS // len(sides)).items():
            errors[str(region)] = (
                f"Labelled '{label}', but scored {side} {share:.0%} of those labelled '{other}' "
                "in the same test."
            )
    return errors


def _find_missed_events(tested: pd.DataFrame) -> dict[str, str]:
    had_event = tested["event"] == 1
    early = had_event & (tested["time"] <= tested["time"][had_event].median())
    late = ~had_event & (tested["time"] > tested["time"][early].max())
    shares = _share_outscored(tested.assign(score=-tested["score"]), early, late)
    return {
        str(region): f"An early event, but scored below {share:.0%} of those in the same test "
        "that stayed free of it for longer."
        for region, share in shares[shares > 0].head(MOST_ERRORS).items()
    }


def _find_wrong_calls(tested: pd.DataFrame, classes: dict[str, str]) -> dict[str, str]:
    wrong = tested[(tested["prediction"] != tested["label"]) & (tested["prediction"] != "")]
    chances = [row.get(f"probability_{row['label']}", np.nan) for _, row in wrong.iterrows()]
    wrong = wrong.assign(chance=chances).sort_values("chance", kind="stable")
    worst = wrong.drop_duplicates("region").head(MOST_ERRORS)
    rows = zip(worst["region"], worst["label"], worst["prediction"], strict=True)
    return {
        region: f"Labelled '{classes[label]}', but called '{classes[called]}'."
        for region, label, called in rows
    }


def _share_outscored(
    tested: pd.DataFrame, own: "pd.Series[bool]", others: "pd.Series[bool]"
) -> "pd.Series[float]":
    """For each of the `own` regions, the share of the `others` that score lower, highest first."""
    shares = pd.Series(np.nan, tested.index)
    for _, fold in tested.groupby(FOLD):
        rivals: Floats = np.sort(fold["score"][others.loc[fold.index]].to_numpy(float))
        if len(rivals):
            scores = fold["score"][own.loc[fold.index]]
            shares.loc[scores.index] = np.searchsorted(rivals, scores) / len(rivals)
    means = shares.groupby(tested["region"]).mean().dropna()
    patients = tested.drop_duplicates("region").set_index("region")["patient"]
    return means.sort_values(ascending=False, kind="stable").groupby(patients).head(MOST_EACH)
