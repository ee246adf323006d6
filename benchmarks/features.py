"""Four feature families beside HistomicsTK, scipy and mahotas, on simulated tissue."""

import sys
from functools import partial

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
from histomics_peer import import_histomicstk
from timing import compare_times, time_best, time_once

SPACING_UM = 106  # 20,000 glands in 15 x 15 mm
NUCLEUS_SPACING_UM = 18.3  # 12,000 nuclei in 4 mm^2
rng = np.random.default_rng(0)
htk = import_histomicstk()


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


def race_shape(count):
    labels, part = ellipse_labels(count), min(count, 1000)
    grid, tissue = Grid(2, 0, 0, *labels.shape), square(2 * len(labels))
    morphometry, fourier = (
        htk.features.compute_morphometry_features,
        htk.features.compute_fsd_features,
    )

    def measure():
        regions = regionprops(labels)[:part]
        return morphometry(labels, rprops=regions), fourier(labels, rprops=regions)

    def own():
        return GlandShape().summarise(tissue, Glands.from_labels(labels, grid))

    areas = np.sort(Glands.from_labels(np.where(labels <= part, labels, 0), grid).areas)
    np.testing.assert_allclose(areas, 4 * np.sort(measure()[0]["Size.Area"]), rtol=0.01)
    finding = time_best(lambda: regionprops(labels))
    peer = finding + (time_once(measure)[0] - finding) * count / part
    work = f"`shape`, {count:,} glands, from labels"
    return compare_times(work, "HistomicsTK", peer, time_best(own), part < count)


def race_graph(count):
    side = SPACING_UM * count**0.5
    points, tissue = rng.uniform(0, side, (count, 2)), square(side)
    compute = htk.features.compute_global_cell_graph_features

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
    return compare_times(
        f"`graph`, {count:,} glands", "HistomicsTK", time_best(peer), time_best(own)
    )


def race_subgraph(count, spacing_um=SPACING_UM, link_um=200, what="glands"):
    side = spacing_um * count**0.5
    points, tissue = rng.uniform(0, side, (count, 2)), square(side)
    glands, part = glands_at(points), min(count, 400)
    links, component = glands.neighbours(link_um), components(glands, link_um)
    lengths = dijkstra(links, indices=range(part))
    longest = shortest_paths(links, component, glands.centroids, 90).longest
    np.testing.assert_allclose(longest[:part], lengths.max(1, where=lengths < np.inf, initial=0))
    peer = time_best(lambda: dijkstra(links, indices=range(part))) * count / part

    def own():
        return Subgraph(link_um=link_um).extract(tissue, glands_at(points))

    work = f"`subgraph`, {count:,} {what}, {links.nnz / count:.0f} links each"
    return compare_times(work, "scipy `dijkstra`", peer, time_best(own), part < count)


def window_by_window(grey):
    """Contrast and entropy of each window, of the 13 statistics that mahotas computes."""
    texture, rows = mahotas.features.texture, []
    for y, x in np.ndindex(grey.shape):
        window = grey[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
        matrix = sum(texture.cooccurence(window, direction) for direction in range(4))
        rows.append(texture.haralick_features([matrix])[0, [1, 8]] * [1, np.log(2)])
    return np.mean(rows, axis=0)


def race_haralick(side):
    grey = cv2.blur(rng.integers(60, 256, (side, side), np.uint8), (2, 2))
    tissue, corner = (Tissue.from_array(np.dstack([g] * 3), 8) for g in (grey, grey[:24, :24]))
    none = Glands.from_outlines([])
    ours = Haralick().extract(corner, none)
    expected = window_by_window(grey[:24, :24])
    np.testing.assert_allclose([ours["contrast_energy_mean"], ours["entropy_mean"]], expected)
    peer = time_best(lambda: window_by_window(grey[:24, :24])) * (side / 24) ** 2
    own = partial(Haralick().extract, tissue, none)
    work = f"`haralick`, {side}²"
    return compare_times(work, "mahotas, window by window", peer, time_best(own), scaled=True)


def race(options):
    yield from map(race_shape, options.sizes(200, 20_000))
    yield from map(race_graph, options.sizes(200, 20_000))
    for case in options.sizes(
        (200,),
        (10_000,),
        (10_000, SPACING_UM / 2),
        (20_000,),
        (12_000, NUCLEUS_SPACING_UM, 20, "nuclei"),
        (12_000, NUCLEUS_SPACING_UM, 50, "nuclei"),
    ):
        yield race_subgraph(*case)
    yield from map(race_haralick, options.sizes(128, 2048))
