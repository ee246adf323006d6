"""Kattan et al. 1999, with the coefficients of the Cleveland Clinic's public calculator."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from glandwise import Risk, RiskScore
from glandwise_plugins.risk_scores.inputs import Inputs, UnexaminedNodes
from glandwise_plugins.risk_scores.terms import cox_risk, cubic

if TYPE_CHECKING:
    from glandwise import Cohort

PSA_KNOTS = {
    0.40546511: -0.064484062,
    1.5475625: 0.53855528,
    1.9600948: -1.1562808,
    2.3643752: 0.82313413,
    3.4563167: -0.14092453,
}
GLEASON_KNOTS = {5.0: 0.19708526, 6.0: -0.5136459, 7.0: 0.43603603, 8.0: -0.11947539}
BY_CAPSULE = [0, 1.0466346, 1.7564088, 1.9533814]


class Kattan(RiskScore):
    """Kattan's post-operative nomogram: the chance of recurrence within 7 years."""

    name = "kattan"
    long_name = "Kattan's post-operative nomogram"
    unexamined_nodes: UnexaminedNodes = "missing"

    def score(self, cohort: Cohort) -> Risk:
        inputs = Inputs(cohort)
        psa, gleason = inputs.psa(most=100), np.add(*inputs.gleason())
        inputs.report(psa == 0, "A PSA of 0 is out of range, and gives no score")
        log_psa = np.log(np.where(psa > 0, psa, np.nan))
        predictor = (
            -3.3196459
            + 0.75250647 * log_psa
            + cubic(log_psa, PSA_KNOTS)
            - 0.01980483 * gleason
            + cubic(gleason, GLEASON_KNOTS)
            + 1.1594884 * inputs.flag("margin")
            + 0.86096245 * inputs.flag("svi")
            + 0.93273528 * inputs.lni(self.unexamined_nodes)
        )
        if cohort.has("ece") and not cohort.has("capsule"):
            return inputs.no_risk("`ece` cannot stand in for the four levels of `capsule`.")
        predictor += np.interp(inputs.capsule(), range(len(BY_CAPSULE)), BY_CAPSULE)
        return inputs.risk(cox_risk(0.8552918, predictor))
