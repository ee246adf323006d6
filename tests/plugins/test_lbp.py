import numpy as np
import pytest
from scipy.ndimage import binary_erosion
from skimage.feature import local_binary_pattern

from glandwise import Objects, Tissue
from glandwise_plugins.features import lbp
from glandwise_plugins.features.lbp import PATTERNS, Lbp
from glandwise_plugins.stains import Stains
from nuclei_scenes import RAGGED, ellipses, glands_and_nuclei, inked_outside, stroma_with

NONE = Objects.from_outlines([])


def measure(rgb, outline=None):
    return Lbp().extract(Tissue.from_array(rgb, 1.0, outline), NONE)


@pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern` to floating-point")
@pytest.mark.parametrize("scale", [1, 2, 4])
def test_the_shares_are_those_of_scikit_image(scale):
    tissue = Tissue.from_array(glands_and_nuclei()[0], 1.0, RAGGED)
    found, stains, pixels = (
        Lbp().extract(tissue, NONE),
        Stains.measure(tissue),
        tissue.pixels(scale),
    )
    red, green = stains.red[pixels.rgb[..., 0]], stains.green[pixels.rgb[..., 1]]
    counted = binary_erosion(pixels.mask, np.ones((3, 3))) & (green > stains.typical / 4)
    images = {
        "haematoxylin": red - stains.eosin_hue * green,
        "eosin": green - red / stains.haematoxylin_hue,
    }
    for stain, image in images.items():
        codes = local_binary_pattern(image, 8, 1, "uniform")[counted].astype(int)
        shares = [found[f"{stain}_{scale}um_{pattern}"] for pattern in PATTERNS]
        np.testing.assert_allclose(shares, np.bincount(codes) / len(codes), atol=3e-4)


def test_small_nuclei_are_dots_of_haematoxylin_and_no_holes():
    lattice = np.mgrid[2:400:12, 2:400:12].reshape(2, -1).T
    found = Lbp().extract(stroma_with(ellipses(lattice, 2, 2)), NONE)
    assert found["haematoxylin_4um_dot"] == pytest.approx(1 / 9, abs=0.005)


def test_tiles_turns_and_pixels_outside_change_nothing(monkeypatch):
    rgb = glands_and_nuclei()[0]
    assert measure(np.rot90(rgb)) == measure(rgb) == measure(rgb[::-1])
    whole = measure(rgb, RAGGED)
    assert Lbp().extract(inked_outside(rgb, RAGGED), NONE) == whole
    monkeypatch.setattr(lbp, "TILE", 45)
    monkeypatch.setattr(lbp, "STRIP_ROWS", 7)
    assert measure(rgb, RAGGED) == whole


def test_glass_fading_and_size_change_little():
    rgb = glands_and_nuclei()[0]
    glass = np.random.default_rng(0).normal(246, 2, (800, 400, 3)).clip(0, 255).astype(np.uint8)
    faded = np.round(246 * (rgb / 246) ** 0.6).astype(np.uint8)
    for other in (np.vstack([rgb, glass]), faded, np.tile(rgb, (2, 2, 1))):
        assert measure(other) == pytest.approx(measure(rgb), abs=0.015)


def test_blank_glass_has_no_patterns():
    assert np.isnan(list(measure(np.full((64, 64, 3), 250, np.uint8)).values())).all()


def test_each_scale_states_its_coarsest_pixel():
    features = Lbp(scales_um=[0.5, 3]).features()
    assert {(each.name.split("_")[1], each.coarsest_mpp) for each in features} == {
        ("0p5um", 0.75),
        ("3um", 4.5),
    }
    with pytest.raises(ValueError, match="listed twice"):
        Lbp(scales_um=[2, 2])
