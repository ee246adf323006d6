"""What compression, smooth resizing and thresholds leave in a mask."""

from dataclasses import replace

import numpy as np

from glandwise import Bools, Floats, Ints, RegionError
from glandwise_plugins.annotations.mask_files import MaskImage, Values, distinct, run_starts

MOST_THIN_VALUES = 8
SAMPLED_LINES = 512
BLURRED_EDGES = 0.8  # the share of edges that pass through in-between values
SPECK_SHARE = 0.05  # of a typical piece's area


def without_noise(image: MaskImage, seam_pixels: float) -> MaskImage:
    """With sharp edges. Bands of in-between values up to `seam_pixels` wide may be blur."""
    values, width = image.values, max(seam_pixels, 2)
    blurred = not image.lossy and _is_blurred(values, width)
    noisy = image.lossy or _is_noisy(values)
    if not (blurred or noisy):
        return image
    sharp = _sharpened(_sharpened(values, width).T, width).T if blurred else values
    if not image.palette and _is_black_and_white(sharp):
        return replace(image, values=(values >= 128) * np.uint8(255))
    if noisy:
        raise RegionError(
            "its values are blurred by lossy compression or smooth resizing, and it is not plain "
            "black and white, so its classes cannot be told apart. Export it again as PNG, and "
            "resize it only by nearest neighbour."
        )
    return replace(image, values=np.ascontiguousarray(sharp))


def specks(areas: Floats, largest: float) -> Bools:
    """The pieces that are under `largest`, and tiny beside those that hold most of the area."""
    if not len(areas):
        return np.zeros(0, bool)
    typical = np.quantile(areas, 0.5, weights=areas, method="inverted_cdf")
    return areas < min(largest, SPECK_SHARE * float(typical))


def _is_noisy(values: Values) -> bool:
    """Compression and smooth resizing leave many values that nowhere fill a 2 x 2 square."""
    corner = values[:-1, :-1]
    solid = (corner == values[1:, :-1]) & (corner == values[:-1, 1:]) & (corner == values[1:, 1:])
    count = len(distinct(values))
    return count - len(distinct(corner[solid])) > max(MOST_THIN_VALUES, count / 4)


def _is_black_and_white(values: Values) -> bool:
    """Whether other greys occur only along edges, where noise does no harm."""
    import cv2

    if values.dtype != np.uint8:
        return False
    grey = np.ascontiguousarray((values > 24) & (values < 232))
    square = np.ones((5, 5), np.uint8)
    has_grey_areas = cv2.erode(grey.view(np.uint8), square, borderValue=(0,)).any()
    white = np.count_nonzero(values >= 232)
    return not has_grey_areas and bool(white > np.count_nonzero(grey) or not values.any())


def _runs(values: Values, width: float) -> tuple[Ints, Values, Bools, Bools]:
    """Each run along a row: its flat start, its value, and whether it opens a row or is a step.

    A step is short, and its value lies between those on its two sides.
    """
    starts = np.flatnonzero(run_starts(values))
    rows, columns = np.divmod(starts, values.shape[1])
    levels, opens = values[rows, columns], columns == 0
    rises = levels[1:] > levels[:-1]
    steps = np.zeros(len(starts), bool)
    steps[1:-1] = (rises[1:] == rises[:-1]) & ~opens[1:-1] & ~opens[2:]
    return starts, levels, opens, steps & (np.diff(starts, append=values.size) <= width)


def _is_blurred(values: Values, width: float) -> bool:
    """After smooth resizing, two values hardly ever meet without the values between them."""
    gradual = sudden = 0
    for lines in (values, values.T):
        sample = lines[:: len(lines) // SAMPLED_LINES + 1]
        starts, levels, opens, steps = _runs(sample, width)
        if np.diff(starts, append=sample.size)[steps].sum() > sample.size / 2:
            return False  # a grid of small pieces that are numbered in order
        flats = np.flatnonzero(~steps)
        apart = (np.abs(np.diff(levels[flats].astype(np.int64))) > 1) & ~opens[flats[1:]]
        gradual += int(np.count_nonzero(apart & (np.diff(flats) > 1)))
        sudden += int(np.count_nonzero(apart & (np.diff(flats) == 1)))
    return gradual > BLURRED_EDGES * (gradual + sudden)


def _sharpened(values: Values, width: float) -> Values:
    """Along each row, a flight of steps is shared between the runs at its two ends."""
    starts, levels, _, steps = _runs(values, width)
    flats = np.flatnonzero(~steps)
    edges = (starts[flats[:-1] + 1] + starts[flats[1:]]) // 2
    lengths = np.diff(edges, prepend=0, append=values.size)
    return np.repeat(levels[flats], lengths).reshape(values.shape)
