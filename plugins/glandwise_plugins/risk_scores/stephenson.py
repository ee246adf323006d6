"""Stephenson et al. 2005, with the coefficients of the Cleveland Clinic's public calculator."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from glandwise import Floats, Risk, RiskScore
from glandwise_plugins.risk_scores.inputs import Inputs, UnexaminedNodes
from glandwise_plugins.risk_scores.terms import cox_risk, cubic

if TYPE_CHECKING:
    from glandwise import Cohort

PSA_KNOTS = {1.0650555: -0.032117287, 1.8407084: 0.059594821, 2.747335: -0.027477534}
LAST_YEAR = 2003
RADIOTHERAPY = "adjuvant_radiotherapy"


class Stephenson(RiskScore):
    """Stephenson's post-operative nomogram: the chance of recurrence within 10 years."""

    name = "stephenson"
    long_name = "Stephenson's nomogram"
    unexamined_nodes: UnexaminedNodes = "missing"

    def score(self, cohort: Cohort) -> Risk:
        inputs = Inputs(cohort)
        log_psa, (primary, secondary) = np.log(inputs.psa() + 0.001), inputs.gleason()
        predictor = (
            110.52302
            - 0.056105833 * _year(inputs)
            + 0.39237805 * log_psa
            + cubic(log_psa, PSA_KNOTS)
            + 1.3792909 * (primary >= 4)
            + 0.57039863 * (secondary >= 4)
            + 0.3931648 * inputs.flag("margin")
            + 0.8748934 * inputs.ece()
            + 0.9425151 * inputs.flag("svi")
            + 0.43389123 * inputs.lni(self.unexamined_nodes)
            - 1.4998377 * (inputs.flag(RADIOTHERAPY) if cohort.has(RADIOTHERAPY) else 0)
        )
        return inputs.risk(cox_risk(0.9076778, predictor))


def _year(inputs: Inputs) -> Floats | int:
    if not inputs.cohort.has("year"):
        return LAST_YEAR
    year = inputs.number("year", "the year of surgery", lambda v: (v >= 1900) & (v <= 2100))
    inputs.report(year > LAST_YEAR, f"Surgery after {LAST_YEAR} is scored as in {LAST_YEAR}")
    return np.minimum(year, LAST_YEAR)
