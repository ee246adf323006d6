"""The graph that links nearby glands, which `cga` and `subgraph` share."""

from typing import Annotated

import numpy as np
from pydantic import Field

from glandwise import Glands, Ints

LinkDistance = Annotated[
    float,
    Field(gt=0, description="Glands whose centroids are closer than this, in um, are linked."),
]


def components(glands: Glands, link_um: float) -> Ints:
    """The number, from 0, of each gland's connected component."""
    from scipy.sparse.csgraph import connected_components

    # In a symmetric graph strong components are the components, and need no transpose.
    _, labels = connected_components(glands.neighbours(link_um), connection="strong")
    return labels.astype(np.int64)
