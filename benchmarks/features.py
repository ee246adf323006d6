"""shape, graph, subgraph and haralick beside HistomicsTK, scipy and mahotas, on simulated tissue.

HistomicsTK must be on the path, but needs none of its dependencies beyond scikit-image.
"""

import sys
import warnings
from functools import partial
from importlib import import_module
from importlib.util import find_spec, module_from_spec

import cv2
import mahotas.features
import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra
from skimage.measure import regionprops

from glandwise import Glands, Tissue
from glandwise.tissue import Grid
from glandwise_plugins.features.graph import Graph
from glandwise_plugins.features.haralick import Haralick
from glandwise_plugins.features.links import components
from glandwise_plugins.features.paths import shortest_paths
from glandwise_plugins.features.shape import GlandShape
from glandwise_plugins.features.subgraph import Subgraph
from timing import Race, seconds

SPACING_UM = 106  # 20,000 glands in 15 x 15 mm
rng = np.random.default_rng(0)


def histomics(name):
    """One of its feature functions, without running the packages' own imports."""
    for package in ("histomicstk", "histomicstk.features", "histomicstk.segmentation"):
        if package not in sys.modules:
            sys.modules[package] = module_from_spec(find_spec(package))
    return getattr(import_module(f"histomicstk.features.{name}"), name)


def square(side_um):
    blank = np.zeros((1, 1, 3), np.uint8)
    return Tissue.from_array(blank, side_um, shapely.box(0, 0, side_um, side_um))


def glands_at(points):
    """New each time, so that nothing is remembered between repeats."""
    corners = points[:, None] + np.array([(-9, -4), (9, -4), (9, 4), (-9, 4)])
    return Glands(corners.reshape(-1, 2), 4 * np.arange(len(points) + 1))


def ellipse_labels(count):
    columns, pitch = int(np.ceil(count**0.5)), SPACING_UM // 2
    labels = np.zeros((columns * pitch,) * 2, np.int32)
    for n in range(count):
        centre = [pitch * place + pitch // 2 for place in divmod(n, columns)]
        axes = rng.integers(7, 24, 2).tolist()
        cv2.ellipse(labels, centre, axes, rng.uniform(0, 180), 0, 360, n + 1, -1)
    return labels


def shape(count):
    labels, part = ellipse_labels(count), min(count, 1000)
    grid, tissue = Grid(2, 0, 0, *labels.shape), square(2 * len(labels))
    morphometry, fourier = map(histomics, ["compute_morphometry_features", "compute_fsd_features"])

    def measure():
        regions = regionprops(labels)[:part]
        return morphometry(labels, rprops=regions), fourier(labels, rprops=regions)

    def own():
        return GlandShape().summarise(tissue, Glands.from_labels(labels, grid))

    areas = np.sort(Glands.from_labels(np.where(labels <= part, labels, 0), grid).areas)
    np.testing.assert_allclose(areas, 4 * np.sort(measure()[0]["Size.Area"]), rtol=0.01)
    finding = seconds(lambda: regionprops(labels))
    peer = finding + (seconds(measure, 1) - finding) * count / part
    work = f"`shape`, {count:,} glands, from labels"
    return Race(work, "HistomicsTK", peer, own, 30, part < count)


def graph(count):
    side = SPACING_UM * count**0.5
    points, tissue = rng.uniform(0, side, (count, 2)), square(side)
    compute = histomics("compute_global_cell_graph_features")

    def peer():
        return compute(points, Graph().radii_um)

    def own():
        return Graph().extract(tissue, glands_at(points))

    # It trims outliers before it averages, so only then do the two compute the same.
    module = sys.modules[compute.__module__]
    trimmed, module._pop_stats = module._pop_stats, lambda x: module.PopStats(x.mean(), 0, 0, 0)
    theirs, ours = peer(), own()
    module._pop_stats = trimmed
    np.testing.assert_allclose(ours["mst_edge_mean"], theirs["mst_branches_mean"])
    within = theirs["density_neighbors_in_distance_4_mean"]
    np.testing.assert_allclose(ours["density_within_100um_mean"], within)
    return Race(f"`graph`, {count:,} glands", "HistomicsTK", seconds(peer), own, 5)


def subgraph(count, spacing_um):
    side = spacing_um * count**0.5
    points, tissue = rng.uniform(0, side, (count, 2)), square(side)
    glands, part = glands_at(points), min(count, 400)
    links, component = glands.neighbours(200), components(glands, 200)
    lengths = dijkstra(links, indices=range(part))
    longest = shortest_paths(links, component, glands.centroids, 90).longest
    np.testing.assert_allclose(longest[:part], lengths.max(1, where=lengths < np.inf, initial=0))
    peer = seconds(lambda: dijkstra(links, indices=range(part)), 2) * count / part

    def own():
        return Subgraph().extract(tissue, glands_at(points))

    work = f"`subgraph`, {count:,} glands, {links.nnz / count:.0f} links each"
    return Race(work, "scipy `dijkstra`", peer, own, 2, part < count)


def window_by_window(grey):
    """Contrast and entropy of each window, of the 13 statistics that mahotas computes."""
    texture, rows = mahotas.features.texture, []
    for y, x in np.ndindex(grey.shape):
        window = grey[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
        matrix = sum(texture.cooccurence(window, direction) for direction in range(4))
        rows.append(texture.haralick_features([matrix])[0, [1, 8]] * [1, np.log(2)])
    return np.mean(rows, axis=0)


def haralick(side):
    grey = cv2.blur(rng.integers(60, 256, (side, side), np.uint8), (2, 2))
    tissue, corner = (Tissue.from_array(np.dstack([g] * 3), 8) for g in (grey, grey[:24, :24]))
    none = Glands.from_outlines([])
    ours = Haralick().extract(corner, none)
    expected = window_by_window(grey[:24, :24])
    np.testing.assert_allclose([ours["contrast_energy_mean"], ours["entropy_mean"]], expected)
    peer = seconds(lambda: window_by_window(grey[:24, :24])) * (side / 24) ** 2
    own = partial(Haralick().extract, tissue, none)
    return Race(f"`haralick`, {side}²", "mahotas, window by window", peer, own, 1000, True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)  # printing them would slow HistomicsTK
    for race, *size in [
        (shape, 200),
        (shape, 20_000),
        (graph, 200),
        (graph, 20_000),
        (subgraph, 200, SPACING_UM),
        (subgraph, 10_000, SPACING_UM),
        (subgraph, 10_000, SPACING_UM / 2),
        (haralick, 128),
        (haralick, 2048),
    ]:
        print(race(*size), flush=True)
