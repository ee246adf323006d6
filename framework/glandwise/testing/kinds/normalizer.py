"""What a normalizer must do."""

from contextlib import suppress

import numpy as np

from glandwise.errors import RegionError, blame
from glandwise.extraction import steps
from glandwise.plugin.imaging import Normalizer
from glandwise.testing.bench import Bench, glass, scene, speck, tissue
from glandwise.testing.verdicts import Outputs, require
from glandwise.tissue.tissue import Tissue


def outputs(normalizer: Normalizer, bench: Bench, region: Tissue | None = None) -> Outputs:
    found = steps.normalise(bench.step(normalizer), region or tissue(), bench.row_for(normalizer))
    return {"the pixels": found.pixels().rgb}


def check_gives_8_bit_colours(normalizer: Normalizer, bench: Bench) -> None:
    require(np.ptp(outputs(normalizer, bench)["the pixels"]), "It makes all pixels alike.")


def check_maps_each_pixel_by_itself(normalizer: Normalizer, bench: Bench) -> None:
    rgb = scene()[0]
    darkest = np.argsort(rgb.sum(axis=2), axis=None)[:1000]
    with blame(f"normalizer '{normalizer.name}'"):
        recolour = normalizer.fit(bench.given(normalizer, tissue()))
        alone, among_all = recolour(rgb.reshape(-1, 3)[darkest]), recolour(rgb).reshape(-1, 3)
    require(
        np.abs(alone.astype(int) - among_all[darkest]).max() <= 1,
        "A pixel's new colour depends on the pixels that come with it, so tiles would differ. "
        "Take all statistics in `fit`.",
    )


def check_blank_glass_and_tiny_region(normalizer: Normalizer, bench: Bench) -> None:
    for region in (glass(), speck()):
        with suppress(RegionError):
            outputs(normalizer, bench, region)
