"""What a stability metric must do."""

import numpy as np

from glandwise.errors import blame
from glandwise.evaluation.instability import score_instability
from glandwise.evaluation.samples import Samples
from glandwise.plugin.learning import StabilityMetric
from glandwise.testing.bench import SEED, Bench, TrainingTable
from glandwise.testing.verdicts import Outputs, require, require_same


def outputs(metric: StabilityMetric, bench: Bench, table: TrainingTable | None = None) -> Outputs:
    table = table or TrainingTable.simulated()
    names, rows = np.arange(len(table.matrix)).astype(str), len(table.matrix)
    samples = Samples(table.matrix, names, names, table.sites, np.full(rows, ""), np.ones(rows))
    return {"the scores": score_instability(metric, samples, SEED).values}


def check_scores_each_feature(metric: StabilityMetric, bench: Bench) -> None:
    scores = outputs(metric, bench)["the scores"]
    require(np.isfinite(scores).all(), "It gives NaN for an ordinary feature.")


def check_missing_and_constant_features(metric: StabilityMetric, bench: Bench) -> None:
    table = TrainingTable.simulated(gaps=True)
    table.matrix[:, :2] = 1, np.nan
    scores = outputs(metric, bench, table)["the scores"]
    require(np.isnan(scores[:2]).all(), "A constant or empty feature must score NaN.")
    require(
        np.isfinite(scores[2:]).all(), "A few missing values must not cost a feature its score."
    )


def check_inputs_stay_unchanged(metric: StabilityMetric, bench: Bench) -> None:
    table = TrainingTable.simulated()
    with blame(f"stability metric '{metric.name}'"):
        metric.score(table.matrix, table.sites, SEED)
    require_same(vars(TrainingTable.simulated()), vars(table), "Change a copy.")
