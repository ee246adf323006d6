"""Faded tissue, and tissue on tinted glass, keep their lumens."""

import cv2
import numpy as np
import pytest
import shapely

from glandwise import Tissue
from glandwise_plugins.segmenters.epithelial import Epithelial
from glandwise_plugins.segmenters.fading import read_restored
from glandwise_plugins.segmenters.kmeans import KMeans
from glandwise_plugins.segmenters.region_growing import RegionGrowing
from lumen_scenes import noisy

every = pytest.mark.parametrize(
    "segmenter", [KMeans(), RegionGrowing(), Epithelial()], ids=lambda each: each.name
)
GLASS, STROMA, NUCLEUS = (244, 243, 246), (225, 150, 195), (85, 45, 135)
PINK = np.array([250, 222, 238]) / 255
Y, X = np.mgrid[:400, :400] / 400
LUMEN_UM2 = np.pi * 29**2


def stroma():
    rgb = noisy(STROMA, 4, 400)
    for centre in np.random.default_rng(1).integers(0, 400, (700, 2)).tolist():
        cv2.circle(rgb, centre, 2, NUCLEUS, -1)
    return rgb


def glands():
    """25 round lumens, each in a ring of nuclei."""
    rgb = stroma()
    for centre in (40 + 80 * np.argwhere(np.ones((5, 5)))).tolist():
        cv2.circle(rgb, centre, 20, NUCLEUS, -1)
        cv2.circle(rgb, centre, 15, GLASS, -1)
    return rgb


def fade(rgb, share):
    shares = np.broadcast_to(share, X.shape)[..., None]
    return np.rint(GLASS * (rgb / np.array(GLASS)) ** shares).astype(np.uint8)


def tint(rgb):
    return np.rint(rgb * PINK).astype(np.uint8)


@every
@pytest.mark.parametrize(
    "share",
    [
        pytest.param(1, id="sound"),
        pytest.param(0.3, id="all"),
        pytest.param(np.where(X > 0.5, 0.2, 1), id="half"),
        pytest.param(np.where((X > 0.6) & (Y > 0.6), 0.3, 1), id="corner"),
        pytest.param(1 - 0.8 * X, id="gradual"),
    ],
)
@pytest.mark.parametrize("glass", [np.asarray, tint], ids=["white", "pink"])
def test_faded_tissue_keeps_its_lumens(segmenter, share, glass):
    found = segmenter.segment(Tissue.from_array(glass(fade(glands(), share)), 2))
    assert found.areas == pytest.approx(np.full(25, LUMEN_UM2), rel=0.2)


@every
@pytest.mark.parametrize("glass", [np.asarray, tint], ids=["white", "pink"])
def test_faded_stroma_has_no_glands(segmenter, glass):
    assert len(segmenter.segment(Tissue.from_array(glass(fade(stroma(), 0.3)), 2))) == 0


def washed_out():
    rgb = np.full((400, 400, 3), 255, np.uint8)
    rgb[np.random.default_rng(0).random(X.shape) < 0.3] = (250, 215, 245)
    rgb[np.random.default_rng(1).random(X.shape) < 0.03] = (220, 150, 230)
    return rgb


@pytest.mark.parametrize(
    "rgb",
    [
        pytest.param(glands(), id="sound"),
        pytest.param(np.pad(glands(), [(0, 400), (0, 0), (0, 0)], constant_values=244), id="glass"),
        pytest.param(cv2.GaussianBlur(noisy(STROMA, 40), (0, 0), 2), id="no nuclei"),
        pytest.param(noisy(GLASS, 6), id="noise"),
        pytest.param(washed_out(), id="washed out"),
    ],
)
@pytest.mark.parametrize("mpp", [2, 8])
def test_what_has_not_faded_is_left_as_scanned(rgb, mpp):
    tissue = Tissue.from_array(rgb, 2)
    pixels, colours = read_restored(tissue, mpp, 5000)
    np.testing.assert_array_equal(pixels.rgb, tissue.pixels(mpp).rgb)
    np.testing.assert_array_equal(colours, tissue.sample(5000, mpp))


def test_ink_outside_the_region_does_not_hide_a_fade():
    clean = fade(glands(), 0.3)
    inked = np.where((X > 0.4)[..., None], 10, clean).astype(np.uint8)
    outline = shapely.union(shapely.box(0, 0, 320, 800), shapely.box(0, 0, 800, 0.5))
    found = [KMeans().segment(Tissue.from_array(rgb, 2, outline)) for rgb in (clean, inked)]
    assert len(found[0]) == 10
    np.testing.assert_array_equal(found[0].points, found[1].points)
