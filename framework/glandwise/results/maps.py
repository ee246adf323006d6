"""Values of tiles or pieces over their slide: as pictures, and as GeoJSON for QuPath."""

import io
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

from glandwise.cohort.cohort import Cohort, Region
from glandwise.extraction.exports import file_stems, geojson_features, in_qupath, write_features
from glandwise.extraction.splitting import MapBackground
from glandwise.plugin.analysis import Exhibit, Picture, Result
from glandwise.report import escape_dollars
from glandwise.tissue.drawing import Canvas
from glandwise.tissue.objects import Objects
from glandwise.tissue.outlines import rasterise

MOST_SHOWN = 12
HELD_OUT = " Scores are from models that never saw the patient."
LONG_SIDE, DPI = 9.0, 130  # inches
MODEL_COLUMNS = [
    "normalizer",
    "segmenter",
    "feature_set",
    "stable",
    "within_site",
    "selector",
    "classifier",
]


@dataclass(frozen=True)
class Shading:
    """Values by region, with one scale of colours for all slides."""

    title: str
    values: "pd.Series[float]"
    colours: ScalarMappable
    is_score: bool = False

    @classmethod
    def of(cls, title: str, values: "pd.Series[float]") -> Shading:
        limits = values.quantile([0.02, 0.98]).fillna(0)
        return cls(title, values, ScalarMappable(Normalize(*limits), colormaps["viridis"]))

    @classmethod
    def of_scores(cls, predictions: pd.DataFrame, classes: list[str]) -> Shading:
        """From a table with `region`, `score`, and maybe `probability`."""
        table = predictions.set_index("region")
        if len(classes) != 2 or table["probability"].isna().all():
            return replace(cls.of("score", table["score"]), is_score=True)
        colours = ScalarMappable(Normalize(0, 1), colormaps["RdYlBu_r"])
        return cls(f"probability of {classes[1]}", table["probability"], colours, is_score=True)

    def rgb(self, values: ArrayLike) -> Any:
        return self.colours.to_rgba(np.asarray(values), bytes=True)[:, :3]


def held_out_shading(result: Result) -> Shading | None:
    """The scores of an analysis's final model, or else of its first, for rows that it never saw."""
    table = result.tables.get("tile_predictions", result.tables.get("predictions"))
    if table is None or table.empty or not result.validated:
        return None
    model = result.tables.get("final", table).head(1).filter(MODEL_COLUMNS)
    classes = list(next(iter(result.validated.values())).target.names)
    return Shading.of_scores(table.merge(model).drop_duplicates("region"), classes)


def write_maps(
    folder: Path,
    cohort: Cohort,
    backgrounds: Mapping[str, MapBackground],
    shadings: Mapping[str, Shading],
) -> list[Exhibit]:
    """For each slide a GeoJSON, and a PNG for each shading. Gives some of them for the report."""
    parts = defaultdict(list)
    for region in cohort.regions:
        parts[(region.whole or region).id].append(region)
    folder.mkdir(parents=True, exist_ok=True)
    shown, pictures = _spread(cohort, parts), defaultdict(list)
    for slide, stem in file_stems(list(parts)).items():
        _write_geojson(folder / f"{stem}.geojson", parts[slide], backgrounds[slide], shadings)
        for name, ending in file_stems(list(shadings)).items():
            picture = draw_map(slide, parts[slide], backgrounds[slide], shadings[name])
            picture.save(
                folder / f"{stem}{f'-{ending}' if len(shadings) > 1 else ''}.png", compress_level=2
            )
            if slide in shown:
                picture.save(jpeg := io.BytesIO(), "JPEG", quality=75)
                pictures[name].append(Picture(shown[slide], jpeg.getvalue()))
    caption = (
        f"{len(shown)} of {len(parts)} slides.{{}} Grey tissue has no value. The folder maps has "
        "every slide, also as GeoJSON for QuPath."
    )
    return [
        Exhibit(
            f"Map of {name}",
            caption.format(HELD_OUT if shadings[name].is_score else ""),
            [own[n : n + 2] for n in range(0, len(own), 2)],
        )
        for name, own in pictures.items()
    ]


def draw_map(
    title: str, regions: list[Region], background: MapBackground, shading: Shading
) -> Image.Image:
    """The tissue, and beside or below it the same tissue coloured by the values."""
    canvas = Canvas.from_arrays(background.canvas)
    values = shading.values.reindex([region.id for region in regions]).to_numpy(float)
    known = [region.drawn for region, value in zip(regions, values, strict=True) if value == value]
    labels = Objects.from_polygons(np.array(known, object)).labels(canvas.grid)
    labels = labels * rasterise(background.outline, canvas.grid)
    grey = canvas.rgb.mean(axis=2, keepdims=True) / 2 + 127
    colours = np.vstack([[255] * 3, shading.rgb(values[~np.isnan(values)])])[labels]
    shaded = (colours * grey / 255).astype(np.uint8)

    height, width = canvas.grid.shape
    is_wide = width > 1.1 * height
    shape = (1, 2 * height / width) if is_wide else (2 * width / height, 1)
    size = LONG_SIDE * np.divide(shape, max(shape)) + (1.4, 1.0)
    figure = Figure(tuple(np.maximum(size, 3)), DPI, layout="compressed")
    panels = figure.subplots(1 + is_wide, 2 - is_wide, sharex=True, sharey=True)
    left, top, right, bottom = np.divide(canvas.grid.bounds, 1000)
    for axes, rgb in zip(panels, (canvas.rgb, shaded), strict=True):
        axes.imshow(rgb, extent=(left, right, bottom, top), interpolation_stage="data")
    panels[1].set_xlabel("mm (grey: no value)")
    figure.colorbar(
        shading.colours, ax=list(panels), shrink=0.6, label=escape_dollars(shading.title)
    )
    figure.suptitle(escape_dollars(title[-60:]))
    (drawing := FigureCanvasAgg(figure)).draw()  # type: ignore[no-untyped-call]
    return Image.fromarray(np.asarray(drawing.buffer_rgba())[..., :3])  # type: ignore[no-untyped-call]


def _write_geojson(
    path: Path, regions: list[Region], background: MapBackground, shadings: Mapping[str, Shading]
) -> None:
    """Each part has all values as measurements, and the colour of the first."""
    ids, first = [region.id for region in regions], next(iter(shadings.values()))
    table = pd.DataFrame({name: each.values.reindex(ids) for name, each in shadings.items()})
    colours = first.rgb(table.iloc[:, 0].to_numpy(float)).tolist()
    kind = "tile" if regions[0].split and regions[0].split.tiles else "annotation"
    properties = (
        {
            "objectType": kind,
            "name": region.part,
            "color": colour if row[0] == row[0] else [160] * 3,
            "measurements": {n: v for n, v in zip(table.columns, row, strict=True) if v == v},
        }
        for region, colour, row in zip(
            regions, colours, table.to_numpy(float).tolist(), strict=True
        )
    )
    cells = np.array([region.drawn for region in regions], object)
    write_features(
        path, geojson_features(in_qupath(cells, background.mpp, background.offset), properties)
    )


def _spread(cohort: Cohort, parts: Mapping[str, list[Region]]) -> dict[str, str]:
    """The captions of some slides, taken in turn from each site and label."""
    slides = {regions[0].id: slide for slide, regions in parts.items()}
    chosen = cohort.only(slides).spread(MOST_SHOWN, 0)
    captions = {}
    for id in chosen:
        rows = cohort.rows.loc[[region.id for region in parts[slides[id]]], ["site", "label"]]
        shared = [rows[name].iloc[0] for name in rows.columns if rows[name].nunique() == 1]
        captions[slides[id]] = " · ".join(filter(None, [*shared, slides[id]]))
    return captions
