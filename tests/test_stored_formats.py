"""What a release wrote still opens, and gives the same numbers. All of it is simulated.

A folder in `stored` is never edited. If a built-in's numbers change on purpose, raise its
`revision`, say so in the changelog, and store a new baseline beside the old one.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import glandwise
from studies import QUIET, numbers

STORED = Path(__file__).with_name("stored") / "format-1"


def test_every_feature_keeps_its_baseline_under_every_untrained_method():
    stored = pd.read_csv(STORED / "features.csv")
    fresh = glandwise.run(STORED / "spec.yaml", **QUIET)["features"]
    assert list(fresh.columns) == list(stored.columns)
    np.testing.assert_allclose(numbers(fresh), numbers(stored), rtol=1e-5, atol=1e-12)
    listed = glandwise.list_plugins()["plugins"].query("`from`.str.startswith('glandwise ')")
    measuring = listed[listed["kind"].isin(["normalizer", "segmenter", "feature_family"])]
    spec = (STORED / "spec.yaml").read_text()
    assert {name for name in measuring["name"] if name not in spec} == {"learned", "imported"}


def test_a_stored_feature_table_opens():
    results = glandwise.run({"cohort": {"table": STORED / "features.csv"}}, **QUIET)
    stored = pd.read_csv(STORED / "features.csv")
    np.testing.assert_allclose(numbers(results["features"]), numbers(stored))


def test_a_stored_model_gives_its_scores():
    results = glandwise.predict(STORED / "model.glandwise", STORED / "regions.csv", **QUIET)
    stored = pd.read_csv(STORED / "predictions.csv")
    np.testing.assert_allclose(results["predictions"]["score"], stored["score"], rtol=1e-5)
