"""A stability metric for glandwise."""

import pandas as pd

from glandwise import Floats, Instability, Plugin, StabilityMetric, Texts, hookimpl


class MyPlugin(StabilityMetric):
    """The share of a feature's variance that lies between the sites' means."""

    name = "my_plugin"

    def score(self, matrix: Floats, sites: Texts, seed: int) -> Instability:
        values = pd.DataFrame(matrix)
        site_means = values.groupby(sites).transform("mean").where(values.notna())
        share = (site_means.var() / values.var()).where(values.nunique() > 1)
        return Instability(share.to_numpy())


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [MyPlugin]
