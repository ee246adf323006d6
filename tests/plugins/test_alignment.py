from itertools import combinations

import numpy as np
import pytest

from feature_scenes import assert_same, ellipse, glands_at, lattice, region
from glandwise import Glands
from glandwise_plugins.features.alignment import Alignment

ORDERS = ["link_order", "local_order", "global_order"]


def alignment(glands):
    return Alignment().extract(region(), glands)


def test_against_plain_loops():
    rng = np.random.default_rng(0)
    places, degrees = rng.uniform(0, 900, (40, 2)) @ [1, 1j], rng.normal(170, 30, 40)
    longs, cut = rng.uniform(4, 12, 40), np.arange(40) % 9 == 0
    glands = Glands.from_outlines(map(ellipse, places, degrees, longs, strict=True), cut)
    w, kept = (longs**2 - 16) / (longs**2 + 16), np.flatnonzero(~cut)

    def between(pairs):
        gaps = [(abs(degrees[i] - degrees[j]) % 180, w[i] * w[j]) for i, j in pairs]
        return np.array([(min(gap, 180 - gap), weight) for gap, weight in gaps]).T

    def order(angles, weights):
        return np.average(np.cos(np.radians(2 * angles)), weights=weights)

    near = abs(places - places[:, None]) < 200
    angles, weights = between(pair for pair in combinations(kept, 2) if near[pair])
    groups = [
        between(combinations(kept[near[i, kept]], 2)) for i in kept if near[i, kept].sum() > 1
    ]
    mean = np.average(angles, weights=weights)
    freedom = weights.sum() - np.sum(weights**2) / weights.sum()
    expected = {
        "angle_mean": mean,
        "angle_sd": np.sqrt(weights @ (angles - mean) ** 2 / freedom),
        "parallel_share": np.average(angles < 22.5, weights=weights),
        "crossing_share": np.average(angles > 67.5, weights=weights),
        "link_order": order(angles, weights),
        "local_order": np.average(
            [order(*g) for g in groups], weights=[g[1].mean() for g in groups]
        ),
        "global_order": order(*between(combinations(kept, 2))),
    }
    assert_same(alignment(glands), expected, rtol=1e-7)


def test_parallel_glands_are_in_perfect_order():
    expected = dict.fromkeys(ORDERS, 1) | {"angle_mean": 0, "angle_sd": 0}
    assert_same(alignment(glands_at(lattice(5, 5), 33.3)), expected, rtol=0)


def test_angles_are_cyclic():
    assert alignment(glands_at([(0, 0), (50, 0)], [5, 175]))["angle_mean"] == pytest.approx(10)


def test_order_rises_steadily_as_glands_line_up():
    rng = np.random.default_rng(1)
    places, degrees = rng.uniform(0, 2000, (500, 2)), rng.uniform(-90, 90, 500)
    found = [alignment(glands_at(places, spread * degrees)) for spread in np.linspace(1, 0, 8)]
    for name in ORDERS:
        assert np.all(np.diff([each[name] for each in found]) > 0)
    assert np.all(np.diff([each["angle_mean"] for each in found]) < 0)


@pytest.mark.parametrize("size", [2, 4, 12])
@pytest.mark.parametrize(("spread", "order"), [(90, 0), (45, (2 / np.pi) ** 2)])
def test_small_neighbourhoods_do_not_pass_for_order(size, spread, order):
    rng = np.random.default_rng(size)
    places = np.repeat(lattice(1200 // size, 1, 1000), size, 0) + rng.uniform(0, 100, (1200, 2))
    found = alignment(glands_at(places, rng.uniform(-spread, spread, 1200)))
    assert_same(found, dict.fromkeys(ORDERS, order), atol=0.07)


def test_near_round_glands_count_for_little_and_round_ones_for_nothing():
    long = [ellipse(30 * n, 0) for n in range(3)]
    nearly = alignment(Glands.from_outlines([*long, ellipse(30j, 90, 4.02, 4)]))
    assert all(0.97 < nearly[name] < 1 for name in ORDERS)
    circles = Glands.from_outlines([ellipse(30 * n, 0, 4, 4) for n in range(3)])
    assert np.isnan(list(alignment(circles).values())).all()
