import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

import glandwise
from glandwise import InputError, RegionError, Tissue
from glandwise_plugins.normalizers.colours import Colours
from glandwise_plugins.normalizers.macenko import Macenko, find_percentile
from glandwise_plugins.normalizers.none import NoNormalizer
from glandwise_plugins.normalizers.reinhard import Reinhard

DATA = Path(__file__).parents[2].parent / "shared" / "data" / "prostate"
BLUISH = np.array([[0.65, 0.70, 0.29], [0.25, 0.90, 0.35]])
REDDISH = np.array([[0.50, 0.74, 0.45], [0.20, 0.80, 0.56]])
GLASS_ROWS = 40
both = pytest.mark.parametrize("method", [Macenko, Reinhard])


def simulated(stains=BLUISH, strength=(1, 1), glass=(255, 255, 255), noise=0):
    """Rows of glass, then pixels of pure haematoxylin, pure eosin, or both."""
    rng = np.random.default_rng(0)
    present = np.array([[1, 0], [0, 1], [0.6, 0.6]])[rng.integers(3, size=(200, 200))]
    amounts = present * rng.uniform(0.5, 1.5, present.shape) * strength
    amounts[:GLASS_ROWS] = 0
    rgb = glass * np.exp(-amounts @ stains) + rng.normal(0, noise, (200, 200, 3))
    return np.rint(rgb).clip(0, 255).astype(np.uint8)


def fitted(normalizer, rgb):
    return normalizer.fit(Tissue.from_array(rgb, mpp=2))


def normalised(normalizer, rgb):
    return fitted(normalizer, rgb)(rgb).astype(int)


def saved(path, rgb):
    Image.fromarray(rgb).save(path)
    return path


def plain_macenko(pixels):
    density = -np.log(pixels / 255)
    dense = density[(density >= 0.15).all(axis=1)]
    plane = np.linalg.svd(dense - dense.mean(axis=0), full_matrices=False).Vh[:2]
    plane *= np.sign(plane @ dense.mean(axis=0))[:, None]
    x, y = plane @ dense.T
    ends = [plane.T @ [np.cos(a), np.sin(a)] for a in np.percentile(np.arctan2(y, x), [1, 99])]
    stains = np.column_stack(sorted(ends, key=lambda vector: -vector[0]))
    amounts = np.linalg.lstsq(stains, density.T)[0].T
    amounts *= [1.9705, 1.0308] / np.percentile(amounts, 99, axis=0)
    return 255 * np.exp(-amounts @ [[0.5626, 0.7201, 0.4062], [0.2159, 0.8012, 0.5581]])


def plain_reinhard(pixels):
    cones = np.array([[0.3811, 0.5783, 0.0402], [0.1967, 0.7244, 0.0782], [0.0241, 0.1288, 0.8444]])
    axes = np.diag([3**-0.5, 6**-0.5, 2**-0.5]) @ [[1, 1, 1], [1, 1, -2], [1, -1, 0]]
    lab = np.log(pixels @ cones.T) @ axes.T
    lab = (lab - lab.mean(axis=0)) / lab.std(axis=0, ddof=1)
    lab = lab * [0.57506023, 0.10403329, 0.01364062] + [8.63234435, -0.11501964, 0.03868433]
    return np.linalg.solve(cones, np.exp(np.linalg.solve(axes, lab.T))).T


def test_none_returns_its_input():
    rgb = simulated()
    assert fitted(NoNormalizer(), rgb)(rgb) is rgb


@pytest.mark.parametrize("stains", [BLUISH, REDDISH])
@pytest.mark.parametrize("glass", [(255, 255, 255), (232, 222, 230)])
def test_macenko_recovers_known_stains(stains, glass):
    found = Macenko().measure(Colours.of(simulated(stains, glass=glass).reshape(-1, 3)))
    lengths = np.linalg.norm(stains, axis=1)
    cosines = np.sum(found.vectors.T * stains, axis=1) / lengths
    assert np.degrees(np.arccos(cosines)).max() < 1
    assert found.strengths == pytest.approx(1.47 * lengths, rel=0.02)  # the top 3 % of a third


@pytest.mark.parametrize(
    ("method", "plain"), [(Macenko, plain_macenko), (Reinhard, plain_reinhard)]
)
@pytest.mark.parametrize("stains", [BLUISH, REDDISH])
def test_tissue_agrees_with_plain_numpy(method, plain, stains):
    rgb = simulated(stains)
    expected = plain(rgb[GLASS_ROWS:].reshape(-1, 3)).clip(0, 255)
    assert np.abs(normalised(method(), rgb)[GLASS_ROWS:].reshape(-1, 3) - expected).max() < 0.6


def test_macenko_brings_two_stainings_together_pixel_by_pixel():
    one, other = simulated(), simulated(REDDISH, (0.7, 1.2), glass=(235, 225, 230))
    before = np.abs(one.astype(int) - other).mean()
    assert np.abs(normalised(Macenko(), one) - normalised(Macenko(), other)).mean() < 0.1 * before


def test_reinhard_brings_the_mean_colours_of_two_stainings_together():
    pair = simulated(), simulated(REDDISH, (0.7, 1.2), glass=(235, 225, 230))
    before = [rgb[GLASS_ROWS:].mean(axis=(0, 1)) for rgb in pair]
    after = [normalised(Reinhard(), rgb)[GLASS_ROWS:].mean(axis=(0, 1)) for rgb in pair]
    assert np.ptp(after, axis=0).max() < 0.1 * np.ptp(before, axis=0).max()


@both
@pytest.mark.parametrize("glass", [(255, 255, 255), (232, 220, 222), (205, 205, 210)])
def test_glass_stays_glass_when_faint_stains_are_scaled_up(method, glass):
    rgb = simulated(strength=(0.5, 0.6), glass=glass, noise=2)
    function = fitted(method(), rgb)
    assert function(rgb[:GLASS_ROWS]).min() >= 240
    assert function(np.full(3, 255, np.uint8)).tolist() == [255, 255, 255]


@both
def test_only_the_tissue_in_the_region_counts(method):
    rgb = simulated()
    wider = np.hstack([rgb, np.full_like(rgb, 255), simulated(REDDISH)])
    region = Tissue.from_array(wider, 2, shapely.box(0, 0, 800, 400))
    assert np.abs(method().fit(region)(rgb) - normalised(method(), rgb)).max() <= 1


@both
@pytest.mark.parametrize("level", [255, 225])
def test_too_little_tissue(method, level):
    rgb = np.full((200, 200, 3), level, np.uint8)
    rgb[0, :50] = simulated()[-1, :50]
    with pytest.raises(RegionError, match="too little tissue"):
        fitted(method(), rgb)


@both
def test_a_region_without_pixels(method):
    with pytest.raises(RegionError, match="too little tissue"):
        method().fit(Tissue.from_array(simulated(), 2, shapely.box(0, 0, 0.5, 0.5)))


@both
@pytest.mark.parametrize(
    "rgb",
    [
        simulated(strength=(1, 0)),
        simulated(strength=(0, 1), noise=3),
        simulated(np.ones((2, 3))),
        np.full((50, 50, 3), (200, 100, 150), np.uint8),
        np.zeros((50, 50, 3), np.uint8),
    ],
    ids=["haematoxylin", "noisy eosin", "grey", "flat", "black"],
)
def test_a_single_stain(method, rgb):
    with pytest.raises(RegionError, match="single stain"):
        fitted(method(), rgb)


@both
def test_any_shape_and_layout_give_the_same_pixels(method):
    function = fitted(method(), simulated())
    rgb = np.random.default_rng(0).integers(256, size=(700, 600, 3), dtype=np.uint8)
    whole = function(rgb)
    assert rgb.flags.writeable
    rgb.flags.writeable = False
    for part in [np.s_[::-2, 5::3], np.s_[3], np.s_[3, 4], np.s_[None], np.s_[:0]]:
        assert np.array_equal(function(rgb[part]), whole[part])
    assert np.array_equal(function(np.asfortranarray(rgb)), whole)
    with pytest.raises(ValueError, match="expected uint8"):
        function(rgb.astype(np.uint16))


def test_a_strided_image_is_not_copied_whole():
    function = fitted(Macenko(), simulated())
    rgb = np.broadcast_to(simulated()[-1, -1], (1, 2000, 2000, 3))
    function(rgb[0, 0])
    tracemalloc.start()
    function(rgb)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * rgb.size


@both
def test_an_image_is_its_own_template(method, tmp_path):
    rgb = simulated(REDDISH, glass=(235, 225, 230))
    normalizer = method(template=saved(tmp_path / "template.png", rgb))
    assert np.abs(normalised(normalizer, rgb) - rgb).max() <= 1


@both
def test_a_template_is_fitted_once_and_again_when_it_changes(method, tmp_path, monkeypatch):
    reads, read = [], glandwise.cohort.image_colours
    monkeypatch.setattr(glandwise.cohort, "image_colours", lambda at: reads.append(at) or read(at))
    path, rgb = saved(tmp_path / "template.bmp", simulated(REDDISH)), simulated()
    for _ in range(2):
        assert np.abs(normalised(method(template=path), rgb) - rgb).max() > 10
    assert len(reads) == 1
    before = path.stat()
    os.utime(saved(path, rgb), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert np.abs(normalised(method(template=path), rgb) - rgb).max() <= 1


@both
def test_a_bad_template_is_no_fault_of_the_region(method, tmp_path):
    blank = np.full((50, 50, 3), 250, np.uint8)
    (tmp_path / "text.png").write_text("no image")
    for path in (saved(tmp_path / "blank.png", blank), tmp_path / "text.png"):
        with pytest.raises(InputError, match=f"template .*{path.name}") as caught:
            fitted(method(template=path), blank)
        assert not isinstance(caught.value, RegionError)


@pytest.mark.skipif(not DATA.exists(), reason="needs the public images")
@both
def test_real_sites_come_together_and_keep_their_glass(method):
    before, after = [], []
    for name in ("uiuc/benign_024.jpg", "sejong/benign_048.jpg", "tma40x/benign_049.jpg"):
        with Image.open(DATA / name) as image:
            pixels = np.asarray(image).reshape(-1, 3)
            result = normalised(method(), np.asarray(image)).reshape(-1, 3)
        glass = result[(pixels.min(axis=1) > 215) & (np.ptp(pixels, axis=1) < 15)]
        assert np.mean((glass.min(axis=1) > 225) & (np.ptp(glass, axis=1) < 20)) > 0.99
        tissue = pixels.min(axis=1) < 180
        before.append(pixels[tissue].mean(axis=0))
        after.append(result[tissue].mean(axis=0))
    assert np.std(after, axis=0).sum() < np.std(before, axis=0).sum()


@pytest.mark.parametrize("percentile", [0.3, 1, 50, 99, 100])
@pytest.mark.parametrize("shape", [(101,), (2, 777)])
def test_percentiles_are_numpys(percentile, shape):
    values = np.random.default_rng(0).normal(size=shape).round(2)
    expected = np.percentile(values, percentile, axis=-1)
    np.testing.assert_allclose(find_percentile(values, percentile), expected)
