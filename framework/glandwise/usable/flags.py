"""What a region's quality means for its numbers, in a word and as a rank."""

import pandas as pd

from glandwise.cohort.cohort import Cohort

LIMITS = {"blurred": ("blur_share", 0.2), "ink": ("ink_share", 0.05), "folds": ("fold_share", 0.02)}
PALE = 0.09  # a third of the usual stain


def flaws_of(quality: pd.DataFrame) -> pd.DataFrame:
    """A column for each flag. A region gets the flag where its value is over 1."""
    flaws = pd.DataFrame(
        {flag: quality[column] / limit for flag, (column, limit) in LIMITS.items()}
    )
    return flaws.assign(pale=PALE / quality["stain_density"]).fillna(0)


def quality_table(quality: pd.DataFrame) -> pd.DataFrame:
    flagged = flaws_of(quality) > 1
    flags = [", ".join(flagged.columns[row]) for row in flagged.to_numpy()]
    return quality.assign(flags=flags).reset_index(names="region")


def without_blurred(cohort: Cohort) -> Cohort:
    """A blurred tile or piece is a failure only if its whole slide is blurred."""
    sharpness, least = cohort.quality["sharpness"], cohort.least_sharpness
    reasons = {
        str(id): f"{id} is too blurred to measure: its sharpness is {value:.2f}, where tissue in "
        f"focus has about 1 and `cohort.least_sharpness` is {least:g}"
        for id, value in sharpness[sharpness < least].items()
    }
    slides = {region.id: (region.whole or region).id for region in cohort.regions}
    usable = {slide for id, slide in slides.items() if id not in reasons}
    cohort = cohort.without({id: r for id, r in reasons.items() if slides[id] in usable}, False)
    return cohort.without({id: r for id, r in reasons.items() if slides[id] not in usable})
