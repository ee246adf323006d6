"""How the report names the variants and their scores."""

import pandas as pd

from glandwise import Study, Variant

TITLES = {
    "precision": "precision",
    "recall": "recall",
    "location_f1": "location F1",
    "pixel_dice": "pixel Dice",
    "detection_f1": "detection F1",
    "object_dice": "object Dice",
    "object_hausdorff_um": "object Hausdorff distance (µm)",
    "agreement": "agreement",
    "auc": "held-out AUC",
}
TERMS = {
    "location F1": "The location F1 is 1 if every true object is found and nothing else, however "
    "exact the outlines are, and 0 if none is found.",
    "object Dice": "The object Dice compares each outline with the true one that it overlaps most.",
    "detection F1": "The detection F1 counts a true object as found if one outline covers at least "
    "half of it, and is 1 at best.",
    "Hausdorff distance": "The Hausdorff distance is how far an outline strays from the true one "
    "at its worst point.",
}


def name_variant(study: Study, variant: Variant) -> str:
    """Its segmenter, with its colour normalisation only if there are several."""
    if len({each.normalizer for each in study.variants}) == 1:
        return variant.segmenter
    method = "no" if variant.normalizer == "none" else variant.normalizer
    return f"{variant.segmenter} with {method} colour normalisation"


def name_rows(study: Study, table: pd.DataFrame, prefix: str = "") -> list[str]:
    """The variant of each row, from the columns that start with `prefix`."""
    cells = table[[f"{prefix}normalizer", f"{prefix}segmenter"]].to_numpy()
    return [name_variant(study, Variant(*pair)) for pair in cells]
