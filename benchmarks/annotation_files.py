"""The same outlines in each annotation format."""

import json

import numpy as np
import shapely
from PIL import Image

from glandwise import Glands
from glandwise.tissue import Grid


def qupath(path, outlines, side):
    properties = {"classification": {"name": "Tumor"}}
    features = [
        {"type": "Feature", "geometry": each.__geo_interface__, "properties": properties}
        for each in outlines
    ]
    path.write_text(json.dumps(features))


def _elements(outlines, start, point, end):
    return "".join(
        start
        + "".join(point.format(n, x, y) for n, (x, y) in enumerate(each.exterior.coords))
        + end
        for each in outlines
    )


def imagescope(path, outlines, side):
    point = '<Vertex X="{1:.1f}" Y="{2:.1f}"/>'
    regions = _elements(outlines, '<Region Type="0"><Vertices>', point, "</Vertices></Region>")
    layer = f'<Annotation Name="Tumor"><Regions>{regions}</Regions></Annotation>'
    path.write_text(f"<Annotations>{layer}</Annotations>")


def asap(path, outlines, side):
    start = '<Annotation Type="Polygon" PartOfGroup="Tumor"><Coordinates>'
    point = '<Coordinate Order="{0}" X="{1:.1f}" Y="{2:.1f}"/>'
    drawn = _elements(outlines, start, point, "</Coordinates></Annotation>")
    path.write_text(f"<ASAP_Annotations><Annotations>{drawn}</Annotations></ASAP_Annotations>")


def ndpa(path, outlines, side):
    start = '<ndpviewstate><title>Tumor</title><annotation type="freehand"><closed>1</closed>'
    point = "<point><x>{1:.0f}</x><y>{2:.0f}</y></point>"
    nanometres = shapely.transform(outlines, lambda xy: (xy - side / 2) * 2000)
    end = "</pointlist></annotation></ndpviewstate>"
    drawn = _elements(nanometres, start + "<pointlist>", point, end)
    path.write_text(f"<annotations>{drawn}</annotations>")


def mask(path, outlines, side):
    labels = Glands.from_polygons(outlines).labels(Grid(1, 0, 0, side, side))
    Image.fromarray((labels > 0).astype(np.uint8)).save(path, "PNG")


WRITERS = {writer.__name__: writer for writer in (qupath, imagescope, asap, ndpa, mask)}
