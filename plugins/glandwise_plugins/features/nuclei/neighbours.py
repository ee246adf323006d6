"""Each nucleus among its close neighbours."""

import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Floats, Objects
from glandwise_plugins.features.nuclei.measures import NEIGHBOURS, REACH_UM
from glandwise_plugins.features.nuclei.neighbours_kernels import compare_neighbours
from glandwise_plugins.nearby_kernels import sort_into_cells


def measure_neighbours(
    nuclei: Objects, axes: NDArray[np.complex128], inside: Bools
) -> dict[str, Floats]:
    """Only for nuclei well `inside` the region: the others' neighbours are partly unseen."""
    axes = np.where(nuclei.cut, np.nan, axes)
    values = compare_neighbours(sort_into_cells(nuclei.centroids, REACH_UM), axes, inside)
    return {each.name: column for each, column in zip(NEIGHBOURS, values, strict=True)}
