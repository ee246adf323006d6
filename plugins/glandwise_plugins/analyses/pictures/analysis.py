"""The figures of Lee et al. 2014, for a few regions of any study."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from glandwise import Analysis, Exhibit, InputError, OneOrMore, Result
from glandwise.plugin import Namer, Picture, RegionTask
from glandwise_plugins.analyses.revisiting import eligible, require_images

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from glandwise import Cohort, Study
    from glandwise.extraction import Specimen

MOST_IN_REPORT = 6  # regions; with several variants, fewer


class Drawings(RegionTask):
    """Each kind of picture of one region, for each variant."""

    title = "Drawing"
    uses_families = True
    side: int

    def run(self, specimen: Specimen) -> dict[str, ArrayLike]:
        from glandwise_plugins.analyses.pictures.drawing import drawings
        from glandwise_plugins.analyses.pictures.layout import as_file, as_preview

        arrays: dict[str, ArrayLike] = {}
        for number, variant in enumerate(specimen.variants):
            tissue, glands = specimen.tissue(variant), specimen.layer(variant)
            kinds = []
            for order, drawn in enumerate(drawings(tissue, glands, specimen.families, self.side)):
                kinds.append(drawn.kind)
                arrays[f"caption {number} {order}"] = drawn.caption
                arrays[f"file {number} {order}"] = np.frombuffer(as_file(drawn.image), np.uint8)
                preview = as_preview(drawn.image)
                arrays[f"preview {number} {order}"] = np.frombuffer(preview, np.uint8)
            arrays["kinds"] = kinds
        return arrays


class Pictures(Analysis):
    """Shows what `cga`, `subgraph` and `graph` measure, drawn on a few regions."""

    name = "pictures"
    regions: OneOrMore[str] = Field([], description="The regions to draw. By default, a sample.")
    per_group: int = Field(1, ge=1, description="Random regions from each site and label.")
    side: int = Field(1200, ge=400, le=8000, description="The most pixels a side in the files.")

    def methods(self, named: Namer) -> str:
        which = "chosen" if self.regions else "random"
        return f"Gland angles and graphs were drawn on {which} regions."

    def check(self, cohort: Cohort) -> None:
        from glandwise.cohort import select_rows

        require_images(cohort, self)
        cohort.require("region", self.regions)
        outside = cohort.matching("region", self.regions) & ~select_rows(cohort, self)
        if outside.any():
            raise InputError(f"the region '{cohort.rows.index[outside][0]}' does not meet `where`")

    def region_tasks(self, cohort: Cohort, seed: int) -> list[tuple[RegionTask, list[str]]]:
        from glandwise.cohort import select_rows

        cohort = cohort.only(cohort.rows.index[select_rows(cohort, self)])
        return [(Drawings(side=self.side), self._chosen(cohort, seed))]

    def run(self, study: Study) -> Result:
        import pandas as pd

        result = Result()
        index: list[dict[str, str]] = []
        result.notes += [
            f"The region '{name}' was excluded, so it is not drawn."
            for name in self.regions
            if not study.cohort.matching("region", [name]).any()
        ]
        cohort = study.cohort if self.regions else eligible(study, self)
        visits = study.outputs(Drawings(side=self.side), self._chosen(cohort, study.seed))
        result.failures = [f"{region}: {why}" for region, why in visits.failures.items()]
        shown = list(visits.found)[: max(MOST_IN_REPORT // len(study.variants), 1)]
        if len(shown) < len(visits.found):
            result.notes.append(
                f"The report shows {len(shown)} of {len(visits.found)} regions. All are in files."
            )
        rows = study.cohort.rows
        for region in sorted(visits.found, key=lambda id: (*rows.loc[id, ["site", "label"]], id)):
            arrays = visits.found[region]
            about = {name: rows[name][region] for name in ("region", "site", "label")}
            for number, variant in enumerate(study.variants):
                stem = _file_stem(len(index) // len(arrays["kinds"]) + 1, region)
                pictures = []
                for order, kind in enumerate(arrays["kinds"].tolist()):
                    file, place = f"{stem}-{kind}.jpg", f"{number} {order}"
                    caption = str(arrays[f"caption {place}"])
                    result.files[file] = arrays[f"file {place}"].tobytes()
                    pictures.append(Picture(caption, arrays[f"preview {place}"].tobytes()))
                    row = {"picture": kind, "file": file, "caption": caption}
                    index.append(variant.names | about | row)
                if region in shown:
                    title = study.about(variant, " · ".join(filter(None, about.values())))
                    result.exhibits.append(Exhibit(title, f"Files: {stem}-*.jpg", [pictures]))
        if index:
            result.tables["index"] = pd.DataFrame(index)
        return result

    def _chosen(self, cohort: Cohort, seed: int) -> list[str]:
        if self.regions:
            return cohort.rows.index[cohort.matching("region", self.regions)].tolist()
        shuffled = cohort.rows.loc[cohort.spread(len(cohort.rows), seed)]
        return shuffled.groupby(["site", "label"]).head(self.per_group).index.tolist()


def _file_stem(number: int, region: str) -> str:
    """The number keeps apart variants, and names that differ only in what a file cannot hold."""
    return f"{number:02}-" + re.sub(r"[^\w-]+", "_", region)[-60:]
