"""Crowded glands with real textures: real glands, bent to fit side by side."""

from dataclasses import dataclass

import cv2
import numpy as np
from layouts import SIDE, each_object, lay_out_glands, measure_depth
from painting import blend, make_sheet, quilt_stroma
from scipy import ndimage

from glandwise_plugins.segmenters.unet.sheets import CORE, GLAND, LUMEN, RIM, disc
from glandwise_plugins.segmenters.unet.signal import DENSITY


@dataclass(frozen=True)
class Shape:
    """A nearly convex mask, in polar form. Points are complex numbers."""

    centre: complex
    axis: float
    outline: np.ndarray
    area: float

    @classmethod
    def of(cls, mask, window):
        moments = cv2.moments(mask.view(np.uint8), True)
        centre = complex(moments["m10"], moments["m01"]) / moments["m00"]
        axis = np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
        rings = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        outline = max(rings, key=len)[:, 0] @ (1, 1j) - centre
        corner = complex(window[1].start, window[0].start)
        return cls(centre + corner, axis, outline, moments["m00"])

    def radius(self, angles):
        steps = np.linspace(-np.pi, np.pi, 72, endpoint=False)
        radii = np.interp(steps, np.angle(self.outline), np.abs(self.outline), period=2 * np.pi)
        smooth = ndimage.gaussian_filter1d(radii, 1.5, mode="wrap")
        return np.interp(angles, steps, smooth, period=2 * np.pi) + 0.5


def find_donors(sheet):
    """The sheet's whole, single, nearly convex glands."""
    donors, cores = [], ndimage.label(sheet.truth[..., CORE] > 127)[0]
    for _, window, core in each_object(cores, RIM + 2):
        mask = cv2.dilate(ndimage.binary_fill_holes(core).view(np.uint8), disc(RIM)) > 0
        hull = cv2.contourArea(cv2.convexHull(cv2.findNonZero(mask.view(np.uint8))))
        cut = mask[[0, -1]].any() or mask[:, [0, -1]].any()
        pure = (sheet.truth[window][mask, GLAND] > 127).mean() > 0.9
        if pure and not cut and 350 < mask.sum() < 14_000 and mask.sum() > 0.93 * hull:
            donors.append(Shape.of(mask, window))
    return donors


def crowd_glands(sheet, donors, rng):
    """A sheet in which each place of a layout is taken by a donor of about its size."""
    areas = np.array([donor.area for donor in donors])
    labels = lay_out_glands(np.sqrt(rng.choice(areas)) * rng.uniform(0.95, 1.2) + 4, rng)
    points = np.arange(SIDE) + 1j * np.arange(SIDE)[:, None]
    source, halo = np.zeros_like(points), rng.integers(1, 5)
    for _, window, mask in each_object(labels, halo + 1):
        place = Shape.of(mask, window)
        donor = donors[
            np.argmin(np.abs(np.log(areas / place.area) + rng.normal(0, 0.25, areas.shape)))
        ]
        offsets = points[window] - place.centre
        angles = np.angle(offsets)
        turned = (angles - place.axis) * rng.choice([-1, 1]) + donor.axis + np.pi * rng.integers(2)
        lengths = np.abs(offsets) / place.radius(angles) * donor.radius(turned)
        own = mask | ((measure_depth(~mask) <= halo + 1) & (labels[window] == 0))
        source[window][own] = (donor.centre + lengths * np.exp(1j * turned))[own]
    maps = source.real.astype(np.float32), source.imag.astype(np.float32)
    rgb, truth, weight = (
        cv2.remap(part, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        for part in (sheet.rgb, sheet.truth, sheet.weight)
    )
    taken = measure_depth(labels == 0) < halo
    density = blend(quilt_stroma(sheet, rng), DENSITY[rgb], taken)
    crowded = make_sheet(density, labels, (truth[..., LUMEN] > 127) & (labels > 0))
    crowded.weight[labels > 0, LUMEN] = weight[labels > 0, LUMEN]
    return crowded
