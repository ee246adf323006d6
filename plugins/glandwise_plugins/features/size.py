"""How large glands are, and how much of the region they fill."""

import numpy as np

from glandwise import Feature, FeatureFamily, Floats, Glands, Measure, Tissue
from glandwise.measuring import ratio
from glandwise_plugins.features import meanings
from glandwise_plugins.features.summaries import geometric

UM2_PER_MM2 = 1e6

MEASURES = [
    Measure(name, unit, meaning, ("mean", "median", "sd", "disorder"))
    for name, unit, meaning in [
        ("area", "um^2", "a gland's area"),
        ("perimeter", "um", "a gland's perimeter"),
        ("diameter", "um", "the diameter of the circle with a gland's area"),
        ("solidity", "1", "a gland's area over that of its convex hull"),
        ("elongation", "1", "a gland's long axis over its short axis"),
    ]
]


class Size(FeatureFamily):
    """The size, solidity and elongation of whole glands, and how densely glands fill the region."""

    name = "size"
    long_name = "gland size"
    meanings = meanings.SIZE
    revision = 1

    def features(self) -> list[Feature | Measure]:
        totals = [
            Feature("glands_per_mm2", "1/mm^2", "Glands, cut ones too, over the region's area."),
            Feature("covered_share", "1", "The area of all glands over the region's area."),
        ]
        return [*geometric(MEASURES), *geometric(totals)]

    def extract(self, tissue: Tissue, glands: Glands) -> dict[str, Floats | float]:
        return {
            "area": glands.areas,
            "perimeter": glands.perimeters,
            "diameter": 2 * np.sqrt(glands.areas / np.pi),
            "solidity": solidities(glands),
            "elongation": elongations(glands),
            "glands_per_mm2": ratio(len(glands), tissue.area / UM2_PER_MM2),
            "covered_share": ratio(float(glands.areas.sum()), tissue.area),
        }


def solidities(glands: Glands) -> Floats:
    import shapely

    shares: Floats = glands.areas / shapely.area(shapely.convex_hull(glands.polygons))
    return shares.round(9)  # every convex gland gives exactly 1


def elongations(glands: Glands) -> Floats:
    from glandwise_plugins.features.stretch_kernels import stretches

    stretch = np.abs(stretches(glands.points, glands.offsets, glands.centroids))
    ratios: Floats = np.sqrt((1 + stretch) / (1 - stretch))
    return ratios
