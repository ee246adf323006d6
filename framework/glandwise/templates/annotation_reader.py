"""An annotation reader for glandwise."""

from pathlib import Path

import shapely

from glandwise import AnnotationReader, Plugin, RegionError, Shape, SlideInfo, areal, hookimpl

HEADER = b"# my_plugin outlines"


class MyPlugin(AnnotationReader):
    """A header, then a line for each outline: its class, a tab, and WKT in level-0 pixels."""

    name = "my_plugin"

    def recognises(self, head: bytes) -> bool:
        return head.startswith(HEADER)

    def read(self, path: Path, slide: SlideInfo) -> list[Shape]:
        try:
            lines = [line.split("\t") for line in path.read_text("utf-8").splitlines()[1:] if line]
            return [Shape(areal(shapely.from_wkt(wkt)), (label,)) for label, wkt in lines]
        except (ValueError, shapely.errors.ShapelyError) as error:
            raise RegionError(f"a line is not a class, a tab and WKT: {error}") from None


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [MyPlugin]
