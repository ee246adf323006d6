"""A cohort from a manifest of images. Only headers and annotations are read."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from glandwise.cohort.annotations import Annotator
from glandwise.cohort.cohort import MPP_TOLERANCE, Cohort, Exclusion, Region
from glandwise.cohort.rows import build_cohort, check_identities, set_aside_reserved
from glandwise.cohort.slides.opening import is_plausible_mpp, open_slide
from glandwise.cohort.table import Table
from glandwise.cohort.text import key
from glandwise.errors import InputError, RegionError
from glandwise.messages import Problems, listing
from glandwise.paths import typed_path
from glandwise.tissue.grid import WORKING_MPP, Grid
from glandwise.tissue.outlines import polygonal
from glandwise.tissue.slide import Slide

BYTES_A_PIXEL = 12  # of an image that may have to be decoded whole
Mpp = tuple[float, float]


@dataclass
class _Found:
    """A region before it has a name."""

    row: int
    label: str
    files: tuple[Path, ...]
    mpp: Mpp
    drawn: shapely.Geometry | None
    sizes: tuple[float, int]
    id: str = ""
    name: str | None = None

    @classmethod
    def on(
        cls, slide: Slide, path: Path, row: int, label: str, drawn: shapely.Geometry | None
    ) -> _Found:
        left, top, right, bottom = slide.bounds if drawn is None else shapely.bounds(drawn)
        whole = slide.info.width * slide.info.height if len(slide.pyramid.sizes) == 1 else 0
        sizes = (right - left) * (bottom - top) / 1e6, BYTES_A_PIXEL * whole
        return cls(row, label, (path, *slide.pyramid.companions), slide.info.mpp, drawn, sizes)


@dataclass
class Survey:
    """Goes through a manifest row by row. A bad image costs that row only."""

    table: Table
    folder: Path
    annotator: Annotator
    coarsest_mpp: dict[str, float]
    """By segmenter."""
    _excluded: list[Exclusion] = field(default_factory=list)
    _headers: dict[str, dict[str, Any]] = field(default_factory=dict)
    _remarks: dict[str, list[str]] = field(default_factory=dict)

    def cohort(self) -> Cohort:
        table = self.table = set_aside_reserved(self.table)
        found: list[_Found] = []
        for row, mpp in enumerate(self._checked_mpps()):
            try:
                found += self._regions(row, mpp)
            except RegionError as error:
                self._exclude(row, str(error))
        self._name(found)
        found = sorted(self._kept(found), key=lambda region: region.id)
        known = {
            "region": [region.id for region in found],
            "label": [region.label for region in found],
            "patient": [self._patient(region.row) for region in found],
        }
        carried = (column for column in table.columns if column != "id")
        cohort = build_cohort(table, [region.row for region in found], known, carried)
        cohort.regions = [
            Region(r.id, self._cell("image", r.row), r.files, r.mpp, r.drawn, *r.sizes)
            for r in found
        ]
        cohort.excluded, cohort.folder = self._excluded, self.folder
        cohort.images = pd.DataFrame([self._headers[image] for image in sorted(self._headers)])
        cohort.annotation_classes = self.annotator.classes()
        annotations = (self._path("annotation", r.row) for r in found if r.drawn is not None)
        cohort.files += dict.fromkeys(annotations)
        cohort.notes += [
            f"{remark}: {listing(sorted(set(images)))}." for remark, images in self._remarks.items()
        ]
        cohort.notes += self.annotator.notes()
        return cohort

    def _checked_mpps(self) -> list[Mpp | None]:
        table, problems = self.table, Problems()
        images = table.filled("image")
        if images is None:
            raise InputError(
                f"{table.no_column('image')} Name it with `columns: {{image: HEADER}}`."
            )
        with problems.gather():
            check_identities(table)
        with problems.gather():
            rows = range(len(table))
            files = [
                tuple(self._path(c, row).resolve() for c in ("image", "annotation")) for row in rows
            ]
            table.refuse_repeats("the image", files, images)
        with problems.gather():
            if ids := table.filled("id"):
                table.refuse_repeats("the id", ids, ids)
        sizes = np.full((2, len(table)), np.nan)
        for axis, column in enumerate(("mpp", "mpp_y")):
            with problems.gather():
                if column in table.columns:
                    sizes[axis] = table.numbers(column)
        problems.raise_any()
        return [
            None if math.isnan(x) else (x, x if math.isnan(y) else y) for x, y in sizes.T.tolist()
        ]

    def _regions(self, row: int, mpp: Mpp | None) -> list[_Found]:
        path, label = self._path("image", row), self._cell("label", row)
        with open_slide(path, mpp) as slide:
            self._check_header(row, slide, path.name)
        if not self._cell("annotation", row):
            if self.annotator.spec.labels and not label:
                raise RegionError(f"{path.name} has neither an annotation file nor a label")
            return [_Found.on(slide, path, row, label, None)]
        regions = []
        file = self._path("annotation", row)
        for drawn in self.annotator.outlines(file, slide.info, label):
            try:
                outline = self._on_slide(row, drawn.outline, slide)
                found = _Found.on(slide, path, row, drawn.label, outline)
                regions.append(replace(found, name=drawn.name))
            except RegionError as error:
                self._exclude(row, f"{file.name}, a region '{drawn.name or drawn.label}': {error}")
        return regions

    def _check_header(self, row: int, slide: Slide, name: str) -> None:
        mpp, stated, image = slide.info.mpp, slide.pyramid.stated_mpp, self._cell("image", row)
        for segmenter, coarsest in self.coarsest_mpp.items():
            if max(mpp) > coarsest * (1 + MPP_TOLERANCE):
                hint = ""
                if mpp[0] in (5, 10, 20, 40):
                    hint = " `mpp` is um per pixel, not the magnification."
                raise RegionError(
                    f"{name} has {max(mpp):.3g} um/px, too coarse for the segmenter "
                    f"'{segmenter}', which needs {coarsest:g} or finer.{hint}"
                )
        if stated and is_plausible_mpp(stated) and not np.allclose(mpp, stated, rtol=MPP_TOLERANCE):
            self._remark("The given `mpp` is used, but differs from what the file states for", row)
        self._headers[image] = {
            "image": image,
            "width": slide.info.width,
            "height": slide.info.height,
            "mpp": mpp[0],
            "mpp_y": mpp[1],
            "mpp_from": "file" if mpp is stated else "given",
            "level_read": slide.level_for(WORKING_MPP),
            "icc_profile": "embedded, not applied" if slide.pyramid.icc_profile else "none",
            "orientation_tag": "none" if slide.info.orientation == 1 else "present, not applied",
        }

    def _on_slide(self, row: int, drawn: shapely.Geometry, slide: Slide) -> shapely.Geometry:
        inside = polygonal(shapely.intersection(drawn, shapely.box(*slide.bounds)))
        share = inside.area / float(shapely.area(drawn))
        if share < 0.5:
            raise RegionError(
                f"{1 - share:.0%} of it lies off the slide, which has {slide.info.width:,} x "
                f"{slide.info.height:,} pixels. Was it drawn on another slide, or at another scale?"
            )
        if share < 0.99:
            self._remark("Regions reach off the slide, and are clipped, in", row)
        Grid.covering(inside.bounds, WORKING_MPP).check_size()
        return inside

    def _name(self, found: list[_Found]) -> None:
        """The row's id or image; for an annotation, then its name or label, and a number."""
        found.sort(key=lambda region: self._cell("annotation", region.row))
        for region in found:
            region.id = self._cell("id", region.row) or self._cell("image", region.row)
        per_row = Counter(region.id for region in found)
        for region in found:
            if region.drawn is not None and (
                region.name or per_row[region.id] > 1 or not self._cell("id", region.row)
            ):
                region.id += f"#{region.name or region.label or 'region'}"
        total = Counter(region.id for region in found)
        seen: Counter[str] = Counter()
        for region in found:
            if total[region.id] > 1:
                seen[region.id] += 1
                region.id += f"-{seen[region.id]}"

    def _kept(self, found: list[_Found]) -> list[_Found]:
        keep = self.annotator.spec.keep
        if keep == "all":
            return found
        largest: dict[tuple[str, str], _Found] = {}
        drawn = [region for region in found if region.drawn is not None]
        for region in sorted(drawn, key=lambda region: (-shapely.area(region.drawn), region.id)):
            owner = (
                self._patient(region.row)
                if keep == "largest_per_patient"
                else self._cell("image", region.row)
            )
            largest.setdefault((owner, key(region.label)), region)
        kept = [*largest.values(), *(region for region in found if region.drawn is None)]
        for row in {region.row for region in found} - {region.row for region in kept}:
            self._exclude(
                row, f"none of its regions is the largest of its label (keep: {keep})", failed=False
            )
        return kept

    def _cell(self, column: str, row: int) -> str:
        return self.table.columns[column][row] if column in self.table.columns else ""

    def _path(self, column: str, row: int) -> Path:
        return typed_path(self._cell(column, row), self.folder)

    def _patient(self, row: int) -> str:
        return self._cell("patient", row) or self._cell("image", row)

    def _exclude(self, row: int, reason: str, failed: bool = True) -> None:
        self._excluded.append(Exclusion(self._cell("image", row), reason, failed=failed))

    def _remark(self, remark: str, row: int) -> None:
        self._remarks.setdefault(remark, []).append(self._cell("image", row))
