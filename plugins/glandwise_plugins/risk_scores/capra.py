"""CAPRA (Cooperberg et al. 2005)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from glandwise import Risk, RiskScore
from glandwise_plugins.risk_scores.inputs import Inputs, absence
from glandwise_plugins.risk_scores.terms import capra_groups

if TYPE_CHECKING:
    from glandwise import Cohort

CORES = "positive_cores_percent", "the percentage of biopsy cores with cancer, from 0 to 100"


class Capra(RiskScore):
    """The pre-operative CAPRA score, from 0 to 10 points."""

    name = "capra"
    long_name = "the CAPRA score"

    def score(self, cohort: Cohort) -> Risk:
        inputs = Inputs(cohort)
        primary, secondary = inputs.gleason("biopsy_")
        points = (
            np.digitize(inputs.psa(), [6, 10, 20, 30], right=True)
            + np.where(primary >= 4, 3, secondary >= 4)
            + inputs.stage_t3()
            + (inputs.age() >= 50)
        )
        if not cohort.has(CORES[0]):
            return inputs.no_risk(absence(*CORES))
        cores = inputs.number(*CORES, lambda v: (v >= 0) & (v <= 100))
        if (cores > 0).any() and not (cores > 1).any():
            inputs.problems.add(f"'{CORES[0]}' is never above 1: write 50 for half, not 0.5.")
        points += cores >= 34
        return inputs.risk(points, capra_groups(points))
