"""Fat, whose cells would pass for lumens."""

import numpy as np

from glandwise.arrays import Bools
from glandwise.usable.maps import Maps, Typical
from glandwise.usable.masks import CELL_UM, Patches, closed, grown, opened, share_of

FAT_CELL_UM2 = (700.0, 30_000.0)
USUAL_FAT_CELL_UM2 = 1_500.0  # at least: the clear cells of a carcinoma are smaller
LEAST_FAT_CELLS = 5


def find_fat(maps: Maps, tissue: Bools, typical: Typical) -> Bools:
    """Clusters of round clear cells with next to no nuclei in the thin walls between them."""
    clear = opened(tissue & (maps.density[1] < 0.3 * typical.colour[1]), 4)
    holes = Patches(clear, corners=False)
    width, height = holes.boxes[:, 2:].T
    is_round = (holes.cells > 0.55 * width * height) & (
        np.maximum(width, height) < 2 * np.minimum(width, height)
    )
    fits = is_round & (holes.areas > FAT_CELL_UM2[0]) & (holes.areas < FAT_CELL_UM2[1])
    if fits[1:].sum() < LEAST_FAT_CELLS:
        return np.zeros_like(tissue)
    nuclear = maps.density[0] > typical.nuclear
    cells = holes.only(fits)
    labels = holes.labels[cells]
    del holes  # two images of labels at once would be the peak of memory
    clusters = Patches(grown(cells, 12))
    owners = np.zeros(len(fits), np.int64)
    owners[labels] = clusters.labels[cells]
    members = np.bincount(owners[fits], minlength=len(clusters.cells))
    walls = clusters.cells - clusters.count(cells)
    usual = share_of(nuclear, tissue & ~clear)
    is_fat = (members >= LEAST_FAT_CELLS) & (clusters.count(nuclear) < 0.5 * usual * walls)
    clear_area = clusters.count(cells) * CELL_UM**2
    is_fat &= (clear_area > 0.4 * clusters.areas) & (clear_area > USUAL_FAT_CELL_UM2 * members)
    return closed(clusters.only(is_fat), 40) & tissue
