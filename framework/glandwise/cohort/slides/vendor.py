"""Scanners' own formats, through OpenSlide."""

from pathlib import Path

import numpy as np
import openslide

from glandwise.cohort.slides.faults import decoding
from glandwise.tissue.slide import Block, Pyramid, split_alpha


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
        self.companions = _companions(path, self.properties.get("openslide.vendor", ""))

    def read(self, level: int, left: int, top: int, width: int, height: int) -> Block:
        # The corner is in level-0 pixels, by OpenSlide's own downsample; the size is not.
        downsample = self._handle.level_downsamples[level]
        corner = round(left * downsample), round(top * downsample)
        with decoding(self.path):
            return split_alpha(np.asarray(self._handle.read_region(corner, level, (width, height))))

    def close(self) -> None:
        self._handle.close()


def _companions(path: Path, vendor: str) -> tuple[Path, ...]:
    if vendor == "mirax":
        files = list(path.with_suffix("").iterdir())
    elif vendor == "dicom":
        files = [file for file in path.parent.iterdir() if file.suffix == path.suffix]
    elif path.suffix.lower() in (".vms", ".vmu"):
        files = [file for file in path.parent.iterdir() if file.name.startswith(path.stem)]
    else:
        files = []
    return tuple(sorted(file for file in files if file.is_file() and file != path))
