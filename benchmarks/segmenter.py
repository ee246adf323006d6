"""`kmeans` from pixels to outlines, beside scikit-learn with OpenCV."""

from functools import partial

import cv2
import numpy as np
from sklearn.cluster import KMeans as PeerKMeans

from glandwise import Tissue
from glandwise_plugins.segmenters.kmeans import KMeans
from slides import simulated_tissue
from timing import compare_times, time_best


def peer(rgb):
    """The bare method: its outlines are on the pixel grid, and it has no guard but size."""
    pixels = rgb.reshape(-1, 3)
    sample = pixels[np.random.default_rng(0).integers(0, len(pixels), 10_000)]
    model = PeerKMeans(4, n_init=1, random_state=0).fit(sample.astype(np.float32))
    lumen = model.predict(pixels.astype(np.float32)) == model.cluster_centers_.sum(axis=1).argmax()
    smooth = cv2.GaussianBlur(lumen.reshape(rgb.shape[:2]) * np.uint8(255), (0, 0), 1.25)
    outlines = cv2.findContours(
        (smooth > 127).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    return [outline for outline in outlines[0] if cv2.contourArea(outline) > 20]


def own(rgb):
    return KMeans().segment(Tissue.from_array(rgb, 2))


def race(options):
    for side in options.sizes(512, 1296, 4096):
        rgb = simulated_tissue(side, severity=1)
        assert abs(len(own(rgb)) / len(peer(rgb)) - 1) < 0.15
        times = time_best(partial(peer, rgb)), time_best(partial(own, rgb))
        yield compare_times(f"`kmeans` to outlines, {side}²", "scikit-learn + OpenCV", *times)
