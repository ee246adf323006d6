"""`blobs`, `nuclei` and `lbp` beside their peers, in CPU seconds a square millimetre on one core.

    python benchmarks/nuclei_speed.py DATA PEER_PYTHON

DATA holds `prostate_regions/`. PEER_PYTHON is the interpreter of an environment with HistomicsTK,
which runs this file too, on a part of the same picture at the 0.5 um a pixel that it is made for.
"""

import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from PIL import Image

MPP, SIDE, PEER_SIDE = 0.5, 4000, 500
KOFAHI = {"min_radius": 4, "max_radius": 10, "min_nucleus_area": 30, "local_max_search_radius": 6}
PICTURE = "prostate_regions/r00.jpg"


def cpu_seconds(work, repeats):
    """The best of several, as the first may compile."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def read_square(data, side):
    """The middle of the picture, mirrored to fill `side` pixels."""
    rgb = np.array(Image.open(data / PICTURE))
    top, left = ((size - PEER_SIDE) // 2 for size in rgb.shape[:2])
    middle = rgb[top : top + PEER_SIDE, left : left + PEER_SIDE]
    return np.pad(middle, ((0, side - PEER_SIDE),) * 2 + ((0, 0),), "symmetric")


def time_histomicstk(data):
    """The steps of its tutorial on nuclei. Prints the seconds of finding and of measuring."""
    import histomicstk as htk
    from scipy.ndimage import binary_fill_holes

    rgb, found = read_square(data, PEER_SIDE), {}
    colours = htk.preprocessing.color_deconvolution
    vectors = np.array([colours.stain_color_map[n] for n in ("hematoxylin", "eosin", "null")]).T

    def find():
        stain = found["stain"] = colours.color_deconvolution(rgb, vectors).Stains[..., 0]
        foreground = binary_fill_holes(stain < 120)
        found["labels"] = htk.segmentation.nuclear.detect_nuclei_kofahi(stain, foreground, **KOFAHI)

    def measure():
        htk.features.compute_nuclei_features(found["labels"], found["stain"])

    print(cpu_seconds(find, 2), cpu_seconds(measure, 1), found["labels"].max())


def scikit_patterns(pictures):
    from skimage.color import rgb2hed
    from skimage.feature import local_binary_pattern

    for rgb in pictures:
        stains = rgb2hed(rgb)
        for index in (0, 1):
            codes = local_binary_pattern(stains[..., index], 8, 1, "uniform")
            np.bincount(codes.astype(int).ravel())


def race(data, peer_python):
    import cv2

    from glandwise import Tissue
    from glandwise_plugins.features.lbp import Lbp
    from glandwise_plugins.features.nuclei.family import Nuclei
    from glandwise_plugins.segmenters.blobs import Blobs

    cv2.setNumThreads(1)
    peer = subprocess.run([peer_python, __file__, data], check=True, capture_output=True, text=True)
    finding, measuring, count = np.array(peer.stdout.split(), float) / (PEER_SIDE * MPP / 1e3) ** 2
    tissue = Tissue.from_array(read_square(data, SIDE), MPP)
    mm2, nuclei = tissue.area / 1e6, Blobs().segment(tissue)
    # Pixels are resampled once for all plugins, so neither side's time includes that.
    pictures = [tissue.pixels(mpp).rgb for mpp in Lbp().scales_um]
    patterns = cpu_seconds(lambda: scikit_patterns(pictures), 2) / mm2
    races = [
        ("blobs", "HistomicsTK", finding, lambda: Blobs().segment(tissue)),
        ("nuclei", "HistomicsTK", measuring, lambda: Nuclei().summarise(tissue, nuclei)),
        ("lbp", "scikit-image", patterns, lambda: Lbp().summarise(tissue, nuclei)),
    ]
    print(f"Nuclei a mm^2: {len(nuclei) / mm2:,.0f}, and {count:,.0f} for HistomicsTK.")
    print("| Plugin | Its seconds | Peer | The peer's | Ratio |\n|---|---|---|---|---|")
    for name, peer_name, theirs, work in races:
        own = cpu_seconds(work, 5) / mm2
        print(f"| `{name}` | {own:.3f} | {peer_name} | {theirs:.2f} | {theirs / own:,.0f}x |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if len(sys.argv) > 2:
        race(Path(sys.argv[1]), sys.argv[2])
    else:
        time_histomicstk(Path(sys.argv[1]))
