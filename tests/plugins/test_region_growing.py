import cv2
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree

from glandwise import Tissue
from glandwise_plugins.segmenters.region_growing import RegionGrowing, peaks
from glandwise_plugins.segmenters.region_growing_kernels import grow, strongest_regions
from lumen_scenes import detected, inner, on_glass
from studies import picture, scene


def plain_growth(image, mask, row, column, reach):
    """The paper's steps, with everything worked out afresh at each. Gives strength and region."""

    def around(y, x):
        near = ((y + dy, x + dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1))
        return [pixel for pixel in near if mask[pixel]]

    region, best = [(row, column)], (0, [])
    while border := list(dict.fromkeys(q for p in region for q in around(*p) if q not in region)):
        edge = [p for p in region if set(around(*p)) & set(border)]
        strength = np.mean([image[p] for p in edge]) - np.mean([image[p] for p in border])
        if strength > best[0]:
            best = strength, list(region)
        y, x = max(border, key=lambda pixel: image[pixel])
        if max(abs(y - row), abs(x - column)) > reach:
            break
        region.append((y, x))
    return best


def small_case(seed):
    """Some have few levels, and so many ties. The mask has holes."""
    rng = np.random.default_rng(seed)
    smooth = ndimage.gaussian_filter(rng.normal(size=(14, 17)), 1.2)
    step = [1, 20, 80][seed % 3]
    image = (np.clip(128 + 60 * smooth / smooth.std(), 0, 255) // step * step).astype(np.uint8)
    mask = np.pad(rng.random((12, 15)) > 0.1, 1)
    places = rng.permutation(np.argwhere(mask))[:8]
    return image, mask, np.column_stack([places, rng.integers(0, 6, 8)])


@pytest.mark.parametrize("seed", range(12))
def test_growth_and_overlaps_agree_with_a_plain_version(seed):
    image, mask, seeds = small_case(seed)
    plain = [plain_growth(image, mask, *each) for each in seeds.tolist()]
    state, work = mask.ravel().astype(np.uint8), np.empty((3, mask.size), np.int64)
    for each, (strength, region) in zip(seeds, plain, strict=True):
        size, edge, border = grow(image.ravel(), state, 17, each, mask.size, work)
        assert [divmod(pixel, 17) for pixel in work[0, :size]] == region
        assert edge - border == pytest.approx(strength)
    taken, expected = np.zeros_like(mask), np.zeros_like(mask)
    for _, region in sorted(plain, key=lambda each: -each[0]):
        own = np.zeros_like(mask)
        for pixel in region:
            own[pixel] = True
        if not (own & taken).any():
            expected |= own & ~ndimage.binary_dilation(taken, np.ones((3, 3)))
            taken |= own
    assert expected.any()
    assert np.array_equal(strongest_regions(image, mask, mask, seeds, 1.0, 0.0) > 127, expected)


def test_peaks_agree_with_scipy():
    image = np.random.default_rng(0).integers(0, 256, (60, 70), np.uint8)
    total, weight = (
        ndimage.gaussian_filter(each, 2, mode="constant") for each in (image / 1, np.ones((60, 70)))
    )
    tops = total / weight == ndimage.maximum_filter(total / weight, 3)
    assert np.array_equal(peaks(image, np.ones((60, 70), bool), 2), np.argwhere(tops))


def test_a_flat_plateau_is_one_seed_and_a_terrace_none():
    image = np.full((90, 200), 100, np.uint8)
    image[:, 100:] = 255
    [(_, column)] = peaks(image, np.ones(image.shape, bool), 3)
    assert column > 100


@pytest.mark.parametrize("angle", [0, 25, 70, 130])
@pytest.mark.parametrize("shift", [0, 3, 5])
def test_outlines_are_finer_than_the_pixels(angle, shift):
    rgb = np.full((400, 400, 3), (200, 110, 180), np.uint8)
    cv2.ellipse(rgb, (200 + shift, 200), (60, 30), -angle, 0, 360, (246, 246, 246), -1)
    found = RegionGrowing().segment(Tissue.from_array(rgb, 1))
    assert found.areas == pytest.approx([np.sum(rgb[..., 1] == 246)], rel=0.05)
    assert found.centroids[0] == pytest.approx([200.5 + shift, 200.5], abs=1)
    assert abs((found.orientations[0] - angle + 90) % 180 - 90) < 2
    assert found.perimeters[0] == pytest.approx(293, rel=0.04)


def test_a_lumen_at_the_image_edge_grows_along_it():
    rgb = np.full((200, 200, 3), (200, 110, 180), np.uint8)
    cv2.circle(rgb, (100, 20), 40, (255, 255, 255), -1)
    found = RegionGrowing().segment(Tissue.from_array(rgb, 2))
    assert found.areas == pytest.approx([4 * np.sum(rgb[..., 1] == 255)], rel=0.05)


def test_simulated_lumens_are_found_with_their_areas():
    rgb, truth = scene(3, 400, 2.0, 0)
    tissue = Tissue.from_array(rgb, 2)
    found, whole = RegionGrowing().segment(tissue), inner(truth, tissue)
    distances, match = KDTree(found.centroids).query(whole.centroids)
    assert 10 < len(whole) <= len(found) <= len(truth)
    assert distances.max() < 2
    assert found.areas[match] == pytest.approx(whole.areas, rel=0.15)


def test_a_core_on_glass_has_the_glands_that_it_has_without():
    alone, mounted = detected(picture()), detected(on_glass(picture(), 100, 255))
    first, second = inner(RegionGrowing().segment(alone), alone), RegionGrowing().segment(mounted)
    assert len(first) > 10
    assert KDTree(second.centroids - 200).query(first.centroids)[0].max() < 0.5
