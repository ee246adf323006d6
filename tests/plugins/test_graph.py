import math
from collections import Counter

import numpy as np
import pytest
import shapely
from pydantic import ValidationError
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

import feature_oracles as plain
from feature_scenes import assert_same, glands_at, lattice, ragged_outline, region, xy
from glandwise_plugins.features.graph import Graph


def graph(points, outline=None, **parameters):
    return Graph(**parameters).extract(region(outline), glands_at(points))


def test_names_follow_lees_families():
    prefixes = Counter(feature.name.split("_")[0] for feature in Graph().features())
    assert [prefixes[p] for p in ("voronoi", "delaunay", "mst", "density")] == [12, 8, 4, 24]


@pytest.mark.parametrize("count", [40, 1200])
@pytest.mark.parametrize("outline", [shapely.box(0, 0, 1500, 1500), ragged_outline(1500)])
def test_agrees_with_scipy_and_shapely(count, outline):
    points = np.random.default_rng(count).uniform(0, 1500, (count, 2))
    expected = plain.graph(points, outline)
    assert len(expected) == 51
    assert_same(graph(points, outline), expected)


def test_a_pinhole_removes_the_cell_and_the_triangle_round_it():
    rng = np.random.default_rng(0)
    points, holes = rng.uniform(0, 1500, (900, 2)), shapely.points(rng.uniform(0, 1500, (40, 2)))
    outline = shapely.box(0, 0, 1500, 1500) - shapely.union_all(shapely.buffer(holes, 0.5))
    assert_same(graph(points, outline), plain.graph(points, outline))


@pytest.mark.parametrize("radians", [0, 0.1, 0.7, np.pi / 4])
def test_a_square_grid(radians):
    points = xy(lattice(30, 20) @ [1, 1j] * np.exp(1j * radians)) + 31_234.5
    expected = {
        "voronoi_area_mean": 1e4,
        "voronoi_area_sd": 0,
        "voronoi_area_disorder": 0,
        "voronoi_perimeter_mean": 400,
        "voronoi_chord_mean": 100 * (4 + 2 * math.sqrt(2)) / 6,
        "voronoi_chord_min_max": math.sqrt(0.5),
        "delaunay_side_mean": 100 * (2 + math.sqrt(2)) / 3,
        "delaunay_area_mean": 5000,
        "delaunay_area_sd": 0,
        "mst_edge_mean": 100,
        "mst_edge_sd": 0,
        "cell_area_total": 28 * 18 * 1e4,
        "cells_per_area": 1e-4,
        "density_within_80um_mean": 0,
        "density_within_80um_disorder": 0,
        "density_within_100um_mean": 2 * (29 * 20 + 30 * 19) / 600,
    }
    values = graph(points)
    assert_same(values, expected)
    assert values["voronoi_area_min_max"] == values["delaunay_area_min_max"] == 1


def test_cells_that_touch_the_edge_are_within():
    values = graph(lattice(6, 6) + 0.1, shapely.box(50.1, 50.1, 450.1, 450.1))
    assert values["cell_area_total"] == pytest.approx(16e4)


def test_a_ring_of_glands_round_one():
    ring = xy(100 * np.exp(2j * np.pi * np.arange(12) / 12))
    assert_same(graph(ring), {"delaunay_area_mean": 3e4 / 10, "cell_area_total": math.nan})
    area = 12 * 50**2 * math.tan(np.pi / 12)
    assert_same(graph([*ring, (0, 0)]), {"voronoi_area_mean": area, "voronoi_area_sd": math.nan})


def test_glands_at_one_place_share_a_cell_and_a_zero_edge():
    points = np.random.default_rng(1).uniform(0, 500, (30, 2))
    single, double = graph(points), graph([*points, *points[:10] + 1e-12])
    assert_same(double, {n: v for n, v in single.items() if n.startswith(("voronoi", "delaunay"))})
    expected = {"mst_edge_mean": single["mst_edge_mean"] * 29 / 39, "mst_edge_min_max": 0}
    assert_same(double, expected | {"gland_count": 40})
    assert graph([(5, 5)] * 4)["density_within_20um_mean"] == 3


@pytest.mark.parametrize("wobble", [0, 1e-10, 1e-7, 1e-5, 1e-4, 1e-3, 1e-1])
def test_glands_on_or_near_one_line_have_their_spanning_tree(wobble):
    rng = np.random.default_rng(2)
    points = xy((rng.uniform(0, 2000, 80) + 1j * rng.normal(0, wobble, 80)) * np.exp(0.4j))
    tree = minimum_spanning_tree(squareform(pdist(points))).data
    assert_same(graph(points), plain.summarised({"mst_edge": tree}, "mean sd min_max"))


def test_what_too_few_glands_leave_undefined():
    values = graph([(0, 0), (30, 0), (70, 0), (100, 0)])
    for name, value in values.items():
        undefined = ("voronoi", "delaunay", "cell", "density_nearest_5", "density_nearest_7")
        assert math.isnan(value) == name.startswith(undefined), name
    assert values["density_nearest_3_mean"] == pytest.approx(170)


def test_cut_glands_count():
    points = np.random.default_rng(3).uniform(0, 500, (30, 2))
    assert_same(Graph().extract(region(), glands_at(points, cut=[True] * 30)), graph(points))


def test_parameters_name_the_columns():
    values = graph([(0, 0), (10, 0), (30, 0)], nearest=[1], radii_um=[12.5])
    assert_same(values, {"density_nearest_1_mean": 40 / 3, "density_within_12p5um_mean": 2 / 3})
    with pytest.raises(ValidationError, match="each value once"):
        Graph(radii_um=[20, 20.0])
