"""The post-operative model of Memorial Sloan Kettering Cancer Center, as of June 2022."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from glandwise import Floats, Risk, RiskScore
from glandwise_plugins.risk_scores.inputs import Inputs, UnexaminedNodes
from glandwise_plugins.risk_scores.terms import cubic, grade_group

if TYPE_CHECKING:
    from glandwise import Cohort

BY_GRADE_GROUP = np.array([0, 1.03042113, 2.16779384, 2.78081863, 2.79342781])


class Mskcc(RiskScore):
    """MSKCC's post-operative model of June 2022, not the older one that Lee used: the chance of
    recurrence within `years`."""

    name = "mskcc"
    long_name = "MSKCC's post-operative model of June 2022"
    years: float = Field(5, gt=0, description="The time after surgery that the risk is for.")
    unexamined_nodes: UnexaminedNodes = "missing"

    def score(self, cohort: Cohort) -> Risk:
        inputs = Inputs(cohort)
        psa = inputs.psa(most=75)  # above it, the model's risk turns and falls
        log_time = (
            6.23257641
            + 0.00025361 * inputs.age()
            - 0.34431919 * psa
            + 0.00318132 * _spline(psa, 0.2)
            - 0.00892723 * _spline(psa, 4.78)
            - BY_GRADE_GROUP[grade_group(*inputs.gleason())]
            - 0.94994848 * inputs.flag("margin")
            - 0.65710185 * inputs.ece()
            - 0.47268471 * inputs.flag("svi")
            - 1.20414399 * inputs.lni(self.unexamined_nodes)
        )
        odds = (self.years * np.exp(-log_time)) ** (1 / 0.97611662)
        return inputs.risk(odds / (1 + odds))


def _spline(psa: Floats, knot: float) -> Floats:
    """A term of the restricted cubic spline."""
    third, last = 7.3, 307.0
    span = last - third
    return cubic(psa, {knot: 1, third: -(last - knot) / span, last: (third - knot) / span})
