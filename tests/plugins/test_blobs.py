from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from glandwise import Objects, Tissue
from glandwise.simulation.cohort import SITES
from glandwise_plugins.segmenters import blobs
from glandwise_plugins.segmenters.blobs import Blobs
from glandwise_plugins.segmenters.blobs_kernels import blur, weigh_gaussian
from nuclei_scenes import RAGGED, ellipses, glands_and_nuclei, inked_outside, stroma_with

LATTICE = np.mgrid[30:380:25.3, 30:380:25.7].reshape(2, -1).T


def segment(rgb, mpp=1.0, outline=None):
    return Blobs().segment(Tissue.from_array(rgb, mpp, outline))


def f1(found, truth):
    tree = shapely.STRtree(truth.polygons)
    hits = tree.query(shapely.points(found.centroids), "within")[1]
    return 2 * len(set(hits)) / (len(found) + len(truth))


@pytest.mark.parametrize("mpp", [0.5, 1.5, 2.0])
@pytest.mark.parametrize("site", SITES)
def test_simulated_nuclei_are_found_under_any_stain_and_pixel_size(site, mpp):
    rgb, truth = glands_and_nuclei(1.0, mpp, replace(SITES[site], blur_um=0.8))
    assert f1(segment(rgb, mpp), truth) > 0.9


def test_a_faded_slide_gives_the_same_nuclei():
    rgb = glands_and_nuclei()[0]
    faded = np.round(246 * (rgb / 246) ** 0.4).astype(np.uint8)
    assert f1(segment(faded), segment(rgb)) > 0.97


@pytest.mark.parametrize(("long", "short"), [(3, 3), (4, 4), (5.5, 5.5), (6, 3)])
def test_outlines_have_the_size_and_place_of_the_nuclei(long, short):
    truth = ellipses(LATTICE, long, short, degrees=np.arange(len(LATTICE)) * 17)
    found = Blobs().segment(stroma_with(truth))
    assert len(found) == pytest.approx(len(truth), rel=0.03)
    assert np.median(KDTree(truth.centroids).query(found.centroids)[0]) < 0.5
    assert np.median(found.areas) == pytest.approx(np.pi * long * short, rel=0.2)


def test_touching_nuclei_are_parted_and_outlines_never_overlap():
    truth = ellipses(np.vstack([LATTICE, LATTICE + np.array([5.2, 5.2])]), 3.4, 3.4)
    found = Blobs().segment(stroma_with(truth))
    assert f1(found, truth) > 0.95
    assert shapely.is_valid(found.polygons).all()
    assert shapely.union_all(found.polygons).area == pytest.approx(found.areas.sum())


@pytest.mark.parametrize("size", [37, 150])
def test_the_tile_size_changes_nothing(monkeypatch, size):
    rgb = glands_and_nuclei(2.0)[0]
    whole = segment(rgb, outline=RAGGED)
    monkeypatch.setattr(blobs, "TILE", size)
    monkeypatch.setattr(blobs, "STRIP_ROWS", size // 3)
    assert len(whole) > 200
    np.testing.assert_array_equal(segment(rgb, outline=RAGGED).points, whole.points)


def test_a_quarter_turn_gives_the_same_nuclei():
    rgb = glands_and_nuclei()[0]
    found, (x, y) = segment(rgb), segment(np.rot90(rgb)).centroids.T
    distances = KDTree(found.centroids).query(np.column_stack([len(rgb) - y, x]))[0]
    assert len(x) == len(found)
    assert np.mean(distances < 0.01) > 0.99


def test_pixels_outside_the_region_change_nothing():
    rgb = glands_and_nuclei()[0]
    inked = Blobs().segment(inked_outside(rgb, RAGGED))
    np.testing.assert_array_equal(inked.points, segment(rgb, outline=RAGGED).points)


def test_glass_in_the_region_changes_little():
    rgb = glands_and_nuclei()[0]
    glass = np.random.default_rng(0).normal(246, 2, (1200, 400, 3)).clip(0, 255).astype(np.uint8)
    assert f1(segment(np.vstack([rgb, glass])), segment(rgb)) > 0.99


@pytest.mark.parametrize("mpp", [0.5, 1.0, 2.0])
@pytest.mark.parametrize(
    ("colour", "sd"), [(255, 0), (0, 0), (240, 3), (230, 20), ((220, 150, 200), 15), (128, 70)]
)
def test_glass_and_noise_have_no_nuclei(colour, sd, mpp):
    noise = np.random.default_rng(0).normal(colour, sd, (300, 300, 3))
    assert len(segment(noise.clip(0, 255).astype(np.uint8), mpp)) == 0


def test_stroma_without_nuclei_has_none():
    assert len(Blobs().segment(stroma_with(Objects.from_outlines([])))) == 0


def test_the_blur_is_a_gaussian():
    image = np.pad(np.full((30, 30), 255, np.uint8), 25)
    expected = gaussian_filter(image.astype(float), 4)
    np.testing.assert_allclose(blur(image, weigh_gaussian(4)), expected, atol=2.55)
    assert blur(image, weigh_gaussian(4)).max() == 255
