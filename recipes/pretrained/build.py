"""Rebuilds the weights of `pretrained` from public data and simulated tissue.

    python recipes/pretrained/build.py DATA

DATA holds `open/` and `prostate_regions/`. See README.md beside this file.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from crowding import crowd_glands, find_donors
from painting import paint_demo, paint_glands, paint_nests
from sources import (
    label_glandless,
    label_taught,
    label_tumour,
    read_colon,
    read_folder,
    read_rings,
)
from spaces import add_spaces
from teacher import Teacher

from glandwise.workers import Workers
from glandwise_plugins.segmenters.unet.model_file import SHIPPED, pack_weights
from glandwise_plugins.segmenters.unet.training import Trainer
from glandwise_plugins.segmenters.unet.views import Variety

ROUNDS = [(9_000, 0.015), (18_000, 0.01)]
"""The steps and the starting rate of each."""


class Public:
    """The public images. `unmarked` have no masks of glands, and `tumours` only of tumour."""

    def __init__(self, data, rng):
        self.benign, self.tumours = read_rings(data)
        self.colon = read_colon(data, rng)
        self.carcinoma = self.colon.pop("Adenocarcinoma")
        self.colon = [sheet for sheets in self.colon.values() for sheet in sheets]
        patches = [(row.label, rgb) for row, rgb, _ in read_folder(data / "open/tolkach")]
        self.glandless = [label_glandless(rgb) for label, rgb in patches if label == "no gland"]
        self.patches = [rgb for label, rgb in patches if label != "no gland"]
        self.regions = [rgb for _, rgb, _ in read_folder(data / "prostate_regions")]


def spoil(sheets, count, rng):
    return [add_spaces(sheets[index], rng) for index in rng.integers(len(sheets), size=count)]


def crowd(sheets, each, rng, fewest_donors=1):
    donors = [(sheet, find_donors(sheet)) for sheet in sheets]
    able = [pair for pair in donors if len(pair[1]) >= fewest_donors]
    return [crowd_glands(*pair, rng) for pair in able for _ in range(each)]


def mix(*groups):
    """All sheets, and each one's share of the views, from pairs of a share and sheets."""
    shares = [np.full(len(sheets), share / len(sheets)) for share, sheets in groups]
    return [sheet for _, sheets in groups for sheet in sheets], np.concatenate(shares)


def ask_teacher(public, rng):
    """Its chances for the regions, the tumours and the patches, in that order."""
    crowded = crowd(public.benign, 8, rng)
    painted = [paint_glands(public.benign, rng) for _ in range(100)]
    tumours = [label_tumour(*pair) for pair in public.tumours]
    sheets, shares = mix(
        (0.14, public.benign),
        (0.10, spoil(public.benign, 60, rng)),
        (0.10, tumours[:3]),  # these are mostly tumour
        (0.04, public.glandless),
        (0.08, crowded),
        (0.05, spoil(crowded, 30, rng)),
        (0.10, painted),
        (0.05, spoil(painted, 40, rng)),
        (0.10, public.carcinoma),
        (0.20, public.colon),
        (0.04, tumours[3:]),
    )
    teacher = Teacher()
    teacher.fit(*teacher.draw_cases(sheets, shares, rng))
    unmarked = [*public.regions, *(rgb for rgb, _ in public.tumours), *public.patches]
    return [teacher.predict(rgb) for rgb in unmarked]


def gather_sheets(public, chances, rng):
    """What the network is trained on."""
    answers = iter(chances)
    regions = [label_taught(rgb, next(answers)) for rgb in public.regions]
    tumours = [label_taught(rgb, next(answers), mask) for rgb, mask in public.tumours]
    patches = [label_taught(rgb, next(answers)) for rgb in public.patches]
    crowded = crowd([*regions, *tumours], 14, rng, 4) + crowd(public.benign, 6, rng)
    stromas = [*public.benign, *tumours[3:], *public.glandless[:2], regions[0], regions[7]]
    painted = [paint_glands(stromas, rng) for _ in range(400)]
    nests = [paint_nests(stromas, regions, rng) for _ in range(300)]
    return mix(
        (0.045, nests),
        (0.055, spoil(nests, 300, rng)),
        (0.06, public.benign),
        (0.04, spoil(public.benign, 120, rng)),
        (0.17, regions),
        (0.07, tumours),
        (0.08, spoil([*regions, *tumours], 250, rng)),
        (0.07, patches),
        (0.02, public.glandless),
        (0.04, crowded),
        (0.02, spoil(crowded, 120, rng)),
        (0.06, painted),
        (0.05, spoil(painted, 250, rng)),
        (0.025, [paint_demo(rng) for _ in range(60)]),
        (0.07, public.carcinoma),
        (0.12, public.colon),
    )


def train(sheets, shares):
    """The weights after each round in turn, from random ones."""
    weights = None
    for seed, (steps, rate) in enumerate(ROUNDS):
        trainer = Trainer(
            sheets, shares, Variety(), weights=weights, steps=steps, rate=rate, seed=seed
        )
        Workers(1).map(trainer.descend, range(steps), f"Round {seed + 1}")
        weights = trainer.weights()
    return weights


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=SHIPPED, help="By default, the shipped file.")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    public = Public(arguments.data, rng)
    sheets, shares = gather_sheets(public, ask_teacher(public, rng), rng)
    arguments.out.write_bytes(pack_weights(train(sheets, shares)))
