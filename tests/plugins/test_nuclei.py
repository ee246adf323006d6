import numpy as np
import pytest
import shapely
from skimage.measure import regionprops

from glandwise import Objects, Tissue
from glandwise_plugins.features.nuclei import appearance, arrangement
from glandwise_plugins.features.nuclei.family import Nuclei
from glandwise_plugins.stains import Stains
from nuclei_scenes import RAGGED, ellipses, glands_and_nuclei, inked_outside, stroma_with

measure = Nuclei().extract


def glass(side=400, outline=None):
    return Tissue.from_array(np.full((side // 4, side // 4, 3), 250, np.uint8), 4.0, outline)


def scene(outline=None):
    rgb, nuclei = glands_and_nuclei()
    return Tissue.from_array(rgb, 1.0, outline), nuclei.within(outline) if outline else nuclei


def assert_alike(found, expected, **tolerance):
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, err_msg=name, **tolerance)


def test_an_ellipse_has_its_closed_forms():
    found = measure(glass(), ellipses([(100, 100)], 6, 3, degrees=25, corners=720))
    perimeter = np.pi * (27 - np.sqrt(21 * 15))  # Ramanujan's
    irregularity = perimeter**2 / (4 * np.pi * 18 * np.pi)
    expected = {"area": 18 * np.pi, "width": 6, "elongation": 0.5, "irregularity": irregularity}
    assert_alike(found, expected, rtol=1e-4)


def test_chromatin_is_what_scikit_image_finds():
    tissue, nuclei = scene()
    found, stains, pixels = measure(tissue, nuclei), Stains.measure(tissue), tissue.pixels(1.0)
    red, green = stains.red[pixels.rgb[..., 0]], stains.green[pixels.rgb[..., 1]]
    haematoxylin = (red - 0.7 * stains.eosin_hue * green) / stains.dark
    patches = regionprops(nuclei.labels(pixels.grid), haematoxylin)
    patches = [patch for patch in patches if patch.area >= 4]
    which = [patch.label - 1 for patch in patches]
    means, sds = np.array([(each.intensity_mean, each.intensity_std) for each in patches]).T
    assert len(which) > 300
    np.testing.assert_allclose(found["darkness"][which], means, atol=0.004)
    np.testing.assert_allclose(found["unevenness"][which], sds / means, atol=0.004)


def test_a_hollow_nucleus_has_its_stain_in_the_margin():
    rows, columns = np.indices((100, 100)) + 0.5
    rgb = np.full((100, 100, 3), (235, 170, 210), np.uint8)
    for x, hole in ((30, 0), (70, 8 / 2**0.5)):
        radius = np.hypot(columns - x, rows - 50)
        rgb[(hole < radius) & (radius < 8)] = 60, 40, 130
    found = measure(Tissue.from_array(rgb, 1.0), ellipses([(30, 50), (70, 50)], 7.9, 7.9))
    np.testing.assert_allclose(found["margination"], [0.5, 1], atol=0.04)
    np.testing.assert_allclose(found["unevenness"], [0, 1], atol=0.06)


@pytest.mark.parametrize(("degrees", "along"), [(30, 1), (120, -1)])
def test_a_row_has_its_closed_forms(degrees, along):
    steps = np.arange(-10, 11)[:, None] * 8 * np.array([3**0.5 / 2, 0.5])
    found = measure(glass(), ellipses(200 + steps, 3, 1.5, degrees))
    count, stretch = 2 * (1 - 0.4**2) + 2 * (1 - 0.8**2), (9 - 2.25) / (9 + 2.25)
    middle = {name: values[10] for name, values in found.items() if np.ndim(values)}
    expected = {"spacing": 8, "neighbours": count, "chain": count / (count + 1), "piling": 0}
    expected |= {
        "one_sidedness": 0,
        "alignment": stretch**2,
        "lengthwise": (1 + along * stretch) / 2,
    }
    assert_alike(middle, expected, atol=1e-9)
    assert found["one_sidedness"][0] == pytest.approx(count / (count + 2))
    assert middle["band_8um"] == pytest.approx(1, abs=0.03)


def test_neighbours_are_those_of_a_plain_search():
    tissue, nuclei = scene()
    found = measure(tissue, nuclei)
    distances = np.linalg.norm(nuclei.centroids[:, None] - nuclei.centroids, axis=2)
    np.fill_diagonal(distances, np.inf)
    weights = np.maximum(1 - (distances / 20) ** 2, 0)
    expected = {"spacing": np.minimum(distances.min(1), 20), "neighbours": weights.sum(1)}
    from_edge = 200 - abs(nuclei.centroids - 200).max(axis=1)
    for name, values in expected.items():
        np.testing.assert_allclose(found[name][from_edge > 15], values[from_edge > 15])
        assert np.isnan(found[name][from_edge < 6]).all()


@pytest.mark.parametrize("scale", [8, 16, 32])
def test_densities_are_sums_of_gaussians(scale):
    nuclei = glands_and_nuclei()[1].moved(lambda points: points + 300)
    found, places = measure(glass(1000), nuclei), nuclei.centroids @ [1, 1j]

    def sums(sigma):
        steps = (places[:, None] - places) / sigma
        weights = np.exp(-(abs(steps) ** 2) / 2) * 1e6 / (2 * np.pi * sigma**2)
        return [abs((weights * steps**power).sum(axis=1)) for power in range(3)]

    (density, slope, bend), district = sums(scale), sums(64)[0]
    np.testing.assert_allclose(found[f"clumping_{scale}um"], density / district, rtol=0.02)
    np.testing.assert_allclose(
        found[f"crowding_{scale}um"], density - district, atol=0.03 * density.max()
    )
    np.testing.assert_allclose(found[f"border_{scale}um"], slope / density, atol=0.02)
    np.testing.assert_allclose(found[f"band_{scale}um"], bend / density, atol=0.08)


def test_the_edge_of_the_region_is_no_border_of_the_tissue():
    tissue = glass(outline=RAGGED)
    lattice = tissue.grid(4).to_um(np.argwhere(tissue.mask(4))[:, ::-1] + 0.5)
    found = measure(tissue, ellipses(lattice, 1, 1, corners=8))
    for scale in (8, 16, 32):
        np.testing.assert_allclose(found[f"clumping_{scale}um"], 1, atol=0.01)
        assert np.nanmax([found[f"border_{scale}um"], found[f"band_{scale}um"]]) < 0.02


def test_a_nucleus_at_the_edge_of_a_wide_lumen_lines_it():
    rgb = np.full((400, 400, 3), 250, np.uint8)
    rgb[:, :200] = 220, 140, 200
    found = measure(Tissue.from_array(rgb, 1.0), ellipses([(200, 200), (40, 200)]))
    for scale in (16, 32):
        np.testing.assert_allclose(found[f"pallor_{scale}um"], [0.5, 0], atol=0.01)
        np.testing.assert_allclose(found[f"lining_{scale}um"], [(2 / np.pi) ** 0.5, 0], atol=0.02)
    assert found["density"] == pytest.approx(2 / 0.08)
    assert found["cover"] == pytest.approx(2 * 16 * np.pi / 80_000, rel=0.01)


def test_tiles_and_pixels_outside_change_nothing(monkeypatch):
    rgb, nuclei = glands_and_nuclei(side=1200)
    outline = shapely.transform(RAGGED, lambda points: 3 * points)
    tissue, nuclei = Tissue.from_array(rgb, 1.0, outline), nuclei.within(outline)
    whole = measure(tissue, nuclei)
    assert_alike(measure(inked_outside(rgb, outline), nuclei), whole, rtol=0)
    monkeypatch.setattr(appearance, "TILE", 170)
    monkeypatch.setattr(arrangement, "TILE", 7)
    tiled = measure(tissue, nuclei)
    for name, values in whole.items():  # the maps have single precision
        atol = 1e-5 * np.nanmax(np.abs(values))
        np.testing.assert_allclose(tiled[name], values, atol=atol, err_msg=name)


def test_the_size_of_the_region_and_fading_change_little():
    tissue, nuclei = scene()
    rgb, expected = tissue.pixels(1.0).rgb, Nuclei().summarise(tissue, nuclei.whole)
    copies = [
        nuclei.whole.moved(lambda p, by=by: p + 400 * np.array(by)) for by in np.ndindex(3, 3)
    ]
    large = Tissue.from_array(np.tile(rgb, (3, 3, 1)), 1.0)
    assert Nuclei().summarise(large, Objects.joined(copies)) == pytest.approx(expected, 0.15, 0.01)
    faded = Tissue.from_array(np.round(246 * (rgb / 246) ** 0.6).astype(np.uint8), 1.0)
    assert Nuclei().summarise(faded, nuclei.whole) == pytest.approx(expected, 0.1, 0.01)


def test_what_is_not_defined_is_missing():
    none = Nuclei().summarise(scene()[0], Objects.from_outlines([]))
    assert {name: value for name, value in none.items() if not np.isnan(value)} == {
        "density": 0,
        "cover": 0,
    }
    alone = measure(stroma_with(one := ellipses([(200, 200)])), one)
    assert np.isnan([alone[name] for name in ("alignment", "lengthwise")]).all()
    unstained = measure(glass(), one)
    assert np.isnan([unstained["density"], *unstained["darkness"], *unstained["pallor_16um"]]).all()


def test_other_programs_outlines_may_overlap_and_be_concave():
    tissue, nuclei = scene()
    comb = shapely.union_all([shapely.box(100 + 4 * n, 100, 102 + 4 * n, 110) for n in range(40)])
    comb = Objects.from_polygons([comb | shapely.box(100, 110, 258, 112)])
    found = measure(tissue, Objects.joined([nuclei, nuclei, comb]))["darkness"]
    np.testing.assert_array_equal(found[:-1], np.tile(measure(tissue, nuclei)["darkness"], 2))
    pixels = tissue.pixels(1.0)
    red, green, _ = pixels.rgb[comb.labels(pixels.grid) > 0].T
    levels = Stains.measure(tissue).nuclear_table[red, green]
    assert found[-1] == pytest.approx(levels.mean() * 2 / 255)
