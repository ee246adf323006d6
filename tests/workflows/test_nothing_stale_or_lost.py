"""Ways in which a number could outlive its code, or a user's file be lost."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import shapely

import glandwise
from studies import (
    QUIET,
    feature_table,
    image_cohort,
    picture,
    problems,
    run_table,
    save,
    save_geojson,
    write,
)

pytestmark = pytest.mark.usefixtures("here")
COHORT = {"cohort": {"manifest": "regions.csv"}, "features": "size"}


def python(code):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.check_output([sys.executable, "-c", code], text=True, env=environment).strip()


def test_a_kernel_is_compiled_again_when_one_that_it_imports_changes():
    start = "from glandwise.compiled import kernel\n"
    write("outer.py", start + "from inner import K, f\n@kernel\ndef g(): return f() + K")
    for value, constant in ((1, 10), (2, 10), (2, 20)):
        write("inner.py", start + f"K = {constant}\n@kernel\ndef f(): return {value}")
        assert python("import outer; print(outer.g())") == str(value + constant)
    assert list(Path("__pycache__").glob("outer*.nbc"))


def test_an_installed_plugin_that_is_edited_under_a_running_python_is_refused():
    image_cohort(1), glandwise.new_plugin("mine")
    Path("mine-1.dist-info").mkdir()
    write("mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    write("mine-1.dist-info/entry_points.txt", "[glandwise]\nmine = mine\n")
    code = """
import glandwise
spec = {"cohort": {"manifest": "regions.csv"}, "features": "mine"}
glandwise.validate(spec)
with open("mine.py", "a") as file: file.write("edited = True")
glandwise.validate(spec | {"features": "size"})
try: glandwise.validate(spec)
except glandwise.InputError as error: print(error)
"""
    assert "mine 1 has changed since this Python loaded it" in python(code)


def test_a_run_does_not_replace_the_files_that_its_plugins_read():
    manifest = image_cohort(1)
    glandwise.run(COHORT | {"output": {"outlines": True}}, "out", **QUIET)
    [outlines] = Path("out/glands").iterdir()
    for column in ("mask", "truth"):
        manifest.assign(**{column: outlines}).to_csv("regions.csv", index=False)
        spec = COHORT | {
            "segmenters": {"imported": {"column": column}} if column == "mask" else "kmeans"
        }
        assert "its own input" in problems(glandwise.run, spec, "out", **QUIET)
    glandwise.run(spec, "other", **QUIET)
    assert str(outlines.absolute()) in json.loads(Path("other/run.json").read_text())["inputs"]


@pytest.mark.parametrize("column", ["label", "site", "patient", "grade", "psa.before"])
def test_extract_replaces_its_table_only_until_the_user_edits_it(column):
    image_cohort(1)
    drawn = save_geojson("a.json", ("Tumor", shapely.box(0, 0, 99, 99)))
    options = {"mpp": 2, "features": ["size"], **QUIET}
    for annotation in (None, drawn, None):
        glandwise.extract("0.png", "f.csv", annotation=annotation, **options)
    pd.read_csv("f.csv").assign(**{column: "mine"}).to_csv("f.csv", index=False)
    assert "was edited" in problems(glandwise.extract, "0.png", "f.csv", **options)


def test_predict_cuts_out_what_training_did_and_takes_other_headers(cli):
    shapes = ("Tumor", shapely.box(0, 0, 128, 128)), ("Fold", shapely.box(0, 0, 60, 128))
    manifest = image_cohort(12).assign(annotation=save_geojson("a.json", *shapes))
    manifest.assign(sick=manifest["label"]).to_csv("regions.csv", index=False)
    final = {"target": "sick", "classes": ["benign", "cancer"], "final": {}}
    cohort = {
        "manifest": "regions.csv",
        "annotations": {"exclude": "Fold", "label_from": "annotation"},
    }
    glandwise.run(
        COHORT | {"cohort": cohort, "analyses": {"classification": final}}, "out", **QUIET
    )
    model = "out/classification/model.glandwise"
    results = glandwise.predict(model, "regions.csv", **QUIET)
    assert len(results["predictions"]) == 12
    shift = results["shift"]
    assert shift["median"].tolist() == pytest.approx(shift["training_median"].tolist())
    manifest.rename(columns={"image": "Slide"}).to_csv("new.csv", index=False)
    assert cli("predict", model, "new.csv", "-o", "p.csv", "--column", "image=Slide", "-j1")[0] == 0
    assert pd.read_csv("p.csv")["score"].tolist() == pytest.approx(
        results["predictions"]["score"].tolist()
    )


def test_largest_without_areas_says_that_it_averages():
    analysis = {"classification": {"classes": ["benign", "cancer"], "per_patient": "largest"}}
    results = run_table(feature_table(), analysis, out="out")
    assert any("rows are averaged" in note for note in results.notes)
    assert "largest" not in Path("out/methods.txt").read_text()


def test_ordinary_mistakes_get_messages(cli):
    image_cohort(4)
    glandwise.run(COHORT, "out", **QUIET)
    bare = COHORT | {"features": []}
    glandwise.run(bare | {"analyses": "confounding"}, **QUIET)
    classification = {"classification": {"classes": ["benign", "cancer"]}}
    assert "no features" in problems(glandwise.validate, bare | {"analyses": classification})
    pd.read_csv("out/features.csv").assign(mpp=2).to_csv("again.csv", index=False)
    assert "as `table`" in problems(
        glandwise.validate, COHORT | {"cohort": {"manifest": "again.csv"}}
    )
    assert "is a file" in problems(glandwise.run, COHORT, cache_dir="0.png")
    assert cli("plugins", "check", "kmeans: 3")[0] == 2
    write("out/.glandwise/run.json", "")
    assert "choose another folder" in problems(glandwise.run, COHORT, "out", **QUIET)


def test_a_trial_replaces_a_trial_but_never_a_study():
    image_cohort(3)
    for _ in range(2):
        glandwise.run(COHORT, "out", sample=2, **QUIET)
    glandwise.run(COHORT, "out", **QUIET)
    assert "results of a whole run" in problems(glandwise.run, COHORT, "out", sample=2, **QUIET)
    assert len(pd.read_csv("out/features.csv")) == 3


def test_predict_keeps_the_order_of_its_input_and_what_was_filled_in():
    final = {"classification": {"classes": ["benign", "cancer"], "final": {}}}
    run_table(feature_table(), final, out="out")
    new = feature_table(1).sample(6, random_state=0).drop(columns="patient")
    new.to_csv("new.csv", index=False)
    arguments = "out/classification/model.glandwise", "new.csv", "p.csv"
    for _ in range(2):
        results = glandwise.predict(*arguments, **QUIET)
    assert list(pd.read_csv("p.csv")["region"]) == list(new["id"])
    assert "too few regions to tell" in " ".join(results.findings)
    pd.read_csv("p.csv").assign(patient="mine").to_csv("p.csv", index=False)
    assert "was edited" in problems(glandwise.predict, *arguments, **QUIET)


def test_segment_replaces_only_what_it_made_of_the_same_image():
    for seed, folder in enumerate("AB"):
        Path(folder).mkdir(), save(f"{folder}/1.jpg", picture(seed, 128))
    for _ in range(2):
        glandwise.segment("A/1.jpg", "out", mpp=2, **QUIET)
    before = Path("out/1.geojson").read_bytes()
    assert "A/1.jpg" in problems(glandwise.segment, "B/1.jpg", "out", mpp=2, **QUIET)
    assert Path("out/1.geojson").read_bytes() == before
