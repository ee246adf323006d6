"""The shapes of gland outlines. Points are complex numbers x + iy, from the gland's centroid."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from glandwise import FeatureFamily, Floats, Glands, Measure, Tissue
from glandwise.measuring import remove_rounding_noise
from glandwise_plugins.features import meanings
from glandwise_plugins.features.summaries import geometric

Points = NDArray[np.complex128]

FREQUENCIES = (-1, 2, -2, 3, -3, 4, -4, 5, -5, 6)
STEPS = (1, 2, 4, 8)
BATCH = 512  # glands whose points stay in the processor's cache

MEASURES = [
    Measure(name, unit, meaning, ("mean", "median", "sd", "min_max"))
    for name, unit, meaning in [
        ("area_ratio", "1", "a gland's area over that of the circle through its farthest point"),
        ("distance_ratio", "1", "an outline's mean over its largest distance from the centroid"),
        ("distance_sd", "1", "the sd of an outline's distance from the centroid over its largest"),
        ("distance_variance", "1", "the variance of an outline's relative distance"),
        ("long_short_ratio", "1", "the length through every 4th point over the perimeter"),
        ("perimeter_ratio", "1", "a gland's squared perimeter over its area"),
        ("smoothness", "um", "the summed deviation of each point's distance from its neighbours'"),
        *[(f"hu_{n}", "1", f"Hu's invariant moment {n} of the outline") for n in range(1, 8)],
        ("fractal_dimension", "1", "an outline's fractal dimension"),
        *[
            (f"fourier_{n}", "1", f"the Fourier magnitude at frequency {frequency} over that at 1")
            for n, frequency in enumerate(FREQUENCIES, 1)
        ],
    ]
]


class GlandShape(FeatureFamily):
    """The shapes of whole glands: roundness, smoothness, moments and Fourier descriptors."""

    name = "shape"
    long_name = "gland shape"
    meanings = meanings.SHAPE
    revision = 1
    points: int = Field(
        64, ge=32, le=4096, multiple_of=8, description="Each outline is resampled to this many."
    )
    moment_unit_um: float = Field(
        8, gt=0, description="The length of outline that has unit mass in Hu's moments."
    )

    def features(self) -> list[Measure]:
        return geometric(MEASURES, fixed_length="^hu_")

    def extract(self, tissue: Tissue, glands: Glands) -> dict[str, Floats]:
        whole = np.flatnonzero(~glands.cut)
        table = np.full((len(MEASURES), len(glands)), np.nan)
        for start in range(0, len(whole), BATCH):
            batch = whole[start : start + BATCH]
            table[:, batch] = self._measure(glands, batch)
        return {measure.name: row for measure, row in zip(MEASURES, table, strict=True)}

    def _measure(self, glands: Glands, which: NDArray[np.intp]) -> list[Floats]:
        from glandwise_plugins.features.shape_kernels import resample

        z = resample(glands.points, glands.offsets, glands.centroids, which, self.points)
        area, perimeter = glands.areas[which], glands.perimeters[which]
        distance = np.abs(z)
        reach = distance.max(axis=1)
        relative = distance / reach[:, None]
        spread = remove_rounding_noise(relative.std(axis=1, ddof=1), 1)
        lengths = {step: polygon_length(z[:, ::step]) for step in STEPS}
        return [
            area / (np.pi * reach**2),
            relative.mean(axis=1),
            spread,
            spread**2,
            lengths[4] / perimeter,
            perimeter**2 / area,
            remove_rounding_noise(smoothness(distance), perimeter),
            *hu_moments(z / self.moment_unit_um, perimeter / self.moment_unit_um),
            fractal_dimension(lengths),
            *fourier_descriptors(z),
        ]


def polygon_length(z: Points) -> Floats:
    length: Floats = np.abs(z - np.roll(z, 1, axis=1)).sum(axis=1)
    return length


def smoothness(distance: Floats) -> Floats:
    beside = (np.roll(distance, 1, axis=1) + np.roll(distance, -1, axis=1)) / 2
    total: Floats = np.abs(distance - beside).sum(axis=1)
    return total


def hu_moments(z: Points, mass: Floats) -> list[Floats]:
    """Hu's seven invariants of points that share a mass evenly, by way of complex moments."""
    z = (z - z.mean(axis=1, keepdims=True)) / np.sqrt(mass)[:, None]
    conjugate, square = z.conj(), z * z
    size = np.vecdot(z, z).real / z.shape[1]
    c20, c21, c30 = (
        np.where(remove_rounding_noise(np.abs(moment), size ** (order / 2)) > 0, moment, 0)
        for order, moment in [
            (2, square.mean(axis=1)),
            (3, np.vecdot(z, square) / z.shape[1]),
            (3, np.vecdot(conjugate, square) / z.shape[1]),
        ]
    )
    skew, lean = c30 * c21.conj() ** 3, c20 * c21.conj() ** 2
    return [
        size,
        np.abs(c20) ** 2,
        np.abs(c30) ** 2,
        np.abs(c21) ** 2,
        remove_rounding_noise(skew.real, np.abs(skew)),
        remove_rounding_noise(lean.real, np.abs(lean)),
        remove_rounding_noise(skew.imag, np.abs(skew)),
    ]


def fractal_dimension(lengths: dict[int, Floats]) -> Floats:
    """1 + the slope of log(length) against log(1 / step)."""
    x = -np.log(list(lengths))
    x -= x.mean()
    dimension: Floats = 1 + x @ np.log(list(lengths.values())) / (x @ x)
    return dimension


def fourier_descriptors(z: Points) -> Floats:
    first, *others = np.abs(np.fft.fft(z).T[[1, *FREQUENCIES]])
    return remove_rounding_noise(others / first, 1)
