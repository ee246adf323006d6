"""How an image file's faults are told."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from glandwise import limits
from glandwise.errors import GlandwiseError, RegionError

NOT_COLOUR = "glandwise needs a colour (RGB) image of H&E"


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Decoders raise all sorts of errors on a damaged file. Each costs that slide only."""
    try:
        yield
    except GlandwiseError, MemoryError:
        raise
    except Exception as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise RegionError(f"{path.name} cannot be read: {cause}") from error


def check_decodable(path: Path, width: int, height: int) -> None:
    if width * height > limits.PIXELS:
        raise RegionError(
            f"{path.name} has {width:,} x {height:,} pixels in one piece, over the limit of "
            f"{limits.PIXELS:,}. Save it as a tiled TIFF pyramid."
        )
