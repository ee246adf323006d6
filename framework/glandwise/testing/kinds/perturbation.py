"""What a perturbation must do."""

import numpy as np

from glandwise.errors import blame
from glandwise.plugin.imaging import Perturbation
from glandwise.testing.bench import SEED, Bench, glands, tissue
from glandwise.testing.verdicts import Outputs, require
from glandwise.tissue.objects import Glands
from glandwise.tissue.tissue import Tissue


def outputs(perturbation: Perturbation, bench: Bench, found: Glands | None = None) -> Outputs:
    disturbed: dict[str, object] = {}
    rng, region = np.random.default_rng(SEED), bench.given(perturbation, tissue())
    found = glands() if found is None else found
    for strength in (min(perturbation.strengths), max(perturbation.strengths)):
        with blame(f"perturbation '{perturbation.name}'"):
            new_region = perturbation.disturb_tissue(region, strength, rng)
            new_glands = perturbation.disturb_glands(found, strength, rng)
        require(isinstance(new_region, Tissue), "`disturb_tissue` must give a Tissue.")
        require(isinstance(new_glands, Glands), "`disturb_glands` must give Glands.")
        disturbed[f"the pixels at {strength:g}"] = new_region.pixels().rgb
        disturbed[f"the glands at {strength:g}"] = new_glands.points
    return disturbed


def check_disturbs_something(perturbation: Perturbation, bench: Bench) -> None:
    originals = tissue().pixels().rgb, glands().points
    require(
        any(
            not any(np.array_equal(found, original) for original in originals)
            for found in outputs(perturbation, bench).values()
        ),
        "It changes nothing. Override `disturb_tissue` or `disturb_glands`.",
    )


def check_no_glands(perturbation: Perturbation, bench: Bench) -> None:
    outputs(perturbation, bench, Glands.from_outlines([]))
