"""Macenko, fitted and applied to a simulated image, against torchstain's numpy backend."""

import numpy as np
from torchstain.numpy.normalizers import NumpyMacenkoNormalizer

from glandwise import Tissue
from glandwise_plugins.normalizers.macenko import Macenko
from timing import Race, seconds

STAINS = np.array([[0.65, 0.70, 0.29], [0.20, 0.93, 0.30]], np.float32)


def simulated(side):
    """Glass, stroma and nuclei, pixel by pixel at random: the worst case for look-up tables."""
    rng = np.random.default_rng(0)
    amounts = np.array([[0, 0], [0.15, 0.9], [1.2, 0.2]], np.float32)
    kinds = rng.choice(3, (side, side), p=[0.1, 0.6, 0.3])
    densities = (amounts[kinds] * rng.uniform(0.4, 1.6, (side, side, 2))) @ STAINS
    return np.rint(255 * np.exp(-densities)).astype(np.uint8)


def race(side):
    rgb = simulated(side)
    results = {}

    def peer():
        # With Io=256, torchstain's density -ln((I + 1) / Io) is 0 for white, as ours is.
        results["peer"] = NumpyMacenkoNormalizer().normalize(rgb, Io=256, stains=False)[0]

    def own():
        results["own"] = Macenko().fit(Tissue.from_array(rgb, mpp=2.0))(rgb)

    times = seconds(peer, repeats=2), seconds(own, repeats=5)
    difference = np.abs(results["own"].astype(np.int16) - results["peer"])
    assert difference.mean() < 1.5 and difference.max() <= 6, (difference.mean(), difference.max())
    return Race(f"Macenko, {side}^2", "torchstain", *times, goal=20 if side == 4096 else 2)


if __name__ == "__main__":
    for side in (512, 4096):
        print(race(side))
