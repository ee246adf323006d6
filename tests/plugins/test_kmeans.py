import cv2
import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree
from sklearn.cluster import KMeans as Lloyd

from glandwise import Tissue
from glandwise.usable.usable import NoTissue
from glandwise_plugins.segmenters.kmeans import KMeans, colour_centres
from glandwise_plugins.segmenters.kmeans_kernels import nearest_to_last
from lumen_scenes import detected, inner, noisy, on_glass
from studies import DATA, needs_data, picture, scene


def test_centres_are_a_fixed_point_of_scikit_learn():
    colours = Tissue.from_array(picture(), 2).sample(10_000)
    centres = colour_centres(colours, 4)
    theirs = Lloyd(4, init=centres, n_init=1, tol=0).fit(colours.astype(float))
    assert centres == pytest.approx(theirs.cluster_centers_)
    nearest = theirs.predict(picture().reshape(-1, 3).astype(float)).reshape(256, 256)
    ours = nearest_to_last(picture(), Tissue.from_array(picture(), 2).mask(), centres, 1.0, 0.0)
    assert np.array_equal(ours > 0, nearest == 3)


@pytest.mark.parametrize("seed", range(10))
def test_the_pixel_rule_agrees_with_a_plain_one(seed):
    rng = np.random.default_rng(seed)
    tissue = Tissue.from_array(
        rng.integers(0, 256, (200, 200, 3), np.uint8), 2, shapely.box(0, 0, 400, 399)
    )
    pixels, centres, saturation, green = (
        tissue.pixels(),
        rng.uniform(0, 255, (4, 3)),
        rng.uniform(0.3, 1),
        rng.uniform(0, 99),
    )
    rgb = pixels.rgb.astype(float)
    expected = np.linalg.norm(rgb[..., None, :] - centres, axis=3).argmin(axis=2) == 3
    expected &= (np.ptp(rgb, axis=2) <= saturation * rgb.max(axis=2)) & (rgb[..., 1] >= green)
    assert np.array_equal(
        nearest_to_last(pixels.rgb, pixels.mask, centres, saturation, green) > 0,
        expected & pixels.mask,
    )


@pytest.mark.parametrize(("severity", "mpp"), [(0, 2.0), (1, 0.7), (2, 1.5)])
def test_known_lumens_are_found_with_their_areas(severity, mpp):
    rgb, truth = scene(3, int(700 / mpp), mpp, severity)
    tissue = Tissue.from_array(rgb, mpp)
    found = KMeans().segment(tissue)
    inner = truth.select((truth.share(tissue.at_edge(truth.points)) == 0) & (truth.areas > 200))
    distances, match = KDTree(found.centroids).query(inner.centroids)
    assert len(inner) > 10
    assert len(found) <= len(truth)
    assert distances.max() < 2
    assert np.median(found.areas[match] / inner.areas) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    "colour", [(255, 255, 255), (244, 243, 246), (228, 222, 235), (200, 200, 195)]
)
@pytest.mark.parametrize("sd", [0, 2, 6])
def test_blank_glass_has_no_tissue(colour, sd):
    with pytest.raises(NoTissue):
        detected(noisy(colour, sd))


def test_a_small_lumen_with_tinted_secretion_is_found():
    rgb = noisy((190, 100, 175), 3)
    rgb[20:120, 20:280] = 235, 185, 223
    rgb[200:205, 200:205] = 235, 185, 223
    assert len(KMeans().segment(Tissue.from_array(rgb, 2))) == 2


@pytest.mark.parametrize(("margin", "glass"), [(40, 246), (151, 255), (300, 232)])
def test_a_core_on_glass_has_the_whole_glands_that_it_has_without(margin, glass):
    """A lumen that opens onto a patch's border is a cut gland, but onto glass it is a bay."""
    alone, mounted = detected(picture()), detected(on_glass(picture(), margin, glass))
    first, second = KMeans().segment(alone), KMeans().segment(mounted)
    bays = first.areas.sum() - inner(first, alone).areas.sum()
    assert mounted.area == pytest.approx(alone.area - bays, rel=0.02)
    assert len(inner(second, mounted)) == pytest.approx(len(inner(first, alone)), abs=2)
    whole = inner(first, alone)
    distances, match = KDTree(second.centroids - 2 * margin).query(whole.centroids)
    assert distances.max() < 0.5
    assert second.areas[match] == pytest.approx(whole.areas, rel=0.05)


def test_holes_are_filled_and_hide_what_lies_in_them():
    rgb = noisy((220, 130, 190), 3)
    for radius, colour in [(60, (250,) * 3), (25, (200, 100, 170)), (10, (250,) * 3)]:
        cv2.circle(rgb, (150, 150), radius, colour, -1)
    assert KMeans().segment(detected(rgb)).areas == pytest.approx([np.pi * 120**2], rel=0.02)


def test_a_web_of_pale_stroma_is_no_gland():
    rgb = noisy((220, 130, 190), 3)
    rgb[20:26, 20:280] = 250
    for x in range(20, 275, 12):
        rgb[20:200, x : x + 6] = 250
    assert len(KMeans().segment(detected(rgb))) == 0
    assert len(KMeans(max_raggedness=1000).segment(detected(rgb))) == 1


def test_the_glass_between_two_cores_and_ink_are_no_tissue():
    core = on_glass(noisy((220, 130, 190), 3, 200), 50)
    slide = np.hstack([core, core])
    slide[:30, :300], slide[:30, 300:], slide[-30:] = (40, 80, 180), (30, 140, 90), (20, 20, 22)
    assert detected(slide).area == pytest.approx(2 * 400**2, rel=0.01)


@needs_data
@pytest.mark.parametrize("name", ["r00", "r06", "r13"])
def test_a_real_region_keeps_its_glands_on_glass(name):
    rgb = cv2.imread(DATA / "prostate_regions" / f"{name}.jpg", cv2.IMREAD_COLOR_RGB)
    regions = (detected(each, 0.5) for each in (rgb, on_glass(rgb, 501)))
    alone, mounted = (inner(KMeans().segment(region), region) for region in regions)
    assert len(mounted) == pytest.approx(len(alone), rel=0.1)
    assert np.sum(mounted.areas) == pytest.approx(np.sum(alone.areas), rel=0.1)
