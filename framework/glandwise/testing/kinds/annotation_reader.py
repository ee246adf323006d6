"""What an annotation reader must do."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import shapely

from glandwise.cohort.annotations import HEAD_BYTES
from glandwise.errors import RegionError, blame
from glandwise.plugin.imaging import AnnotationReader, Shape
from glandwise.testing.bench import Bench
from glandwise.testing.verdicts import Outputs, require, skip
from glandwise.tissue.slide import SlideInfo

OFFSETS = {f"hamamatsu.{axis}OffsetFromSlideCentre": "0" for axis in "XY"}
SLIDE = SlideInfo(100_000, 100_000, (0.25, 0.25), OFFSETS)
FOREIGN = (b"", b"image,site\na.svs,north\n", b"%PDF-1.7\n", bytes(range(256)))


def outputs(reader: AnnotationReader, bench: Bench) -> Outputs:
    shapes = _shapes(reader, _sample(bench))
    return {"the shapes": [f"{shape.classes} {shapely.to_wkt(shape.geometry)}" for shape in shapes]}


def check_leaves_other_formats_alone(reader: AnnotationReader, bench: Bench) -> None:
    for head in FOREIGN:
        with blame(f"annotation reader '{reader.name}'"):
            recognised = reader.recognises(head)
        require(not recognised, f"It claims a file that starts with {head[:20]!r}.")


def check_a_foreign_file_costs_one_slide(reader: AnnotationReader, bench: Bench) -> None:
    for content in FOREIGN:
        with suppress(RegionError):
            _shapes(reader, content)


def check_reads_its_format(reader: AnnotationReader, bench: Bench) -> None:
    require(reader.recognises(_sample(bench)[:HEAD_BYTES]), "It does not recognise the file.")
    shapes = _shapes(reader, _sample(bench))
    require(shapes and all(isinstance(each, Shape) for each in shapes), "It must give Shapes.")


def check_a_damaged_file_costs_one_slide(reader: AnnotationReader, bench: Bench) -> None:
    content = _sample(bench)
    for eighths in range(1, 8):
        with suppress(RegionError):
            _shapes(reader, content[: len(content) * eighths // 8])


def _sample(bench: Bench) -> bytes:
    if bench.annotation is None:
        skip("it needs a file of its format: --annotation FILE, or `annotation=`")
    return bench.annotation.read_bytes()


def _shapes(reader: AnnotationReader, content: bytes) -> list[Shape]:
    with TemporaryDirectory() as folder, blame(f"annotation reader '{reader.name}'"):
        file = Path(folder, "outlines")
        file.write_bytes(content)
        return reader.read(file, SLIDE)
