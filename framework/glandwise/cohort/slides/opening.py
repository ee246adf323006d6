"""Open any image file, and settle its pixel size."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import openslide

from glandwise import limits
from glandwise.arrays import Bytes
from glandwise.cohort.slides.faults import decoding
from glandwise.cohort.slides.plain import PlainPyramid
from glandwise.cohort.slides.tiff import TiffPyramid
from glandwise.cohort.slides.tiff_header import TIFF_MAGIC
from glandwise.cohort.slides.vendor import VendorPyramid
from glandwise.errors import InputError, RegionError
from glandwise.tissue.grid import WORKING_MPP, Grid
from glandwise.tissue.slide import Pyramid, Slide

GIVE_MPP = "Give its um per pixel in the manifest's `mpp` column, or else with --mpp."
TEMPLATE_SIDE = 4096


def open_pyramid(path: Path) -> Pyramid:
    """Read the header. The format is told by the content."""
    if not path.is_file():
        raise RegionError(f"there is no file {path}")
    # Without its folder, an MRXS file would open as the small JPEG that it is.
    if path.suffix.lower() == ".mrxs" and not (path.with_suffix("") / "Slidedat.ini").is_file():
        raise RegionError(
            f"{path.name} needs the folder '{path.stem}' beside it, with Slidedat.ini in it"
        )
    with decoding(path):
        with path.open("rb") as file:
            magic = file.read(4)
        if not magic:
            raise RegionError(f"{path.name} is empty")
        # OpenSlide's generic reader sees neither OME levels, nor bit depth, nor grey channels.
        if openslide.OpenSlide.detect_format(path) not in (None, "generic-tiff"):
            return VendorPyramid(path)
        return TiffPyramid(path) if magic in TIFF_MAGIC else PlainPyramid(path)


@contextmanager
def open_slide(
    path: Path, mpp: tuple[float, float] | None = None, threads: int = 1
) -> Iterator[Slide]:
    """A pixel size that is given wins over the file's own. None is ever guessed."""
    with closing(open_pyramid(path)) as pyramid:
        size = mpp or pyramid.stated_mpp
        if size is None:
            raise RegionError(f"{path.name} does not state its pixel size. {GIVE_MPP}")
        finest = limits.FINEST_MPP if mpp else limits.FINEST_STATED_MPP
        if not is_plausible_mpp(size, finest):
            source = "is given" if mpp else "claims"
            printed = "" if mpp else f" ({25_400 / max(*size, 1e-9):.0f} dpi)"
            raise RegionError(
                f"{path.name} {source} {max(size):.4g} um/px{printed}, which is implausible for a "
                f"slide ({finest:g} to {limits.COARSEST_MPP:g}). {GIVE_MPP}"
            )
        yield Slide(pyramid, size, threads)


def is_plausible_mpp(mpp: tuple[float, float], finest: float = limits.FINEST_STATED_MPP) -> bool:
    return all(finest <= size <= limits.COARSEST_MPP for size in mpp)


def image_colours(path: Path) -> Bytes:
    """Read the opaque pixels of the image or slide at `path`, for use as a colour template.

    They are 8-bit RGB, of shape (n, 3). The image is read at 2 um/px if it states its pixel size,
    and at most 4,096 pixels a side.
    """
    try:
        with closing(open_pyramid(path)) as pyramid:
            stated = pyramid.stated_mpp
            slide = Slide(
                pyramid, stated if stated and is_plausible_mpp(stated) else (WORKING_MPP,) * 2
            )
            mpp = max(WORKING_MPP, max(slide.bounds) / TEMPLATE_SIDE)
            pixels = slide.read(Grid.covering(slide.bounds, mpp))
    except RegionError as error:
        raise InputError(*error.problems) from error
    return pixels.rgb[pixels.mask]
