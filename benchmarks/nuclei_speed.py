"""`blobs`, `nuclei` and `lbp` beside HistomicsTK and scikit-image, on real pixels."""

from functools import partial

import numpy as np
from PIL import Image
from scipy.ndimage import binary_fill_holes
from skimage.color import rgb2hed
from skimage.feature import local_binary_pattern

from glandwise import Tissue
from glandwise_plugins.features.lbp import Lbp
from glandwise_plugins.features.nuclei.family import Nuclei
from glandwise_plugins.segmenters.blobs import Blobs
from histomics_peer import import_histomicstk
from timing import compare_times, time_best, time_once

MPP, SIDE, PEER_SIDE = 0.5, 4000, 500
KOFAHI = {"min_radius": 4, "max_radius": 10, "min_nucleus_area": 30, "local_max_search_radius": 6}
PICTURE = "prostate_regions/r00.jpg"


def read_middle(data, side):
    rgb = np.array(Image.open(data / PICTURE))
    top, left = ((size - side) // 2 for size in rgb.shape[:2])
    return rgb[top : top + side, left : left + side]


def time_histomicstk(rgb):
    """The seconds of finding and of measuring nuclei, by the steps of its tutorial."""
    htk = import_histomicstk()
    colours = htk.preprocessing.color_deconvolution
    vectors = np.array([colours.stain_color_map[n] for n in ("hematoxylin", "eosin", "null")]).T

    def find():
        stain = colours.color_deconvolution(rgb, vectors).Stains[..., 0]
        foreground = binary_fill_holes(stain < 120)
        return htk.segmentation.nuclear.detect_nuclei_kofahi(stain, foreground, **KOFAHI), stain

    measure = partial(htk.features.compute_nuclei_features, *find())
    return time_best(find), min(time_once(measure)[0] for _ in range(2))


def count_patterns(pictures):
    for rgb in pictures:
        stains = rgb2hed(rgb)
        for index in (0, 1):
            codes = local_binary_pattern(stains[..., index], 8, 1, "uniform")
            np.bincount(codes.astype(int).ravel())


def race(options):
    part, side = (200, 400) if options.quick else (PEER_SIDE, SIDE)
    middle = read_middle(options.data, part)
    finding, measuring = np.multiply(time_histomicstk(middle), (side / part) ** 2)
    tissue = Tissue.from_array(np.pad(middle, [(0, side - part)] * 2 + [(0, 0)], "symmetric"), MPP)
    mm2, nuclei = tissue.area / 1e6, Blobs().segment(tissue)
    # Pixels are resampled once for all plugins, so neither side's time includes that.
    pictures = [tissue.pixels(mpp).rgb for mpp in Lbp().scales_um]
    patterns = time_best(partial(count_patterns, pictures))
    for name, peer, theirs, own in [
        ("blobs", "HistomicsTK", finding, partial(Blobs().segment, tissue)),
        ("nuclei", "HistomicsTK", measuring, partial(Nuclei().summarise, tissue, nuclei)),
        ("lbp", "scikit-image", patterns, partial(Lbp().summarise, tissue, nuclei)),
    ]:
        work, scaled = f"`{name}`, for each mm²", peer == "HistomicsTK"
        yield compare_times(work, peer, theirs / mm2, time_best(own) / mm2, scaled)
