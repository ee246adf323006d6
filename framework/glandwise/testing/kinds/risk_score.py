"""What a risk score must do."""

import numpy as np

from glandwise.cohort.cohort import Cohort
from glandwise.evaluation.study import risk_of
from glandwise.plugin.learning import RiskScore
from glandwise.testing.bench import Bench
from glandwise.testing.verdicts import Outputs, require, require_same


def outputs(score: RiskScore, bench: Bench, cohort: Cohort | None = None) -> Outputs:
    return {"the risks": risk_of(score, cohort or bench.cohort()).values}


def check_scores_each_row(score: RiskScore, bench: Bench) -> None:
    risks = outputs(score, bench)["the risks"]
    require(np.isfinite(risks).all(), "It gives NaN for a patient who has all values.")


def check_a_risk_does_not_depend_on_other_patients(score: RiskScore, bench: Bench) -> None:
    cohort = bench.cohort()
    among_all = {"the risks": outputs(score, bench)["the risks"][:9]}
    alone = outputs(score, bench, cohort.only(cohort.rows.index[:9]))
    require_same(among_all, alone, "A risk score is never fitted to the cohort.", 1e-9)
