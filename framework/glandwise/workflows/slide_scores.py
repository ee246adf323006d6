"""What `predict` says of whole slides, from the scores of their tiles."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from glandwise.cohort.cohort import Cohort
from glandwise.cohort.core_map import CORE_NAME
from glandwise.evaluation.fitting import Prediction
from glandwise.evaluation.model_file import SavedModel
from glandwise.evaluation.pooling import Pooling
from glandwise.evaluation.targets import prediction_columns
from glandwise.extraction.extractor import Extraction
from glandwise.messages import listing
from glandwise.results.folder import STATE, publishing
from glandwise.results.tables import csv_output, is_own_table
from glandwise.tissue.outlines import area_of


def score_slides(saved: SavedModel, predictions: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """A row for each slide, or for each patient if the model pools so.

    Only a model that was trained with a `pool` has a cut-off for a slide's score.
    """
    pooling, classes = saved.pooling or Pooling(), saved.classes
    # Without a core map, the cores of a microarray are of unknown patients and must not be pooled.
    cores = (r.id for r in cohort.regions if not r.cores and CORE_NAME.fullmatch(r.part))
    predictions = predictions[~predictions["region"].isin({*cores, *_find_covered(cohort)})]
    areas = cohort.values[cohort.variants[0]]["area_um2"]
    tiles = predictions.assign(area_um2=predictions["region"].map(areas)).dropna(subset="score")
    # The cores of a microarray are different patients on one image.
    keys = ["image", "patient"] if pooling.by == "image" else ["patient"]
    groups = tiles.groupby(keys, sort=False)
    table = groups.agg(regions=("score", "size"), area_um2=("area_um2", "sum"))
    if len(tiles):
        pooled = pooling.predict(
            _as_prediction(tiles, classes), np.asarray(groups.ngroup(), np.int64)
        )
        table = table.assign(**prediction_columns(classes, saved.ordered, pooled))
    if len(classes) == 2 and not pooling.calibration:
        table = table.drop(columns=["prediction", "probability"], errors="ignore")
    for name in classes:
        own = tiles["area_um2"].fillna(1) * (tiles["prediction"] == name)
        by = [tiles[column] for column in keys]
        table[f"share_{name}"] = (
            own.groupby(by).sum() / tiles["area_um2"].fillna(1).groupby(by).sum()
        )
    return predictions[keys].drop_duplicates().merge(table.reset_index(), "left")


def _find_covered(cohort: Cohort) -> Iterator[str]:
    """Regions that lie mostly in a larger one, as where an annotation is drawn inside another."""
    by_place: dict[tuple[str, str], list[tuple[Any, str]]] = defaultdict(list)
    for region in cohort.regions:
        whole = region.whole or region
        if whole.drawn is not None and not (region.split and region.split.pieces):
            shape = shapely.intersection(region.drawn, whole.drawn)
            by_place[region.image, region.part].append((shape, region.id))
    for regions in by_place.values():
        counted: shapely.Geometry = shapely.Polygon()
        for shape, id in sorted(regions, key=lambda each: -area_of(each[0])):
            if area_of(shapely.intersection(shape, counted)) > area_of(shape) / 2:
                yield id
            else:
                counted = shapely.union(counted, shape)


def _as_prediction(tiles: pd.DataFrame, classes: list[str]) -> Prediction:
    if len(classes) <= 2:
        return Prediction.of_scores(tiles["score"].to_numpy(float))
    chances = tiles[[f"probability_{name}" for name in classes]].to_numpy(float)
    votes = tiles["prediction"].to_numpy()[:, None] == np.array(classes, object)
    return Prediction(np.where(np.isnan(chances), votes, chances), np.empty(0), chances)


def describe_slides(slides: pd.DataFrame, classes: list[str]) -> list[str]:
    if len(classes) != 2 or slides.empty:
        return []
    shares = slides.dropna(subset=f"share_{classes[1]}")
    named = (
        f"{n} {s:.0%}"
        for n, s in zip(shares.iloc[:, 0], shares[f"share_{classes[1]}"], strict=True)
    )
    return [
        f"Share of the area that is predicted as '{classes[1]}': {listing(named, 6)}. "
        "A tile or piece counts whole, so this overstates small foci."
    ]


class SlideOutputs:
    """The files beside `out`. A clash with a user's files shows as soon as this is made.

    Those of an earlier run into `out` go, if this one has none to put in their place.
    """

    def __init__(
        self, out: str | Path | None, is_pooled: bool, with_maps: bool, stack: ExitStack
    ) -> None:
        self.places: list[str] = []
        self._maps, self._outdated, table = None, None, None
        if out and (Path(out).is_file() or not Path(out).exists()):  # not standard output
            beside, maps = (
                Path(out).with_name(Path(out).stem + end) for end in ("_slides.csv", "_maps")
            )
            table, self._outdated = (beside, None) if is_pooled else (None, beside)
            self.places = [f"Each slide's score is in {table}."] if is_pooled else []
            if with_maps:
                self._maps = stack.enter_context(publishing(maps, "predict", []))
                self.places.append(f"The maps are in {maps}.")
            elif (maps / STATE).is_dir():
                stack.enter_context(publishing(maps, "predict", []))
        self._write_table = stack.enter_context(csv_output(table))

    def write(
        self,
        slides: pd.DataFrame | None,
        found: Extraction,
        scores: pd.DataFrame,
        classes: list[str],
    ) -> None:
        if slides is not None:
            self._write_table(slides)
        if self._outdated and is_own_table(self._outdated):
            self._outdated.unlink()
        if self._maps:
            from glandwise.results.maps import Shading, write_maps

            shading = Shading.of_scores(scores, classes)
            write_maps(self._maps, found.cohort, found.backgrounds, {shading.title: shading})
