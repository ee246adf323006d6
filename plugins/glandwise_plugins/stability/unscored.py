"""Which features get no score, and the notes that say why."""

from collections.abc import Mapping

import numpy as np

from glandwise import Bools, Floats, Ints


def unscored_features(
    matrix: Floats, rows: Mapping[str, Ints], usable: Bools, powerless: Bools
) -> tuple[Bools, list[str]]:
    """Those that are not usable, that most of a site's `rows` lack, or that have too few values."""
    reasons = {"constant or mostly missing": ~usable}
    for site, own in rows.items():
        lacking = np.isnan(matrix[own]).mean(axis=0) > 0.5
        reasons[f"missing in most of site {site}"] = usable & lacking
    explained = np.any(list(reasons.values()), axis=0)
    reasons["too few values at some site for the test to reject"] = powerless & ~explained
    return explained | powerless, [
        f"No score for {count} feature{'s' * (count != 1)}: {reason}."
        for reason, features in reasons.items()
        if (count := int(features.sum()))
    ]
