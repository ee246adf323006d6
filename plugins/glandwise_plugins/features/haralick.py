"""Texture in a small window round every pixel."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from glandwise import Feature, FeatureFamily, Floats, Glands, Pixels, Tissue
from glandwise.measuring import features_of, remove_rounding_noise
from glandwise_plugins.features import meanings
from glandwise_plugins.features.cooccurrence import cooccurrence_measures

MEASURES = cooccurrence_measures("level", "adjacent grey levels in a 3 x 3 window", "mean", "sd")


class Haralick(FeatureFamily):
    """Texture: co-occurrence statistics of grey levels in the 3 x 3 window round every pixel."""

    name = "haralick"
    long_name = "Haralick texture"
    meanings = meanings.HARALICK
    revision = 1
    layers = ()
    mpp: float = Field(8, ge=1, le=100, description="The pixel size to measure at, in um.")
    levels: int = Field(256, ge=2, le=256, description="Equal grey levels from black to white.")

    def coarsest_mpp(self) -> float:
        return 1.5 * self.mpp

    def features(self) -> list[Feature]:
        return features_of(*MEASURES)

    def extract(self, tissue: Tissue, glands: Glands) -> dict[str, float]:
        means, sds = over_windows(grey_levels(tissue.pixels(self.mpp), self.levels))
        values = np.column_stack([means, remove_rounding_noise(sds, means)]).ravel().tolist()
        return {each.name: value for each, value in zip(self.features(), values, strict=True)}


def grey_levels(pixels: Pixels, levels: int) -> NDArray[np.int16]:
    """Luma in `levels` steps, and -1 outside the region."""
    import cv2

    luma = np.asarray(cv2.cvtColor(pixels.rgb, cv2.COLOR_RGB2GRAY), np.uint16)
    return np.where(pixels.mask, (luma * levels >> 8).view(np.int16), -1)


def over_windows(grey: NDArray[np.int16]) -> tuple[Floats, Floats]:
    """Each statistic's mean and sd over the windows where it is defined, none of them stored."""
    from glandwise_plugins.features.haralick_kernels import window_moments

    padded = np.pad(grey, 1, constant_values=-1)
    origin, lanes = window_moments(padded.ravel(), padded.shape[1])
    count, first, second = lanes.sum(axis=2)
    with np.errstate(invalid="ignore"):
        mean = first / count
        return origin + mean, np.sqrt((second - first * mean) / (count - 1))


def map_statistic(grey: NDArray[np.int16], number: int) -> Floats:
    """One of `MEASURES` in the window round each pixel. It is NaN outside the region."""
    from glandwise_plugins.features.haralick_kernels import window_statistics

    padded = np.pad(grey, 1, constant_values=-1)
    rows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))
    return np.array([window_statistics(row.reshape(-1, 9).T.copy())[number] for row in rows])
