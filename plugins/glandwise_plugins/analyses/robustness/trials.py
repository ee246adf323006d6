"""One region under one perturbation, at each strength and draw, in each variant."""

import hashlib
from collections.abc import Callable
from functools import partial
from itertools import groupby, product

import numpy as np
import shapely
from numpy.typing import ArrayLike

from glandwise import (
    Floats,
    Glands,
    InputError,
    Perturbation,
    PluginError,
    RegionError,
    Tissue,
    Variant,
)
from glandwise.extraction import Specimen
from glandwise.plugin import Reference, RegionTask
from glandwise_plugins.perturbations.movement import Movement

Trial = tuple[int, int]
"""The number of a draw, and of a strength."""
TISSUE, GLANDS = range(2)  # streams of random numbers


def strengths_of(perturbation: Perturbation) -> list[float]:
    return sorted(set(perturbation.strengths))


class Disturbance(RegionTask):
    """Measures a region again under one perturbation."""

    title = "Disturbing regions"
    uses_families = True
    perturbation: Reference[Perturbation]

    def run(self, specimen: Specimen) -> dict[str, ArrayLike]:
        return Draws(specimen, specimen.registry.build(self.perturbation)).run()


class Draws:
    """A draw has the same random numbers at each strength, so that curves show strength alone."""

    def __init__(self, specimen: Specimen, perturbation: Perturbation) -> None:
        self.specimen, self.perturbation = specimen, perturbation
        self.strengths = strengths_of(perturbation)
        self.before = np.array([specimen.features(variant) for variant in specimen.variants])
        shape = len(specimen.variants), perturbation.draws, len(self.strengths)
        self.after = np.full((*shape, self.before.shape[1]), np.nan)
        self.errors = np.full(shape, "", object)
        self.changed_pixels = self.moved = False
        # Regions differ in their draws, whatever they are called and wherever they are listed.
        content = specimen.raw.sample(1000).tobytes() + f"{specimen.seed}".encode()
        self._entropy = int.from_bytes(hashlib.sha256(content).digest())

    def run(self) -> dict[str, ArrayLike]:
        specimen = self.specimen
        trials = product(range(self.perturbation.draws), range(len(self.strengths)))
        same_tissue = [trial for trial in trials if not self._try_tissue(trial)]
        for variant, trial in product(specimen.variants, same_tissue):
            self._record(variant, trial, partial(self._on_same_tissue, variant, trial))
        from_file = [specimen.segments_from_file(variant) for variant in specimen.variants]
        return {
            "before": self.before,
            "after": self.after,
            "errors": self.errors.astype(str),
            "untested": specimen.features_from_file() & self.moved,
            "file_glands": np.array(from_file) & self.changed_pixels,
        }

    def _try_tissue(self, trial: Trial) -> bool:
        """Whether the perturbation changes the tissue. If so, all variants are recorded."""
        specimen = self.specimen
        try:
            raw = self._disturb(self.perturbation.disturb_tissue, specimen.raw, trial, TISSUE)
        except RegionError as error:
            self.errors[:, *trial] = str(error) or "it failed"
            return True
        if raw is specimen.raw:
            return False
        self.changed_pixels = True
        for _, group in groupby(specimen.variants, key=lambda variant: variant[0]):
            variants = list(group)
            tissue = specimen.normalise(variants[0], raw)
            for variant in variants:
                self._record(variant, trial, partial(self._on_new_tissue, variant, trial, tissue))
        return True

    def _on_same_tissue(self, variant: Variant, trial: Trial) -> Floats:
        glands = self.specimen.layer(variant)
        fewer = self._disturb(self.perturbation.disturb_glands, glands, trial, GLANDS)
        changed = {} if fewer is glands else {self._outlines(variant): fewer}
        return self.specimen.measure(variant, changed)

    def _on_new_tissue(self, variant: Variant, trial: Trial, tissue: Tissue) -> Floats:
        specimen, name = self.specimen, self._outlines(variant)
        same_outline = shapely.equals_exact(tissue.outline, specimen.raw.outline)
        moved = isinstance(self.perturbation, Movement) or not same_outline
        self.moved |= moved
        layers = specimen.segment(variant, tissue, partial(self._carried, trial) if moved else None)
        layers[name] = self._disturb(self.perturbation.disturb_glands, layers[name], trial, GLANDS)
        return specimen.measure(variant, layers, tissue, moved)

    def _outlines(self, variant: Variant) -> str:
        return self.specimen.layer_or_outlines(variant, "outlines")

    def _carried(self, trial: Trial, glands: Glands) -> Glands:
        """A file's outlines stay where they were drawn, so it cannot be read for moved tissue."""
        if not isinstance(self.perturbation, Movement):
            raise InputError(
                f"the perturbation '{self.perturbation.name}' changes the region's outline, and "
                "glands from a file cannot follow. Leave it out, or derive it from `Movement`."
            )
        move, strength = self.perturbation.move, self.strengths[trial[1]]
        return glands.moved(lambda points: move(points, self.specimen.raw, strength))

    def _disturb[Subject: (Tissue, Glands)](
        self,
        method: Callable[[Subject, float, np.random.Generator], Subject],
        subject: Subject,
        trial: Trial,
        stream: int,
    ) -> Subject:
        draw, strength = trial
        rng = np.random.default_rng([self._entropy, draw, stream])
        disturbed = method(subject, self.strengths[strength], rng)
        if not isinstance(disturbed, type(subject)):
            raise PluginError(
                f"perturbation '{self.perturbation.name}' must give {type(subject).__name__}, "
                f"but gave {type(disturbed).__name__}"
            )
        return disturbed

    def _record(self, variant: Variant, trial: Trial, measure: Callable[[], Floats]) -> None:
        place = self.specimen.variants.index(variant), *trial
        try:
            self.after[place] = measure()
        except RegionError as error:
            self.errors[place] = str(error) or "it failed"
