"""Arrays and DataFrames as temporary files, so that they take the same path as any other input."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from glandwise.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

FRAME_MARK = " (a DataFrame)"


def is_picture(value: object) -> bool:
    """Whether it is an array of pixels or a Pillow image. An array of paths is neither."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind not in "OUS"
    return hasattr(value, "__array_interface__")


def as_sequence[Given](images: Given) -> Given | list[Any]:
    """A generator or a dict's values as a list, so that its items can be looked at."""
    is_single = isinstance(images, str | Path) or is_picture(images)
    return list(images) if isinstance(images, Iterable) and not is_single else images


def holds_pictures(images: object) -> bool:
    return is_picture(images) or (isinstance(images, list | tuple) and any(map(is_picture, images)))


@contextmanager
def pictures_as_files(images: Any, mpp: float | None) -> Iterator[dict[str, str]]:
    """Gives the file of each picture, with the name under which the user is told of it."""
    import tifffile

    if mpp is None:
        raise InputError("an array has no pixel size: give it in um, as in mpp=0.5")
    pictures = [images] if is_picture(images) else images
    with TemporaryDirectory(prefix="glandwise-") as folder:
        names = {str(Path(folder, f"array {n}")): f"array {n}" for n in range(len(pictures))}
        for file, picture in zip(names, pictures, strict=True):
            tifffile.imwrite(
                file,
                _check_pixels(picture),
                photometric="rgb",
                extrasamples=[2] * (np.shape(picture)[2] - 3),
            )
        try:
            yield names
        except InputError as error:
            prefix = str(Path(folder, "_"))[:-1]
            raise type(error)(*(text.replace(prefix, "") for text in error.problems)) from None


def _check_pixels(picture: Any) -> np.typing.NDArray[np.uint8]:
    pixels = np.asarray(picture)
    if not is_picture(picture):
        raise InputError("give either arrays or files, and not both in one list")
    if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size:
        raise InputError(
            f"an image must have the shape (height, width, 3), with the channels in the order red, "
            f"green, blue, but this has {pixels.shape}"
        )
    if pixels.dtype != np.uint8:
        raise InputError(
            f"an image must be uint8, from 0 to 255, but this is {pixels.dtype}. For values from 0 "
            "to 1, write (255 * image).round().astype('uint8')."
        )
    return pixels


@contextmanager
def frames_as_files(spec: Any) -> Iterator[Any]:
    """Gives the spec, or any part of one, with a file in the place of each DataFrame."""
    with TemporaryDirectory(prefix="glandwise-") as folder:

        def replaced(value: Any, keys: tuple[str, ...]) -> Any:
            if isinstance(value, Mapping):
                return {key: replaced(item, (*keys, str(key))) for key, item in value.items()}
            if "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame):
                _write_frame(value, file := Path(folder, ".".join(keys or ["table"]) + FRAME_MARK))
                return file
            return value

        yield replaced(spec, ())


def start_of_paths(table: Path) -> Path:
    """The folder at which the paths in a table's cells start."""
    return Path.cwd() if table.name.endswith(FRAME_MARK) else table.parent


def without_frame_folders(record: str) -> str:
    """In JSON, each DataFrame by its name alone: its file is gone when the run ends."""
    return re.sub(rf'"[^"]*[/\\]([\w.]+{re.escape(FRAME_MARK)})"', r'"\1"', record)


def _write_frame(frame: DataFrame, file: Path) -> None:
    if frame.columns.nlevels > 1:
        raise InputError(f"{file.name} has several levels of column names: join them into one")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame.copy(deep=False)
    for place, dtype in enumerate(frame.dtypes):
        values = frame.iloc[:, place]
        # One missing value makes floats of whole numbers, and patient 7 would then be "7.0".
        if (
            dtype.kind == "f"
            and ((known := values.dropna()) % 1 == 0).all()
            and not (known.abs() > 2**53).any()
        ):
            frame.isetitem(place, values.astype("Int64").array)
    frame.to_csv(file, index=False, lineterminator="\n")
