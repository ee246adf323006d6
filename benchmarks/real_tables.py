"""The public feature tables, and `glandwise.run` on them."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import glandwise
from held_out import FEWEST

TABLES = {  # the classes, and the columns of other outcomes
    "tcga_prad_texture": (["low", "high"], ["bcr"]),
    "tcga_luad_nuclei": (["single", "doubled"], ["os", "pfs"]),
    "abide": (["control", "autism"], []),
}


@dataclass
class Table:
    name: str
    file: Path
    classes: list
    outcomes: list

    def read(self):
        return pd.read_csv(self.file, dtype={"site": str})

    def features(self):
        rows = self.read().select_dtypes("number")
        others = ("mpp", "area_um2", "glands", *(f"{name}_" for name in self.outcomes))
        return rows.loc[:, ~rows.columns.str.startswith(others)]

    def run(self, analysis, **settings):
        """Each model's result at each held-out site."""
        cohort = {"table": self.file, "ignore": [f"{name}_*" for name in self.outcomes]}
        spec = {"cohort": cohort, "analyses": [{analysis: settings}]}
        return glandwise.run(spec, jobs=1, progress=False)[f"{analysis}/performance"]

    def at_large_sites(self, performance, column):
        """Those with enough rows of both values of a column."""
        rows = self.read()
        is_large = pd.crosstab(rows["site"], rows[column]).min(axis=1) >= FEWEST
        return performance[performance["fold"].map(is_large)]


def make_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("features", type=Path, nargs="*")
    return parser


def find_tables(folder, image_tables):
    for name, about in TABLES.items():
        yield Table(name, folder / "tables" / f"{name}.csv", *about)
    for file in image_tables:
        yield Table(str(file), file, ["benign", "cancer"], [])
