"""Cuts a region, drawn or not, to the H&E tissue in it."""

from functools import reduce

import cv2
import numpy as np
import shapely

from glandwise.arrays import Bools
from glandwise.cohort.slides.faults import NOT_COLOUR
from glandwise.errors import RegionError
from glandwise.messages import in_words
from glandwise.tissue.grid import WORKING_MPP, Bounds, Grid, Pixels
from glandwise.tissue.objects import Objects
from glandwise.tissue.outlines import areal, mask_outline, polygonal, rasterise
from glandwise.tissue.slide import Slide
from glandwise.usable.artefacts import find_artefacts, off_hue
from glandwise.usable.copies import signature_of
from glandwise.usable.envelope import (
    SMALLEST_PIECE_UM2,
    join_stain,
    solidity,
    with_lumens,
    without_fringe,
)
from glandwise.usable.fat import find_fat
from glandwise.usable.maps import UNIT, Maps, Typical
from glandwise.usable.masks import CELL_UM, Patches, grown, sample_of
from glandwise.usable.quality import judge_blocks
from glandwise.usable.usable import GLASS, NoTissue, Usable

SURVEY_MPP = 16.0
SURVEY_MARGIN_UM = 400.0
CONTEXT_UM = 160.0  # round an annotation: it tells a lumen that the line cuts from glass
LEAST_DETAIL = 0.02  # of a piece's cells: ink on the glass has none
LEAST_STAIN = 0.1  # of a piece's cells: less is noise on the glass
STROKE_SHARE = 0.55  # of the square round it: the most that a line or a ring fills


def find_usable(slide: Slide, drawn: shapely.Geometry | None, file: str) -> Usable:
    """`drawn` is an annotation in um. Raises `RegionError` if it holds no H&E tissue."""
    name = file if drawn is None else f"the annotated region in {file}"
    given = shapely.box(*slide.bounds) if drawn is None else drawn
    pixels = slide.read(_window(slide, drawn), keep=True)
    maps, given = Maps(pixels), _scanned_part(given, pixels)
    del pixels  # its mask is as large as four maps
    inside = maps.scanned if drawn is None else maps.scanned & rasterise(drawn, maps.grid)
    if given.is_empty:
        raise NoTissue(f"{name} holds no tissue: that part of the slide was not scanned")
    _require_brightfield(maps, inside, name)
    foreign = off_hue(maps)
    _require_h_and_e(maps, inside, foreign, name)
    maps.forget("channels")
    tissue, left_out = _sorted_out(maps, foreign)
    outline = polygonal(shapely.intersection(given, _outline(tissue, maps.grid)))
    if (
        outline.area < max(min(given.area / 10, SMALLEST_PIECE_UM2), 1)
        or not (tissue & inside).any()
    ):
        raise _no_tissue(maps, inside, name, left_out)
    areas = {
        reason: area
        for reason, mask in left_out.items()
        if (mask & inside).any()
        and not (area := polygonal(shapely.intersection(given, _outline(mask, maps.grid)))).is_empty
    }
    blocks = judge_blocks(maps, tissue & inside)
    del maps, left_out  # before the pixels are cut to the tissue's box, which copies them
    box = slide.read_colours(Grid.covering(outline.bounds, WORKING_MPP), keep=True)
    usable = Usable(outline, areas, given.area, blocks, signature_of(box))
    if drawn is not None and usable.quality["glass_share"] > 0.01:
        areas[GLASS] = polygonal(given - shapely.union_all([outline, *areas.values()]))
    return usable


def _sorted_out(maps: Maps, foreign: Bools) -> tuple[Bools, dict[str, Bools]]:
    """The usable tissue, and what is left out for each reason."""
    stained = maps.stained & ~foreign
    typical = Typical.of(maps, stained)
    left_out = find_artefacts(maps, foreign, typical)
    maps.forget("floor")
    marked = reduce(np.logical_or, left_out.values())
    unseen = marked | ~maps.scanned
    solid = solidity(stained := stained & ~unseen)
    pieces = Patches(join_stain(stained, solid) & ~unseen)
    kept = pieces.areas >= SMALLEST_PIECE_UM2
    kept &= pieces.count(stained) >= LEAST_STAIN * pieces.cells
    strokes = _strokes(maps, pieces, kept, marked)
    left_out["ink"] |= pieces.only(strokes)
    kept &= ~strokes
    tissue = pieces.only(kept)
    del pieces, stained, marked
    tissue = with_lumens(tissue, unseen, maps.density[0] > typical.nuclear)
    if solid == 1 and (tissue & maps.stained).any():
        tissue = without_fringe(tissue, ~(tissue | unseen), maps)
    maps.forget("mean_density")
    fat = find_fat(maps, tissue, typical)
    return tissue & ~fat, left_out | {"fat": fat}


def _strokes(maps: Maps, pieces: Patches, large: Bools, marked: Bools) -> Bools:
    """A piece without detail is ink if another has some, if it touches ink, or if it is thin."""
    flat = large & (pieces.count(maps.detailed) <= LEAST_DETAIL * pieces.cells)
    if not flat.any() or (large & ~flat).any():
        return flat
    is_thin = pieces.cells < STROKE_SHARE * pieces.boxes[:, 2:].max(axis=1) ** 2
    return np.asarray(flat & (is_thin | (pieces.count(grown(marked, CELL_UM)) > 0)))


def _window(slide: Slide, drawn: shapely.Geometry | None) -> Grid:
    """What has to be looked at. It starts on the corner of a cell."""
    if drawn is None:
        bounds = np.array(_stained_bounds(slide))
    else:
        bounds = shapely.bounds(drawn) + np.array([-1, -1, 1, 1]) * CONTEXT_UM
    left, top = np.maximum(bounds[:2], 0) // CELL_UM * CELL_UM
    right, bottom = np.minimum(bounds[2:], slide.bounds[2:])
    return Grid.covering((left, top, right, bottom), WORKING_MPP)


def _stained_bounds(slide: Slide) -> Bounds:
    """A cheap look at a coarse level, if there is one, spares decoding the glass."""
    if slide.level_for(SURVEY_MPP) == slide.level_for(WORKING_MPP):
        return slide.bounds
    survey = slide.read(Grid.covering(slide.bounds, SURVEY_MPP))
    red, green, blue = cv2.split(survey.rgb)
    tinted = cv2.subtract(cv2.addWeighted(red, 0.5, blue, 0.5, 0), green) > 4
    x, y, width, height = cv2.boundingRect((tinted & survey.mask).view(np.uint8))
    if not width:
        return slide.bounds
    (left, top), (right, bottom) = survey.grid.to_um(
        np.array([[x, y], [x + width, y + height]], float)
    )
    margin = SURVEY_MARGIN_UM
    return left - margin, top - margin, right + margin, bottom + margin


def _outline(mask: Bools, grid: Grid) -> shapely.Geometry:
    """Without steps. Where the mask meets the grid's edge, it reaches beyond it."""
    if mask.all():
        return shapely.box(*grid.widened(2).bounds)
    field = cv2.GaussianBlur(np.pad(mask, 2, "edge").view(np.uint8) * np.uint8(255), (3, 3), 0.6)
    pieces = Objects.from_field(np.asarray(field, np.uint8), grid.widened(2), holes=True).polygons
    return polygonal(areal(shapely.multipolygons(shapely.simplify(pieces, CELL_UM / 8))))


def _scanned_part(outline: shapely.Geometry, pixels: Pixels) -> shapely.MultiPolygon:
    if not pixels.mask.all():
        unscanned = shapely.transform(mask_outline(~pixels.mask), pixels.grid.to_um)
        outline = shapely.difference(outline, unscanned)
    return polygonal(outline)


def _require_brightfield(maps: Maps, inside: Bools, name: str) -> None:
    colours = maps.sample_colours(inside)
    if len(colours) and np.median(colours.max(1)) < 50 and np.mean(colours.min(1) > 100) < 0.01:
        raise RegionError(
            f"{name} is mostly black, as a fluorescence image is (or a 16-bit one that uses few "
            f"of its bits): {NOT_COLOUR}"
        )


def _require_h_and_e(maps: Maps, inside: Bools, foreign: Bools, name: str) -> None:
    """Wherever there are cells, some must be pink, and most of a colour that H&E gives."""
    cells = inside & maps.detailed & (maps.mean_density[1] > 0.1 * UNIT)
    if np.count_nonzero(cells) * CELL_UM**2 < SMALLEST_PIECE_UM2:
        return
    if np.ptp(maps.sample_colours(cells), axis=1).max() <= 3:
        raise RegionError(f"{name} is a greyscale picture saved as colour: {NOT_COLOUR}")
    red, green, blue = (sample_of(each, cells).astype(float) for each in maps.density)
    brown = np.mean((blue > 0.9 * green) & (green > 1.1 * red) & (blue > 0.12 * UNIT))
    pink = np.mean((green > 1.5 * red) & (green > 1.1 * blue))
    if brown > max(0.1, 1.5 * pink):
        raise RegionError(
            f"{name} is not stained with H&E: it is brown, as after DAB, and not pink"
        )
    purple = np.mean((green > 1.1 * red) & (green > blue))
    if purple < 0.03 or sample_of(foreign, cells).mean() > 0.7:
        raise RegionError(f"{name} is not stained with H&E, or lies under ink: it shows no eosin")


def _no_tissue(maps: Maps, inside: Bools, name: str, left_out: dict[str, Bools]) -> RegionError:
    found = [reason for reason, mask in left_out.items() if (mask & inside).any()]
    only = f", but only {in_words(found)}" if found else ""
    return NoTissue(f"{name} holds no tissue that is stained like H&E{only}")
