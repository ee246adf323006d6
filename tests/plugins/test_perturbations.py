import io

import numpy as np
import pytest
import shapely
from PIL import Image
from pydantic import ValidationError
from scipy import ndimage
from skimage.color import hed_from_rgb

from glandwise import Glands, Tissue
from glandwise.cohort.slides.opening import open_slide
from glandwise.tissue import Slide
from glandwise.tissue.slide import ArrayPyramid
from glandwise_plugins.perturbations.blur import Blur
from glandwise_plugins.perturbations.drop_glands import DropGlands
from glandwise_plugins.perturbations.jpeg import Jpeg
from glandwise_plugins.perturbations.rotate import Rotate
from glandwise_plugins.perturbations.stain_shift import STAINS, StainShift
from studies import picture, save_pyramid, scene

SPATIAL = [(Blur, 3), (Jpeg, 40), (Rotate, 33)]


def disturbed(kind, tissue, strength, seed=0, **parameters):
    return kind(**parameters).disturb_tissue(tissue, strength, np.random.default_rng(seed))


def tissue_of(rgb, mpp=(2.0, 2.0), scanned=None):
    slide = Slide(ArrayPyramid(rgb, scanned), mpp)
    return Tissue(slide, shapely.box(*slide.bounds))


def moments(tissue, mpp):
    """The centre and the variance of what is dark, in um."""
    pixels = tissue.pixels(mpp)
    darkness = (255.0 - pixels.rgb[..., 1])[pixels.mask]
    points = pixels.grid.to_um(np.argwhere(pixels.mask)[:, ::-1] + 0.5)
    centre = np.average(points, 0, darkness)
    return centre, np.average((points - centre) ** 2, 0, darkness)


@pytest.mark.parametrize("strength", [1, 7, 20])
def test_drop_glands_removes_its_share_on_average_and_each_gland_alike(strength):
    glands = Glands.from_outlines([[(n, 0), (n + 1, 0), (n, 1)] for n in range(12)])
    missed = np.ones((1000, 12))
    for seed, row in enumerate(missed):
        kept = DropGlands().disturb_glands(glands, strength, np.random.default_rng(seed))
        row[kept.centroids[:, 0].astype(int)] = 0
    assert 100 * missed.mean() == pytest.approx(strength, abs=0.35)
    assert np.ptp(missed.sum(axis=1)) == 1
    assert np.ptp(missed.mean(axis=0)) < 0.07


def test_stain_shift_scales_each_stain_and_keeps_glass():
    amounts = np.random.default_rng(0).uniform(0.4, 0.8, (40, 40, 2))
    amounts[:10] = 0
    rgb = np.rint(240 * np.exp(-amounts @ STAINS.T)).astype(np.uint8)
    given = (np.log(240 / rgb[10:]) @ hed_from_rgb)[..., :2]  # the amounts, after rounding
    seen = set()
    for seed in range(12):
        shifted = disturbed(StainShift, tissue_of(rgb), 25, seed, hue_degrees=0).pixels().rgb
        assert np.array_equal(shifted[:10], rgb[:10])
        gains = (np.log(240 / shifted[10:]) @ hed_from_rgb)[..., :2] / given
        assert np.abs(np.log(gains)) == pytest.approx(np.log(1.25), abs=0.03)
        seen.add(tuple(gains[0, 0] > 1))
    assert len(seen) == 4


def test_stain_shift_turns_a_stain_by_its_angle():
    rgb = np.full((20, 20, 3), 250, np.uint8)
    rgb[10:] = np.rint(250 * np.exp(-STAINS[:, 0]))
    density = np.log(250 / disturbed(StainShift, tissue_of(rgb), 40).pixels().rgb[-1, -1])
    cosine = density @ STAINS[:, 0] / np.linalg.norm(density) / np.linalg.norm(STAINS[:, 0])
    assert np.degrees(np.arccos(cosine)) == pytest.approx(6, abs=0.4)


@pytest.mark.parametrize(("mpp", "sigma"), [((0.5, 0.5), 2), ((0.5, 1), 2), ((2, 2), 0.7)])
def test_blur_adds_its_variance_in_um_along_both_axes(mpp, sigma):
    rgb = np.full((round(48 / mpp[1]), round(48 / mpp[0]), 3), 255, np.uint8)
    rgb[round(20 / mpp[1]) : round(28 / mpp[1]), round(20 / mpp[0]) : round(28 / mpp[0])] = 0
    tissue = tissue_of(rgb, mpp)
    (centre, before), (after_centre, after) = (
        moments(each, max(mpp)) for each in (tissue, disturbed(Blur, tissue, sigma))
    )
    assert after - before == pytest.approx(sigma**2, rel=0.06)
    assert after_centre == pytest.approx(centre)


def test_jpeg_gives_what_saving_the_whole_picture_gives():
    Image.fromarray(picture()).save(file := io.BytesIO(), "JPEG", quality=30)
    found = disturbed(Jpeg, tissue_of(picture()), 30).pixels().rgb
    assert np.array_equal(found, Image.open(file))


@pytest.mark.parametrize("quarters", [1, 2, -1])
def test_quarter_turns_only_move_pixels(quarters):
    rgb = picture()[:100]
    turned = disturbed(Rotate, tissue_of(rgb), 90 * quarters).pixels()
    assert np.array_equal(turned.rgb, np.rot90(rgb, quarters))
    assert turned.mask.all()


def test_rotate_agrees_with_scipy():
    rgb = ndimage.gaussian_filter(picture()[:150, :150], (2, 2, 0))
    turned = disturbed(Rotate, tissue_of(rgb), np.degrees(np.arctan2(3, 4))).pixels()
    expected = ndimage.rotate(rgb, np.degrees(np.arctan2(3, 4)), mode="nearest")
    assert np.abs(turned.rgb.astype(int) - expected)[turned.mask].mean() < 0.5


@pytest.mark.parametrize("mpp", [(1, 1), (0.5, 1), (1, 0.25)])
def test_pixels_outline_and_glands_turn_together(mpp):
    rgb = np.full((round(120 / mpp[1]), round(200 / mpp[0]), 3), 255, np.uint8)
    rgb[round(30 / mpp[1]) : round(40 / mpp[1]), round(120 / mpp[0]) : round(160 / mpp[0])] = 0
    tissue = Tissue(tissue_of(rgb, mpp).slide, shapely.box(100, 20, 180, 50))
    turned = disturbed(Rotate, tissue, 30)
    bar = np.array([[120, 30], [160, 30], [160, 40], [120, 40]], float)
    gland = Glands.from_outlines([Rotate().move(bar, tissue, 30)])
    assert (gland.orientations[0], gland.areas[0], turned.area) == pytest.approx((30, 400, 2400))
    assert moments(turned, 1)[0] == pytest.approx(gland.centroids[0], abs=0.05)
    assert turned.outline.centroid.coords[0] == pytest.approx(gland.centroids[0])


@pytest.mark.parametrize(("kind", "strength"), SPATIAL)
@pytest.mark.parametrize("holes", [False, True])
def test_blocks_have_no_seams(kind, strength, holes):
    scanned = np.ones((130, 171), bool)
    scanned[40:77, 50:90] = False
    tissue = tissue_of(picture()[:130, :171], (2, 1.5), scanned if holes else None)
    whole, pieces = (disturbed(kind, tissue, strength) for _ in range(2))
    pieces.slide.pyramid.block_size = lambda level: (37, 29)
    first, second = (each.slide.read(each.grid(1.5)) for each in (whole, pieces))
    assert np.array_equal(first.mask, second.mask)
    assert np.abs(first.rgb.astype(int) - second.rgb).max() <= (kind is Blur)  # float rounding


@pytest.mark.parametrize(("kind", "strength"), SPATIAL)
def test_what_was_not_scanned_stays_so_and_lends_no_colour(kind, strength):
    scanned = np.ones((80, 80), bool)
    scanned[21:50, 30:61] = False
    found = []
    for hidden in (0, 200):
        rgb = np.where(scanned[..., None], picture()[:80, :80], np.uint8(hidden))
        tissue = disturbed(kind, tissue_of(rgb, scanned=scanned), strength)
        found.append(tissue.slide.read(tissue.grid()))
    assert np.array_equal(found[0].rgb, found[1].rgb)
    assert found[0].mask.sum() == pytest.approx(scanned.sum(), rel=0.002)


@pytest.mark.parametrize(("kind", "strength"), [(Blur, 3), (Rotate, 33)])
def test_a_pyramid_is_read_at_its_coarse_level_with_the_same_result(here, kind, strength):
    rgb = scene(side=256, mpp=0.5)[0]
    expected = disturbed(kind, tissue_of(rgb, (0.5, 0.5)), strength).pixels()
    with open_slide(here / save_pyramid("a.tif", rgb, 0.5), (0.5, 0.5)) as slide:
        levels, read = set(), slide.pyramid.read
        slide.pyramid.read = lambda level, *window: levels.add(level) or read(level, *window)
        found = disturbed(kind, Tissue(slide, shapely.box(*slide.bounds)), strength).pixels()
    assert levels == {2}
    assert np.abs(found.rgb.astype(int) - expected.rgb)[found.mask].mean() < 2


@pytest.mark.parametrize(
    ("kind", "strength"), [(DropGlands, 101), (Blur, -1), (Jpeg, 0), (Jpeg, 0.8), (StainShift, -5)]
)
def test_impossible_strengths_are_refused(kind, strength):
    with pytest.raises(ValidationError, match="strengths"):
        kind(strengths=strength)
