"""A risk score for glandwise."""

import numpy as np

from glandwise import Cohort, Plugin, Risk, RiskScore, hookimpl


class MyPlugin(RiskScore):
    """The logarithm of the PSA."""

    name = "my_plugin"

    def score(self, cohort: Cohort) -> Risk:
        return Risk(np.log1p(cohort.numbers("psa").to_numpy()))


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [MyPlugin]
