"""Layers, rows for objects, and images that are too coarse for a plugin."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

import glandwise
from studies import QUIET, image_cohort, picture, problems, save, write

pytestmark = pytest.mark.usefixtures("here")

PLUGINS = """
import shapely
from glandwise import *

def boxes(*corners):
    return Objects.from_polygons([shapely.box(*each) for each in corners])

class Boxes(Segmenter):
    name = "boxes"
    def layers(self): return ["lumens", "glands"]
    def segment(self, tissue):
        assert tissue.pixels().mask.any()
        glands = boxes((20, 20, 100, 100), (120, 120, 200, 200), (200, 20, 260, 100))
        return {"glands": glands, "lumens": boxes((140, 140, 160, 160), (40, 40, 70, 70))}

class Dots(Segmenter):
    name = "dots"
    outlines = "nuclei"
    def coarsest_mpp(self): return 2.5
    def segment(self, tissue):
        return boxes((24, 24, 30, 30), (84, 24, 90, 30), (104, 104, 110, 110))

class Cells(FeatureFamily):
    name = "cells"
    layers = ("glands", "nuclei")
    def features(self):
        return [Measure("count", "count", "a gland's nuclei", ("mean",)), Feature("all", "1", "")]
    def extract(self, tissue, glands):
        parents = tissue.layer("nuclei").parents
        return {"count": [(parents == id).sum() for id in glands.ids], "all": len(parents)}

class Grain(FeatureFamily):
    name = "grain"
    layers = ()
    def features(self): return [Feature("sd", "1", "Grain.")]
    def extract(self, tissue, _): return {"sd": tissue.pixels(1).rgb.std()}

class Sly(Grain):
    name = "sly"
    def extract(self, tissue, _): return {"sd": len(tissue.layer("nuclei"))}

@hookimpl
def glandwise_plugins(): return [Boxes, Dots, Cells, Grain, Sly]
"""


def run(out=None, **keys):
    spec = {"cohort": {"manifest": "regions.csv"}, "plugins": write("mine.py", PLUGINS)}
    return glandwise.run(spec | {"segmenters": "boxes"} | keys, out, **QUIET)


def two_scales(fine, coarse):
    rows = [(save(f"{mpp}.png", picture(0, round(256 / mpp), mpp)), mpp) for mpp in (fine, coarse)]
    pd.DataFrame(rows, columns=["image", "mpp"]).to_csv("regions.csv", index=False)


def test_objects_get_rows_with_parents_and_the_same_measures_in_qupath():
    image_cohort(1)
    results = run("out", nuclei="dots", features=["cells", "size"], output={"objects": True})
    assert results["features"].loc[0, ["glands", "cells.count_mean", "cells.all"]].tolist() == [
        2,
        1,
        3,
    ]
    tables = {n: pd.read_csv(f"out/objects/{n}.csv") for n in ("glands", "lumens", "nuclei")}
    assert list(tables["nuclei"].columns[:5]) == ["region", "id", "parent", "x_um", "y_um"]
    assert tables["nuclei"]["parent"].fillna(0).tolist() == [1, 1, 0]
    assert tables["lumens"][["parent", "size.area"]].to_numpy().tolist() == [[2, 400], [1, 900]]
    np.testing.assert_array_equal(tables["glands"]["cells.count"], [2, 0, np.nan])  # one is cut
    [region, *objects] = json.loads(Path("out/glands/0.png.geojson").read_text())["features"]
    assert region["properties"]["objectType"] == "annotation"
    assert {each["properties"]["objectType"] for each in objects} == {"detection"}
    lumens = [o for o in objects if o["properties"]["classification"]["name"] == "Lumen"]
    assert [o["properties"]["measurements"]["size.area"] for o in lumens] == [400, 900]
    assert [shapely.geometry.shape(o["geometry"]).area * 2**2 for o in lumens] == [400, 900]
    again = run(nuclei="dots", features=["cells", "size"], output={"objects": True})
    pd.testing.assert_frame_equal(again["objects/glands"], results["objects/glands"])


def test_nuclei_are_found_only_if_something_needs_them():
    image_cohort(1)
    assert "objects/nuclei" not in run(features="size", output={"objects": True})


def test_segment_writes_every_layer():
    image_cohort(1), write("mine.py", PLUGINS)
    glandwise.segment("0.png", "out", mpp=2, segmenter="boxes", plugins=["mine.py"], **QUIET)
    counts = {
        f.name: len(json.loads(f.read_text())["features"]) for f in Path("out").glob("*.geojson")
    }
    assert counts == {"0.geojson": 2, "0_glands.geojson": 3}


def test_a_layer_that_is_lacking_or_undeclared_is_named():
    image_cohort(1)
    assert "needs the layer 'glands', which kmeans" in problems(
        run, segmenters="kmeans", features="cells"
    )
    assert "finds no nuclei" in problems(run, nuclei="boxes")
    with pytest.raises(glandwise.PluginError, match="list it in the family's `layers`"):
        run(features="sly")
    results = run(segmenters=["boxes", "kmeans"], nuclei="dots", features="cells")
    assert results["features"]["cells.all"].isna().tolist() == [False, True]
    assert any("missing under 'kmeans'" in note for note in results.notes)


def test_features_are_missing_and_named_where_pixels_are_too_coarse():
    two_scales(1, 3)
    results = run(nuclei="dots", features=["cells", {"haralick": {"mpp": 1}}, "size"])
    known = results["features"][["cells.all", "haralick.entropy_mean", "size.area_mean"]].notna()
    assert known.to_numpy().tolist() == [[True, True, True], [False, False, True]]
    assert sum(note.endswith("missing for: 3.png.") for note in results.notes) == 2


def test_a_plugin_without_a_limit_may_see_enlarged_pixels_in_all_images_or_in_none():
    two_scales(1, 2)
    for _ in ("cold", "cached"):
        assert "sees enlarged pixels in 2.png" in problems(run, features="grain")
    two_scales(2, 3)
    assert run(features="grain")["features"]["grain.sd"].notna().all()


def test_too_many_glands_are_refused_but_as_many_nuclei_are_not(monkeypatch):
    image_cohort(1), monkeypatch.setattr(glandwise.limits, "GLANDS", 2)
    assert "3 glands, over the limit of 2" in problems(run, features="size")
    assert run(segmenters="dots", features="size")["features"]["glands"][0] == 3
