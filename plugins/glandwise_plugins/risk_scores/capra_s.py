"""CAPRA-S (Cooperberg et al. 2011)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from glandwise import Risk, RiskScore
from glandwise_plugins.risk_scores.inputs import Inputs, UnexaminedNodes
from glandwise_plugins.risk_scores.terms import capra_groups, grade_group

if TYPE_CHECKING:
    from glandwise import Cohort


class CapraS(RiskScore):
    """The post-operative CAPRA-S score, from 0 to 12 points."""

    name = "capra_s"
    long_name = "the CAPRA-S score"
    unexamined_nodes: UnexaminedNodes = "missing"

    def score(self, cohort: Cohort) -> Risk:
        inputs = Inputs(cohort)
        points = (
            np.digitize(inputs.psa(), [6, 10, 20], right=True)
            + np.minimum(grade_group(*inputs.gleason()), 3)
            + 2 * inputs.flag("margin")
            + 2 * inputs.flag("svi")
            + inputs.ece()
            + inputs.lni(self.unexamined_nodes)
        )
        return inputs.risk(points, capra_groups(points))
