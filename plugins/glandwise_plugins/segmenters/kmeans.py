"""Lumens as the brightest of four colour clusters (Nguyen's method, as Leo 2018 uses it)."""

import numpy as np
from pydantic import Field

from glandwise import Bytes, Floats, Glands, Tissue
from glandwise_plugins.segmenters.fading import read_restored
from glandwise_plugins.segmenters.lumens import LumenSegmenter, MinContrast, outermost
from glandwise_plugins.segmenters.stain_levels import StainLevels


class KMeans(LumenSegmenter):
    """Lumens: connected pixels of the brightest of four colour clusters, filled and smoothed."""

    name = "kmeans"
    long_name = "k-means clustering of colours into lumens, as in Leo et al. 2018"
    revision = 2
    mpp: float = Field(2, ge=0.5, le=8, description="The scale to work at, in um per pixel.")
    clusters: int = Field(4, ge=2, le=16, description="Colour clusters.")
    samples: int = Field(10_000, ge=100, description="Random pixels that the clusters are fit to.")
    max_saturation: float = Field(
        0.3,
        gt=0,
        le=1,
        description="A more colourful pixel is stained, and no lumen even in the brightest "
        "cluster. Saturation is (highest - lowest channel) / highest.",
    )
    min_contrast: MinContrast = 50

    def coarsest_mpp(self) -> float:
        return 2 * self.mpp

    def segment(self, tissue: Tissue) -> Glands:
        from glandwise_plugins.segmenters.kmeans_kernels import nearest_to_last

        pixels, colours = read_restored(tissue, self.mpp, self.samples)
        centres = colour_centres(colours, self.clusters)
        if len(centres) < 2:
            return Glands.from_outlines([])
        least_green = StainLevels(colours).least_green(1, self.min_contrast)
        lumen = nearest_to_last(pixels.rgb, pixels.mask, centres, self.max_saturation, least_green)
        return outermost(self.candidates(lumen, pixels.grid, tissue))


def colour_centres(colours: Bytes, clusters: int) -> Floats:
    """k-means centres, the brightest last.

    They start evenly spread from dark to bright. Random starts end in different optima, and two
    scans of one slide would then differ by chance.
    """
    from glandwise_plugins.segmenters.kmeans_kernels import lloyd

    if not len(colours):
        return np.empty((0, 3))
    points = colours.astype(float)
    brightness = points.mean(axis=1)
    dark, bright = np.percentile(brightness, [0.5, 99.5])
    edges = np.linspace(dark, bright, clusters + 1)[1:-1]
    band = np.searchsorted(edges, brightness)
    centres = lloyd(points, np.array([points[band == b].mean(axis=0) for b in np.unique(band)]))
    return centres[np.argsort(centres.sum(axis=1))]
