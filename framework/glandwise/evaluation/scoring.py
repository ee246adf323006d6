"""A saved model's scores for new rows, with the reasons for each."""

import numpy as np
import pandas as pd

from glandwise.arrays import Bools, Floats
from glandwise.evaluation.fitting import Model
from glandwise.evaluation.model_file import SavedModel, probe_rows
from glandwise.evaluation.targets import prediction_columns

REASONS = 3
MOST_LACKING = 1 / 3  # of the model: with more, the score would mostly be that of the medians
RARELY_MISSING = 0.05


def score_rows(
    saved: SavedModel, model: Model, values: pd.DataFrame, unmeasurable: Bools
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The predictions and their reasons. `unmeasurable` flags the values lost to coarse pixels.

    A feature that was often missing in training, as without glands, was validated so.
    """
    matrix = values.to_numpy(float)
    missing, found = np.isnan(matrix), model.predict(matrix)
    unusual = missing & (unmeasurable | [f.missing < RARELY_MISSING for f in saved.features])
    lacking = missing.all(axis=1)
    if unusual.any():
        weights = model.contributions(probe_rows(saved.features)).std(axis=0).sum(axis=1)
        lacking |= unusual @ weights > MOST_LACKING * weights.sum()
    table = pd.DataFrame(prediction_columns(saved.classes, saved.ordered, found), values.index)
    table.loc[lacking] = np.nan
    parts = model.contributions(matrix)
    if len(saved.classes) <= 2:
        moves = parts[..., 0]
    elif saved.ordered:
        moves = parts @ (np.arange(len(saved.classes)) - (len(saved.classes) - 1) / 2)
    else:
        moves = parts[np.arange(len(parts)), :, found.classes.astype(int)]
    reasons = _reasons(values[~lacking], np.where(missing, 0, moves)[~lacking])
    written = reasons["feature"] + reasons["contribution"].map(" ({:+.2g})".format).astype(str)
    said = written.groupby(reasons["region"]).agg("; ".join)
    return table.assign(missing_features=missing.sum(axis=1), reasons=said), reasons


def _reasons(values: pd.DataFrame, moves: Floats) -> pd.DataFrame:
    """For each region, the features that moved its score most, and by how much."""
    strongest = np.argsort(-np.abs(moves), axis=1, kind="stable")[:, :REASONS]
    rows, ranks = np.indices(strongest.shape).reshape(2, -1)
    columns = strongest.ravel()
    table = {
        "region": values.index[rows],
        "rank": ranks + 1,
        "feature": values.columns[columns],
        "value": values.to_numpy(float)[rows, columns],
        "contribution": moves[rows, columns],
    }
    return pd.DataFrame(table).query("contribution != 0").reset_index(drop=True)
