"""Lumens as the brightest of four colour clusters (Nguyen's method, as Leo 2018 uses it)."""

import numpy as np
from pydantic import Field

from glandwise import Bytes, Floats, Glands, Pixels, Segmenter, Tissue


class KMeans(Segmenter):
    """Lumens: connected pixels of the brightest of four colour clusters, filled and smoothed."""

    name = "kmeans"
    revision = 1
    mpp: float = Field(2, ge=0.5, le=8, description="The scale to work at, in um per pixel.")
    clusters: int = Field(4, ge=2, le=16, description="Colour clusters.")
    samples: int = Field(10_000, ge=100, description="Random pixels that the clusters are fit to.")
    smoothing_um: float = Field(
        2.5, ge=0, le=50, description="Sigma of the blur that smooths the outlines."
    )
    min_area_um2: float = Field(100, ge=0, description="Smaller lumens are dropped.")
    max_area_um2: float = Field(4e6, gt=0, description="Larger bright areas are glass.")
    max_saturation: float = Field(
        0.18,
        gt=0,
        le=1,
        description="A more colourful pixel is stained, and no lumen even in the brightest "
        "cluster. Saturation is (highest - lowest channel) / highest.",
    )
    min_contrast: float = Field(
        30,
        ge=0,
        description="A lumen pixel's green is at least this far above the median of the other "
        "clusters. Blank glass and solid tissue have a brightest cluster too, but no such pixels.",
    )
    max_edge_share: float = Field(
        0.4,
        ge=0,
        le=1,
        description="A bright area with more of its outline on the region's edge is glass.",
    )
    min_lumen_share: float = Field(
        0.6,
        ge=0,
        le=1,
        description="A bright area that covers less of its filled outline runs round tissue, "
        "and is no gland.",
    )
    max_raggedness: float = Field(
        20,
        ge=1,
        description="A bright area with a higher perimeter^2 / (4 pi area) is a web of pale "
        "stroma. A circle has 1, and a folded benign gland up to about 15.",
    )

    def coarsest_mpp(self) -> float:
        return 2 * self.mpp

    def segment(self, tissue: Tissue) -> Glands:
        colours = tissue.sample(self.samples, self.mpp)
        centres = colour_centres(colours, self.clusters)
        if len(centres) < 2:
            return Glands.from_outlines([])
        nearest = (colours @ centres.T - np.sum(centres**2, axis=1) / 2).argmax(axis=1)
        least_green = float(np.median(colours[nearest < len(centres) - 1, 1])) + self.min_contrast
        pixels = tissue.pixels(self.mpp)
        lumen = self._smooth_lumen(pixels, centres, least_green)
        bright = Glands.from_field(lumen, pixels.grid, self.min_area_um2)
        lumens = bright.select(
            (bright.areas <= self.max_area_um2)
            & (bright.share(tissue.at_edge(bright.points)) <= self.max_edge_share)
            & (bright.coverage(lumen, pixels.grid) >= self.min_lumen_share)
            & (bright.perimeters**2 <= self.max_raggedness * 4 * np.pi * bright.areas)
        )
        # Holes are filled last: glass round a core encloses all of the core's glands.
        return lumens.select(~lumens.nested)

    def _smooth_lumen(self, pixels: Pixels, centres: Floats, least_green: float) -> Bytes:
        import cv2

        from glandwise_plugins.segmenters.kmeans_kernels import nearest_to_last

        lumen = nearest_to_last(pixels.rgb, pixels.mask, centres, self.max_saturation, least_green)
        if sigma := self.smoothing_um / self.mpp:
            cv2.GaussianBlur(lumen, (0, 0), sigma, dst=lumen, borderType=cv2.BORDER_CONSTANT)
        return lumen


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
