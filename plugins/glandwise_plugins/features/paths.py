"""Exact shortest paths between all connected glands, a batch of sources at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from glandwise import Floats, Ints, RegionError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BATCH = 96  # sources, whose distances near the front stay in the processor's cache
STRIDE = 0.25  # of the mean link. It affects only the speed
MOST_STEPS = 1e12  # each object's paths run over all links of its component


class Paths(NamedTuple):
    """Of each gland's shortest paths to the others of its component. All 0 if it is isolated."""

    longest: Floats
    trimmed: Floats
    """The longest of the shortest `percentile` %, rounded up to a whole number of paths."""
    total: Floats


def shortest_paths(links: csr_array, component: Ints, positions: Floats, percentile: int) -> Paths:
    from glandwise_plugins.features.subgraph_kernels import column_maxima_and_sums, path_lengths

    _refuse_large_components(links, component)
    paths = Paths(*np.zeros((3, len(component))))
    groups = _linked_components(component, positions)
    if not groups:
        return paths
    order = np.concatenate(groups)
    links = links[order][:, order]
    starts, targets = links.indptr.astype(np.int64), links.indices.astype(np.int64)
    stride, first = STRIDE * links.data.mean(), 0
    for members in groups:
        own = slice(starts[first], starts[first + len(members)])
        graph = starts[first : first + len(members) + 1] - own.start, targets[own] - first
        rank = -(-percentile * (len(members) - 1) // 100)
        for source in range(0, len(members), BATCH):
            batch = members[source : source + BATCH]
            lengths, nearest = path_lengths(*graph, links.data[own], source, len(batch), stride)
            spread = lengths[source : source + BATCH].max()
            paths.longest[batch], paths.total[batch] = column_maxima_and_sums(lengths)
            paths.trimmed[batch] = _ranked(lengths, rank, nearest, spread)
        first += len(members)
    return paths


def _refuse_large_components(links: csr_array, component: Ints) -> None:
    sizes = np.bincount(component)
    if (steps := sizes @ np.bincount(component, np.diff(links.indptr)) / 2) > MOST_STEPS:
        raise RegionError(
            f"{sizes.max():,} of its objects are connected, so the paths of `subgraph` would take "
            f"{steps:.1e} steps, over the limit of {MOST_STEPS:.0e}. Lower `link_um`, or split "
            "the region into tiles."
        )


def _linked_components(component: Ints, positions: Floats) -> list[Ints]:
    """The glands of each component of two or more, so ordered that a batch lies close together."""
    order = np.argsort(component, kind="stable")
    order = order[np.bincount(component)[component[order]] > 1]
    groups = np.split(order, np.flatnonzero(np.diff(component[order])) + 1)
    return [_in_batches(members, positions) for members in groups if len(members)]


def _in_batches(members: Ints, positions: Floats) -> Ints:
    if len(members) <= BATCH:
        return members
    points = positions[members]
    members = members[np.argsort(points[:, np.ptp(points, axis=0).argmax()])]
    halves = np.split(members, [BATCH * max(round(len(members) / (2 * BATCH)), 1)])
    return np.concatenate([_in_batches(half, positions) for half in halves])


def _ranked(lengths: Floats, rank: int, nearest: Floats, spread: float) -> Floats:
    """Each column's value of this rank, where rows lie from `nearest` to `nearest + spread`.

    Only rows near that rank in `nearest` can hold it, so only they are searched.
    """
    excess = nearest - np.partition(nearest, rank)[rank]
    rank -= int(np.count_nonzero(excess < -spread))
    candidates: Floats = lengths[np.abs(excess) <= spread].T.copy()
    candidates.partition(rank)
    return candidates[:, rank]
