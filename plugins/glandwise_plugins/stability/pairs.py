"""From a value for each pair of sites to one score: what `pi` and `site_effect` share."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from glandwise import Floats, Instability, Ints

Aggregate = Annotated[
    Literal["mean", "worst_site"],
    Field(description="Average over all pairs of sites, or over the worst site's pairs."),
]


def all_pairs(sites: int) -> Ints:
    return np.array(list(combinations(range(sites), 2)))


def over_pairs(
    values: Floats,
    sites: Sequence[str],
    aggregate: Aggregate,
    notes: Sequence[str] = (),
    finish: Callable[[Floats], Floats] = np.asarray,
) -> Instability:
    """From values of shape (features, `all_pairs`). `finish` turns their mean into a score."""
    pairs = all_pairs(len(sites))
    by_site = np.stack(
        [values[:, (pairs == site).any(axis=1)].mean(axis=1) for site in range(len(sites))]
    )
    scores = finish(values.mean(axis=1) if aggregate == "mean" else by_site.max(axis=0))
    worst = np.argmax(by_site.round(12), axis=0)  # rounding noise must not break a tie
    names = np.where(np.isnan(scores), "", np.array(sites)[worst])
    by_pair = dict(zip(combinations(sites, 2), finish(values.T), strict=True))
    return Instability(scores, names.tolist(), notes, by_pair)


def too_few_sites(metric: str, sites: int, features: int, notes: Sequence[str]) -> Instability:
    note = f"{metric} needs two sites that are large enough, and found {sites}."
    return Instability(np.full(features, np.nan), [""] * features, [*notes, note])
