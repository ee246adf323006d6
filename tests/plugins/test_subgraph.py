import math
import tracemalloc

import numpy as np
import pytest
from scipy.sparse import diags_array
from scipy.sparse.csgraph import dijkstra

import feature_oracles as plain
from feature_scenes import assert_same, glands_at, lattice, region, xy
from glandwise import RegionError
from glandwise_plugins.features.cga import Cga
from glandwise_plugins.features.links import components
from glandwise_plugins.features.paths import shortest_paths
from glandwise_plugins.features.subgraph import Subgraph

rng = np.random.default_rng(0)
TURNS = np.sqrt(np.arange(30, 900.0))
LAYOUTS = {
    "dense": rng.uniform(0, 2000, (700, 2)),
    "barely_connected": rng.uniform(0, 6000, (1400, 2)),
    "strip": rng.uniform(0, (20_000, 200), (900, 2)),
    "spiral": xy(90 * TURNS * np.exp(2j * TURNS)),
    "ring": xy(5000 * np.exp(2j * np.pi * np.arange(500) / 500)),
    "grid": lattice(30, 30, 70.1),
    "double_grid": np.tile(lattice(12, 12, 128), (2, 1)),
    "heap": np.zeros((200, 2)),
}


def subgraph(points, **parameters):
    return Subgraph(**parameters).extract(region(), glands_at(points))


@pytest.mark.parametrize("link", [70, 130, 200])
def test_agrees_with_networkx(link):
    points = np.random.default_rng(link).uniform(0, 1700, (250, 2))
    expected = plain.subgraph(points, link)
    assert len(expected) == 26
    assert_same(subgraph(points, link_um=link), expected)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("percentile", [1, 90, 100])
def test_every_glands_paths_agree_with_scipy(layout, percentile):
    glands = glands_at(LAYOUTS[layout])
    links = glands.neighbours(200)
    rows = [np.sort(row[np.isfinite(row)]) for row in dijkstra(links)]
    ranks = [math.ceil(percentile * (len(row) - 1) / 100) for row in rows]
    expected = [(row[-1], row[rank], row.sum()) for row, rank in zip(rows, ranks, strict=True)]
    paths = shortest_paths(links, components(glands, 200), glands.centroids, percentile)
    np.testing.assert_allclose(np.transpose(paths), expected, rtol=1e-12)


def test_a_chain_and_an_isolated_gland():
    expected = {
        "edges": 10,
        "diameter": 1500,
        "radius": 750,
        "diameter_90": 1350,
        "path_length_mean": 150 * 12 / 3,
        "clustering_c": 0,
        "clustering_d": (2 + 9 * 2 / 3) / 12,
        "components": 2,
        "isolated_count": 1,
        "end_count": 2,
        "central_count": 1,
        "edge_length_sd": 0,
        "edge_length_skewness": math.nan,
    }
    assert_same(subgraph([*lattice(11, 1, 150) + 0.1, (5000, 5000)]), expected)


def test_every_gland_of_a_ring_is_central():
    assert subgraph(LAYOUTS["ring"] + 20_000.1)["central_share"] == 1


def test_glands_at_one_place_are_linked():
    points = np.array([(0, 0), (0, 0), (0, 0), (128, 0), (1024, 0), (1024, 0)], float)
    assert_same(subgraph(points), plain.subgraph(points, 200))


def test_without_links_paths_are_undefined():
    values = subgraph(lattice(3, 3, 200) + 0.1)
    undefined = ("diameter", "radius", "path_length", "clustering_e", "edge_length")
    assert all(math.isnan(value) == name.startswith(undefined) for name, value in values.items())
    assert_same(values, {"edges": 0, "eccentricity_mean": 0, "central_count": 0, "components": 9})


def test_memory_is_far_below_one_number_a_pair():
    glands = glands_at(lattice(60, 60, 150))
    subgraph(lattice(3, 3))
    tracemalloc.start()
    Subgraph().extract(region(), glands)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(glands) ** 2


def test_crowded_objects_are_refused_unless_they_are_few_or_linked_closely():
    nuclei = lattice(50, 50, 18)
    with pytest.raises(RegionError, match=r"2,500 objects have about 3\d\d links each.*of 150"):
        subgraph(nuclei)
    assert subgraph(nuclei, link_um=20)["edges"] == 2 * 50 * 49
    assert subgraph(np.zeros((200, 2)))["degree_mean"] == 199


def test_links_that_would_not_fit_in_memory_are_refused():
    with pytest.raises(RegionError, match=r"about 7,999 links each .* limit of 5,000"):
        Cga().extract(region(), glands_at(lattice(100, 80, 1)))


def test_a_component_whose_paths_would_take_too_long_is_refused():
    count, offsets = 600_000, [-3, -2, -1, 1, 2, 3]
    chain = diags_array([1.0] * 6, offsets=offsets, shape=(count, count), format="csr")
    with pytest.raises(RegionError, match=r"600,000 of its objects are connected.*1\.1e\+12"):
        shortest_paths(chain, np.zeros(count, np.int64), np.zeros((count, 2)), 90)
