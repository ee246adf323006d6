import errno
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
import tifffile

import glandwise
from glandwise.results.folder import publishing
from studies import (
    QUIET,
    feature_table,
    image_cohort,
    numbers,
    picture,
    problems,
    run_table,
    save,
    save_geojson,
    save_pyramid,
    write,
)

pytestmark = pytest.mark.usefixtures("here")
SPEC = "cohort: {manifest: regions.csv}\n"


def contents(folder):
    files = (
        file
        for file in Path(folder).rglob("*.*")
        if file.is_file() and ".glandwise" not in file.parts
    )
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def test_the_demo_runs_a_study_that_is_neither_trivial_nor_hopeless(cli, monkeypatch):
    monkeypatch.setattr("glandwise.simulation.cohort.PATIENTS", 8)
    code, _, err = cli("demo", "-o", "d", "--jobs", 1)
    assert code == 0
    assert "report.html" in err
    features = pd.read_csv("d/results/features.csv")
    families = features.loc[:, "glands":].columns[1:].str.partition(".").get_level_values(0)
    sizes = {"graph": 51, "shape": 100, "cga": 39, "subgraph": 26, "haralick": 26}
    assert (len(features), families.value_counts()[list(sizes)].to_dict()) == (96, sizes)
    assert set(families) - set(sizes) == {"nuclei", "epithelium", "lbp"}
    for analysis in ("classification", "grading"):
        summary = pd.read_csv(f"d/results/{analysis}/summary.csv")
        assert len(summary) == 1
        assert 0.7 < summary["auc"].median() < 0.99
    pi = pd.read_csv("d/results/stability/scores.csv").query("metric == 'pi'")
    assert pi.groupby("family")["value"].mean().idxmax() in ("haralick", "lbp")
    report = Path("d/results/report.html").read_text("utf-8")
    sample = report.split("<h3>A random sample")[1].split("<h2")[0]
    doubtful = report.split("<h3>Doubtful regions")[1].split("<h3")[0]
    assert 16 - doubtful.count("<figure") <= sample.count("<figure") <= 16
    assert "What low and high values look like" in report
    assert not re.search(
        r'<(script|link|img)[^>]*(src|href)="(?!data:)', report.split("</script>", 1)[1]
    )
    for title in ("Regions by site and label", "AUC against PI", "What the model relies on"):
        assert f"<h3>{title}</h3>" in report


def test_a_bad_slide_costs_that_slide_only(cli):
    image_cohort()
    write("1.png", "no picture"), Path("2.png").write_bytes(Path("2.png").read_bytes()[:3000])
    code, out, err = cli("run", write("s.yaml", SPEC), "-o", "out", "--jobs", 2)
    assert (code, out) == (3, "")
    assert "failed: 1.png" in err
    assert pd.read_csv("out/features.csv")["image"].tolist() == ["0.png", "3.png"]
    assert pd.read_csv("out/excluded.csv")["image"].tolist() == ["1.png", "2.png"]


def test_a_region_without_glands_stays_with_nan():
    image_cohort(2), save("0.png", np.full((128, 128, 3), (220, 130, 190), np.uint8))
    row = glandwise.run(write("s.yaml", SPEC), **QUIET)["features"].iloc[0]
    assert row["glands"] == 0
    assert row.filter(like="shape.").isna().all()


def test_bad_input_is_a_message_and_exit_2(cli):
    assert cli("run", "gone.yaml", "-o", "out") == (
        2,
        "",
        "error: gone.yaml cannot be read: No such file or directory\n",
    )
    image_cohort(2).iloc[[0, 1, 0]].to_csv("regions.csv", index=False)
    code, _, err = cli("validate", write("s.yaml", SPEC))
    assert (code, err) == (2, "error: regions.csv, lines 2, 4: the image '0.png' is repeated\n")


def test_tables_depend_neither_on_workers_nor_cache_nor_row_order():
    manifest, spec = image_cohort(), write("s.yaml", SPEC + "normalizers: [none, macenko]\n")
    glandwise.run(spec, "plain", cache=False, **QUIET)
    manifest[::-1].to_csv("regions.csv", index=False)
    for folder in ("workers", "cached"):
        glandwise.run(spec, folder, jobs=2, progress=False)
        expected, found = contents("plain"), contents(folder)
        record = json.loads(found.pop("run.json"))
        assert found == {name: data for name, data in expected.items() if name != "run.json"}
        assert record["regions_from_cache"] == (4 if folder == "cached" else 0)


def test_the_normalisation_experiment_and_its_features_as_a_table():
    image_cohort(12).assign(label="benign", age=range(12)).to_csv("regions.csv", index=False)
    analyses = "analyses: [{stability: {reference: benign, metrics: [pi]}}]\n"
    first = glandwise.run(
        write("s.yaml", SPEC + "normalizers: [none, macenko]\n" + analyses), "out", **QUIET
    )
    scores = first["stability/scores"].pivot(index="feature", columns="normalizer")
    np.testing.assert_array_equal(
        scores["change", "macenko"], scores["value", "macenko"] - scores["value", "none"]
    )
    assert scores["change", "macenko"].abs().max() > 0
    colour = first["colour"].set_index(["normalizer", "region"])["green"]
    assert colour["none", "0.png"] == pytest.approx(picture(0, 128)[..., 1].mean(), abs=3)
    assert abs(colour["none", "0.png"] - colour["macenko", "0.png"]) > 1
    for title in (
        "Colour by site",
        "Stability by family",
        "Features that gain most stability with macenko",
        "Features that lose most stability with",
    ):
        assert f"<h3>{title}" in Path("out/report.html").read_text("utf-8")
    again = glandwise.run(
        write("t.yaml", "cohort: {table: out/features.csv}\n" + analyses), **QUIET
    )
    for name in ("features", "stability/scores"):
        pd.testing.assert_frame_equal(again[name], first[name], check_exact=True)
    assert "its own input" in problems(glandwise.run, "t.yaml", "out", **QUIET)


def test_the_recorded_spec_runs_again():
    first = run_table(
        feature_table(),
        {"classification": {"classes": ["benign", "cancer"], "stable": {}}},
        out="out",
    )
    record = json.loads(Path("out/run.json").read_text())
    assert {plugin["name"] for plugin in record["plugins"]} == {"classification", "ridge", "pi"}
    assert [Path(name).name for name in record["inputs"]] == ["table.csv"]
    again = glandwise.run(record["spec"], **QUIET)
    pd.testing.assert_frame_equal(again["classification/summary"], first["classification/summary"])


def test_a_sample_is_spread_over_sites_and_labels():
    image_cohort(8)
    results = glandwise.run(write("s.yaml", SPEC), sample=4, **QUIET)
    assert len(results["features"].groupby(["site", "label"])) == len(results["features"]) == 4
    assert (len(results["excluded"]), results.failures) == (4, [])


def test_old_and_new_results_never_mix_and_other_files_stay():
    run_table(
        feature_table(), {"stability": {"as": "old"}}, {"stability": {"as": "gone"}}, out="out"
    )
    write("out/old/mine.txt", "keep")
    run_table(feature_table(), "stability", out="out")
    assert {name for name in contents("out") if "/" in name} == {
        "old/mine.txt",
        "stability/scores.csv",
        "stability/families.csv",
        "stability/pairs.csv",
        *(
            f"figures/{stem}.{suffix}"
            for stem in (
                "01-stability-how-much-each-feature-differs-between-sites",
                "02-stability-which-sites-disagree",
            )
            for suffix in ("svg", "pdf", "png")
        ),
    }
    assert not Path("out/gone").exists()


@pytest.mark.parametrize("ours", [True, False])
def test_a_file_that_we_did_not_write_as_it_is_is_never_replaced(ours):
    run_table(feature_table(), out="out") if ours else Path("out").mkdir()
    write("out/features.csv", "mine")
    assert "features.csv. Move them" in problems(run_table, feature_table(), out="out")
    assert Path("out/features.csv").read_text() == "mine"


def test_two_runs_cannot_share_a_folder():
    with publishing(Path("out"), "run", []):
        assert "another run is writing" in problems(run_table, feature_table(), out="out")


def test_a_full_disk_stops_the_run_and_leaves_the_old_results(cli, monkeypatch):
    image_cohort(2)
    glandwise.run(write("s.yaml", SPEC), "out", **QUIET)
    before = contents("out")

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write("s.yaml", SPEC + "seed: 1\n")
    monkeypatch.setattr(Path, "write_bytes", full)
    code, _, err = cli("run", "s.yaml", "-o", "out", "--jobs", 1)
    assert (code, contents("out")) == (1, before)
    assert "No space left" in err


def test_a_run_that_dies_while_publishing_can_be_run_again(monkeypatch):
    run_table(feature_table(), "stability", out="out")
    original = Path.replace

    def dying(source, target):
        if source.name == "run.json":
            raise KeyboardInterrupt
        return original(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        run_table(feature_table(1), out="out")
    assert not Path("out/run.json").exists()
    run_table(feature_table(2), out="out")
    assert Path("out/run.json").exists()


def test_users_text_stays_text():
    sites = ["=1+1", "<img src=x onerror=alert(1)>", "NA", "</script>"]
    table = feature_table().rename(columns={"signal": "@<b>sum"})
    table["site"] = table["site"].map(dict(zip("abcd", sites, strict=True)))
    analyses = "stability", {"classification": {"classes": ["benign", "cancer"]}}
    first = run_table(table, *analyses, out="out")
    written = pd.read_csv("out/features.csv", keep_default_na=False)
    assert set(written["site"]) == {"'=1+1", *sites[1:]}
    assert "'@<b>sum" in written
    body = Path("out/report.html").read_text("utf-8").split("<body>")[-1]
    assert ("<img src=x" in body, "<b>" in body, body.count("</script>")) == (False, False, 1)
    again = glandwise.run({"cohort": {"table": "out/features.csv"}}, **QUIET)
    pd.testing.assert_frame_equal(again["features"], first["features"])


def test_manifest_paths_as_people_type_them():
    Path("my slides").mkdir()
    save("my slides/é 1.png", picture(0, 128))
    write("regions.csv", "Image;MPP\nmy slides\\é 1.png;2,0\n")
    results = glandwise.run(write("s.yaml", SPEC), **QUIET)
    assert results["features"]["image"].tolist() == ["my slides\\é 1.png"]
    assert "each image is its own patient" in results.notes[0]


def test_segment_and_extract_agree_with_run(cli):
    image_cohort(1), save("blank.png", np.full((90, 80, 3), 245, np.uint8))
    options = "--mpp", 2, "--segmenter", "kmeans: {min_area_um2: 900}", "--jobs", 1
    assert cli("segment", "0.png", "blank.png", "-o", "out", *options)[0] == 0
    assert cli("extract", "0.png", "-o", "f.csv", *options)[0] == 0
    spec = write("s.yaml", SPEC + "segmenters: [{kmeans: {min_area_um2: 900}}]")
    expected = glandwise.run(spec, cache=False, **QUIET)["features"]
    np.testing.assert_array_equal(numbers(pd.read_csv("f.csv")), numbers(expected))
    assert tifffile.imread("out/0_labels.tif").max() == expected["glands"][0] > 0
    assert not tifffile.imread("out/blank_labels.tif").any()
    assert json.loads(Path("out/blank.geojson").read_text())["features"] == []
    assert Path("out/0_overlay.png").exists()


def test_segment_and_extract_replace_nothing_of_the_user(cli):
    image_cohort(1), write("0.geojson", "mine"), save("0.bmp", picture())
    before = contents(".")
    for command in (
        ["segment", "-o", "."],
        ["extract", "-o", "regions.csv"],
        ["segment", "0.bmp", "-o", "out"],
    ):
        assert cli(*command, "0.png", "--mpp", 2)[0] == 2
    assert contents(".") == before


def test_init_pairs_annotations_and_leads_to_a_run(cli):
    for folder in ("slides", "drawn"):
        Path(folder).mkdir()
    for n, name in enumerate(["a.1.svs", "a.10.svs", "b.ome.tif"]):
        save_pyramid(f"slides/{name}", picture(n), 2, "aperio" if "svs" in name else "ome")
    (
        save_geojson("drawn/A.1.geojson", ("Tumor", shapely.box(0, 0, 99, 99))),
        write("drawn/z.xml", ""),
    )
    save("slides/b_mask.png", np.full((64, 64), 255, np.uint8))
    code, _, err = cli("init", ".")
    assert code == 0
    assert "Not paired with an image: drawn/z.xml" in err
    manifest = pd.read_csv("regions.csv", keep_default_na=False)
    assert manifest["annotation"].tolist() == ["drawn/A.1.geojson", "", "slides/b_mask.png"]
    assert cli("validate", "study.yaml")[0] == 0
    assert glandwise.run("study.yaml", **QUIET)["features"]["label"].tolist() == ["Tumor", "", ""]
    assert cli("init", ".")[0] == 2
