"""What every lumen segmenter must withstand."""

import cv2
import numpy as np
import pytest
import shapely

from glandwise import Tissue
from glandwise_plugins.segmenters.epithelial import Epithelial
from glandwise_plugins.segmenters.kmeans import KMeans
from glandwise_plugins.segmenters.region_growing import RegionGrowing
from lumen_scenes import detected, inner, noisy, on_glass
from studies import picture

every = pytest.mark.parametrize(
    "segmenter", [KMeans(), RegionGrowing(), Epithelial()], ids=lambda each: each.name
)


@every
@pytest.mark.parametrize(
    "colour", [(255, 255, 255), (244, 243, 246), (228, 222, 235), (200, 200, 195), (0, 0, 0)]
)
@pytest.mark.parametrize("sd", [0, 2, 6])
def test_blank_glass_has_no_glands(segmenter, colour, sd):
    assert len(segmenter.segment(Tissue.from_array(noisy(colour, sd), 2))) == 0


@every
@pytest.mark.parametrize("stroma", [(230, 150, 200), (238, 208, 228)])
def test_solid_tissue_has_no_glands(segmenter, stroma):
    rgb = cv2.GaussianBlur(noisy(stroma, 25), (0, 0), 1.5)
    for centre in np.random.default_rng(1).integers(0, 300, (300, 2)).tolist():
        cv2.circle(rgb, centre, 2, (80, 50, 130), -1)
    assert len(segmenter.segment(detected(rgb))) == 0


@every
@pytest.mark.parametrize("side_um", [0.3, 5])
def test_a_speck_of_a_region_has_no_glands(segmenter, side_um):
    speck = shapely.box(0, 0, side_um, side_um)
    assert len(segmenter.segment(Tissue.from_array(picture(), 2, speck))) == 0


@every
def test_glass_inside_an_annotation_does_not_swallow_the_core(segmenter):
    rgb = picture().copy()
    y, x = np.mgrid[:256, :256]
    rgb[np.hypot(x - 128, y - 128) > 120] = 246
    loose = segmenter.segment(Tissue.from_array(on_glass(rgb, 24), 2))
    core = Tissue.from_array(rgb, 2, shapely.Point(256, 256).buffer(236))
    tight = inner(segmenter.segment(core), core)
    assert loose.areas.max() < 10_000
    assert len(loose) > 0.6 * len(tight) > 5


def test_the_white_of_a_washed_out_core_is_no_gland():
    rgb = noisy((250, 250, 250), 1)
    for centre in np.random.default_rng(1).integers(20, 280, (300, 2)).tolist():
        cv2.circle(rgb, centre, 4, (120, 60, 150), -1)
    cv2.rectangle(rgb, (0, 0), (299, 299), (220, 130, 190), 6)
    assert KMeans().segment(Tissue.from_array(rgb, 2)).areas.max(initial=0) < 10_000
