"""Arrays, DataFrames and classes give what files give."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import glandwise
from glandwise import FeatureFamily
from glandwise.plugin.given_classes import digest_class
from studies import (
    QUIET,
    ROOT,
    feature_table,
    features_of,
    image_cohort,
    numbers,
    picture,
    problems,
    run_table,
    save,
)

pytestmark = pytest.mark.usefixtures("here")
CLASSIFICATION = {"classification": {"classes": ["benign", "cancer"], "final": {}}}
FACTOR = 1


def scaled(value):
    return FACTOR * value


class Count(FeatureFamily):
    name = "count"

    def features(self):
        return [glandwise.Feature("glands", "count", "Glands.")]

    def extract(self, tissue, glands):
        return {"glands": scaled(len(glands))}


def test_an_array_is_segmented_and_measured_as_its_file_is():
    rgb = picture(3, 160)
    found = glandwise.segment(rgb, mpp=2)
    glandwise.segment(save("a.png", rgb), "out", mpp=2, nuclei="blobs", **QUIET)
    for layer, infix in (("lumens", ""), ("glands", "_glands"), ("nuclei", "_nuclei")):
        assert len(getattr(found, layer)) == tifffile.imread(f"out/a{infix}_labels.tif").max() > 0
    assert Image.open(io.BytesIO(found._repr_png_())).width == 600
    assert [text.get_text() for text in found.draw("nuclei").legends[0].texts][:2] == [
        "measured tissue",
        "nuclei",
    ]
    with pytest.warns(UserWarning, match="1.5 um or finer, and are missing for: array 0, array 1"):
        table = glandwise.extract([Image.fromarray(rgb), picture(4, 160)], mpp=2, **QUIET)
    assert list(table["region"]) == ["array 0", "array 1"]
    np.testing.assert_array_equal(numbers(table)[:1], numbers(features_of("a.png", mpp=2)))


def test_arrays_keep_their_order_and_a_missing_layer_is_named():
    arrays = [picture(0, 128)[: 100 + 2 * n] for n in range(11)]
    table = glandwise.extract(iter(arrays), mpp=2, segmenter="kmeans", features=[], **QUIET)
    assert table["area_um2"].is_monotonic_increasing and table["region"].iloc[-1] == "array 10"
    with pytest.raises(AttributeError, match="no layer 'glands', only lumens and nuclei"):
        _ = glandwise.segment(arrays[0], mpp=2, segmenter="kmeans").glands


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rgb: rgb / 255, "must be uint8"),
        (lambda rgb: rgb[..., 0], "(height, width, 3)"),
        (lambda rgb: rgb.transpose(2, 0, 1), "but this has (3, 128, 128)"),
        (lambda rgb: [rgb, "a.png"], "not both"),
        (lambda rgb: [rgb, np.full_like(rgb, 245)], "array 1"),
    ],
)
def test_a_bad_array_is_refused_with_its_cause(change, cause):
    options = {"mpp": 2, "segmenter": "kmeans", "features": []} | QUIET
    message = problems(glandwise.extract, change(picture(0, 128)), **options)
    assert cause in message and "glandwise-" not in message
    assert "mpp=0.5" in problems(glandwise.segment, picture(0, 128))


def test_a_frame_gives_its_files_results_and_the_folder_loads_again():
    table = feature_table().rename(columns={"noise0": "=noise"})
    table["patient"] = table.groupby("patient").ngroup().map("{:03}".format)
    table["site"] = table["site"].replace({"a": "1.10", "b": "=1+1"})
    clinical = pd.DataFrame(
        {"stage": [1, 2, None, 2] * 16}, pd.Index(table["patient"].unique(), name="patient")
    )
    cohort = {"table": table.set_index("id"), "clinical": clinical}
    results = glandwise.run({"cohort": cohort, "analyses": [CLASSIFICATION]}, "out", **QUIET)
    of_file = run_table(table, CLASSIFICATION)
    pd.testing.assert_frame_equal(
        *(each["classification/predictions"] for each in (results, of_file)), check_exact=True
    )
    assert set(results["features"]["stage"]) == {"1", "2", ""}
    assert '<img alt="classification/ROC curves"' in results._repr_html_()

    loaded = glandwise.load("out")
    assert (list(loaded), loaded.answers, loaded.warnings) == (
        list(results),
        results.answers,
        results.warnings,
    )
    for name, written in results.items():
        pd.testing.assert_frame_equal(
            loaded[name],
            written.reset_index(drop=True).fillna(
                {n: "" for n in written if loaded[name][n].dtype == "str"}
            ),
            check_exact=True,
            check_dtype=False,
            check_index_type=False,
        )
    scores = glandwise.predict("out/classification/model.glandwise", table, **QUIET)
    assert list(scores["predictions"]["region"]) == list(table["id"])
    assert "cohort.table (a DataFrame)" in json.loads(Path("out/run.json").read_bytes())["inputs"]
    Path("out/features.csv").unlink()
    assert glandwise.load("out").notes[-1].endswith("no longer in the folder: features.")
    assert "no run.json" in problems(glandwise.load, ".")


def test_the_results_of_the_first_format_load():
    zipfile.ZipFile(ROOT / "tests/stored/format-1/results.zip").extractall("old")
    folder = next(Path("old").rglob("run.json")).parent
    loaded = glandwise.load(folder)
    assert {folder / f"{name}.csv" for name in loaded} == set(folder.rglob("*.csv"))
    np.testing.assert_allclose(
        numbers(loaded["features"]), numbers(pd.read_csv(folder / "features.csv"))
    )


def test_a_class_is_never_stale_and_a_model_notices_its_change(monkeypatch):
    cohort = {"manifest": image_cohort(8).drop(columns="site")}
    spec = {"cohort": cohort, "plugins": [Count], "segmenters": ["kmeans"], "features": ["count"]}
    validation = {"validation": {"cross_validation": {"folds": 2, "repeats": 1}}}
    analyses = [{"classification": CLASSIFICATION["classification"] | validation}]
    first = glandwise.run(spec | {"analyses": analyses, "output": {"overlays": 0}}, "out", **QUIET)
    scoring = "out/classification/model.glandwise", "0.png"
    assert len(glandwise.predict(*scoring, mpp=2, plugins=[Count], **QUIET)["predictions"]) == 1
    monkeypatch.setitem(globals(), "FACTOR", 2)
    second = glandwise.run(spec, **QUIET)["features"]
    assert list(second["count.glands"]) == list(2 * first["features"]["glands"])
    assert "has changed" in problems(glandwise.predict, *scoring, mpp=2, plugins=[Count])
    assert "under `plugins`, and write 'count'" in problems(
        glandwise.run, spec | {"features": [Count]}
    )


def test_a_class_without_a_file_reaches_the_workers():
    image_cohort(2)
    program = """
import glandwise
class Count(glandwise.FeatureFamily):
    name = "count"
    def features(self): return [glandwise.Feature("n", "count", "Glands.")]
    def extract(self, tissue, glands): return {"n": factor * len(glands)}
for factor in (1, 3):
    options = dict(segmenter="kmeans", features=["count"], plugins=[Count], jobs=2)
    table = glandwise.extract(["0.png", "1.png"], mpp=2, **options)["features"]
    print(*table["count.n"] / table["glands"])
"""
    done = subprocess.run([sys.executable, "-"], input=program, capture_output=True, text=True)
    assert done.stdout.split() == ["1.0", "1.0", "3.0", "3.0"], done.stderr


CELL = """
from functools import cached_property, partial
import numpy as np
import glandwise
RULES, WEIGHTS, rgb = {"f": lambda x: x + 1, "names": {"a", "b"}}, np.array([2.0]), "unused"
class Helper:
    def __init__(self): self.size = 3
def add(x, step): return x + step
STEP = partial(add, step=4)
class Mine(glandwise.FeatureFamily):
    name = "mine"
    _cut: int = 5
    def model_post_init(self, context): self._cut += 6
    @cached_property
    def seven(self): return 7
    def features(self): return []
    def extract(self, tissue, glands): return RULES, WEIGHTS, STEP, Helper(), tissue.pixels().rgb
"""


def digest_cell(text):
    exec(text, names := {"__name__": "__main__"})
    return digest_class(names["Mine"])


def test_the_digest_of_a_class_follows_all_that_it_uses_and_nothing_else():
    assert digest_cell(CELL) == digest_cell("\n\n" + CELL.replace("unused", "changed"))
    assert len({digest_cell(CELL.replace(digit, "9")) for digit in "01234567"}) == 8
