"""What a release wrote still opens, and gives the same numbers. All of it is simulated.

A folder in `stored` is never edited. If a built-in's numbers change on purpose, raise its
`revision`, say so in the changelog, and store a new baseline beside the old one.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import glandwise
from glandwise.evaluation.model_file import unpack_model
from glandwise.plugin import Registry
from glandwise_plugins.segmenters.learned import Learned
from studies import QUIET, numbers

STORED = Path(__file__).with_name("stored") / "format-1"
USABLE = STORED.with_name("usable-tissue-2")


def test_every_feature_keeps_its_baseline_under_every_untrained_method():
    stored = pd.read_csv(USABLE / "features.csv")
    fresh = glandwise.run(STORED / "spec.yaml", **QUIET)["features"]
    assert list(fresh.columns) == list(stored.columns)
    np.testing.assert_allclose(numbers(fresh), numbers(stored), rtol=1e-5, atol=1e-12)
    listed = glandwise.list_plugins()["plugins"].query("`from`.str.startswith('glandwise ')")
    measuring = listed[listed["kind"].isin(["normalizer", "segmenter", "feature_family"])]
    spec = "".join(file.read_text() for file in STORED.parent.glob("*/spec.yaml"))
    assert {n for n in measuring["name"] if n not in spec} == {"learned", "imported"}


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [("nuclei-1", 1e-4), ("pretrained-1", 0.01)],  # a network rounds otherwise on other processors
)
def test_the_features_of_other_layers_keep_their_baseline(name, tolerance):
    folder = STORED.with_name(name)
    stored = pd.read_csv(folder / "features.csv", index_col="feature")["value"]
    fresh = glandwise.run(folder / "spec.yaml", **QUIET)["features"].filter(like=".").iloc[0]
    assert list(fresh.index) == list(stored.index)
    np.testing.assert_allclose(fresh, stored, rtol=tolerance)


def test_a_stored_feature_table_opens():
    results = glandwise.run({"cohort": {"table": STORED / "features.csv"}}, **QUIET)
    stored = pd.read_csv(STORED / "features.csv")
    np.testing.assert_allclose(numbers(results["features"]), numbers(stored))


@pytest.mark.parametrize("folder", [STORED, STORED / "own_plugin"], ids=["built_in", "plugin_file"])
def test_a_stored_model_of_images_scores_and_names_what_has_changed_since(folder, here):
    """With the features that the release measured, its scores are the release's."""
    plugins, stored = list(folder.glob("*.py")), pd.read_csv(folder / "predictions.csv")
    saved, model = unpack_model(folder / "model.glandwise", Registry(plugins), here)
    old = pd.read_csv(STORED / "features.csv").query(
        "normalizer == 'none' and segmenter == 'kmeans'"
    )
    covered = pd.read_csv(USABLE / "crowding_as_released.csv")["covered"]
    old = old.reset_index(drop=True).join(covered.rename("crowding.covered"))
    names = [feature.name for feature in saved.features]
    np.testing.assert_allclose(model.predict(old[names].to_numpy()).scores, stored["score"], 1e-5)
    results = glandwise.predict(
        folder / "model.glandwise", STORED / "regions.csv", plugins=plugins, **QUIET
    )
    assert list(results["predictions"]["prediction"]) == list(stored["prediction"].astype(str))
    warning = next(text for text in results.warnings if "way that tissue is found" in text)
    assert names[0] in warning and "Fit the model again" in warning


@pytest.mark.parametrize("classifier", ["lda", "qda", "logistic", "svm", "random_forest"])
def test_a_stored_model_of_each_classifier_gives_its_scores(classifier):
    folder = STORED / "classifiers"
    results = glandwise.predict(folder / f"{classifier}.glandwise", folder / "rows.csv", **QUIET)
    stored = pd.read_csv(folder / "predictions.csv").query("classifier == @classifier")
    fresh = results["predictions"].set_index("region").loc[stored["region"]]
    assert list(fresh["prediction"]) == list(stored["prediction"])
    for column in ("score", "probability"):
        np.testing.assert_allclose(fresh[column], stored[column], rtol=1e-6)


def test_a_stored_learned_file_gives_its_glands():
    rgb = np.asarray(Image.open(STORED / "0.png").convert("RGB"))
    segmenter = Learned(model=STORED / "learned" / "model.learned")
    glands = segmenter.segment(glandwise.Tissue.from_array(rgb, 2.0))
    stored = pd.read_csv(STORED / "learned" / "glands.csv")
    np.testing.assert_allclose(glands.centroids, stored[["x_um", "y_um"]], atol=0.05)
    np.testing.assert_allclose(glands.areas, stored["area_um2"], rtol=1e-3)


def test_a_stored_results_folder_feeds_a_new_run_and_can_be_run_into(here):
    """Its report is stored without the plotting library that was bundled into it."""
    shutil.unpack_archive(STORED / "results.zip", "results")
    shutil.copy("results/features.csv", "kept.csv")
    model = "results/classification/model.glandwise"
    plugins = [STORED / "own_plugin" / "crowding.py"]
    assert len(glandwise.predict(model, STORED / "regions.csv", plugins=plugins, **QUIET)) > 0
    results = glandwise.run({"cohort": {"table": "kept.csv"}}, "results", **QUIET)
    np.testing.assert_allclose(numbers(results["features"]), numbers(pd.read_csv("kept.csv")))
    assert not Path("results/classification").exists()
