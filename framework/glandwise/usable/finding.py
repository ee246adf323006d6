"""Where the tissue is: with its lumens, and without the glass round it."""

import cv2
import numpy as np
import shapely

from glandwise.arrays import Bools
from glandwise.cohort.slides.faults import NOT_COLOUR
from glandwise.errors import RegionError
from glandwise.tissue.grid import WORKING_MPP, Bounds, Grid, Pixels
from glandwise.tissue.outlines import areal, level_rings, mask_outline, polygonal, rasterise
from glandwise.tissue.rings import Rings
from glandwise.tissue.slide import Slide, shrink
from glandwise.usable.copies import signature_of
from glandwise.usable.usable import NoTissue, Usable

DETECTION_MPP = 4.0
SURVEY_MPP = 16.0
SURVEY_MARGIN_UM = 400.0
TINT = 0.09  # how far green lies below red and blue in stain; scanners tint glass by up to 0.06
GRAIN_UM = 20.0  # radius that merges stained cells
SPECK_UM2 = 400.0  # lone stains below this are dust
GAP_UM = 100.0  # pieces closer than this are one
MOUTH_UM = 300.0  # a narrower bay in one piece is a lumen that the edge has cut
LARGEST_LUMEN_UM2 = 4e6
SMALLEST_PIECE_UM2 = 2_500.0


def find_usable(slide: Slide, drawn: shapely.Geometry | None, name: str) -> Usable:
    if drawn is None:
        outline = detect_tissue(slide, name)
    else:
        outline = annotated_tissue(slide, drawn, f"the annotated region in {name}")
    pixels = slide.read(Grid.covering(tuple(shapely.bounds(outline)), WORKING_MPP), keep=True)
    return Usable(outline, {}, {}, signature_of(pixels))


def detect_tissue(slide: Slide, name: str) -> shapely.Geometry:
    """The outline in um. The image's edge counts as glass, so more glass changes nothing."""
    scanned = slide.read(Grid.covering(_stained_bounds(slide), WORKING_MPP), keep=True)
    pixels = shrink(scanned, Grid.covering(scanned.grid.bounds, DETECTION_MPP))
    _check_brightfield(pixels, name)
    grains = _grains(stained(pixels), pixels.grid)
    pieces = shapely.get_parts(_closed(shapely.union_all(grains), GAP_UM))
    pieces = pieces[shapely.area(pieces) >= SMALLEST_PIECE_UM2]
    # Each piece is closed alone, so that the glass between two cores stays glass.
    closed = shapely.union_all([_closed(piece, MOUTH_UM) for piece in pieces])
    outline = _within_scan(_without_small_holes(closed), slide, scanned)
    if outline.is_empty:
        raise _no_tissue(pixels, name)
    return outline


def annotated_tissue(slide: Slide, drawn: shapely.Geometry, name: str) -> shapely.Geometry:
    """An annotation in um as it was drawn, less what was not scanned."""
    left, top, right, bottom = map(float, shapely.bounds(drawn))
    scanned = slide.read(Grid.covering((left, top, right, bottom), WORKING_MPP), keep=True)
    outline = _within_scan(drawn, slide, scanned)
    if outline.is_empty:
        raise NoTissue(f"{name} holds no tissue: that part of the slide was not scanned")
    pixels = shrink(scanned, Grid.covering(scanned.grid.bounds, SURVEY_MPP / 2))
    pixels = Pixels(pixels.rgb, pixels.mask & rasterise(outline, pixels.grid), pixels.grid)
    _check_brightfield(pixels, name)
    stained_area = np.count_nonzero(stained(pixels)) * pixels.grid.mpp**2
    if stained_area < max(min(outline.area / 10, SMALLEST_PIECE_UM2), outline.area / 1000):
        raise _no_tissue(pixels, name)
    return outline


def stained(pixels: Pixels) -> Bools:
    """Both stains absorb green most. Glass, shadows, and black, blue or green ink do not."""
    red, green, blue = cv2.split(pixels.rgb)
    others = cv2.addWeighted(red, 0.5, blue, 0.5, 0)
    palest_stain = cv2.addWeighted(others, 1 - TINT, others, 0, 0)
    tinted: Bools = (green < palest_stain) & (cv2.subtract(others, green) > 10) & (red > green)
    return tinted & pixels.mask


def _stained_bounds(slide: Slide) -> Bounds:
    """A cheap look at a coarse level, if there is one, spares decoding the glass."""
    if slide.level_for(SURVEY_MPP) == slide.level_for(WORKING_MPP):
        return slide.bounds
    survey = slide.read(Grid.covering(slide.bounds, SURVEY_MPP))
    x, y, width, height = cv2.boundingRect(stained(survey).view(np.uint8))
    corners = survey.grid.to_um(np.array([[x, y], [x + width, y + height]], float))
    left, top = np.maximum(corners[0] - SURVEY_MARGIN_UM, 0)
    right, bottom = np.minimum(corners[1] + SURVEY_MARGIN_UM, slide.bounds[2:])
    return left, top, right, bottom


def _grains(stain: Bools, grid: Grid) -> list[shapely.Polygon]:
    radius = round(GRAIN_UM / grid.mpp)
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    disc = (np.hypot(x, y) <= radius + 0.5).astype(np.uint8)
    padded = np.pad(stain.view(np.uint8) * np.uint8(255), radius + 1)
    rings = level_rings(np.asarray(cv2.morphologyEx(padded, cv2.MORPH_CLOSE, disc), np.uint8))
    rings = Rings(grid.to_um(rings.points - (radius + 1)), rings.offsets)
    # Small holes are filled in the end, so only large ones are worth cutting out.
    areas = rings.signed_areas
    kept = rings.take((areas >= SPECK_UM2) | (areas <= -LARGEST_LUMEN_UM2))
    polygons = shapely.simplify(kept.polygons(), grid.mpp / 4)
    holes = polygons[kept.signed_areas < 0]
    return [
        shapely.difference(shell, shapely.union_all(holes[shapely.contains(shell, holes)]))
        for shell in areal(polygons[kept.signed_areas > 0])
    ]


def _closed(geometry: shapely.Geometry, gap_um: float) -> shapely.Geometry:
    grown = shapely.buffer(geometry, gap_um / 2, quad_segs=16)
    return shapely.union(geometry, shapely.buffer(grown, -gap_um / 2, quad_segs=16))


def _without_small_holes(geometry: shapely.Geometry) -> shapely.Geometry:
    return shapely.union_all(
        [
            shapely.Polygon(
                piece.exterior,
                [
                    hole
                    for hole in piece.interiors
                    if shapely.Polygon(hole).area > LARGEST_LUMEN_UM2
                ],
            )
            for piece in polygonal(geometry).geoms
        ]
    )


def _within_scan(outline: shapely.Geometry, slide: Slide, scanned: Pixels) -> shapely.MultiPolygon:
    outline = shapely.intersection(outline, shapely.box(*slide.bounds))
    if not scanned.mask.all():
        unscanned = shapely.transform(mask_outline(~scanned.mask), scanned.grid.to_um)
        outline = shapely.difference(outline, unscanned)
    return polygonal(outline)


def _check_brightfield(pixels: Pixels, name: str) -> None:
    step = max(1, max(pixels.mask.shape) // 256)
    colours = pixels.rgb[::step, ::step][pixels.mask[::step, ::step]]
    if len(colours) and np.median(colours.max(1)) < 50 and np.mean(colours.min(1) > 100) < 0.01:
        raise RegionError(
            f"{name} is mostly black, as a fluorescence image is (or a 16-bit one that uses few "
            f"of its bits): {NOT_COLOUR}"
        )


def _no_tissue(pixels: Pixels, name: str) -> RegionError:
    colours = pixels.rgb[pixels.mask]
    if len(colours) and np.ptp(colours, axis=1).max() <= 3 and colours.std() > 12:
        return RegionError(f"{name} is a greyscale picture saved as colour: {NOT_COLOUR}")
    return NoTissue(f"{name} holds no tissue that is stained like H&E")
