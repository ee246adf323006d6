"""The report's pictures: each image once, and its outlines as lines over it."""

import io
from dataclasses import dataclass, field

from PIL import Image

from glandwise.plugin.analysis import Picture
from glandwise.tissue.contours import COLOURS, LEFT_OUT, OTHER_COLOUR, choose_scale_bar

MOST_BYTES = 11_000_000  # so that the page can be mailed
OFF_AT_FIRST = ("nuclei", "epithelium")  # they would hide the tissue


@dataclass(frozen=True)
class Layer:
    number: int
    colour: str
    is_filled: bool
    is_on: bool


@dataclass(frozen=True)
class PlacedPicture:
    picture: Picture
    image: int
    """The number of its JPEG in the album."""
    size: tuple[int, int]

    @property
    def width_um(self) -> float:
        return self.size[0] * (self.picture.mpp or 0)

    @property
    def scale_bar(self) -> tuple[float, str]:
        """Its length in percent of the width, and its label."""
        length, label = choose_scale_bar(self.width_um)
        return round(100 * length / self.width_um, 3), label


@dataclass
class PagePictures:
    """Takes pictures in the order of the page, until the page is full."""

    images: dict[bytes, tuple[int, tuple[int, int]]] = field(default_factory=dict)
    """The number and size of each JPEG."""
    layers: dict[str, Layer] = field(default_factory=dict)
    _bytes: int = 0

    def place(self, rows: list[list[Picture]]) -> list[list[PlacedPicture]]:
        placed = ([own for picture in row if (own := self._take(picture))] for row in rows)
        return [row for row in placed if row]

    def _take(self, picture: Picture) -> PlacedPicture | None:
        cost = sum(map(len, picture.outlines.values()))
        cost += 0 if picture.jpeg in self.images else len(picture.jpeg) * 4 // 3
        if self._bytes + cost > MOST_BYTES:
            return None
        self._bytes += cost
        size = Image.open(io.BytesIO(picture.jpeg)).size
        for name in picture.outlines:
            is_on = name not in OFF_AT_FIRST or not {"glands", "lumens"} & set(picture.outlines)
            style = COLOURS.get(name, OTHER_COLOUR), name.startswith(LEFT_OUT), is_on
            self.layers.setdefault(name, Layer(len(self.layers), *style))
        return PlacedPicture(
            picture, *self.images.setdefault(picture.jpeg, (len(self.images), size))
        )
