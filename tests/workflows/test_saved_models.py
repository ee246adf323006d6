import json
import os
import pickle
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import glandwise
from glandwise.evaluation import auc
from studies import (
    QUIET,
    ROOT,
    feature_table,
    image_cohort,
    picture,
    problems,
    run_table,
    save,
    write,
)

MODEL = "out/classification/model.glandwise"


def from_table(table, classifier="logistic"):
    analysis = {"classes": ["benign", "cancer"], "classifiers": classifier, "final": {}}
    return run_table(table, {"classification": analysis}, out="out")


def from_images(features=("crowding", "haralick"), patterns=("crowding.*", "haralick.entropy*")):
    image_cohort(8).assign(age=np.arange(8) % 3).to_csv("regions.csv", index=False)
    analysis = {
        "classes": ["benign", "cancer"],
        "feature_sets": {"own": list(patterns)},
        "final": {},
    }
    spec = {
        "seed": 3,
        "cohort": {"manifest": "regions.csv"},
        "plugins": [shutil.copy(ROOT / "examples" / "crowding.py", ".")],
        "normalizers": [{"reinhard": {"template": save("template.png", picture(9, 128))}}],
        "segmenters": [{"kmeans": {"min_area_um2": 300}}],
        "features": list(features),
        "analyses": [{"classification": analysis | {"classifiers": "logistic"}}],
    }
    return glandwise.run(spec, "out", **QUIET)


def expected_scores(features, labels):
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(features, labels)
    return model.decision_function(features)


def rewritten(name, content):
    with zipfile.ZipFile(MODEL) as old, zipfile.ZipFile("other.glandwise", "w") as new:
        for member in old.namelist():
            new.writestr(member, content(old.read(member)) if member == name else old.read(member))
    return "other.glandwise"


def test_another_hospital_needs_only_the_model_and_its_plugin(here, tmp_path):
    results = from_images()
    features = results["features"]
    expected = expected_scores(
        features[results["classification/final"]["feature"]], features["label"]
    )
    other = tmp_path / "elsewhere"
    other.mkdir()
    for file in (MODEL, "crowding.py", *features["image"]):
        shutil.move(file, other)
    Path("template.png").unlink()
    features[["image", "mpp"]].to_csv(other / "new.csv", index=False)
    command = (
        "-m glandwise predict model.glandwise new.csv -o p.csv --plugin crowding.py -j1 --no-cache"
    )
    subprocess.run([sys.executable, *command.split()], cwd=other, check=True)
    predictions = pd.read_csv(other / "p.csv")
    np.testing.assert_allclose(predictions["score"], expected, atol=1e-6)
    assert predictions["prediction"].eq("cancer").equals(predictions["score"] > 0)


def test_a_missing_or_changed_plugin_is_refused_by_name_unless_it_is_built_in(here):
    from_images()
    later = rewritten("model.json", lambda text: text.replace(b"revision 2", b"revision 0"))
    scored = glandwise.predict(later, "regions.csv", plugins=["crowding.py"], **QUIET)
    assert "has changed the segmenter 'kmeans'" in " ".join(scored.warnings)
    assert "needs the feature family 'crowding'" in problems(
        glandwise.predict, MODEL, "regions.csv"
    )
    write("crowding.py", Path("crowding.py").read_text().replace(">= self", "> 2 * self"))
    assert "'crowding' from crowding.py has changed" in problems(
        glandwise.predict, MODEL, "regions.csv", plugins=["crowding.py"]
    )


def test_unused_families_are_not_needed_and_clinical_columns_are(here):
    from_images(patterns=["haralick.entropy*", "age"])
    manifest = pd.read_csv("regions.csv")
    with_age = glandwise.predict(MODEL, "regions.csv", **QUIET)["predictions"]
    manifest.drop(columns="age").to_csv("new.csv", index=False)
    assert "lacks: age" in problems(glandwise.predict, MODEL, "new.csv")
    manifest[["patient", "age"]].to_csv("patients.csv", index=False)
    joined = glandwise.predict(MODEL, "new.csv", clinical="patients.csv", **QUIET)["predictions"]
    pd.testing.assert_frame_equal(joined, with_age)


@pytest.mark.parametrize("classifier", ["lda", "qda", "svm", "random_forest", "logistic", "ridge"])
def test_each_classifier_is_saved_and_finds_its_shifted_features(here, classifier):
    from_table(feature_table(), classifier)
    new = feature_table(seed=1)
    new.drop(columns="label").assign(noise2=new["noise2"] + 1).to_csv("new.csv", index=False)
    results = glandwise.predict(MODEL, "new.csv", "p.csv")
    scores = results["predictions"].set_index("region")["score"][new["id"]]
    assert auc(new["label"].eq("cancer").to_numpy(), scores.to_numpy()) > 0.8
    assert results["shift"].query("shifted")["feature"].tolist() == ["noise2"]
    assert "noise2" in results.warnings[-1]


def test_a_row_without_the_features_that_matter_has_no_score(here):
    from_table(table := feature_table())
    table.loc[0, "signal":] = table.loc[1, "noise0"] = table.loc[2, ["signal", "shifted"]] = np.nan
    table.to_csv("new.csv", index=False)
    found = glandwise.predict(MODEL, "new.csv")["predictions"].set_index("region").loc[table["id"]]
    assert found["score"].isna().tolist() == [True, False, True] + [False] * 125
    assert found["missing_features"][:4].tolist() == [8, 1, 2, 0]


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_a_damaged_or_foreign_file_is_refused_and_runs_no_code(here):
    from_table(feature_table())
    whole = Path(MODEL).read_bytes()
    flipped = bytes(byte ^ 1 if n == len(whole) // 2 else byte for n, byte in enumerate(whole))
    for content in (b"", whole[:-40], flipped, pickle.dumps(MakesAFolder())):
        Path("bad.glandwise").write_bytes(content)
        assert "bad.glandwise cannot be used" in problems(
            glandwise.predict, "bad.glandwise", "table.csv"
        )
    other_fit = LogisticRegression().fit(np.eye(8), np.arange(8) > 3)
    for name, content, cause in [
        ("estimator.skops", pickle.dumps(MakesAFolder()), "does not load"),
        ("estimator.skops", skops.io.dumps(FunctionTransformer(os.mkdir)), "does not load"),
        ("estimator.skops", skops.io.dumps(other_fit), "no longer gives the scores"),
        ("model.json", json.dumps({"format": 3}), "update glandwise"),
        ("model.json", "[]", "damaged"),
    ]:
        file = rewritten(name, lambda _, content=content: content)
        assert cause in problems(glandwise.predict, file, "table.csv")
    assert not Path("ran").exists()


def test_predictions_replace_no_file_of_the_users(here):
    from_table(feature_table())
    assert "is no table of ours" in problems(glandwise.predict, MODEL, "table.csv", "table.csv")
    for _ in range(2):
        glandwise.predict(MODEL, "table.csv", "p.csv")
    assert len(pd.read_csv("p.csv")) == len(pd.read_csv("table.csv"))
