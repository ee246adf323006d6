import json
from pathlib import Path

import numpy as np
import pytest
import shapely
import tifffile

import glandwise
from glandwise import Glands, SlideInfo
from glandwise.cohort.slides.plain import PlainPyramid
from glandwise.extraction.exports import write_geojson
from glandwise_plugins.annotations.qupath import QuPath
from studies import (
    QUIET,
    features_of,
    numbers,
    picture,
    problems,
    save,
    save_geojson,
    save_pyramid,
    write,
)

pytestmark = pytest.mark.usefixtures("here")
CORNERS = [(20, 30), (230, 30), (230, 150), (140, 150), (140, 240), (20, 240)]
HOLE = [(50, 60), (90, 60), (90, 100), (50, 100)]
L_SHAPE = shapely.Polygon(CORNERS)


def imagescope(*rings):
    regions = "".join(
        f'<Region Type="0" NegativeROA="{int(n > 0)}"><Vertices>'
        + "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in ring)
        + "</Vertices></Region>"
        for n, ring in enumerate(rings)
    )
    layer = f'<Annotation LineColor="255"><Regions>{regions}</Regions></Annotation>'
    return write("scope.xml", f"<Annotations>{layer}</Annotations>")


def asap(*rings):
    shapes = "".join(
        f'<Annotation Type="Polygon" PartOfGroup="{"holes" if n else "Tumor"}"><Coordinates>'
        + "".join(f'<Coordinate Order="{k}" X="{x}" Y="{y}"/>' for k, (x, y) in enumerate(ring))
        + "</Coordinates></Annotation>"
        for n, ring in enumerate(rings)
    )
    return write(
        "asap.xml", f"<ASAP_Annotations><Annotations>{shapes}</Annotations></ASAP_Annotations>"
    )


def ndpa(ring):
    points = "".join(
        f"<point><x>{(x - 128) * 2000 + 5000}</x><y>{(y - 128) * 2000}</y></point>" for x, y in ring
    )
    shape = f'<annotation type="freehand"><pointlist>{points}</pointlist></annotation>'
    return write(
        "a.ndpa",
        f"<annotations><ndpviewstate><title>tumor</title>{shape}</ndpviewstate></annotations>",
    )


def mask(outline):
    y, x = np.mgrid[1:256:2, 1:256:2]
    return save("mask.png", shapely.contains_xy(outline, x, y).astype(np.uint8))


def study(rows, header="image,annotation", **annotations):
    write("m.csv", f"{header},mpp\n" + "".join(f"{row},2\n" for row in rows))
    return {"cohort": {"manifest": "m.csv", "annotations": annotations}}


@pytest.mark.parametrize("holes", [[], [HOLE]])
def test_one_region_gives_the_same_glands_and_area_from_each_format(holes, monkeypatch):
    offsets = {"hamamatsu.XOffsetFromSlideCentre": "5000", "hamamatsu.YOffsetFromSlideCentre": "0"}
    monkeypatch.setattr(PlainPyramid, "properties", offsets)
    outline, image = shapely.Polygon(CORNERS, holes), save("a.png", picture())
    files = [
        save_geojson("q.json", ("Tumor", outline)),
        imagescope(CORNERS, *holes),
        asap(CORNERS, *holes),
        mask(outline),
    ]
    files += [] if holes else [ndpa(CORNERS)]
    labels = {"Tumor": "cancer", "#FF0000": "cancer", 1: "cancer"}
    spec = study([f"{image},{file}" for file in files], labels=labels, exclude="holes")
    features = glandwise.run(spec, **QUIET)["features"]
    assert features["label"].tolist() == ["cancer"] * len(files)
    assert features["area_um2"].tolist() == pytest.approx([4 * outline.area] * len(files))
    assert features["glands"][0] > 10
    for row in numbers(features):
        np.testing.assert_allclose(row, numbers(features)[0], rtol=1e-9)


def test_nested_regions_parts_and_bow_ties_keep_their_area():
    parts = shapely.MultiPolygon([shapely.box(0, 0, 50, 50), shapely.box(200, 200, 250, 250)])
    bow_tie = shapely.Polygon([(0, 0), (100, 100), (100, 0), (0, 100)])
    shapes = [
        ("cancer", L_SHAPE),
        ("grade 3", shapely.Polygon(HOLE)),
        ("parts", parts),
        ("tie", bow_tie),
    ]
    features = features_of(
        save("a.png", picture()), mpp=2, annotation=save_geojson("a.json", *shapes)
    )
    areas = dict(zip(features["region"], features["area_um2"] / 4, strict=True))
    assert areas == {
        "a.png#cancer": L_SHAPE.area,
        "a.png#grade 3": 1600,
        "a.png#parts": 5000,
        "a.png#tie": 5000,
    }


@pytest.mark.parametrize(
    ("keep", "sides"),
    [
        ("all", [40, 50, 60, 70, 80]),
        ("largest_per_image", [40, 60, 70, 80]),
        ("largest_per_patient", [40, 70, 80]),
    ],
)
def test_the_largest_region_of_each_label(keep, sides):
    drawn = {"a": [("x", 50), ("x", 60)], "b": [("x", 70), ("y", 40)], "c": [("x", 80)]}
    for n, (name, shapes) in enumerate(drawn.items()):
        save(f"{name}.png", picture(n))
        save_geojson(
            f"{name}.json", *((label, shapely.box(0, 0, side, side)) for label, side in shapes)
        )
    spec = study(
        ["a.png,a.json,p", "b.png,b.json,p", "c.png,c.json,q"],
        "image,annotation,patient",
        keep=keep,
    )
    results = glandwise.run(spec | {"features": []}, **QUIET)
    assert sorted(results["features"]["area_um2"]) == [4 * side**2 for side in sides]
    assert results["excluded"]["image"].tolist() == (
        ["a.png"] if keep == "largest_per_patient" else []
    )
    assert not results.failures


def test_validate_lists_every_class_and_problem(cli):
    shapes = [
        ("Tumor", L_SHAPE),
        ("Stroma", L_SHAPE),
        (None, L_SHAPE),
        ("Tumor", shapely.Point(3, 3)),
    ]
    save_geojson("a.json", *shapes, ("Tumor", shapely.box(900, 900, 999, 999)))
    save("a.png", picture()), save("b.png", picture(1)), write("b.xml", "<html/>")
    spec = study(
        ["a.png,a.json", "b.png,b.xml", "c.png,a.json"], labels={"tumor": "cancer", "Tumour": "x"}
    )
    code, out, err = cli("validate", write("s.yaml", json.dumps(spec)))
    assert code == 2
    for part in ("Stroma", "not in `labels`", "(unclassified)", "without area", "cancer"):
        assert part in out
    for part in (
        "100% of it lies off the slide",
        "b.xml: it is in none of",
        "c.png",
        "class or colour: Tumour",
    ):
        assert part in err


def test_a_region_on_glass_is_reported_and_the_others_go_on():
    rgb = picture().copy()
    rgb[:, 128:] = 244
    drawn = save_geojson(
        "a.json", ("x", shapely.box(0, 0, 120, 250)), ("y", shapely.box(140, 0, 250, 250))
    )
    results = glandwise.extract(save("a.png", rgb), mpp=2, annotation=drawn, **QUIET)
    assert results["features"]["label"].tolist() == ["x"]
    assert results["excluded"]["region"].tolist() == ["a.png#y"]
    assert "holds no tissue" in results.failures[0]


def test_shapes_without_a_class_take_the_label_of_their_row():
    spec = study([f"{save('a.png', picture())},{mask(L_SHAPE)},benign"], "image,annotation,label")
    assert glandwise.run(spec | {"features": []}, **QUIET)["features"]["label"].tolist() == [
        "benign"
    ]
    spec = study(["a.png,mask.png"], labels={"Tumor": "cancer"})
    assert "mask.png has no outline with an area and a label" in problems(glandwise.validate, spec)


def labelled(label, classes, **annotations):
    boxes = [(name, shapely.box(0, 0, 100 + n, 100)) for n, name in enumerate(classes)]
    row = f"{save('a.png', picture())},{save_geojson('a.json', *boxes)},{label}"
    spec = study([row], "image,annotation,label", **annotations) | {"features": []}
    return sorted(glandwise.run(spec, **QUIET)["features"]["label"])


MAPPING = {"Tumor": "cancer", "Normal": "benign"}


@pytest.mark.parametrize(
    ("label", "classes", "labels"),
    [("high", ["Tumor"], {}), ("Tumor", ["Tumor", "Normal"], {}), ("benign", ["Tumor"], MAPPING)],
)
def test_a_label_that_disagrees_with_its_annotation_stops_the_run(label, classes, labels):
    assert "`label_from: manifest`" in problems(labelled, label, classes, labels=labels)


def test_the_spec_says_where_labels_come_from():
    assert labelled("high", ["Tumor"], label_from="annotation") == ["Tumor"]
    assert labelled("high", ["Tumor", "Fat"], label_from="manifest", labels=MAPPING) == ["high"]
    assert labelled("", ["Tumor"], label_from="manifest") == ["Tumor"]
    assert labelled("tumor", ["Tumor"]) == ["Tumor"]
    assert labelled("cancer", ["Tumor", "Normal"], labels=MAPPING) == ["benign", "cancer"]


@pytest.mark.parametrize("kind", ["tmaCore", "tma_core", "tile"])
def test_cores_and_tiles_keep_their_names_and_missing_ones_are_left_out(kind):
    cores = [
        {
            "geometry": shapely.box(80 * n, 0, 80 * n + 70, 200).__geo_interface__,
            "properties": {"objectType": kind, "name": f"A-{n + 1}", "isMissing": n == 1},
        }
        for n in range(3)
    ]
    drawn = write("a.json", json.dumps(cores))
    results = glandwise.extract(save("a.png", picture()), mpp=2, annotation=drawn, **QUIET)
    assert results["features"]["region"].tolist() == ["a.png#A-1", "a.png#A-3"]
    assert "1 marked as missing" in " ".join(results.notes)


def test_exported_outlines_land_on_the_same_pixels():
    glandwise.segment(save("a.png", picture(0, 400, 1.3)), "out", mpp=1.3, **QUIET)
    labels = tifffile.imread("out/a_labels.tif")
    shapes = QuPath().read(Path("out/a.geojson"), SlideInfo(400, 400, (1.3, 1.3)))
    assert labels.shape == (400, 400)
    assert len(shapes) == labels.max() > 10
    y, x = np.mgrid[:400, :400] + 0.5
    for number, shape in enumerate(shapes, 1):
        differs = shapely.contains_xy(shape.geometry, x, y) != (labels == number)
        assert shape.geometry.is_valid
        # Rounding to 0.01 px can move only a pixel whose centre is on the line.
        assert np.all(
            shapely.distance(shape.geometry.boundary, shapely.points(x[differs], y[differs])) < 0.01
        )
    assert picture(0, 400, 1.3)[labels > 0, 1].mean() > 235


def test_outlines_of_a_region_are_in_slide_coordinates():
    rgb = picture(0, 512, 1.0)
    (
        save_pyramid("a.svs", rgb, 1, "aperio"),
        save_geojson("a.json", ("x", shapely.box(200, 260, 500, 500))),
    )
    write("m.csv", "id,image,annotation\n../../up,a.svs,a.json\n")
    glandwise.run({"cohort": {"manifest": "m.csv"}, "output": {"outlines": True}}, "out", **QUIET)
    [file] = Path("out/glands").iterdir()
    features = json.loads(file.read_text())["features"]
    assert {f["properties"]["classification"]["name"] for f in features} == {"Gland", "Gland (cut)"}
    for feature in features:
        centre = shapely.geometry.shape(feature["geometry"]).point_on_surface()
        assert centre.x > 200
        assert rgb[int(centre.y), int(centre.x), 1] > 225


def test_export_counts_from_the_scanned_area_as_qupath_does():
    slide = SlideInfo(
        999, 999, (0.5, 0.25), {"openslide.bounds-x": "30", "openslide.bounds-y": "50"}
    )
    write_geojson(Path("a.json"), Glands.from_outlines([[(50, 50), (60, 50), (60, 70)]]), slide)
    [feature] = json.loads(Path("a.json").read_text())["features"]
    assert shapely.geometry.shape(feature["geometry"]).bounds == (70, 150, 90, 230)
    assert QuPath().read(Path("a.json"), slide)[0].geometry.bounds == (100, 200, 120, 280)
