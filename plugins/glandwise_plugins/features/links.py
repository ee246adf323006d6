"""The graph that links nearby glands, which `cga` and `subgraph` share."""

from typing import Annotated

import numpy as np
from pydantic import Field

from glandwise import Glands, Ints, RegionError

MOST_LINKS = 20_000_000  # in one region. Finding them takes about 3 GB
SAMPLE = 1000

LinkDistance = Annotated[
    float,
    Field(gt=0, description="Glands whose centroids are closer than this, in um, are linked."),
]


def components(glands: Glands, link_um: float) -> Ints:
    """The number, from 0, of each gland's connected component."""
    from scipy.sparse.csgraph import connected_components

    refuse_crowding(glands, link_um, 2 * MOST_LINKS / max(len(glands), 1))
    # In a symmetric graph strong components are the components, and need no transpose.
    _, labels = connected_components(glands.neighbours(link_um), connection="strong")
    return labels.astype(np.int64)


def refuse_crowding(glands: Glands, link_um: float, most: float) -> None:
    """Refuse objects with over `most` links each. A sample tells, before any link is stored."""
    from scipy.spatial import KDTree

    if len(glands) <= most:
        return
    tree = KDTree(glands.centroids, balanced_tree=False)
    sample = glands.centroids[:: len(glands) // SAMPLE + 1]
    degree = np.mean(tree.query_ball_point(sample, link_um, return_length=True)) - 1
    if degree > most:
        raise RegionError(
            f"its {len(glands):,} objects have about {degree:,.0f} links each within {link_um:g} "
            f"um, over the limit of {most:,.0f}. Lower `link_um` (for nuclei, to about 20), or "
            "split the region into tiles."
        )
