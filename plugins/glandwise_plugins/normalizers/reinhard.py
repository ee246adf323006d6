"""Reinhard et al. 2001, "Color transfer between images"."""

from dataclasses import dataclass

import numpy as np

from glandwise import Floats, PixelFunction, RegionError
from glandwise_plugins.normalizers.colours import WHITE, Colours, require_two_stains
from glandwise_plugins.normalizers.recolouring import (
    Recolouring,
    as_table,
    glass_tables,
    power_table,
)
from glandwise_plugins.normalizers.template import TemplateNormalizer

RGB_TO_LMS = np.array(
    [[0.3811, 0.5783, 0.0402], [0.1967, 0.7244, 0.0782], [0.0241, 0.1288, 0.8444]]
)
LOG_LMS_TO_LAB = np.array([[1, 1, 1], [1, 1, -2], [1, -1, 0]]) / np.sqrt([[3], [6], [2]])
STEPS = 64  # rows of the look-up table to one level of L, M or S
FLATTEST = 1e-3  # a smaller sd is rounding to 8 bits


@dataclass(frozen=True)
class Moments:
    """Of l, alpha and beta, from natural logarithms, once the glass is white."""

    glass: Floats
    means: Floats
    sds: Floats


# HistomicsTK's default reference, `reference_mu_lab` and `reference_std_lab`.
REFERENCE = Moments(
    WHITE,
    np.array([8.63234435, -0.11501964, 0.03868433]),
    np.array([0.57506023, 0.10403329, 0.01364062]),
)


class Reinhard(TemplateNormalizer[Moments]):
    """Gives the tissue the template's mean and spread in each axis of l-alpha-beta colour space."""

    name = "reinhard"
    long_name = "Reinhard colour normalisation"
    revision = 1

    def reference(self) -> Moments:
        return REFERENCE

    def measure(self, colours: Colours) -> Moments:
        require_two_stains(colours.densities, "stained")
        lms = _to_lms(colours.glass) @ colours.stained.T
        lab = LOG_LMS_TO_LAB @ np.log(np.maximum(lms, 1))
        sds = lab.std(axis=1, ddof=1)
        if sds.min() < FLATTEST:
            raise RegionError("the tissue's colour hardly varies, so its spread cannot be matched")
        return Moments(colours.glass, lab.mean(axis=1), sds)

    def transfer(self, source: Moments, target: Moments) -> PixelFunction:
        from glandwise_plugins.normalizers.recolouring_kernels import restain_cones

        # Back to log LMS by the transpose: the matrix is orthogonal.
        gains = target.sds / source.sds
        exponents = (LOG_LMS_TO_LAB.T * gains) @ LOG_LMS_TO_LAB
        white_becomes = target.means + gains * (LOG_LMS_TO_LAB @ np.log(WHITE) - source.means)
        mix = _to_lms(source.glass) * STEPS
        lms = np.arange(np.max(mix @ WHITE) + 2)[:, None] / STEPS
        scales = np.exp(LOG_LMS_TO_LAB.T @ white_becomes)
        power = power_table(np.maximum(lms, 1) / WHITE, exponents, scales)
        unmix = np.linalg.inv(_to_lms(target.glass))
        tables = (*glass_tables(source.glass, target.glass), as_table(mix), power, as_table(unmix))
        return Recolouring(restain_cones, tables)


def _to_lms(glass: Floats) -> Floats:
    balanced: Floats = RGB_TO_LMS * (WHITE / glass)
    return balanced
