import gzip
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely

from glandwise import RegionError, SlideInfo, areal
from glandwise_plugins.annotations.asap import Asap
from glandwise_plugins.annotations.imagescope import ImageScope
from glandwise_plugins.annotations.mask import Mask
from glandwise_plugins.annotations.ndpa import Ndpa
from glandwise_plugins.annotations.qupath import QuPath

DATA = Path(__file__).parents[2].parent / "shared" / "data" / "annotations"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="needs the public annotation files")
READERS = [QuPath(), ImageScope(), Asap(), Ndpa(), Mask()]
HAMAMATSU = {
    "hamamatsu.XOffsetFromSlideCentre": "3000000",
    "hamamatsu.YOffsetFromSlideCentre": "-1000000",
}
SLIDE = SlideInfo(2000, 1000, (0.5, 0.25), HAMAMATSU)
TCGA = SlideInfo(120_000, 90_000, (0.252, 0.252))
BOW_TIE = [(0, 0), (10, 10), (10, 0), (0, 10)]


def square(left=0, top=0, side=10):
    return [(left, top), (left + side, top), (left + side, top + side), (left, top + side)]


def read_file(path, slide=SLIDE):
    (reader,) = [reader for reader in READERS if reader.recognises(path.read_bytes()[:65536])]
    return reader.read(path, slide)


@pytest.fixture
def read(tmp_path):
    def read(text, slide=SLIDE, encoding="utf-8"):
        (tmp_path / "drawn").write_bytes(text.encode(encoding))
        return read_file(tmp_path / "drawn", slide)

    return read


def areas(shapes):
    return [areal(shape.geometry).area for shape in shapes]


def feature(coordinates=None, kind="Polygon", **properties):
    geometry = {"type": kind, "coordinates": [square()] if coordinates is None else coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def qupath(*features):
    return json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False)


def tag(name, inner="", **attributes):
    pairs = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<{name}{pairs}>{inner}</{name}>"


def region(points, inner="", Type=0, **attributes):
    vertices = "".join(tag("Vertex", X=x, Y=y) for x, y in points)
    return tag("Region", inner + tag("Vertices", vertices), Type=Type, **attributes)


def layer(*regions, inner="", LineColor=255, **attributes):
    inner += tag("Regions", "".join(regions))
    return tag("Annotation", inner, LineColor=LineColor, **attributes)


def imagescope(*layers):
    return tag("Annotations", "".join(layers))


def drawn(points, orders=None, Type="Polygon", **attributes):
    numbered = zip(orders or range(len(points)), points, strict=True)
    inner = "".join(tag("Coordinate", Order=n, X=x, Y=y) for n, (x, y) in numbered)
    return tag("Annotation", tag("Coordinates", inner), Type=Type, **attributes)


def asap(*annotations, groups=""):
    inner = tag("Annotations", "".join(annotations)) + tag("AnnotationGroups", groups)
    return tag("ASAP_Annotations", inner)


def children(**values):
    return "".join(tag(name, value) for name, value in values.items())


def freehand(points, closed=1):
    pointlist = "".join(tag("point", children(x=x, y=y)) for x, y in points)
    return children(closed=closed, pointlist=pointlist)


def ndpa(inner, kind="freehand", title="", unit="nanometers"):
    annotation = tag("annotation", inner, type=kind, color="#FF0000")
    view = tag("ndpviewstate", children(title=title, coordformat=unit, x=7, y=7) + annotation)
    return tag("annotations", view)


FORMATS = {
    "qupath": lambda points, name="": qupath(feature([points], classification={"name": name})),
    "imagescope": lambda points, name="": imagescope(layer(region(points), Name=name)),
    "asap": lambda points, name="": asap(drawn(points, PartOfGroup=name)),
    "ndpa": lambda points, name="": ndpa(freehand(points), title=name),
}
every_format = pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)


@every_format
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_formats_are_told_apart_in_any_encoding(read, write, encoding):
    (shape,) = read(write(square(), " Tumör "), encoding=encoding)
    assert shape.classes[0] == "Tumör"


@pytest.mark.parametrize("head", [b"", b"x,y\n1,2", b"<svg/>", b'{"a": 1}', b"\xff\xfe\x00"])
def test_other_files_are_not_recognised(head):
    assert not any(reader.recognises(head) for reader in READERS)


@every_format
def test_both_halves_of_a_bow_tie_are_kept(read, write):
    assert areas(read(write(BOW_TIE)))[0] == pytest.approx(areas(read(write(square())))[0] / 2)


@every_format
@pytest.mark.parametrize("count", [0, 1, 2])
def test_outlines_of_too_few_points_are_kept_without_area(read, write, count):
    assert areas(read(write(square()[:count]))) == [0]


@every_format
@pytest.mark.parametrize("wrong", [float("nan"), float("inf"), 1e300, None, "", "ten"])
def test_a_bad_coordinate_is_refused(read, write, wrong):
    with pytest.raises(RegionError, match=r"^\w+ \S+: .*(point|number)"):
        read(write([*square(), (wrong, 5)]))


@pytest.mark.parametrize("reader", READERS[:4], ids=FORMATS)
def test_a_truncated_or_missing_file_is_refused(reader, tmp_path):
    text, path = FORMATS[reader.name](square()), tmp_path / "drawn"
    with pytest.raises(RegionError, match="cannot be read"):
        reader.read(path, SLIDE)
    for length in range(0, len(text), 7):
        path.write_text(text[:length])
        with pytest.raises(RegionError, match="cut short"):
            reader.read(path, SLIDE)


def test_xml_entities_are_refused(read):
    with pytest.raises(RegionError, match="entities"):
        read('<!DOCTYPE Annotations [<!ENTITY a "b">]>' + imagescope(layer(Name="&a;")))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (qupath(feature(square())), "list of .x, y."),
        (qupath(feature([[square()]])), "list of .x, y."),
        (qupath(feature([square()], "MultiPolygon")), "list of .x, y."),
        (qupath(feature([[(0, 0), (1,), (2, 2)]])), "list of .x, y."),
        (qupath(feature(kind="Circle")), "GeoJSON type"),
        (qupath(feature(classification={"name": 3})), "class must be text"),
        (qupath({"type": "Feature"}), "with a geometry"),
        (qupath(feature() | {"properties": [1]}), "properties"),
        (imagescope(region(square())), "<Region> is out of place"),
        (imagescope(layer(tag("Region", tag("Vertex", X=1, Y=1)))), "<Vertex> is out of place"),
        (imagescope(layer(tag("Region", tag("Vertices", tag("V", X=1, Y=1))))), "HALO"),
        (imagescope(layer(region(square(), Type=9))), "Type is '9'"),
        (imagescope(layer(region(square(), NegativeROA="maybe"))), "NegativeROA"),
        (imagescope(layer(region([(0, 0), (9, 3), (4, 8)], Type=2))), "ellipse"),
        (imagescope(layer(LineColor="red")), "LineColor"),
        (tag("ASAP_Annotations", drawn(square())), "<Annotation> is out of place"),
        (asap(drawn(square(), [0, 1, 1, 2])), "Order"),
        (asap(drawn(square(), Type="Blob")), "Type is 'blob'"),
        (tag("annotations", tag("annotation")), "<annotation> is out of place"),
        (ndpa(children(x=0, y=0), "circle"), "radius is missing"),
        (ndpa(children(x=0, y=0, radius="nan"), "circle"), "radius is nan"),
        (ndpa("", "blob"), "type is 'blob'"),
        (ndpa(freehand(square()), unit="pixels"), "coordformat"),
    ],
    ids=lambda value: value[:25],
)
def test_a_malformed_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(RegionError, match=cause):
        read(text)


def test_qupath_collection_list_or_one_feature(read):
    assert areas(read(qupath(feature(), feature()))) == [100, 100]
    assert areas(read(json.dumps([feature()]))) == areas(read(json.dumps(feature()))) == [100]
    assert read("[]") == read(qupath()) == []
    assert areas(read(qupath(feature(childObjects=[feature([square(side=2)])])))) == [100, 4]


@pytest.mark.parametrize(
    ("properties", "classes", "colour"),
    [
        ({"classification": {"name": "Tumor", "color": [200, 0, 1]}}, ("Tumor",), "#c80001"),
        ({"classification": {"name": "Tumor", "colorRGB": -3670016}}, ("Tumor",), "#c80000"),
        ({"classification": {"names": ["Tumor", "G3"]}}, ("Tumor: G3", "Tumor"), None),
        ({"classification": {"name": "Tumor: G3"}}, ("Tumor: G3", "Tumor"), None),
        ({"color": [255.0, "16", 0]}, (), "#ff1000"),
        ({"color": [0.5, None, 0]}, (), None),
        ({"classification": "Tumor"}, ("Tumor",), None),
        ({"name": "Tumor", "color": [255, 0, 0]}, (), "#ff0000"),
    ],
)
def test_qupath_classes(read, properties, classes, colour):
    (shape,) = read(qupath(feature(**properties)))
    assert (shape.classes, shape.colour) == (classes, colour)


def test_qupath_detections(read):
    kinds = [feature(objectType=kind) for kind in ("annotation", "tile", "cell", "detection")]
    old = [feature(object_type="cell"), feature() | {"id": "PathCellObject"}]
    assert [shape.detection for shape in read(qupath(*kinds, *old))] == [False] * 2 + [True] * 4


def test_qupath_keeps_parts_holes_and_marks(read):
    parts = feature([[square(), square(2, 2, 3)], [square(20)]], "MultiPolygon")
    members = [parts["geometry"], feature([1, 2], "Point")["geometry"]]
    mixed = feature() | {"geometry": {"type": "GeometryCollection", "geometries": members}}
    marks = [feature(square(), kind) for kind in ("LineString", "MultiPoint")]
    shapes = read(qupath(parts, mixed, *marks, feature() | {"geometry": None}))
    assert areas(shapes) == [191, 191, 0, 0, 0]


def test_qupath_counts_from_the_scanned_area(read):
    slide = SlideInfo(99, 99, (1, 1), {"openslide.bounds-x": "30", "openslide.bounds-y": "50"})
    (shape,) = read(qupath(feature([square(), square(2, 2, 3)])), slide)
    assert shape.geometry.equals(shapely.Polygon(square(30, 50), [square(32, 52, 3)]))


def test_qupath_outlines_that_count_from_the_whole_slide_need_their_origin(read, tmp_path):
    box = {"x": "500", "y": "300", "width": "200", "height": "200"}
    slide = SlideInfo(2000, 2000, (1, 1), {f"openslide.bounds-{key}": box[key] for key in box})
    with pytest.raises(RegionError, match="origin: slide"):
        read(qupath(feature([square(550, 350)])), slide)
    for origin, corner in [("slide", (550, 350)), ("scanned_area", (1050, 650))]:
        (shape,) = QuPath(origin=origin).read(tmp_path / "drawn", slide)
        assert shape.geometry.bounds[:2] == corner


def test_gzipped_geojson(tmp_path):
    path, packed = tmp_path / "drawn", gzip.compress(qupath(feature()).encode())
    path.write_bytes(packed)
    assert areas(read_file(path)) == [100]
    path.write_bytes(packed[:-12])
    with pytest.raises(RegionError, match="cut short"):
        read_file(path)


@pytest.mark.parametrize("name", ["qupath", "imagescope", "asap"])
def test_outlines_on_an_image_with_an_orientation_tag_are_refused(read, name):
    with pytest.raises(RegionError, match="orientation tag"):
        read(FORMATS[name](square()), SlideInfo(99, 99, (1, 1), orientation=3))


def test_imagescope_classes(read):
    def attribute(**pair):
        return tag("Attributes", tag("Attribute", **pair))

    shapes = read(
        imagescope(
            layer(region(square()), inner=attribute(Name="Description", Value="")),
            layer(region(square(), Text="G3"), Name="cancer", LineColor=65535),
            layer(region(square()), inner=attribute(Name="CaP", Value=""), LineColor=16711680),
            layer(region(square(), attribute(Name="1", Value="G4"))),
        )
    )
    assert [shape.classes for shape in shapes] == [
        ("#ff0000",),
        ("G3", "cancer", "#ffff00"),
        ("CaP", "#0000ff"),
        ("G4", "#ff0000"),
    ]
    assert all(shape.colour == shape.classes[-1] for shape in shapes)


@pytest.mark.parametrize(
    ("points", "kind", "area"),
    [
        (square(), {"Type": 1}, 100),
        ([(9, 9), (5, 3)], {"Type": 1}, 24),
        ([(0, 0), (10, 0), (10, 5), (5, 5), (5, 10), (0, 10)], {"Type": 1}, 75),
        ([(9, 9), (5, 3)], {"Type": 2}, 6 * np.pi),
        (square(), {"Type": 2}, 25 * np.pi),
        ([(0, 0), (9, 9)], {"Type": 3}, 0),
        (square(), {"Type": 4}, 0),
        (square(), {"Type": 4, "GeoShape": "Polygon"}, 100),
        (square(), {"Type": 0, "GeoShape": "Points"}, 0),
        ([(6, 8), (-4, 3), (-6, -8), (4, -3)], {"Type": 1, "GeoShape": "Ellipse"}, 50 * np.pi),
    ],
)
def test_imagescope_shapes(read, points, kind, area):
    assert areas(read(imagescope(layer(region(points, **kind))))) == pytest.approx([area], 1e-4)


def test_imagescope_subtracts_negative_regions_within_their_layer(read):
    hole, stray = region(BOW_TIE, NegativeROA=1), region(square(50), NegativeROA=1)
    first = layer(hole, region(square(side=20)), region(square(30)), stray)
    assert areas(read(imagescope(first, layer(region(square()))))) == [350, 100, 0, 100]


def test_a_region_inside_another_is_no_hole(read):
    text = imagescope(layer(region(square(), Text="cancer"), region(square(2, 2, 3), Text="G3")))
    assert areas(read(text)) == [100, 9]


def test_imagescope_refuses_outlines_drawn_at_another_scale(read, tmp_path):
    text = tag("Annotations", layer(region(square())), MicronsPerPixel="0.252")
    assert areas(read(text, TCGA)) == [100]
    with pytest.raises(RegionError, match=r"drawn on an image of 0\.252 um/px.* has 0\.5"):
        read(text)
    assert areas(ImageScope(check_scale=False).read(tmp_path / "drawn", SLIDE)) == [100]


def test_imagescope_refuses_scn_slides(read):
    with pytest.raises(RegionError, match=r"SCN.*90 degrees"):
        read(imagescope(), SlideInfo(9, 9, (1, 1), {"openslide.vendor": "leica"}))


def test_asap_orders_points_by_number(read):
    assert areas(read(asap(drawn(BOW_TIE, [8, 10, 9, 11]), drawn(square(), [0] * 4)))) == [100, 100]


def test_asap_groups(read):
    groups = tag("Group", Name="G3", PartOfGroup="cancer", Color="#00AA00")
    groups += tag("Group", Name="cancer", PartOfGroup="None")
    names = ("G3", "None", "holes")
    annotations = [drawn(square(), PartOfGroup=name, Color="#F4FA58") for name in names]
    shapes = read(asap(*annotations, groups=groups))
    assert [shape.classes for shape in shapes] == [("G3", "cancer"), (), ("holes",)]
    assert [shape.colour for shape in shapes] == ["#00aa00", "#f4fa58", "#f4fa58"]


def test_asap_decimal_commas_and_marks(read):
    marks = [drawn(square(), Type=kind) for kind in ("Dot", "PointSet", "Measurement")]
    assert areas(read(asap(drawn([("0,5", 0), (3, "2,5")], Type="Rectangle"), *marks))) == [
        6.25,
        0,
        0,
        0,
    ]


def test_asap_splines_follow_the_barry_goldman_recursion(read):
    controls = np.array([(0, 0), (100, 5), (110, 20), (60, 90), (-20, 40)], float)
    expected = []
    for start in range(len(controls)):
        four = np.roll(controls, 1 - start, axis=0)[:4]
        knots = np.cumsum([0, *np.linalg.norm(np.diff(four, axis=0), axis=1) ** 0.5])
        for t in np.linspace(knots[1], knots[2], 200, endpoint=False):
            row = four
            for spans in ([(0, 1), (1, 2), (2, 3)], [(0, 2), (1, 3)], [(1, 2)]):
                shares = [(t - knots[a]) / (knots[b] - knots[a]) for a, b in spans]
                row = row[:-1] + np.array(shares)[:, None] * np.diff(row, axis=0)
            expected.append(row[0])
    (shape,) = read(asap(drawn(controls[[0, 1, 1, 2, 3, 4, 0]].tolist(), Type="Spline")))
    assert shapely.hausdorff_distance(shape.geometry.exterior, shapely.LinearRing(expected)) < 0.1


def test_ndpa_counts_nanometres_from_the_centre_of_the_glass(read):
    text = ndpa(freehand(square(3_000_000, -1_000_000, 50_000)), title="cancer")
    (shape,) = read(text)
    assert (shape.geometry.bounds, shape.classes) == ((1000, 500, 1100, 700), ("cancer",))
    scanner = HAMAMATSU | {"openslide.mpp-x": "0.5", "openslide.mpp-y": "0.25"}
    assert read(text, SlideInfo(2000, 1000, (0.6, 0.6), scanner)) == [shape]


def test_ndpa_circle_without_title(read):
    (shape,) = read(ndpa(children(x=2_900_000, y=-1_000_000, radius=10_000), "circle"))
    assert shape.geometry.bounds == pytest.approx((780, 460, 820, 540))
    assert shape.geometry.area == pytest.approx(np.pi * 20 * 40, 1e-4)
    assert shape.classes == ("#ff0000",)


def test_ndpa_marks_have_no_area(read):
    pin, ruler = children(x=0, y=0), children(x1=0, y1=0, x2=9, y2=9)
    view = tag("annotations", tag("ndpviewstate"))
    for text in (ndpa(pin, "pin"), ndpa(ruler, "linearmeasure"), ndpa(freehand(square(), 0)), view):
        assert areas(read(text)) == [0]


def test_ndpa_needs_a_hamamatsu_slide(read):
    with pytest.raises(RegionError, match="XOffsetFromSlideCentre"):
        read(ndpa(freehand(square())), SlideInfo(9, 9, (1, 1)))


@needs_data
@pytest.mark.parametrize(
    ("folder", "count"), [("qupath", 16), ("imagescope", 15), ("asap", 83), ("ndpa", 13)]
)
def test_every_real_object_is_read(folder, count):
    assert (
        sum(
            len(read_file(path, TCGA if folder == "imagescope" else SLIDE))
            for path in (DATA / folder).iterdir()
        )
        == count
    )


@needs_data
@pytest.mark.parametrize("case", ["5518", "5519"])
def test_real_imagescope_areas_are_those_stated(case):
    path = DATA / "imagescope" / f"TCGA-EJ-{case}-01Z-00-DX1.xml"
    stated = [float(region.get("Area")) for region in ElementTree.parse(path).iter("Region")]
    assert [shape.geometry.area for shape in read_file(path, TCGA)] == pytest.approx(
        stated, abs=0.1
    )


@needs_data
def test_one_slide_gives_the_same_outlines_in_imagescope_and_qupath():
    pairs = [
        sorted((areal(shape.geometry) for shape in read_file(path, TCGA)), key=shapely.area)
        for path in DATA.glob("*/TCGA-EJ-5519-*")
    ]
    assert np.shape(pairs) == (2, 3)
    assert shapely.hausdorff_distance(*pairs).max() < 0.01  # QuPath rounds to 0.01 px
    overlap = shapely.area(shapely.intersection(*pairs)) / shapely.area(shapely.union(*pairs))
    assert overlap.min() > 0.9999
