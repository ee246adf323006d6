import json
import os
import site
import subprocess
import sys
import time
import venv
from pathlib import Path

import jsonschema
import pandas as pd
import pytest

import glandwise
from glandwise.plugin.kinds import KINDS
from studies import QUIET, ROOT, image_cohort, problems, write

pytestmark = pytest.mark.usefixtures("here")


def test_a_new_plugin_of_each_kind_passes_its_checks_and_works_in_one_spec(cli):
    outline = write(
        "a.txt",
        "# my_annotation_reader outlines\nbenign\tPOLYGON ((0 0, 120 0, 120 120, 0 120, 0 0))",
    )
    for kind in KINDS:
        assert cli("plugins", "new", f"my_{kind}", "--kind", kind)[0] == 0
        code, _, err = cli("plugins", "check", f"my_{kind}.py", "--annotation", outline)
        assert (code, "0 failed" in err) == (0, True), err
    manifest = image_cohort(16).assign(psa=range(16), annotation="")
    manifest.loc[0, "annotation"] = outline
    manifest.to_csv("regions.csv", index=False)
    classification = {
        "classes": ["benign", "cancer"],
        "selectors": "my_selector",
        "classifiers": "my_classifier",
        "risk_scores": "my_risk_score",
        "worse": "cancer",
    }
    spec = {
        "plugins": [f"my_{kind}.py" for kind in KINDS],
        "cohort": {"manifest": "regions.csv"},
        "normalizers": "my_normalizer",
        "segmenters": "my_segmenter",
        "features": "my_feature_family",
        "analyses": [
            {"stability": {"metrics": "my_stability_metric"}},
            {"classification": classification},
            {"robustness": {"perturbations": "my_perturbation", "sample": 4}},
            "my_analysis",
        ],
    }
    results = glandwise.run(spec, "out", jobs=2, progress=False)
    assert results["features"].set_index("region").loc["0.png#benign", "area_um2"] == 240**2
    assert results["stability/scores"]["value"].between(0, 1).all()
    assert results["classification/summary"]["auc"].notna().all()
    assert len(results["my_analysis/medians"]) == 2 * 3
    used = {plugin["name"] for plugin in json.loads(Path("out/run.json").read_text())["plugins"]}
    assert used >= {f"my_{kind}" for kind in KINDS if kind != "annotation_reader"}


def test_new_refuses_what_would_clash(cli):
    write("mine.py", "precious")
    for name, why in {"mine": "exists", "shape": "already has", "../x": "lower-case"}.items():
        assert why in problems(glandwise.new_plugin, name)
    assert "Did you mean 'segmenter'" in problems(glandwise.new_plugin, "x", "segmentor")
    assert Path("mine.py").read_text() == "precious"
    assert not glandwise.check_plugins(glandwise.new_plugin("tissue")).failures


def test_list_and_show(cli):
    write("broken.py", "import not_there")
    glandwise.new_plugin("mine")
    write("clash.py", Path("mine.py").read_text().replace("larger", "large"))
    code, out, err = cli(
        "plugins", "list", *(f"--plugin={n}.py" for n in ("broken", "mine", "clash"))
    )
    assert code == 0
    assert any("mine" in line and "mine.py" in line for line in out.splitlines())
    assert "broken.py failed to load" in err
    assert "clash.py each have a feature family named 'mine'" in err
    code, out, _ = cli("plugins", "show", "cga")
    assert all(word in out for word in ("glandwise 0.", "bin_degrees", "contrast_energy_mean"))
    assert cli("plugins", "show", "kmean")[::2] == (
        2,
        "error: there is no plugin 'kmean'. Did you mean 'kmeans'?\n",
    )
    assert "Rename or remove" in cli("plugins", "check", "clash.py", "--plugin=mine.py")[2]
    assert cli("plugins", "check", "graph: {nearest: [2]}")[0] == 0


def test_listing_imports_no_heavy_library():
    code = "import glandwise, sys; glandwise.list_plugins(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "scipy", "sklearn", "cv2", "matplotlib"} & set(loaded)


@pytest.mark.parametrize(
    "change",
    [
        "glands.areas[0] = 0",
        "glands.areas = 0",
        "glands.areas.sort()",
        "tissue.pixels().rgb[:] = 0",
    ],
)
def test_a_plugin_that_changes_its_input_is_told_what_to_do(change, cli):
    image_cohort(1)
    file = glandwise.new_plugin("mine")
    file.write_text(
        file.read_text().replace("        large = ", f"        {change}\n        large = ")
    )
    write("s.yaml", "{plugins: mine.py, cohort: {manifest: regions.csv}, features: mine}")
    for command in (["run", "s.yaml", "-o", "out"], ["plugins", "check", "mine.py"]):
        code, _, err = cli(*command)
        assert code != 0
        assert change in err
        assert "Change a copy" in err
        assert "steps.py" not in err


def test_an_analysis_cannot_change_what_the_next_one_sees():
    image_cohort(2)
    file = glandwise.new_plugin("vandal", "analysis")
    wreck = "study.values(study.variants[0]).iloc[:] = 0; study.cohort.rows['site'] = 'x'"
    file.write_text(
        file.read_text().replace("        medians = ", f"        {wreck}\n        medians = ")
    )
    spec = {"plugins": file, "cohort": {"manifest": "regions.csv"}, "features": "size"}
    clean, after = (glandwise.run(spec | {"analyses": a}, **QUIET) for a in ([], ["vandal"]))
    pd.testing.assert_frame_equal(clean["features"], after["features"])


def test_the_schema_of_a_written_spec_follows_its_plugins():
    image_cohort(1), Path("regions.csv").unlink()
    glandwise.init(".")
    image_cohort(1)
    spec = {"cohort": {"manifest": "regions.csv"}, "features": [{"mine": {"min_area_um2": 5}}]}
    file = Path(Path("study.yaml").read_text().splitlines()[0].partition("$schema=")[2])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(spec, json.loads(file.read_text()))
    write(
        "study.yaml", Path("study.yaml").read_text() + f"plugins: {glandwise.new_plugin('mine')}\n"
    )
    glandwise.validate("study.yaml")
    jsonschema.validate(spec, json.loads(file.read_text()))
    file.write_text("{}")  # the user's own
    glandwise.validate("study.yaml")
    assert file.read_text() == "{}"


def test_pruning_frees_what_was_not_used_and_nothing_else(cli):
    image_cohort(2)
    for image in ("0.png", "1.png"):
        glandwise.extract(image, mpp=2, **QUIET)
    use = glandwise.cache_info()
    files = list(use.folder.glob("*/*"))
    assert (use.entries, use.bytes) == (len(files), sum(file.stat().st_size for file in files))
    foreign = Path(write(files[0].parent / "notes.txt", "mine"))
    for file in (*files, foreign):
        os.utime(file, (0, time.time() - 10 * 86_400))
    glandwise.extract("0.png", mpp=2, **QUIET)
    unread = 2  # the features came from the cache, so its glands and its nuclei were not needed
    assert glandwise.prune_cache(older_than=5).entries == use.entries / 2 + unread
    assert f"{use.entries // 2 - unread} entries" in cli("cache", "prune")[1]
    assert cli("cache", "info")[1].startswith("0 entries")
    assert foreign.exists()


def test_packages_install_into_a_clean_environment_and_work_in_two_workers(tmp_path):
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin") / "python"

    def call(*arguments):
        done = subprocess.run([python, *arguments], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    # It borrows the dependencies, so that no package index is needed.
    own = Path(call("-c", "import site; print(site.getsitepackages()[-1])").strip())
    (own / "borrowed.pth").write_text(
        f"import site; site.addsitedir({site.getsitepackages()[-1]!r})"
    )
    made = glandwise.new_plugin("fresh", package=True)
    offline = "--no-deps", "--no-build-isolation", "--no-index"
    call("-m", "pip", "install", *offline, ROOT / "examples" / "glandwise-walls", made.absolute())
    image_cohort(4)
    write(
        "s.yaml",
        "cohort: {manifest: regions.csv}\nsegmenters: [otsu_lumens]\n"
        "features: [wall_nuclei, gland_network, fresh]",
    )
    call("-m", "glandwise", "run", "s.yaml", "-o", "out", "--jobs", "2")
    features = pd.read_csv("out/features.csv")
    assert features["wall_nuclei.share_mean"].between(0.1, 0.9).all()
    assert (features[["gland_network.core_mean", "fresh.per_mm2"]] > 0).all(axis=None)
    assert "runs_in_a_worker" in call("-m", "glandwise", "plugins", "check", "glandwise-walls")
    assert "14 passed" in call("-m", "pytest", made / "tests", "-p", "no:cacheprovider")
    assert "wall_nuclei" not in set(glandwise.list_plugins()["plugins"]["name"])
