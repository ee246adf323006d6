import tracemalloc

import numpy as np
import shapely

from glandwise import Glands, Tissue
from glandwise.tissue import Pyramid, Slide
from studies import picture


class Endless(Pyramid):
    """A 15 x 15 mm slide at 0.25 um/px, which would take 11 GB."""

    sizes = [(60_000, 60_000)]  # noqa: RUF012

    def read(self, level, left, top, width, height):
        return np.full((height, width, 3), left % 256, np.uint8), None


def test_tiles_with_a_margin_count_each_pixel_once_and_show_its_surroundings():
    tissue = Tissue.from_array(picture(), 2, shapely.Point(250, 260).buffer(200))
    seen = np.zeros(picture().shape[:2], int)
    for tile in tissue.tiles(2, size=64, margin_um=9):
        grid = tile.grid
        window = np.s_[grid.top : grid.top + grid.height, grid.left : grid.left + grid.width]
        np.testing.assert_array_equal(tile.rgb, picture()[window])
        assert not (tile.mask[:5].any() or tile.mask[:, -5:].any())
        seen[window] += tile.mask
    assert (seen.max(), seen.sum()) == (1, tissue.mask().sum())


def test_fine_tiles_and_crops_of_a_large_region_need_little_memory():
    corners = shapely.multipolygons([shapely.box(n, n, n + 900, n + 900) for n in (0, 14_000)])
    tissue = Tissue(Slide(Endless(), (0.25, 0.25)), corners)
    glands = Glands.from_polygons([shapely.box(n, n, n + 50, n + 50) for n in (100, 14_100)])
    next(tissue.tiles(0.25))  # compiling is not counted
    tracemalloc.start()
    area = sum(int(tile.mask.sum()) for tile in tissue.tiles(0.25)) * 0.25**2
    shapes = [crop.rgb.shape for crop in tissue.crops(glands, 0.25, margin_um=5)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (area, shapes) == (tissue.area, [(240, 240, 3)] * 2)
    assert peak < 100e6
