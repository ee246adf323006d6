import math

import numpy as np
import pytest
import shapely
from skimage.feature import graycomatrix, graycoprops

import feature_oracles as plain
from feature_scenes import assert_same, glands_at
from glandwise import Tissue
from glandwise.tissue import mask_outline
from glandwise_plugins.features.haralick import Haralick


def haralick(image, mask=None, **parameters):
    rgb = np.dstack([image] * 3) if image.ndim == 2 else image
    outline = None if mask is None else shapely.transform(mask_outline(mask), lambda p: 8 * p)
    tissue = Tissue.from_array(rgb.astype(np.uint8), 8, outline)
    return Haralick(**parameters).extract(tissue, glands_at([]))


@pytest.mark.parametrize("levels", [[0, 255], [7, 8, 9, 10], range(256)])
@pytest.mark.parametrize("share", [1, 0.8, 0.3])
def test_agrees_with_a_matrix_for_each_window(levels, share):
    rng = np.random.default_rng(0)
    grey, mask = rng.choice(levels, (13, 23)), rng.random((13, 23)) < share
    expected = plain.haralick(grey, mask)
    assert len(expected) == 26
    assert_same(haralick(grey, mask), expected)


@pytest.mark.parametrize("shape", [(1, 2), (1, 300), (300, 1), (2, 254), (2, 257)])
def test_thin_regions(shape):
    grey = np.random.default_rng(1).integers(0, 20, shape)
    assert_same(haralick(grey), plain.haralick(grey, np.ones(shape, bool)), atol=1e-14)


def test_agrees_with_scikit_image():
    grey = np.random.default_rng(2).integers(0, 16, (6, 7))
    windows = [grey[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] for y, x in np.ndindex(6, 7)]
    matrices = [graycomatrix(w, [1], np.arange(4) * np.pi / 4, 16, True) for w in windows]
    pooled = np.concatenate([matrix.sum(axis=3, keepdims=True) for matrix in matrices], axis=2)
    names = {
        "contrast_energy": "contrast",
        "contrast_inverse_moment": "homogeneity",
        "contrast_average": "dissimilarity",
        "intensity_average": "mean",
        "entropy": "entropy",
        "energy": "ASM",
        "correlation": "correlation",
    }
    samples = {ours: graycoprops(pooled, theirs).ravel() for ours, theirs in names.items()}
    assert_same(haralick(grey), plain.summarised(samples, "mean sd"))


def test_a_flat_region():
    values = haralick(np.full((30, 30), 200))
    expected = dict.fromkeys(values, 0) | {"intensity_average_mean": 200}
    expected |= {"contrast_inverse_moment_mean": 1, "energy_mean": 1}
    undefined = [name for name in values if name.startswith(("corr", "information_measure_1"))]
    assert_same(values, expected | dict.fromkeys(undefined, math.nan), rtol=0)


def test_grey_is_luma_in_equal_steps():
    rgb = np.full((5, 5, 3), (200, 100, 50))
    assert haralick(rgb)["intensity_average_mean"] == round(0.299 * 200 + 0.587 * 100 + 0.114 * 50)
    assert haralick(rgb, levels=8)["intensity_average_mean"] == 3


def test_a_coarser_scale_averages_pixels():
    grey = np.random.default_rng(3).integers(0, 256, (8, 8))
    assert_same(haralick(np.kron(grey, np.ones((2, 2))), mpp=16), haralick(grey))


def test_pixels_without_a_neighbour_give_nothing():
    mask = np.zeros((5, 5), bool)
    mask[::2, ::2] = True
    assert all(map(math.isnan, haralick(np.zeros((5, 5)), mask).values()))


def test_turning_and_moving_do_not_matter():
    rng = np.random.default_rng(4)
    grey, mask = rng.integers(90, 110, (40, 70)), rng.random((40, 70)) < 0.9
    moved = [np.pad(np.rot90(array), ((3, 0), (11, 2))) for array in (grey, mask)]
    assert_same(haralick(*moved), haralick(grey, mask), rtol=1e-11)
