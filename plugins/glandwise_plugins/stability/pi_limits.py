"""The cohort sizes at which a cut on PI no longer means what it meant in Leo's study."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from glandwise.evaluation import Samples
    from glandwise_plugins.stability.pi import PreparationInstability

SMALL_SHIFT, MEDIUM_SHIFT = 0.2, 0.5  # in sd, by Cohen's convention


def size_warnings(
    pi: PreparationInstability, alias: str, reference: Samples, below: float
) -> list[str]:
    """Whether the cut would reject a small shift between sites, or let a medium one pass."""
    classes = sorted(set(reference.targets) - {""}) or [""]
    sites = [reference.sites[reference.targets == name] for name in classes]
    expected = np.array(
        [[pi.expected(own, shift) for shift in (SMALL_SHIFT, MEDIUM_SHIFT)] for own in sites]
    )
    if np.isnan(expected).all():
        return []
    small, medium = np.nanmean(expected, axis=0)
    if small >= below:
        return [
            f"The sites are so large that {alias} < {below:g} rejects features that hardly differ: "
            f"a shift of only {SMALL_SHIFT} sd between sites is expected to score {small:.2f}. "
            "The metric site_effect does not rise with the number of patients."
        ]
    if medium < below:
        return [
            "The sites are so small, in patients, that a feature can pass as stable although it "
            f"differs between them. A shift of half a standard deviation scores about "
            f"{medium:.2f}, and the limit of {alias} is {below:g}."
        ]
    return []
