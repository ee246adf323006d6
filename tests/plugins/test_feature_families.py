"""What holds for all families."""

import math
import re
import subprocess
import sys

import numpy as np
import pytest
import shapely

from feature_scenes import (
    assert_same,
    blob,
    ellipse,
    glands_at,
    lattice,
    ragged_outline,
    region,
    xy,
)
from glandwise import Glands, Tissue
from glandwise.measuring import features_of
from glandwise_plugins.features.alignment import Alignment
from glandwise_plugins.features.cga import Cga
from glandwise_plugins.features.graph import Graph
from glandwise_plugins.features.haralick import Haralick
from glandwise_plugins.features.shape import GlandShape
from glandwise_plugins.features.size import Size
from glandwise_plugins.features.subgraph import Subgraph

COUNTS = {Graph: 51, GlandShape: 100, Cga: 39, Subgraph: 26, Haralick: 26, Size: 22, Alignment: 7}
OF_GLANDS = [Graph, GlandShape, Cga, Subgraph, Size, Alignment]
PLACES = {
    "none": [],
    "one": [(50, 50)],
    "two": [(50, 50), (90, 80)],
    "twins": [(50, 50)] * 2,
    "heap": [(50, 50)] * 9,
    "row": [(50 + 30 * n, 50) for n in range(9)],
    "diagonal": [(50 + 30 * n, 50 + 70 * n) for n in range(9)],
    "grid": lattice(10, 10),
    "double_grid": np.tile(lattice(8, 8, 50) + 25, (2, 1)),
    "holey_grid": np.random.default_rng(0).permutation(lattice(26, 26, 40))[:300],
    "scatter": np.random.default_rng(1).uniform(0, 1000, (60, 2)),
}


def outlines_at(places):
    rng = np.random.default_rng(2)
    outlines = [blob(rng) if n % 3 else ellipse(degrees=10 * n) for n in range(len(places))]
    centroids = Glands.from_outlines(outlines).centroids
    return [o - c + p for o, c, p in zip(outlines, centroids, places, strict=True)]


def mapped(family, places, function, rng=None):
    outlines, cut = outlines_at(places), np.arange(len(places)) % 7 == 6
    outlines = [function(outline) for outline in outlines]
    if rng:
        order = rng.permutation(len(outlines))
        outlines = [
            np.roll(outlines[n], rng.integers(24), 0)[:: rng.choice([1, -1])] for n in order
        ]
        cut = cut[order]
    tissue = region(shapely.transform(ragged_outline(1000), function))
    return family.summarise(tissue, Glands.from_outlines(outlines, cut))


@pytest.mark.parametrize("family", COUNTS)
@pytest.mark.parametrize("places", PLACES)
def test_a_family_gives_exactly_its_declared_features(family, places):
    tissue = Tissue.from_array(np.zeros((20, 20, 3), np.uint8), 8, shapely.box(0, 0, 500, 500))
    values = family().summarise(tissue, glands_at(PLACES[places]))
    assert list(values) == [feature.name for feature in features_of(*family().features())]
    assert len(values) == COUNTS[family]
    assert all(isinstance(value, float) and not math.isinf(value) for value in values.values())


@pytest.mark.parametrize("family", COUNTS)
def test_features_are_named_and_described(family):
    for feature in features_of(*family().features()):
        assert re.fullmatch("[a-z][a-z0-9_]+", feature.name)
        assert feature.unit
        assert re.fullmatch(r"[A-Z].+\.", feature.description)


@pytest.mark.parametrize("family", OF_GLANDS)
def test_without_glands_only_counts_are_defined(family):
    values = family().summarise(region(), glands_at([]))
    defined = {name: value for name, value in values.items() if not math.isnan(value)}
    totals = "nodes", "edges", "components", "glands_per_mm2", "covered_share"
    counts = [name for name in values if name.endswith("_count") or name in totals]
    assert defined == dict.fromkeys(counts, 0)


@pytest.mark.parametrize("family", OF_GLANDS)
@pytest.mark.parametrize("places", PLACES)
def test_origin_order_start_and_direction_do_not_matter(family, places):
    rng, shift = np.random.default_rng(3), np.array([41_234.567, 17_000.1])
    moved = mapped(family(), PLACES[places], lambda points: points + shift, rng)
    assert_same(moved, mapped(family(), PLACES[places], lambda points: points), rtol=1e-7)


@pytest.mark.parametrize("family", [Graph, GlandShape, Subgraph, Size, Alignment])
@pytest.mark.parametrize("places", PLACES)
@pytest.mark.parametrize("radians", [0.3, np.pi / 2])
def test_turning_does_not_matter(family, places, radians):
    turned = mapped(family(), PLACES[places], lambda p: xy(p @ [1, 1j] * np.exp(1j * radians)))
    assert_same(turned, mapped(family(), PLACES[places], lambda points: points), rtol=1e-7)


@pytest.mark.parametrize("family", [Graph, Subgraph, Size, Alignment])
def test_mirroring_does_not_change_an_arrangement(family):
    mirrored = mapped(family(), PLACES["holey_grid"], lambda points: points * [-1, 1])
    assert_same(mirrored, mapped(family(), PLACES["holey_grid"], lambda points: points))


@pytest.mark.parametrize(
    "tripled",
    [
        Graph(radii_um=(60, 120, 180, 240, 300)),
        GlandShape(moment_unit_um=24),
        Cga(link_um=600),
        Subgraph(link_um=600),
        Size(),
        Alignment(link_um=600),
    ],
    ids=lambda family: family.name,
)
def test_features_scale_as_their_units_say(tripled):
    family = type(tripled)()
    before = mapped(family, PLACES["scatter"], lambda points: points)
    after = mapped(tripled, PLACES["scatter"], lambda points: 3 * points)
    factors = {"um": 3, "um^2": 9, "1/um^2": 1 / 9, "1/mm^2": 1 / 9}
    expected = {
        f.name: before[f.name] * factors.get(f.unit, 1) for f in features_of(*family.features())
    }
    assert_same(dict(zip(before, after.values(), strict=True)), expected)


def test_importing_a_family_loads_no_heavy_library():
    imports = "; ".join(f"import {family.__module__}" for family in COUNTS)
    code = f"{imports}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "scipy", "sklearn", "pandas", "cv2"} & set(loaded)
