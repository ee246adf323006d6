import numpy as np
import pandas as pd
import pytest

from studies import feature_table, problems, run_table

pytestmark = pytest.mark.usefixtures("here")


def case_mix(patients=40):
    """Nine in ten rows are cancer at sites a and b, and benign at c and d."""
    table = feature_table(patients=patients, effect=5)
    return table[(table["label"] == "benign") ^ (table["site"] < "c") | (table.index % 16 < 2)]


def test_pairs_show_the_site_that_disagrees():
    table = feature_table(patients=40).drop(columns="shifted")
    table.loc[table["site"] == "c", "signal":] += 3
    analysis = {"stability": {"reference": "benign", "metrics": ["li", "pi", "site_effect"]}}
    results = run_table(table, analysis, out="out")
    pairs = results["stability/pairs"]
    assert pairs["metric"].tolist() == ["pi"] * 6 + ["site_effect"] * 6
    odd = (pairs["site_a"] == "c") | (pairs["site_b"] == "c")
    assert pairs.loc[odd, "mean"].min() > 0.9 > 0.3 > pairs.loc[~odd, "mean"].max()
    assert set(pairs.loc[odd, "unstable"]) == {7}
    scores = results["stability/scores"].query("metric == 'pi'")
    assert pairs["mean"][:6].mean() == pytest.approx(scores["value"].mean())


@pytest.mark.parametrize(
    ("patients", "metric", "expected"),
    [(15, "pi", "so small"), (50, "pi", ""), (150, "pi", "so large"), (150, "site_effect", "")],
)
def test_a_cohort_size_at_which_pi_misleads_gives_a_warning(patients, metric, expected):
    analysis = {"stability": {"metrics": metric}}
    warnings = run_table(feature_table(patients=patients, noise=0), analysis).warnings
    assert [expected in warning for warning in warnings] == [True] * bool(expected)


def test_without_a_reference_the_labels_are_averaged_and_unlabelled_rows_left_out():
    def stability(table, **settings):
        results = run_table(table, {"stability": {"metrics": "site_effect", **settings}})
        return results["stability/scores"]["value"].to_numpy(), results.notes

    table = feature_table(effect=5)
    unlabelled = case_mix().assign(label="", id=lambda t: t["id"] + "?", patient=lambda t: t["id"])
    found, notes = stability(pd.concat([table, unlabelled]))
    each = [stability(table, reference=label)[0] for label in ("benign", "cancer")]
    np.testing.assert_allclose(found, np.mean(each, axis=0))
    assert "Rows without a class are left out" in " ".join(notes)
    assert stability(unlabelled)[0][0] > 0.5


def test_case_mix_is_a_warning_and_no_site_effect():
    results = run_table(case_mix(160), "confounding")
    aucs = results["confounding/features"].set_index("feature")["auc"]
    assert aucs["signal"] < 0.6
    assert aucs["shifted"] > 0.95
    tie = results["confounding/tie"].iloc[0]
    assert tie["cramers_v"] > 0.7
    assert tie["site_auc"] > 0.8
    assert ["strongly tied" in warning for warning in results.warnings] == [False, True]


def test_families_and_selections_are_scored():
    table = feature_table(patients=30).assign(psa=lambda rows: rows["signal"])
    classification = {
        "classes": ["benign", "cancer"],
        "stable": {"reference": "benign"},
        "feature_sets": {"some": ["shifted", "psa"]},
    }
    results = run_table(
        table,
        "confounding",
        {"classification": classification | {"selectors": "roc", "top": 2, "as": "chosen"}},
        {"classification": classification},
        cohort={"ignore": "psa", "families": {"noise": ["noise*"], "real": ["s*"]}},
    )
    sets = results["confounding/sets"].set_index("name")
    assert (sets["auc"] > 0.9).to_dict() == {
        "all features": True,
        "real": True,
        "noise": False,
        "chosen: roc on some": True,
        "chosen: roc on some, stable": False,
    }
    assert set(sets["accuracy_chance"]) == {0.25}
    assert results["confounding/tie"].loc[0, ["cramers_v", "p", "site_auc"]].tolist() == [0, 1, 0.5]
    assert ["give the site away" in warning for warning in results.warnings] == [True]


@pytest.mark.parametrize(
    ("table", "said", "predicted"),
    [
        (feature_table(sites="a"), "only one site", False),
        (feature_table().drop(columns="site"), "only one site", False),
        (
            feature_table(patients=4),
            "5 patients of the class benign are not predicted: a, b, c, d",
            False,
        ),
        (feature_table().query("(site == 'a') == (label == 'cancer')"), "only one class", True),
        (feature_table(sites="ab").query("(site == 'a') == (label == 'cancer')"), "cannot", False),
        (feature_table().drop(columns="label"), "under two classes", True),
        (
            feature_table().assign(patient=lambda t: t["patient"].str[1:]),
            "not shown to differ",
            True,
        ),
        (feature_table(noise=0).assign(signal=1.0, shifted=2.0), "features that vary", False),
    ],
)
def test_confounding_says_what_it_cannot_measure(table, said, predicted):
    results = run_table(table, "confounding", cohort={"patient_ids": "global"})
    assert said in " ".join(results.findings + results.notes)
    assert results["confounding/sets"]["auc"].notna().all() == predicted
    assert results["confounding/features"]["auc"].notna().any() == predicted


def test_a_misspelt_class_is_refused():
    analysis = {"confounding": {"classes": ["benign", "cancr"]}}
    assert "Did you mean 'cancer'?" in problems(run_table, feature_table(), analysis)
