"""What a new user meets on the way to a first result."""

import pytest

import glandwise
from studies import QUIET, ROOT, feature_table, image_cohort, problems, run_table, write

pytestmark = pytest.mark.usefixtures("here")
CLASSES = {"classes": ["benign", "cancer"]}
COHORT = {"cohort": {"manifest": "regions.csv"}, "features": "size"}


def test_a_trial_too_small_for_its_final_model_still_succeeds():
    analysis = {"classification": CLASSES | {"stable": {}, "final": {"stable": True}}}
    trial = run_table(feature_table(), analysis, sample=8)
    assert (trial.failures, "trial" in trial.warnings[0]) == ([], True)
    assert any("final model cannot be fitted" in note for note in trial.notes)
    full = run_table(feature_table(), analysis)
    own = full["classification/summary"].query("stable")["auc"].item()
    assert f"(ridge, with filter) has a validated AUC of {own:.2f}" in full.findings[-1]


def test_all_that_a_classification_lacks_is_said_at_once():
    analysis = CLASSES | {"stable": {}, "selectors": ["roc", "mrmr"], "final": {}}
    message = problems(run_table, feature_table(), {"classification": analysis})
    assert ("stable: true" in message, "`selector`" in message) == (True, True)
    bare = {"classification": CLASSES | {"validation": "holdout"}}
    assert "`column` is required" in problems(run_table, feature_table(), bare)


def test_one_fault_of_many_files_is_one_message(cli):
    image_cohort(8).drop(columns="mpp").to_csv("regions.csv", index=False)
    code, _, err = cli("validate", write("s.yaml", "cohort: {manifest: regions.csv}"))
    assert (code, len(err.splitlines())) == (2, 1)
    assert "and 5 more does not state its pixel size" in err


def test_the_comparison_comes_first_and_a_segmenter_that_finds_nothing_is_a_warning():
    image_cohort(4)
    blind = {"kmeans": {"min_area_um2": 90_000, "as": "blind"}}
    spec = {"segmenters": ["kmeans", blind], "analyses": ["stability", "compare_segmenters"]}
    results = glandwise.run(COHORT | spec, **QUIET)
    assert results.findings[0].startswith("compare_segmenters")
    assert [w for w in results.warnings if "found no" in w] == [
        "The segmenter blind found no lumens in 4 of 4 regions. See the pictures of the tissue."
    ]


def test_a_feature_that_is_stable_by_being_mostly_zero_is_named():
    table = feature_table().assign(rare=lambda t: (t.index % 16 == 0) * 1.0)
    [note] = [n for n in run_table(table, "stability").notes if "share one value" in n]
    assert note.endswith(": rare.")


def test_predict_says_what_its_arguments_are():
    image_cohort(1)
    assert "is a folder" in problems(glandwise.predict, ".", "regions.csv")
    of_a_table = ROOT / "tests" / "stored" / "format-1" / "classifiers" / "lda.glandwise"
    assert "trained on a table" in problems(glandwise.predict, of_a_table, "0.png")
    assert "goes with images" in problems(glandwise.predict, of_a_table, "regions.csv", mpp=1)
