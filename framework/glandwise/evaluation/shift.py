"""Whether new regions' features are like those that a model was trained on."""

import math

import numpy as np
import pandas as pd

from glandwise.arrays import Floats
from glandwise.evaluation.intervals import Estimate, adjust_by_holm
from glandwise.evaluation.model_file import SavedFeature
from glandwise.evaluation.roc_area import auc

LEAST_SHIFT = 0.15  # of the AUC from 0.5: about half a standard deviation
LARGE_SHIFT = 0.25  # about one
MORE_MISSING = 0.25


def feature_shifts(features: list[SavedFeature], matrix: Floats) -> pd.DataFrame:
    """`auc` is the chance that a new value exceeds a training value, and `p` its rank-sum test."""
    table = pd.DataFrame(list(map(_compared, features, matrix.T, strict=True)))
    table["p"] = adjust_by_holm(table["p"].to_numpy(float))
    moved = ((table["auc"] - 0.5).abs() >= LEAST_SHIFT) & (table["p"] < 0.05)
    lacking = table["missing"] - table["training_missing"] >= MORE_MISSING
    return table.assign(shifted=moved | lacking | (table["far_outside"] >= 0.5))


def can_tell_shifts(features: list[SavedFeature], rows: int) -> bool:
    """Whether this many new rows would show a large shift in any one feature."""
    error = _error(rows, max(feature.rows for feature in features))
    return Estimate(LARGE_SHIFT, error).p() * len(features) < 0.05


def _error(new: int, old: int) -> float:
    return math.sqrt((new + old + 1) / (12 * max(new * old, 1)))


def _compared(feature: SavedFeature, column: Floats) -> dict[str, object]:
    new, old = column[~np.isnan(column)], np.array(feature.percentiles)
    area = auc(np.arange(len(old) + len(new)) >= len(old), np.concatenate([old, new]))
    error = _error(len(new), feature.rows)
    span = max(np.ptp(old), 4 * feature.scale)
    return {
        "feature": feature.name,
        "training_median": feature.median,
        "median": np.median(new) if len(new) else math.nan,
        "auc": area,
        "p": Estimate(area - 0.5, error).p(),
        "far_outside": np.mean((column < old[0] - span) | (column > old[-1] + span)),
        "training_missing": feature.missing,
        "missing": np.mean(np.isnan(column)),
    }
