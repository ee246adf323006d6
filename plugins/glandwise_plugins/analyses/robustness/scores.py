"""From features before and after a perturbation to their change and agreement."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from glandwise import Bools, Floats, Perturbation, Texts, Variant
from glandwise.evaluation import icc, known_mean
from glandwise_plugins.analyses.robustness.trials import strengths_of


@dataclass(frozen=True)
class Experiment:
    """One perturbation on all sampled regions."""

    name: str
    label: str
    """What a sentence calls it."""
    unit: str
    strengths: list[float]
    regions: Texts
    before: Floats
    """Of shape (regions, variants, features)."""
    after: Floats
    """Of shape (regions, variants, draws, strengths, features). NaN where a region failed."""
    errors: Texts
    """Why it failed, or else empty: of shape (regions, variants, draws, strengths)."""
    untested: Bools
    """The features that rest on a file which does not move with the tissue."""
    file_glands: Bools
    """The variants whose glands rest on a file that was made from the undisturbed pixels."""

    @classmethod
    def of(
        cls, name: str, perturbation: Perturbation, found: Mapping[str, Mapping[str, NDArray[Any]]]
    ) -> Self:
        def stacked(array: str) -> NDArray[Any]:
            return np.stack([arrays[array] for arrays in found.values()])

        return cls(
            name,
            (perturbation.long_name or name) if name == perturbation.name else name,
            perturbation.unit,
            strengths_of(perturbation),
            np.array(list(found)),
            stacked("before"),
            stacked("after"),
            stacked("errors"),
            np.asarray(stacked("untested").any(axis=0)),
            np.asarray(stacked("file_glands").any(axis=0)),
        )

    def scores(self, variant: int) -> dict[str, Floats]:
        """Each of shape (strengths, features)."""
        before, after = self.before[:, variant], self.after[:, variant]
        scores = changes(before, after) | agreement(before, after)
        return {name: np.where(self.untested, np.nan, values) for name, values in scores.items()}

    def instability(self, variant: int, regions: Texts) -> Floats:
        """Of shape (strengths, features), from those of the regions that were sampled."""
        rows = np.isin(self.regions, regions)
        found = agreement(self.before[rows, variant], self.after[rows, variant])
        return np.where(self.untested, np.nan, found["instability"])


@dataclass(frozen=True)
class Instabilities:
    """Each feature's instability at its worst perturbation and strength."""

    variants: list[Variant]
    experiments: list[Experiment]

    def __call__(self, variant: Variant, regions: Texts) -> Floats:
        number = self.variants.index(variant)
        values = np.concatenate([each.instability(number, regions) for each in self.experiments])
        worst: Floats = np.fmax.reduce(values, axis=0)
        return worst


def changes(before: Floats, after: Floats) -> dict[str, Floats]:
    """`before` is (regions, features), and `after` (regions, draws, strengths, features)."""
    difference = after - before[:, None, None]
    percent = 100 * _ratio(difference, np.abs(before[:, None, None]))
    squares = np.nansum((before - known_mean(before, 0)) ** 2, axis=0)
    sd = np.sqrt(_ratio(squares, np.sum(~np.isnan(before), axis=0) - 1))
    change = known_mean(np.abs(difference), (0, 1))
    return {
        "change_percent": known_mean(np.abs(percent), (0, 1)),
        "bias_percent": known_mean(percent, (0, 1)),
        "change_sd": _ratio(change, np.where(_varies(before), sd, 0)),
    }


def agreement(before: Floats, after: Floats) -> dict[str, Floats]:
    """A region whose value appears or disappears has no pair, and counts as no agreement."""
    first = np.broadcast_to(before[:, None, None], after.shape)
    scored = _varies(before)
    iccs = np.where(scored, icc(first, after), np.nan)
    had, has = ~np.isnan(first), ~np.isnan(after)
    lost = _ratio(np.sum(had != has, axis=0), np.sum(had | has, axis=0))
    agreed = np.nan_to_num(iccs * (1 - lost)).clip(0, 1)
    return {
        "icc": known_mean(iccs, 0),
        "lost": known_mean(lost, 0),
        "instability": np.where(scored, 1 - agreed.mean(axis=0), np.nan),
    }


def _varies(before: Floats) -> Bools:
    """The features that have enough different values for an ICC."""
    return ~np.isnan(icc(before, before))


def _ratio(above: NDArray[Any], below: NDArray[Any]) -> Floats:
    return np.asarray(above / np.where(below > 0, below, np.nan))
