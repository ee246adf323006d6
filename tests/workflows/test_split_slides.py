"""Whole slides as tiles or pieces, on simulated tissue."""

import json
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import shapely

import glandwise
from glandwise.extraction import splitting, steps
from glandwise.usable.lattice import places_in_grid
from studies import QUIET, picture, problems, save, save_geojson, save_pyramid, write

pytestmark = pytest.mark.usefixtures("here")
SMALL = {"segmenters": ["kmeans"], "features": ["size"]}


def slide(seed=0):
    return np.pad(picture(seed, 400), ((30, 300), (70, 40), (0, 0)), constant_values=246)


def cores(present, turn=0):
    """Discs of 240 um on a grid, where `present` has a 1."""
    rgb = np.full((200 * len(present) + 100, 200 * len(present[0]) + 100, 3), 246, np.uint8)
    disc = np.hypot(*(np.indices((120, 120)) - 60)) < 60
    for row, column in np.argwhere(present):
        window = rgb[90 + 200 * row :, 90 + 200 * column :][:120, :120]
        window[disc] = picture(3 * row + column, 128)[:120, :120][disc]
    matrix = cv2.getRotationMatrix2D((rgb.shape[1] / 2, rgb.shape[0] / 2), turn, 1)
    return cv2.warpAffine(rgb, matrix, rgb.shape[1::-1], borderValue=(246,) * 3)


def run(split, *images, out=None, options=None, **spec):
    rows = {"image": images or ["a.png"], "mpp": 2} | spec.pop("columns", {})
    pd.DataFrame(rows).to_csv("regions.csv", index=False)
    cohort = {"manifest": "regions.csv", "split": split}
    return glandwise.run({"cohort": cohort} | spec, out, **QUIET | (options or {}))


def tiles(size, least=0):
    return {"tiles": {"size_um": size, "min_tissue": least}}


@pytest.mark.parametrize("size", [130, 333, 5000])
def test_objects_and_area_summed_over_tiles_are_those_of_the_slide(size):
    save("a.png", slide())
    spec = {"features": ["size", "nuclei", "epithelium"], "output": {"objects": True}}
    whole, split = run("none", **spec), run(tiles(size), **spec)
    one, many = whole["features"], split["features"]
    assert many["glands"].sum() == one["glands"][0] > 10
    assert many["area_um2"].sum() == pytest.approx(one["area_um2"][0])
    for share in ("epithelium.epithelium_share", "epithelium.lumen_share"):
        assert np.average(many[share], weights=many["area_um2"]) == pytest.approx(
            one[share][0], 0.01
        )
        assert many[share].max() <= 1.02
    same = ["id", "parent", "x_um", "y_um", "area_um2", "cut"]
    for layer in ("glands", "lumens", "epithelium", "nuclei"):
        objects = split[f"objects/{layer}"].sort_values("id", ignore_index=True)
        pd.testing.assert_frame_equal(objects[same], whole[f"objects/{layer}"][same])
    placed = split["objects/nuclei"].merge(many, on="region", suffixes=("", "_tile"))
    for axis in "xy":
        assert (placed[f"{axis}_um"] // size * size == placed[f"{axis}_um_tile"]).mean() > 0.999


def test_a_tile_has_the_texture_of_its_own_pixels():
    save("a.png", picture(0, 400))
    save_geojson("a.json", ("x", shapely.box(200, 0, 400, 200)))
    spec = {"segmenters": ["kmeans"], "features": ["haralick", "lbp"]}
    tile = run(tiles(400), **spec)["features"].query("x_um == 400 and y_um == 0")
    drawn = run("none", columns={"annotation": "a.json"}, **spec)["features"]
    np.testing.assert_allclose(tile.filter(like="."), drawn.filter(like="."), rtol=1e-6)


def test_glass_gives_no_row_and_a_bad_slide_costs_only_itself(monkeypatch):
    calls, segment = [], steps.segment
    monkeypatch.setattr(steps, "segment", lambda *given: calls.append(1) or segment(*given))
    names = save("a.png", slide()), save("blank.png", slide() * 0 + 246), write("broken.png", "x")
    results = run(tiles(300, 0.25), *names, options={"cache": False}, out="out", **SMALL)
    table = results["features"]
    assert set(table["image"]) == set(table["patient"]) == {"a.png"}
    assert table["area_um2"].min() >= 0.25 * 300**2 and table["y_um"].max() == 600
    assert sorted(results["excluded"]["image"]) == ["blank.png", "broken.png"]
    assert len(calls) == 1
    assert list(results["quality"]["region"]) == list(table["region"])


def test_tiles_take_the_class_of_their_annotation():
    save("a.png", picture(0, 400))
    halves = shapely.box(0, 0, 180, 400), shapely.box(220, 0, 400, 400)
    save_geojson("a.json", *zip(["benign", "cancer"], halves, strict=True))
    table = run(tiles(200, 0.25), columns={"annotation": "a.json", "patient": "p"}, **SMALL)[
        "features"
    ]
    assert list(table["label"]) == list(np.where(table["x_um"] < 400, "benign", "cancer"))
    assert len(table) == 16 and set(table["patient"]) == {"p"}


def test_a_slide_that_workers_share_gives_the_same_table(monkeypatch):
    save("a.png", slide())
    alone = run(tiles(250), options={"cache": False}, **SMALL)["features"]
    monkeypatch.setattr(splitting, "LARGE_MM2", 0.1)
    monkeypatch.setattr("glandwise.usable.parts.DISTRICT_UM", 500)
    for options in ({"jobs": 1, "cache": False}, {"jobs": 2}):
        pd.testing.assert_frame_equal(run(tiles(250), options=options, **SMALL)["features"], alone)


def test_a_run_that_stops_resumes_within_its_slide(monkeypatch):
    save("a.png", slide())
    calls, measure = [], steps.measure

    def counted(*given):
        calls.append(1)
        if len(calls) == 6:
            raise KeyboardInterrupt
        return measure(*given)

    monkeypatch.setattr(steps, "measure", counted)
    with pytest.raises(KeyboardInterrupt):
        run(tiles(250), **SMALL)
    assert len(run(tiles(250), **SMALL)["features"]) + 1 == len(calls)


@pytest.mark.parametrize("turn", [0, 6])
def test_cores_are_named_by_row_and_column(turn):
    save("a.png", cores([[0, 1, 1], [1, 0, 1], [1, 1, 1]], turn))
    names = run("pieces", **SMALL)["features"]["region"].str.removeprefix("a.png#")
    assert list(names) == ["A-2", "A-3", "B-1", "B-3", "C-1", "C-2", "C-3"]


@pytest.mark.parametrize("seed", range(20))
def test_a_jittered_and_turned_grid_with_gaps_is_recognised(seed):
    rng = np.random.default_rng(seed)
    places = np.argwhere(rng.random((7, 9)) < 0.8)
    places = places[places[:, 0] != 3]
    centres = (places + rng.normal(0, 0.08, places.shape)) @ [1j, 1] * 1500
    centres *= np.exp(1j * rng.uniform(-0.3, 0.3))
    discs = shapely.buffer(
        shapely.points(centres.real, centres.imag), rng.uniform(400, 520, len(places))
    )
    np.testing.assert_array_equal(places_in_grid(discs, False), places - places.min(axis=0))


def test_a_stray_core_and_cores_that_touch_leave_the_others_their_places():
    places = np.argwhere(np.ones((3, 4)))
    centres = 1000.0 * places[:, ::-1]
    centres[2, 1] += 270
    discs = shapely.buffer(shapely.points(centres), 300)
    discs[4] = shapely.convex_hull(shapely.union_all(discs[4:7]))
    places[4] = -1
    found = places_in_grid(np.delete(discs, [5, 6]), False)
    np.testing.assert_array_equal(found, np.delete(places, [5, 6], axis=0))


def test_fragments_are_numbered_and_are_named_when_they_are_measured_as_one():
    rgb = np.full((500, 500, 3), 246, np.uint8)
    rgb[20:150, 50:450], rgb[300:480, 20:420] = picture(0, 400)[:130], picture(1, 400)[:180]
    save("a.png", rgb)
    assert list(run("pieces", **SMALL)["features"]["region"]) == [
        "a.png#piece-01",
        "a.png#piece-02",
    ]
    assert "split: pieces" in " ".join(run("none", **SMALL).notes)


def core_map(rows="AB", extra=""):
    lines = [f"{r},{c},p{r}{c},{['benign', 'cancer'][c % 2]}" for r in rows for c in (1, 2, 3)]
    write("cores.csv", "\n".join(["Row,Column,patient,label", *lines[::-1], extra]))
    return {"pieces": {"map": "cores.csv"}}


def test_a_core_map_gives_each_core_its_patient():
    save("a.png", cores([[1, 0, 1], [1, 1, 1]]))
    results = run(core_map(), **SMALL)
    table = results["features"]
    expected = [
        f"p{'AB'[int(y // 400)]}{int(x // 400) + 1}" for x, y in table[["x_um", "y_um"]].to_numpy()
    ]
    assert list(table["patient"]) == expected and len(table) == 5
    assert list(table["label"]) == ["cancer", "cancer", "cancer", "benign", "cancer"]
    assert list(results["excluded"]["region"]) == ["a.png#A-2"] and not results.failures


@pytest.mark.parametrize(
    ("rows", "extra", "said"),
    [
        ("ABC", "", "wrong patients"),
        ("AB", "A,1,q,benign", "A-1"),
        ("AB", "0,1,q,benign", "from 1"),
    ],
)
def test_a_core_map_that_does_not_fit_is_refused(rows, extra, said):
    save("a.png", cores([[1, 1, 1], [1, 1, 1]]))
    assert said in problems(run, core_map(rows, extra), **SMALL)


def test_a_marker_cannot_stand_in_for_a_lost_row_and_a_control_is_no_patient():
    save("a.png", cores([[1, 1, 1, 1], [0, 0, 0, 1]]))
    assert "outer lane" in problems(run, core_map(extra="A,4,NA,\nB,4,q,benign"), **SMALL)
    save("a.png", cores([[1, 1, 1, 1], [1, 1, 1, 1]]))
    assert len(run(core_map(extra="A,4,NA,\nB,4,Control,"), **SMALL)["features"]) == 6


def test_maps_put_each_value_at_its_tile_in_the_slides_pixels():
    save_pyramid("a.tif", slide(), 2)
    output = {"maps": ["glands", "size.covered_share"], "outlines": True}
    table = run(tiles(300), "a.tif", out="out", output=output, **SMALL)["features"]
    found = json.loads(Path("out/maps/a.tif.geojson").read_text())["features"]
    corners = [shapely.geometry.shape(each["geometry"]).bounds[:2] for each in found]
    np.testing.assert_allclose(corners, table[["x_um", "y_um"]] / 2)
    assert [each["properties"]["measurements"]["glands"] for each in found] == list(table["glands"])
    assert (
        Path("out/maps/a.tif-glands.png").is_file() and Path("out/glands/a.tif.geojson").is_file()
    )
    assert "Map of size.covered_share" in Path("out/report.html").read_text()
    assert "no column 'sise'" in problems(
        run, tiles(300), "a.tif", output={"maps": "sise"}, **SMALL
    )


def test_analyses_that_go_back_to_the_pixels_work_on_tiles():
    save("a.png", picture(0, 400))
    blur = {"robustness": {"sample": 3, "perturbations": [{"blur": {"strengths": 1}}]}}
    spec = SMALL | {"segmenters": ["kmeans", "epithelial"]}
    results = run(tiles(400), analyses=[blur, "compare_segmenters"], **spec)
    assert len(results["robustness/changes"]) and len(results["compare_segmenters/agreement"])


def test_init_writes_a_spec_with_tiles_for_slides_but_not_for_patches():
    for name, mpp in (("slides", 3), ("patches", 1)):
        Path(name).mkdir()
        save_pyramid(f"{name}/a.tif", slide(), mpp)
        glandwise.init(name)
    assert "\n  split: {tiles" in Path("slides/study.yaml").read_text()
    assert "\n  split: {tiles" not in Path("patches/study.yaml").read_text()


def test_a_pixel_size_for_init_leads_from_plain_pictures_to_a_map():
    Path("in").mkdir()
    save("in/a.png", slide())
    assert any("For maps" in note for note in glandwise.init("in").notes)
    Path("new").mkdir()
    save("new/a.png", slide())
    save_pyramid("new/b.tif", slide(1), 2.8)
    assert list(glandwise.init("new", mpp=3)["manifest"]["mpp"]) == ["3", ""]
    glandwise.run("new/study.yaml", "out", **QUIET)
    assert len(list(Path("out/maps").glob("*.png"))) == 2
    report = Path("out/report.html").read_text()
    assert "Scores are from" not in report
    assert "lumens per mm²" in report
    assert "measured on their lumens" in report
    meanings = pd.read_csv("out/feature_descriptions.csv", index_col="feature")["meaning"]
    assert meanings["graph.gland_count"] == "the number of lumens"
    assert "the openness of glands" in set(meanings)


def test_a_note_gives_the_share_of_tissue_in_tiles_that_were_left_out():
    save("a.png", slide())
    every, full = (run(tiles(333, least), **SMALL) for least in (0, 0.9))
    lost = 1 - full["features"]["area_um2"].sum() / every["features"]["area_um2"].sum()
    assert any(note.startswith(f"{lost:.0%} of the tissue was not") for note in full.notes)
    assert not any("not measured" in note for note in every.notes)


def test_the_methods_speak_of_lumens_only_if_a_family_measured_them():
    save("a.png", slide())
    for family, is_said in (("size", True), ("lbp", False)):
        run("none", out=family, segmenters=["kmeans"], features=[family])
        assert ("on their lumens" in Path(family, "report.html").read_text()) is is_said
