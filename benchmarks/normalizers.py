"""The normalizers, fitted and applied to a simulated image, against torchstain's numpy backend."""

import numpy as np
from torchstain.numpy.normalizers import NumpyMacenkoNormalizer, NumpyReinhardNormalizer

from glandwise import Tissue
from glandwise_plugins.normalizers.macenko import Macenko
from glandwise_plugins.normalizers.reinhard import Reinhard
from timing import compare_times, time_best

STAINS = np.array([[0.65, 0.70, 0.29], [0.20, 0.93, 0.30]], np.float32)


def simulate_stains(side):
    """Glass, stroma and nuclei, pixel by pixel at random: the worst case for look-up tables."""
    rng = np.random.default_rng(0)
    amounts = np.array([[0, 0], [0.15, 0.9], [1.2, 0.2]], np.float32)
    kinds = rng.choice(3, (side, side), p=[0.1, 0.6, 0.3])
    densities = (amounts[kinds] * rng.uniform(0.4, 1.6, (side, side, 2))) @ STAINS
    return np.rint(255 * np.exp(-densities)).astype(np.uint8)


def race_macenko(side):
    rgb = simulate_stains(side)
    results = {}

    def peer():
        # With Io=256, torchstain's density -ln((I + 1) / Io) is 0 for white, as ours is.
        results["peer"] = NumpyMacenkoNormalizer().normalize(rgb, Io=256, stains=False)[0]

    def own():
        results["own"] = Macenko().fit(Tissue.from_array(rgb, mpp=2.0))(rgb)

    times = time_best(peer), time_best(own)
    difference = np.abs(results["own"].astype(np.int16) - results["peer"])
    assert difference.mean() < 1.5 and difference.max() <= 6, (difference.mean(), difference.max())
    return compare_times(f"`macenko`, {side}²", "torchstain", *times)


def race_reinhard(side):
    """torchstain works in CIELAB, so its colours cannot be compared with ours."""
    rgb, peer = simulate_stains(side), NumpyReinhardNormalizer()
    peer.fit(simulate_stains(64))

    def own():
        return Reinhard().fit(Tissue.from_array(rgb, mpp=2.0))(rgb)

    times = time_best(lambda: peer.normalize(rgb)), time_best(own)
    return compare_times(f"`reinhard`, {side}²", "torchstain", *times)


def race(options):
    yield from map(race_macenko, options.sizes(512, 1296, 4096))
    yield from map(race_reinhard, options.sizes(512, 4096))
