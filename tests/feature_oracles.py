"""The feature families as they are defined: plain, slow, and on other libraries."""

import math
from itertools import combinations, product

import networkx as nx
import numpy as np
import shapely
from scipy import stats
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay, Voronoi
from scipy.spatial.distance import pdist, squareform

SUMMARIES = {
    "mean": np.mean,
    "median": np.median,
    "sd": lambda x: np.std(x, ddof=1),
    "range": np.ptp,
    "min_max": lambda x: np.abs(x).min() / np.abs(x).max(),
    "disorder": lambda x: 1 - 1 / (1 + np.std(x, ddof=1) / np.mean(x)) if np.any(x) else 0,
    "skewness": stats.skew,
    "kurtosis": lambda x: stats.kurtosis(x, fisher=False),
}


def summarised(samples, statistics):
    return {
        f"{name}_{statistic}": SUMMARIES[statistic](np.compress(~np.isnan(sample), sample))
        for name, sample in samples.items()
        for statistic in statistics.split()
    }


def by_name(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def cooccurrence(matrix):
    i, j = np.nonzero(matrix)
    p = matrix[i, j] / matrix.sum()
    q, s = np.bincount(abs(i - j), p), np.bincount(i + j, p)
    k, m = np.arange(len(q)), np.arange(len(s)) / 2
    hx, hy, h = (stats.entropy(x) for x in (matrix.sum(0), matrix.sum(1), p))
    information = hx + hy - h if hx + hy - h > 1e-14 else 0
    (xx, xy), (_, yy) = np.cov(i, j, aweights=p, ddof=0)
    return {
        "contrast_energy": k**2 @ q,
        "contrast_inverse_moment": np.sum(q / (1 + k**2)),
        "contrast_average": k @ q,
        "contrast_variance": (k - k @ q) ** 2 @ q,
        "contrast_entropy": stats.entropy(q),
        "intensity_average": m @ s,
        "intensity_variance": (m - m @ s) ** 2 @ s,
        "intensity_entropy": stats.entropy(s),
        "entropy": h,
        "energy": p @ p,
        "correlation": xy / math.sqrt(xx * yy) if len(p) > 1 else math.nan,
        "information_measure_1": -information / max(hx, hy) if len(p) > 1 else math.nan,
        "information_measure_2": math.sqrt(1 - math.exp(-2 * information)),
    }


def haralick(grey, mask):
    windows = []
    inside = set(zip(*np.nonzero(mask), strict=True))
    for y, x in sorted(inside):
        window = inside & set(product(range(y - 1, y + 2), range(x - 1, x + 2)))
        matrix = np.zeros((grey.max() + 1,) * 2)
        for a, b in product(window, window):
            matrix[grey[a], grey[b]] += max(abs(a[0] - b[0]), abs(a[1] - b[1])) == 1
        if matrix.any():
            windows.append(cooccurrence(matrix))
    return summarised(by_name(windows), "mean sd")


def linked(points, distance):
    graph, distances = nx.empty_graph(len(points)), squareform(pdist(points))
    for a, b in zip(*np.nonzero(np.triu(distances < distance, 1)), strict=True):
        graph.add_edge(int(a), int(b), weight=distances[a, b])
    return graph


def cga(points, degrees, distance, width):
    rows = []
    for members in nx.connected_components(linked(points, distance)):
        bins = [int(degrees[n] // width) for n in members if not math.isnan(degrees[n])]
        if len(bins) > 1:
            h = np.bincount(bins)
            rows += [cooccurrence(np.outer(h, h) - np.diag(h))] * len(bins)
    return summarised(by_name(rows), "mean sd range")


def subgraph(points, distance):
    graph, n = linked(points, distance), len(points)
    paths = [sorted(nx.single_source_dijkstra_path_length(graph, v).values()) for v in graph]
    degrees = np.array([graph.degree[v] for v in graph])
    longest = np.array([row[-1] for row in paths])
    trimmed = np.array([row[math.ceil(9 * (len(row) - 1) / 10)] for row in paths])
    sizes = [len(members) for members in nx.connected_components(graph)]
    clustering = np.array(list(nx.clustering(graph).values()))
    edges = [weight for *_, weight in graph.edges.data("weight")]
    values = {
        "nodes": n,
        "edges": len(edges),
        "degree_mean": degrees.mean(),
        "path_length_mean": np.mean([length for row in paths for length in row[1:]]),
        "clustering_c": clustering.mean(),
        "clustering_d": np.mean([nx.density(graph.subgraph([v, *graph[v]])) for v in graph]),
        "clustering_e": clustering[degrees > 0].mean(),
        "components": len(sizes),
        "giant_component_ratio": max(sizes) / n,
        "component_size_mean": np.mean(sizes),
    }
    for suffix, eccentricity in [("", longest), ("_90", trimmed)]:
        values[f"eccentricity{suffix}_mean"] = eccentricity.mean()
        values[f"diameter{suffix}"] = eccentricity[degrees > 0].max()
        values[f"radius{suffix}"] = eccentricity[degrees > 0].min()
    central = (degrees > 0) & np.isclose(longest, values["radius"], rtol=1e-12)
    for name, chosen in [("isolated", degrees == 0), ("end", degrees == 1), ("central", central)]:
        values |= {f"{name}_count": chosen.sum(), f"{name}_share": chosen.mean()}
    return values | summarised({"edge_length": edges}, "mean sd skewness kurtosis")


def graph(points, outline):
    voronoi, distances = Voronoi(points), squareform(pdist(points))
    bounded = [voronoi.vertices[r] for r in voronoi.regions if r and -1 not in r]
    cells = [c for c in bounded if outline.covers(shapely.MultiPoint(c).convex_hull)]
    shapes = [shapely.MultiPoint(cell).convex_hull for cell in cells]
    triangles = [
        t for t in points[Delaunay(points).simplices] if outline.covers(shapely.Polygon(t))
    ]
    geometry = {
        "voronoi_area": shapely.area(shapes),
        "voronoi_perimeter": shapely.length(shapes),
        "voronoi_chord": [math.dist(*pair) for cell in cells for pair in combinations(cell, 2)],
        "delaunay_side": np.concatenate([pdist(triangle) for triangle in triangles]),
        "delaunay_area": shapely.area(shapely.polygons(triangles)),
        "mst_edge": minimum_spanning_tree(distances).data,
    }
    others = np.sort(distances)[:, 1:]
    density = {f"density_nearest_{k}": others[:, :k].sum(1) for k in (3, 5, 7)}
    density |= {f"density_within_{r}um": (others <= r).sum(1) for r in (20, 40, 60, 80, 100)}
    return {
        **summarised(geometry, "mean sd min_max disorder"),
        **summarised(density, "mean sd disorder"),
        "cell_area_total": sum(geometry["voronoi_area"]),
        "gland_count": len(points),
        "cells_per_area": len(cells) / sum(geometry["voronoi_area"]),
    }


def outline_shape(outline):
    import cv2

    polygon = shapely.orient_polygons(shapely.Polygon(outline))
    corners = shapely.get_coordinates(polygon)[:-1] - polygon.centroid.coords[0]
    ring = shapely.LinearRing(np.roll(corners, -np.hypot(*corners.T).argmax(), axis=0))
    points = shapely.get_coordinates(ring.interpolate(np.arange(64) / 64, normalized=True))
    d, steps = np.hypot(*points.T), np.array([1, 2, 4, 8])
    lengths = [shapely.LinearRing(points[::step]).length for step in steps]
    (x, y), mass = (points - points.mean(0)).T / 8, polygon.length / 8
    moments = {
        f"nu{p}{q}": mass * np.mean(x**p * y**q) / mass ** (1 + (p + q) / 2)
        for p, q in product(range(4), range(4))
        if p + q in (2, 3)
    }
    spectrum = {
        f: abs(np.sum(points @ [1, 1j] * np.exp(-2j * np.pi * f * np.arange(64) / 64)))
        for f in (1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6)
    }
    return {
        "area_ratio": polygon.area / (np.pi * d.max() ** 2),
        "distance_ratio": d.mean() / d.max(),
        "distance_sd": np.std(d / d.max(), ddof=1),
        "distance_variance": np.var(d / d.max(), ddof=1),
        "long_short_ratio": lengths[2] / polygon.length,
        "perimeter_ratio": polygon.length**2 / polygon.area,
        "smoothness": sum(abs(d[n - 1] - (d[n - 2] + d[n]) / 2) for n in range(64)),
        **{f"hu_{n}": value for n, value in enumerate(cv2.HuMoments(moments).ravel(), 1)},
        "fractal_dimension": 1 + np.polyfit(np.log(1 / steps), np.log(lengths), 1)[0],
        **{f"fourier_{n}": spectrum[f] / spectrum[1] for n, f in enumerate(spectrum) if n},
    }


def shape(outlines):
    return summarised(by_name([*map(outline_shape, outlines)]), "mean median sd min_max")
