"""What is known about a study's regions before anything is computed."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glandwise.arrays import Bools, Ints
from glandwise.cohort.numbers import is_missing
from glandwise.cohort.table import Table
from glandwise.cohort.text import key
from glandwise.errors import InputError
from glandwise.messages import listing, suggestion
from glandwise.paths import typed_path

if TYPE_CHECKING:
    from shapely import Geometry

    from glandwise.spec.model import Split

IDENTITY = ["region", "image", "patient", "site", "label"]
SIZES = ["area_um2", "glands"]
BOX = ["x_um", "y_um", "width_um", "height_um"]
VARIANT = ["normalizer", "segmenter"]
QUALITY = ["glass_share", "ink_share", "fold_share", "blur_share", "sharpness", "stain_density"]
MPP_TOLERANCE = 0.05
BYTES_PER_MM2 = 2e6  # the core's own pixels and masks at the working scale
FLAGS = {"1": 1.0, "yes": 1.0, "true": 1.0, "0": 0.0, "no": 0.0, "false": 0.0}


@dataclass(frozen=True)
class Region:
    """A part of an image that gives one row of features."""

    id: str
    image: str
    """As typed."""
    files: tuple[Path, ...]
    """The image, then the files that belong to it."""
    mpp: tuple[float, float]
    drawn: Geometry | None
    """The annotation in um, or None for the detected tissue."""
    box_mm2: float
    """The area of the box that holds it."""
    decoded_bytes: int
    """Of an image that has to be decoded whole."""
    row: Mapping[str, str] = field(default_factory=dict)
    """Its cells in the cohort, by the matching key of each header."""
    digests: Mapping[Path, str] = field(default_factory=dict)
    """Of the files that are known to be read for it."""
    split: Split | None = None
    """How it is to be cut into parts."""
    whole: Region | None = None
    """What it is a part of. `drawn` is then its tile or piece, once that is found."""
    part: str = ""
    """Its name among the parts of the whole, such as `A-1`."""
    cores: tuple[tuple[int, int], ...] = ()
    """The row and column, from 1, of each core that a core map lists for it."""

    @property
    def how_split(self) -> object:
        """All that its parts depend on, for cache keys."""
        return self.split and self.split.without_map(), self.cores

    def memory(self, plugin_bytes_per_mm2: float) -> int:
        """About how many bytes it takes to measure."""
        return self.decoded_bytes + int(self.box_mm2 * (BYTES_PER_MM2 + plugin_bytes_per_mm2))

    def is_finer(self, coarsest_mpp: ArrayLike) -> Bools:
        """Whether its pixels are fine enough for each of these limits."""
        return np.asarray(max(self.mpp) <= np.multiply(coarsest_mpp, 1 + MPP_TOLERANCE))


class Exclusion(NamedTuple):
    image: str
    reason: str
    region: str = ""
    failed: bool = True
    """False if it was the spec's choice."""


class Variant(NamedTuple):
    """The aliases of one normalizer and one segmenter. A table of features may have neither."""

    normalizer: str = ""
    segmenter: str = ""

    @property
    def names(self) -> dict[str, str]:
        """Its cells in a table of results."""
        return {column: name for column, name in self._asdict().items() if name}

    def __str__(self) -> str:
        return " + ".join(self.names.values())


@dataclass
class Cohort:
    """A study's regions, with their columns from the manifest and the clinical table.

    `Analysis.check` gets it before any image is read, and `study.cohort` also holds the measured
    features. Column names and values match whatever their case and spacing.
    """

    rows: pd.DataFrame
    """Text columns by region: `region`, `image`, `patient`, `site`, `label` and any others."""
    origins: dict[str, tuple[Table, pd.Series[int]]]
    """For each column that came from a file: its table, and each region's row there (or -1)."""
    features: pd.DataFrame = field(default_factory=pd.DataFrame)
    """`family`, `unit` and `description`, by feature."""
    regions: list[Region] = field(default_factory=list)
    variants: list[Variant] = field(default_factory=list)
    """The first is the baseline."""
    values: dict[Variant, pd.DataFrame] = field(default_factory=dict)
    """`area_um2`, `glands` and the features by region, once they are read or measured."""
    outlined: dict[Variant, str] = field(default_factory=dict)
    """What the column `glands` counts and gland families measure, such as `lumens`."""
    quality: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Each region's sharpness, stain density and shares of artefacts, once they are measured."""
    least_sharpness: float = 0
    split: Split | None = None
    knows_patients: bool = True
    """If not, each image or row stands for a patient."""
    input_order: list[str] = field(default_factory=list)
    """The regions in the order of their file."""
    excluded: list[Exclusion] = field(default_factory=list)
    clinical_columns: list[str] = field(default_factory=list)
    """Those that the clinical table added."""
    annotation_classes: pd.DataFrame = field(default_factory=pd.DataFrame)
    annotation_rules: dict[str, Any] = field(default_factory=dict)
    """The keys of `cohort.annotations` that shape a region. A saved model repeats them."""
    images: pd.DataFrame = field(default_factory=pd.DataFrame)
    """What each image's header says."""
    files: list[Path] = field(default_factory=list)
    """Tables and annotation files."""
    folder: Path = Path()
    """The manifest's: paths in its cells start there."""
    notes: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[str]:
        """Why inputs were excluded, where that was not the spec's choice."""
        return list(dict.fromkeys(each.reason for each in sorted(self.excluded) if each.failed))

    @property
    def counted(self) -> str:
        """What the column `glands` counts, if all segmenters agree on it."""
        names = set(self.outlined.values())
        return names.pop() if len(names) == 1 else "glands"

    def name_variant(self, variant: Variant) -> str:
        """What sets it apart from the other variants, as in "the segmenter kmeans"."""
        normalizers, segmenters = map(set, zip(*self.variants, strict=True))
        parts = []
        if len(normalizers) > 1:
            method = "no" if variant.normalizer == "none" else variant.normalizer
            parts.append(f"{method} colour normalisation")
        if len(segmenters) > 1:
            parts.append(f"the segmenter {variant.segmenter}")
        return " and ".join(parts)

    @property
    def lacks_areas(self) -> bool:
        """Whether some areas are unknown, as in a table. No region is then the largest."""
        return any(table["area_um2"].isna().any() for table in self.values.values())

    @property
    def is_tiled(self) -> bool:
        """Whether its regions are tiles, of which none is a patient's largest."""
        if self.split:
            return bool(self.split.tiles)
        return self.has("width_um") and self.texts("width_um").nunique() == 1

    def refuse_if_empty(self) -> None:
        """Raise `InputError` with the reasons if no region is left."""
        if self.rows.empty:
            raise InputError(*self.failures)

    def column(self, name: str) -> str:
        """The column that the spec means by a name."""
        for column in self.rows.columns:
            if key(column) == key(name):
                return column
        raise InputError(
            f"the cohort has no column '{name}'. {suggestion(name, self.rows.columns)}"
        )

    def has(self, name: str) -> bool:
        """Whether there is such a column, be it a feature of a table or not."""
        return key(name) in map(key, (*self.rows.columns, *self.origins))

    def matching(self, name: str, values: Iterable[str]) -> Bools:
        """Flag the rows that have one of `values` in the column `name`."""
        return self.rows[self.column(name)].map(key).isin(set(map(key, values))).to_numpy()

    def require(self, name: str, values: Iterable[str]) -> None:
        """Raise `InputError` for each of `values` that no row has in the column `name`."""
        present = sorted(set(self.rows[self.column(name)]) - {""})
        absent = [value for value in values if not self.matching(name, [value]).any()]
        if absent:
            raise InputError(
                *(f"no region has {name} '{v}'. {suggestion(v, present)}" for v in absent)
            )

    def numbers(self, name: str) -> pd.Series[float]:
        """A column as numbers by region, with NaN for a gap. An error names the file and line."""
        column, table, rows = self._origin(name)
        return pd.Series(np.append(table.numbers(column), np.nan)[rows], self.rows.index)

    def any_numbers(self, name: str) -> pd.Series[float] | None:
        """Like `numbers`, but also for the baseline's features, `glands` and the quality.

        None for one of those that is yet to be measured.
        """
        measured = [*SIZES, *self.features.index, *(QUALITY if self.regions else ())]
        measured += BOX if self.split else []
        column = next((each for each in measured if key(each) == key(name)), None)
        if column is None or (column in QUALITY and self.has(name)):
            return self.numbers(name)
        if not self.values:
            return None
        table = self.quality if column in QUALITY else self.values[self.variants[0]]
        table = self.boxes() if self.split and column in BOX else table
        return table[column].reindex(self.rows.index)

    def texts(self, name: str) -> pd.Series[str]:
        """A column in lower case and without spare spaces. A missing value is empty."""
        if key(name) in map(key, self.origins):
            column, table, _ = self._origin(name)
            table.refuse_spreadsheet_errors([column])
        if key(name) in map(key, self.rows.columns):
            cells = self.rows[self.column(name)]
        else:
            column, table, rows = self._origin(name)
            cells = pd.Series(np.array(table.columns[column])[rows], self.rows.index, dtype=str)
        return cells.map(lambda cell: "" if is_missing(cell) else key(cell))

    def flags(self, name: str) -> pd.Series[float]:
        """A column of 0/1, yes/no or true/false, as 0, 1 and NaN."""
        cells = self.texts(name)
        if not set(cells) <= {"", *FLAGS}:
            raise InputError(
                f"the column '{name}' holds {listing(sorted(set(cells) - {''}))}, "
                "not 0/1, yes/no or true/false."
            )
        return cells.map(FLAGS).astype(float)

    def paths(self, name: str) -> dict[str, Path]:
        """The files that a column names, by region. An empty cell, or no column, names none."""
        if not self.has(name):
            return {}
        cells = self.rows[self.column(name)]
        return {str(id): typed_path(cell, self.folder) for id, cell in cells.items() if cell}

    def _origin(self, name: str) -> tuple[str, Table, Ints]:
        for column, (table, rows) in self.origins.items():
            if key(column) == key(name):
                header = next(header for header in table.columns if key(header) == key(name))
                return header, table, np.asarray(rows.loc[self.rows.index], np.int64)
        raise InputError(f"the column '{self.column(name)}' holds names, not values")

    def counts(self) -> pd.DataFrame:
        """Regions by site and label, and patients by site."""
        sites, labels = (self.rows[name].replace("", f"(no {name})") for name in ("site", "label"))
        counts = pd.crosstab(sites, labels).rename_axis(columns=None)
        patients = self.rows["patient"].groupby(sites).nunique().rename("patients")
        counts = counts.assign(patients=patients) if self.knows_patients else counts
        return counts.reset_index(allow_duplicates=True)

    def only(self, regions: Iterable[str]) -> Cohort:
        """The cohort of the regions with these names."""
        kept = set(regions)
        rows = self.rows[self.rows.index.isin(kept)]
        return replace(
            self,
            rows=rows,
            regions=[region for region in self.regions if region.id in kept],
            values={variant: table.loc[rows.index] for variant, table in self.values.items()},
            notes=list(self.notes),
        )

    def split_into(self, parts: Sequence[Region], sources: Sequence[str]) -> Cohort:
        """A cohort of these regions, each with the cells of the region that `sources` names."""
        ids = pd.Index([part.id for part in parts], dtype=str)
        if ids.has_duplicates:
            raise InputError(f"two regions would be called '{ids[ids.duplicated()][0]}'")
        order = pd.Index(self.input_order).get_indexer(pd.Index(sources))
        return replace(
            self,
            rows=self.rows.loc[list(sources)].set_axis(ids).assign(region=ids).sort_index(),
            origins={
                column: (table, rows.loc[list(sources)].set_axis(ids))
                for column, (table, rows) in self.origins.items()
            },
            regions=sorted(parts, key=lambda part: part.id),
            input_order=list(ids[np.argsort(order, kind="stable")]),
            notes=list(self.notes),
        )

    def boxes(self) -> pd.DataFrame:
        """The place of each tile or piece on its slide. It has no columns for other regions."""
        import shapely

        if not self.split:
            return pd.DataFrame(index=self.rows.index)
        corners = shapely.bounds(np.array([region.drawn for region in self.regions], object))
        boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]).round(2)
        return pd.DataFrame(boxes, [region.id for region in self.regions], BOX)

    def without(self, reasons: Mapping[str, str], failed: bool = True) -> Cohort:
        """Exclude regions, each for its reason."""
        images = self.rows["image"]
        exclusions = [Exclusion(images[id], reason, id, failed) for id, reason in reasons.items()]
        cohort = self.only(set(self.rows.index) - set(reasons))
        return replace(cohort, excluded=self.excluded + exclusions)

    def with_one_patient_for(self, pairs: Iterable[tuple[str, str]]) -> Cohort:
        """The patients of each pair of regions become one, under the first of their names."""
        patients = self.rows["patient"].copy()
        for pair in pairs:
            names = patients[list(pair)]
            patients[patients.isin(names)] = names.min()
        return replace(self, rows=self.rows.assign(patient=patients))

    def spread(self, count: int, seed: int) -> list[str]:
        """The names of `count` random regions, taken in turn from each site and label."""
        lots = [hashlib.sha256(f"{seed} {id}".encode()).hexdigest() for id in self.rows.index]
        rows = self.rows[["site", "label"]].assign(lot=lots).sort_values("lot")
        rows = rows.assign(turn=rows.groupby(["site", "label"]).cumcount())
        return list(rows.sort_values(["turn", "lot"]).index[:count])
