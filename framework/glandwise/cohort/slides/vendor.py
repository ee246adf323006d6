"""Scanners' own formats, through OpenSlide."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import openslide

from glandwise.cohort.slides.faults import decoding
from glandwise.tissue.slide import Block, Pyramid, split_alpha

DICOM_HEAD_BYTES = 2**19  # a series is named early, before the colour profile and the pixels


class VendorPyramid(Pyramid):
    """A handle fails for good after one error and cannot be pickled, so each region opens one."""

    thread_safe = True

    def __init__(self, path: Path) -> None:
        self.path = path
        self._handle = openslide.OpenSlide(path)
        self.sizes = list(self._handle.level_dimensions)
        self.properties = dict(self._handle.properties)
        self.icc_profile = "openslide.icc-size" in self.properties
        x, y = (self.properties.get(f"openslide.mpp-{axis}") for axis in "xy")
        self.stated_mpp = (float(x), float(y)) if x and y else None
        self.companions = _companions(path, self.properties)

    def read(self, level: int, left: int, top: int, width: int, height: int) -> Block:
        # The corner is in level-0 pixels, by OpenSlide's own downsample; the size is not.
        downsample = self._handle.level_downsamples[level]
        corner = round(left * downsample), round(top * downsample)
        with decoding(self.path):
            return split_alpha(np.asarray(self._handle.read_region(corner, level, (width, height))))

    def close(self) -> None:
        self._handle.close()


def _companions(path: Path, properties: Mapping[str, str]) -> tuple[Path, ...]:
    vendor = properties.get("openslide.vendor")
    if vendor == "mirax":
        files = list(path.with_suffix("").iterdir())
    elif vendor == "dicom":
        series = properties["dicom.SeriesInstanceUID"]
        files = [
            file for file in path.parent.iterdir() if file.is_file() and _in_series(file, series)
        ]
    elif path.suffix.lower() in (".vms", ".vmu"):
        files = [file for file in path.parent.iterdir() if file.name.startswith(path.stem)]
    else:
        files = []
    return tuple(sorted(file for file in files if file.is_file() and file != path))


def _in_series(path: Path, series: str) -> bool:
    """OpenSlide takes a slide's other levels from any DICOM file beside it that has its series."""
    try:
        with path.open("rb") as file:
            if file.read(132)[128:] != b"DICM":
                return False
            head = file.read(DICOM_HEAD_BYTES)
    except OSError:
        return False
    # The tag (0020,000E), its type and length, and then the whole identifier.
    element = rb"\x20\x00\x0e\x00.{4}" + re.escape(series.encode()) + rb"(?![\d.])"
    return re.search(element, head, re.DOTALL) is not None
