"""Ink, burnt-in marks, dark patches and folds. Densities are natural logarithms."""

from functools import reduce
from typing import Literal

import cv2
import numpy as np

from glandwise.arrays import Bools, Bytes, Floats
from glandwise.usable.maps import UNIT, Maps, Typical
from glandwise.usable.masks import CELL_UM, Box, Patches, closed, grown, opened, shrunk

OFF_HUE = 0.06  # by which red or blue exceeds green in faint ink
VIVID = 0.45  # the same in a single cell of a burnt-in line
BLACK = 1.45  # in every channel
RAISED = 0.3  # of the floor, in a place that is worth a closer look
LEAST_VEIL = 0.35  # of ink over tissue, in its strongest channel
LEAST_PINK_VEIL, LEAST_PURPLE_VEIL = 0.6, 1.2  # muscle and epithelium add less green
OWN_COLOUR = 0.15  # a flat area within this of the tissue's density is tissue
FOLD_FACTOR = 1.6
SMALLEST_MARK_UM2, SMALLEST_BLOT_UM2, SMALLEST_VEIL_UM2 = 600.0, 2_500.0, 10_000.0
FRINGE_UM, SURROUNDINGS_UM = 16.0, 100.0
LEAST_LENGTH_UM, LEAST_WIDTH_UM = 350.0, 56.0  # a gland's wall is thinner


def off_hue(maps: Maps) -> Bools:
    """Blue, green, yellow and brown, which no mix of the two stains gives."""
    red, green, blue = maps.mean_density
    return _exceeds(red, green, OFF_HUE, 1.15) | _exceeds(blue, green, OFF_HUE, 1.0)


def find_artefacts(maps: Maps, foreign: Bools, typical: Typical) -> dict[str, Bools]:
    """By their kind, each with a fringe. `foreign` is what is `off_hue`."""
    red, green, blue = maps.density
    neutral = cv2.addWeighted(red, 0.6, blue, 0.6, 0) >= green  # the darkest nuclei are purple
    black = (cv2.min(cv2.min(red, green), blue) > BLACK * UNIT) & neutral
    vivid = _exceeds(red, green, VIVID, 1.2) | _exceeds(blue, green, VIVID, 1.0)
    found = {
        "dark patch": _larger(np.asarray(black), SMALLEST_MARK_UM2),
        "ink": _larger(foreign, SMALLEST_BLOT_UM2) | _larger(vivid, SMALLEST_MARK_UM2),
        "fold": np.zeros_like(foreign),
    }
    del neutral, black, vivid
    dense = Patches(_raised(maps, typical))
    for box, patch in dense.crops(dense.areas >= SMALLEST_VEIL_UM2, SURROUNDINGS_UM):
        if 2 * np.count_nonzero(found["dark patch"][box] & patch) > np.count_nonzero(patch):
            continue
        if kind := _kind_of(maps, typical, box, patch, dense.mask[box]):
            found[kind][box] |= patch
    taken = ~maps.scanned
    for name, mask in found.items():
        found[name] = grown(mask, FRINGE_UM) & ~taken
        taken |= found[name]
    return found


def _raised(maps: Maps, typical: Typical) -> Bools:
    """Where no spot is as clear as the tissue's usually are: ink, a fold, or dense tissue."""
    limits = (usual + max(RAISED * UNIT, 0.6 * usual) for usual in typical.floor)
    raised = reduce(np.logical_or, map(np.greater, maps.floor, limits, strict=True))
    raised = opened(raised & maps.scanned, 12)
    return closed(raised, 32)


def _kind_of(
    maps: Maps, typical: Typical, box: Box, patch: Bools, dense: Bools
) -> Literal["ink", "fold"] | None:
    """Ink adds its own colour to the tissue round it. A fold multiplies that tissue's."""
    detailed, core = maps.detailed[box], shrunk(patch, FRINGE_UM)
    cells = closed(detailed, 12)
    around = grown(patch, SURROUNDINGS_UM) & ~grown(dense, FRINGE_UM) & cells & maps.stained[box]
    is_band = _is_a_band(patch)
    if np.count_nonzero(core & detailed) < 0.02 * np.count_nonzero(core):
        own = _mean(maps, box, core)
        if np.abs(own - np.divide(typical.colour, UNIT)).max() < OWN_COLOUR:
            return None  # smooth stroma
        return "ink" if is_band or own[1] > 1.2 or not around.any() else None  # or a concretion
    if not (around.any() and (core & cells).any()):
        return None
    within, beside = _mean(maps, box, core & cells), np.maximum(_mean(maps, box, around), 0.01)
    red, green, blue = added = within - beside
    too_blue = is_band and blue < 0.5 * beside[2] / beside[1] * green
    if added.max() > LEAST_VEIL and (red > 1.1 * green or blue > 0.8 * green or too_blue):
        return "ink"
    factors = within / beside
    if is_band and factors[1] > FOLD_FACTOR and 0.7 < factors[0] / factors[1] < 1.2:
        return "fold"
    is_pink, is_purple = green > LEAST_PINK_VEIL and red < 0.15 * green, green > LEAST_PURPLE_VEIL
    return "ink" if is_band and (is_pink or is_purple) else None


def _is_a_band(patch: Bools) -> bool:
    """Long, and several times as long as it is wide. It may bend."""
    width = (
        2 * cv2.distanceTransform(np.pad(patch, 1).view(np.uint8), cv2.DIST_L2, 3).max() * CELL_UM
    )
    length = np.count_nonzero(patch) * CELL_UM**2 / width
    return bool(width >= LEAST_WIDTH_UM and length > max(LEAST_LENGTH_UM, 2.2 * width))


def _mean(maps: Maps, box: Box, cells: Bools) -> Floats:
    return np.array([cv2.mean(each[box], cells.view(np.uint8))[0] / UNIT for each in maps.density])


def _exceeds(channel: Bytes, green: Bytes, margin: float, factor: float) -> Bools:
    return np.asarray(channel > cv2.addWeighted(green, factor, green, 0, margin * UNIT))


def _larger(mask: Bools, area_um2: float) -> Bools:
    if np.count_nonzero(mask) * CELL_UM**2 < area_um2:
        return np.zeros_like(mask)
    patches = Patches(mask)
    return patches.only(patches.areas >= area_um2)
