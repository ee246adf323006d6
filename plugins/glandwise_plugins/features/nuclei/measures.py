"""The name and meaning of each measure."""

from functools import partial
from typing import Final

from glandwise import Feature, Measure
from glandwise.measuring import StatisticName

Templates = list[tuple[str, str, str, tuple[StatisticName, ...]]]

FINE_MPP = 1.5  # coarser pixels show nothing inside a nucleus
REACH_UM = 20
SCALES_UM, DISTRICT_UM = (8, 16, 32), 64
STAIN_SCALES_UM = (16, 32)
MEAN: Final = ("mean",)
SD: Final = ("mean", "sd")
P90: Final = ("mean", "p90")
ALL: Final = ("mean", "p90", "sd")

own = partial(Measure, turn_invariant=True)
placed = partial(Measure, turn_invariant=True, whole_only=False)

FEATURES = [
    Feature("density", "1/mm^2", "Nuclei in a square millimetre of stained tissue.", True),
    Feature("cover", "1", "Share of the stained tissue that nuclei cover.", True),
]
SHAPE = [
    own("area", "um^2", "a nucleus's area", ALL, scale_power=2),
    own("width", "um", "a nucleus's width, its short axis", SD, scale_power=1),
    own("elongation", "1", "a nucleus's elongation, 1 - width / length", MEAN, scale_power=0),
    own("irregularity", "1", "how far a nucleus's outline is from a circle", MEAN, scale_power=0),
]
CHROMATIN = [
    own("darkness", "1", "a nucleus's haematoxylin, where the region's darkest have 1", ("cv",)),
    own("unevenness", "1", "how uneven a nucleus's chromatin is", P90, coarsest_mpp=FINE_MPP),
    own("margination", "1", "the rim's share of the chromatin", P90, coarsest_mpp=FINE_MPP),
]
NEIGHBOURS = [
    placed("spacing", "um", f"the distance to the nearest nucleus, up to {REACH_UM} um", SD),
    placed("neighbours", "1", f"the weighted count of other nuclei within {REACH_UM} um", P90),
    placed("chain", "1", "how far a nucleus's neighbours lie in one line with it", P90),
    placed("piling", "1", "the count of a nucleus's neighbours that lie off its row", P90),
    placed("one_sidedness", "1", "how far a nucleus's neighbours lie on one side of it", P90),
    own("alignment", "1", "how far a nucleus points the same way as its neighbours", ALL),
    own("lengthwise", "1", "how far a nucleus points along its row (to 1) or across it (to 0)", SD),
]
_AT_EACH_SCALE: Templates = [
    ("clumping", "1", "the density of nuclei {} round one, over that of its district", MEAN),
    ("crowding", "1/mm^2", "the density of nuclei {} round one, less that of its district", MEAN),
    ("border", "1", "how steeply the density of nuclei {} round one falls to one side", ALL),
    ("band", "1", "how far the nuclei {} round one form a band", ALL),
]
_OF_STAIN: Templates = [
    ("pallor", "1", "the share of lumen and clear cytoplasm {} round a nucleus", ALL),
    ("lining", "1", "how steeply the stain {} round a nucleus fades to one side", P90),
]
ARRANGEMENT = [
    placed(f"{name}_{scale}um", unit, meaning.format(f"about {scale} um"), statistics)
    for kinds, scales in ((_AT_EACH_SCALE, SCALES_UM), (_OF_STAIN, STAIN_SCALES_UM))
    for name, unit, meaning, statistics in kinds
    for scale in scales
] + [placed("single_file", "1", "how far a nucleus lies in a thin row, not a broad band", P90)]
MEASURES = [*SHAPE, *CHROMATIN, *NEIGHBOURS, *ARRANGEMENT]
