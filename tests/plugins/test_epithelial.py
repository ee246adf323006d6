import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

from glandwise import Glands, Tissue
from glandwise.simulation.cohort import SITES
from glandwise.simulation.layout import lay_out
from glandwise.simulation.staining import Laboratory, paint_tissue
from glandwise_plugins.segmenters.epithelial import Epithelial
from glandwise_plugins.segmenters.kmeans import KMeans
from glandwise_plugins.segmenters.stain_levels import StainLevels
from glandwise_plugins.segmenters.walls import Walls
from lumen_scenes import detected, inner, noisy, on_glass
from studies import DATA, needs_data, picture

GLASS, STROMA, CYTOPLASM, NUCLEUS = (246,) * 3, (225, 130, 190), (190, 130, 195), (85, 55, 140)
LABORATORIES = SITES | {
    "faded": Laboratory((0.26, 0.29, 0.11), (0.04, 0.32, 0.12)),
    "blue": Laboratory((1.0, 1.1, 0.4), (0.05, 0.4, 0.15), glass=215),
}


def ring_of_nuclei(rgb, centre, radius, spacing=8):
    for turn in np.arange(0, 2 * np.pi, spacing / radius):
        place = np.rint(np.add(centre, (radius * np.cos(turn), radius * np.sin(turn))))
        cv2.circle(rgb, place.astype(int).tolist(), 3, NUCLEUS, -1)


def gland(rgb, centre, lumen):
    cv2.circle(rgb, centre, lumen + 20, CYTOPLASM, -1)
    ring_of_nuclei(rgb, centre, lumen + 14)
    cv2.circle(rgb, centre, lumen, GLASS, -1)


def stroma(side=400):
    fibres = 12 * np.sin(np.arange(side) * 0.9)[:, None, None]
    return np.clip(noisy(STROMA, 2, side) + fibres, 0, 255).astype(np.uint8)


def test_only_the_lumen_is_kept_of_five_clear_spaces():
    rgb = stroma()
    cv2.ellipse(rgb, (100, 100), (62, 62), 0, 0, 170, GLASS, -1)  # a retraction gap
    gland(rgb, (100, 100), 30)
    cv2.ellipse(rgb, (300, 60), (60, 5), 0, 0, 360, GLASS, -1)  # a cleft
    cv2.circle(rgb, (300, 200), 30, GLASS, -1)  # a vessel
    ring_of_nuclei(rgb, (300, 200), 33, spacing=40)
    cv2.fillPoly(rgb, [np.array([(40, 300), (200, 280), (150, 350)])], GLASS)  # a tear
    tissue = Tissue.from_array(rgb, 1)
    assert len(KMeans().segment(tissue)) == 5
    found = Epithelial().segment(tissue)
    assert found.areas == pytest.approx([np.pi * 30**2], rel=0.05)
    assert found.centroids[0] == pytest.approx([100.5, 100.5], abs=0.5)


def test_a_lumen_is_parted_from_a_tear_that_it_joins_through_a_pale_cell():
    rgb = stroma()
    rgb[120:280, 140:390] = GLASS
    gland(rgb, (100, 200), 30)
    rgb[195:205, 130:152] = 222, 205, 228
    tissue = Tissue.from_array(rgb, 1)
    assert len(Epithelial(empty_density=0.4).segment(tissue)) == 0
    assert Epithelial().segment(tissue).areas == pytest.approx([np.pi * 30**2], rel=0.1)


def test_isotropy_tells_fibres_in_any_direction_from_grain():
    y, x = np.mgrid[:100, :100]
    square = Glands.from_outlines([[(70, 70), (80, 70), (80, 80), (70, 80)]])

    def isotropy(texture):
        rgb = (np.array(STROMA) + texture[..., None]).astype(np.uint8)
        rgb[:10] = GLASS
        tissue = Tissue.from_array(rgb, 1.5)
        return Walls(tissue.pixels(1.5), StainLevels(tissue.sample(5000)), 200).isotropy(square)[0]

    for turn in (0, 0.5, 0.8, 2):
        assert isotropy(20 * np.sin(x * np.cos(turn) + y * np.sin(turn))) < 0.05
    assert isotropy(np.random.default_rng(0).uniform(-20, 20, x.shape)) > 0.84


@pytest.mark.parametrize("laboratory", LABORATORIES)
@pytest.mark.parametrize("severity", [0, 2])
def test_simulated_lumens_are_found_under_any_stain(laboratory, severity):
    rng = np.random.default_rng(5)
    glands = lay_out(severity, 600, rng)
    tissue = Tissue.from_array(paint_tissue(glands, 400, 1.5, LABORATORIES[laboratory], rng), 1.5)
    truth = inner(Glands.from_outlines(each.lumen for each in glands), tissue)
    truth, found = truth.select(truth.areas > 300), Epithelial().segment(tissue)
    distances, match = KDTree(found.centroids).query(truth.centroids)
    assert 8 < len(truth) <= len(found) <= len(glands)
    assert np.mean(distances < 2) > 0.95
    loss = 0.25 if LABORATORIES[laboratory].blur_um > 2 else 0.1  # blur eats into small lumens
    assert 1 - loss < np.median(found.areas[match] / truth.areas) < 1.1


@pytest.mark.parametrize(("margin", "glass"), [(39, 246), (151, 255), (300, 232)])
def test_a_core_on_glass_has_the_whole_glands_that_it_has_without(margin, glass):
    """A lumen that opens onto a patch's border is a cut gland, but onto glass it is a bay."""
    alone, mounted = detected(picture()), detected(on_glass(picture(), margin, glass))
    first, second = Epithelial().segment(alone), Epithelial().segment(mounted)
    assert len(inner(second, mounted)) == pytest.approx(len(inner(first, alone)), abs=2)
    whole = inner(first, alone)
    distances, match = KDTree(second.centroids - 2 * margin).query(whole.centroids)
    assert distances.max() < 1
    assert second.areas[match] == pytest.approx(whole.areas, rel=0.05)


@needs_data
@pytest.mark.parametrize("name", ["r00", "r13"])
def test_a_real_region_keeps_its_glands_on_glass_and_when_it_fades(name):
    rgb = cv2.imread(DATA / "prostate_regions" / f"{name}.jpg", cv2.IMREAD_COLOR_RGB)
    faded = (255 * (rgb / 255) ** 0.6).round().astype(np.uint8)
    regions = (detected(each, 0.5) for each in (rgb, on_glass(rgb, 501), faded))
    alone, *others = (inner(Epithelial().segment(region), region) for region in regions)
    for other in others:
        assert len(other) == pytest.approx(len(alone), rel=0.1)
        assert np.sum(other.areas) == pytest.approx(np.sum(alone.areas), rel=0.1)
