"""What a segmenter must do."""

from contextlib import suppress

import shapely

from glandwise.errors import RegionError
from glandwise.extraction import steps
from glandwise.plugin.base import Plugin
from glandwise.plugin.imaging import Segmenter
from glandwise.testing.bench import SIDE_UM, Bench, glass, speck, tissue
from glandwise.testing.verdicts import Outputs, require, skip
from glandwise.tissue.objects import Glands
from glandwise.tissue.tissue import Tissue

OVERHANG_UM = 16


def outputs(segmenter: Segmenter, bench: Bench) -> Outputs:
    found = _segmented(segmenter, bench, tissue())
    return {"the outlines": found.points, "the glands": found.offsets}


def check_finds_glands(segmenter: Segmenter, bench: Bench) -> None:
    if not len(_segmented(segmenter, bench, tissue())):
        if Plugin.files(segmenter, {}):
            skip("its model file may be for other tissue than the simulated")
        require(False, "It finds no gland in simulated tissue. `rgb` runs from 0 to 255.")


def check_glands_lie_in_the_region(segmenter: Segmenter, bench: Bench) -> None:
    disc = shapely.Point(0.6 * SIDE_UM, 0.6 * SIDE_UM).buffer(0.35 * SIDE_UM)
    found = _segmented(segmenter, bench, tissue(within=disc))
    require(
        shapely.contains_xy(disc.buffer(OVERHANG_UM), found.points).all(),
        "Some glands lie outside the region. Keep to `pixels.mask`, and give positions in um on "
        "the slide, as `Glands.from_labels(labels, pixels.grid)` does.",
    )


def check_blank_glass_has_no_glands(segmenter: Segmenter, bench: Bench) -> None:
    if segmenter.columns():
        skip("it may take its glands from a file")
    with suppress(RegionError):
        found = _segmented(segmenter, bench, glass())
        require(not len(found), f"It finds {len(found)} glands in blank glass. Demand a contrast.")


def check_tiny_region(segmenter: Segmenter, bench: Bench) -> None:
    with suppress(RegionError):
        _segmented(segmenter, bench, speck())


def _segmented(segmenter: Segmenter, bench: Bench, region: Tissue) -> Glands:
    """The objects of all its layers."""
    layers = steps.segment(bench.step(segmenter), bench.given(segmenter, region))
    return Glands.joined(list(layers.values()))
