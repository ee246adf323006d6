"""Co-occurring gland angularity (Lee et al. 2014)."""

import numpy as np
from pydantic import Field

from glandwise import Feature, FeatureFamily, Glands, Ints, Tissue
from glandwise.measuring import TOLERANCE, features_of
from glandwise_plugins.features import meanings
from glandwise_plugins.features.cooccurrence import cooccurrence_measures
from glandwise_plugins.features.links import LinkDistance, components
from glandwise_plugins.features.summaries import summarise

MEASURES = cooccurrence_measures("bin", "gland angles in one component", "mean", "sd", "range")


class Cga(FeatureFamily):
    """Co-occurring gland angularity: how the directions of linked glands differ.

    As published, the angle bins are not cyclic, so turning the slide changes the contrast and
    intensity statistics.
    """

    name = "cga"
    long_name = "co-occurring gland angularity"
    meanings = meanings.CGA
    revision = 1
    link_um: LinkDistance = 200
    bin_degrees: float = Field(10, ge=1, le=90, description="The width of an angle bin.")

    def features(self) -> list[Feature]:
        return features_of(*MEASURES)

    def extract(self, tissue: Tissue, glands: Glands) -> dict[str, float]:
        from glandwise_plugins.features.cga_kernels import component_statistics

        component, bins = self.binned(glands)
        sizes = np.bincount(component)
        statistics = component_statistics(bins[np.lexsort((bins, component))], sizes)
        return summarise(MEASURES, np.repeat(statistics, sizes, axis=1))

    def binned(self, glands: Glands) -> tuple[Ints, Ints]:
        """The component and the angle bin of each gland that has an angle."""
        # A gland without an angle still links its neighbours.
        oriented = ~np.isnan(glands.orientations)
        bins = (glands.orientations[oriented] / self.bin_degrees + TOLERANCE).astype(np.int64)
        return components(glands, self.link_um)[oriented], bins
