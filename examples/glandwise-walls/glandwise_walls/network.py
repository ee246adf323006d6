"""A family on the networkx graph of neighbouring glands."""

import math
from statistics import fmean

from pydantic import Field

from glandwise import Feature, FeatureFamily, Glands, Tissue


class GlandNetwork(FeatureFamily):
    """Whether glands lie in packed sheets or in thin chains."""

    name = "gland_network"
    revision = 1
    link_um: float = Field(120, gt=0, description="Glands closer than this are linked.")

    def features(self) -> list[Feature]:
        return [
            Feature("core_mean", "count", "Mean k-core number of a gland.", turn_invariant=True),
            Feature("bridges", "fraction", "Links that lie on no cycle.", turn_invariant=True),
        ]

    def extract(self, tissue: Tissue, glands: Glands) -> dict[str, float]:
        import networkx as nx  # here, so that listing plugins stays quick

        graph = glands.graph(self.link_um)
        links = graph.number_of_edges()
        return {
            "core_mean": fmean(nx.core_number(graph).values()) if len(glands) else math.nan,
            "bridges": len(list(nx.bridges(graph))) / links if links else math.nan,
        }
