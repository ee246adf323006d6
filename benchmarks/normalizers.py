"""The normalizers, fitted and applied to a simulated image, against torchstain's numpy backend."""

import cv2
import numpy as np
from torchstain.numpy.normalizers import NumpyMacenkoNormalizer, NumpyReinhardNormalizer

from glandwise import Tissue
from glandwise_plugins.normalizers.macenko import Macenko
from glandwise_plugins.normalizers.reinhard import Reinhard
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

    peer_seconds, _ = seconds(peer, repeats=2), own()
    difference = np.abs(results["own"].astype(np.int16) - results["peer"])
    assert difference.mean() < 1.5 and difference.max() <= 6, (difference.mean(), difference.max())
    return Race(f"`macenko`, {side}²", "torchstain", peer_seconds, own, 20)


def race_reinhard(side):
    """torchstain works in CIELAB, so its colours cannot be compared with ours."""
    rgb, peer = simulated(side), NumpyReinhardNormalizer()
    peer.fit(simulated(64))

    def own():
        return Reinhard().fit(Tissue.from_array(rgb, mpp=2.0))(rgb)

    return Race(f"`reinhard`, {side}²", "torchstain", seconds(lambda: peer.normalize(rgb)), own, 2)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print(race(1296), race(4096), race_reinhard(4096), sep="\n")
