import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import glandwise
from studies import DATA, QUIET, feature_table, needs_data, problems, run_table

pytestmark = pytest.mark.usefixtures("here")
CLASSES = ["benign", "cancer"]
MODEL = ["feature_set", "stable", "selector", "classifier"]
STABLE = {"metric": "pi", "below": 0.25, "reference": "benign"}


def classification(**settings):
    return {"classification": {"classes": CLASSES, **settings}}


LEO = classification(
    stable=STABLE,
    selectors=["sfs", "wilcoxon", "mrmr", "roc"],
    top=3,
    classifiers=["lda", "qda", "svm", "random_forest"],
)
SMALL = classification(stable=STABLE, selectors=["sfs"], top=2)


def test_the_held_out_site_changes_nothing_that_is_selected_or_fitted():
    table = feature_table(sites="abc")
    table.loc[::9, "signal"] = np.nan  # so that imputation is at stake too
    changed, held = (
        table.copy(),
        (table["site"] == "c") & ~table["patient"].isin(["c0", "c1", "c4"]),
    )
    changed.loc[held, "signal":] = np.random.default_rng(1).normal(50, 30, (held.sum(), 8))
    changed.loc[held, "label"] = np.random.default_rng(2).permutation(changed.loc[held, "label"])
    before, after = run_table(table, LEO), run_table(changed, LEO)
    chosen = [
        r["classification/selected"].query("fold == 'c'").to_numpy().tolist()
        for r in (before, after)
    ]
    assert len(chosen[0]) == 24
    assert chosen[0] == chosen[1]
    # The rows that were left alone get the same scores, so the fitted models are the same.
    scores = [
        r["classification/predictions"].query("patient in ['c0', 'c1', 'c4']")["score"]
        for r in (before, after)
    ]
    assert len(scores[0]) == 6 * 32
    np.testing.assert_allclose(*scores, rtol=1e-12)
    assert not before["classification/selected"].equals(after["classification/selected"])


def test_a_patient_of_the_held_out_site_is_not_learnt_from_elsewhere():
    table = feature_table()
    visitors = table["patient"].isin([f"a{n}" for n in range(8)])
    table.loc[visitors, "patient"] = table["patient"].str.replace("a", "d")
    changed = table.copy()
    changed.loc[visitors, "signal":] = 99.0
    first, second = (
        run_table(each, SMALL, cohort={"patient_ids": "global"})[
            "classification/predictions"
        ].query("fold == 'd'")["score"]
        for each in (table, changed)
    )
    assert len(first) == 64
    np.testing.assert_array_equal(first, second)


def test_pure_noise_scores_about_a_half():
    aucs = []
    for seed in range(6):
        table = feature_table(seed, patients=20, noise=100, effect=0)
        # Sites differ in their share of cancer, which would fool an AUC pooled over sites.
        rare = table["label"] == table["site"].map({"a": "cancer", "b": "benign"})
        table = table[~rare | (table.index % 6 < 2)]
        results = run_table(table, classification(selectors=["sfs", "roc", "mrmr"]))
        aucs.append(results["classification/summary"]["auc"].mean())
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.04)


def test_held_out_aucs_are_those_of_scikit_learn():
    table = feature_table()
    results = run_table(table, classification(classifiers=["logistic"]))
    expected, x, y = [], table.loc[:, "signal":], table["label"] == "cancer"
    for site in "abcd":
        test = table["site"] == site
        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(x[~test], y[~test])
        expected.append(
            (
                roc_auc_score(y[test], model.predict_proba(x[test])[:, 1]),
                model.score(x[test], y[test]),
            )
        )
    performance, summary = (
        results["classification/performance"],
        results["classification/summary"].iloc[0],
    )
    np.testing.assert_allclose(performance[["auc", "accuracy"]], expected)
    aucs = np.array(expected)[:, 0]
    assert (summary["auc"], summary["auc_sd"]) == pytest.approx((aucs.mean(), aucs.std(ddof=1)))
    assert summary["auc_low"] < summary["auc"] < summary["auc_high"]


def test_the_filter_drops_what_moves_with_the_site_and_the_tables_agree():
    results = run_table(feature_table(patients=30), SMALL, {"stability": {"reference": "benign"}})
    first = results["classification/selected"].query("rank == 1")
    assert "shifted" in set(results["classification/selected"].query("not stable")["feature"])
    assert "shifted" not in set(results["classification/selected"].query("stable")["feature"])
    assert (first.query("stable")["feature"] == "signal").sum() >= 3
    scores = results["stability/scores"].set_index(["metric", "feature"])["value"]
    assert scores["pi", "shifted"] == 1
    assert scores["li"].max() < 0.1
    by_fold = results["classification/predictions"].groupby([*MODEL, "fold"])
    recomputed = by_fold.apply(lambda rows: roc_auc_score(rows["label"] == "cancer", rows["score"]))
    without, within = recomputed.groupby(MODEL).mean()
    summary = results["classification/summary"]
    assert summary["auc"].tolist() == pytest.approx([without, within])
    assert summary["improvement_percent"][1] == pytest.approx(100 * (within - without) / without)
    assert results["classification/comparisons"]["auc_difference"][0] == pytest.approx(
        within - without
    )


@pytest.mark.parametrize("ids", [True, False])
def test_row_order_workers_and_aliases_change_nothing(ids):
    table = feature_table() if ids else feature_table().drop(columns="id")
    analyses = [SMALL, {"stability": {}}, {"discriminability": {"classes": CLASSES}}]
    plain = run_table(table, *analyses)
    analyses[0] = {"classification": SMALL["classification"] | {"as": "other"}}
    other = run_table(table.sample(frac=1, random_state=0), *analyses, jobs=2)
    for name, expected in plain.items():
        pd.testing.assert_frame_equal(
            other[name.replace("classification", "other")], expected, check_exact=True
        )


def test_reference_rows_count_though_their_label_is_not_among_the_classes():
    table = feature_table(patients=30)
    table["grade"] = np.where(table["label"] == "cancer", 3 + (table["signal"] > 1.5), "")
    settings = {
        "target": "grade",
        "classes": [3, 4],
        "where": {"label": "cancer"},
        "stable": STABLE,
    }
    results = run_table(table, {"classification": settings})
    kept = set(results["classification/selected"].query("stable")["feature"])
    assert "signal" in kept
    assert "shifted" not in kept
    assert set(results["classification/predictions"]["label"]) == {"3", "4"}


def test_without_a_reference_sites_are_compared_within_each_label():
    table = feature_table(patients=40, effect=5)
    table = table[(table["label"] == "cancer") ^ (table["site"] < "c") | (table.index % 8 < 2)]
    scores = run_table(table, {"stability": {"metrics": "pi"}})["stability/scores"].set_index(
        "feature"
    )
    assert scores.loc["signal", "value"] < 0.25
    assert scores.loc["shifted", "value"] > 0.9


@pytest.mark.parametrize(
    ("table", "settings", "note", "measured"),
    [
        (
            feature_table(sites="a"),
            {"validation": "leave_one_site_out"},
            "needs two or more sites",
            0,
        ),
        (feature_table(sites="ab"), {"stable": STABLE}, "two training sites", 2),
        (feature_table().query("site != 'a' or label == 'benign'"), {}, "only one class", 3),
        (
            feature_table(noise=0).drop(columns="signal"),
            {"stable": STABLE},
            "no feature is stable",
            4,
        ),
        (feature_table(noise=0), {"selectors": "roc"}, "only 2 usable features", 4),
        (
            feature_table().query("site == 'a' or label == 'benign'"),
            {},
            "fewer than two training",
            0,
        ),
    ],
)
def test_what_cannot_be_computed_is_said_and_never_made_up(table, settings, note, measured):
    others = {"stability": {"reference": "benign"}}, {"discriminability": {"classes": CLASSES}}
    results = run_table(table, classification(**settings), *others, out="out")
    assert note in " ".join(results.notes)
    assert results["classification/performance"]["auc"].count() == measured
    summary = results["classification/summary"]
    assert summary["auc"].isna().tolist() == (summary["folds"] == 0).tolist()


def test_a_carried_column_is_a_feature_only_where_it_is_named():
    table = feature_table().assign(psa=lambda rows: rows["signal"] * 2)
    sets = {"clinical": "PSA", "noise": ["noise*"]}
    results = run_table(table, classification(feature_sets=sets), cohort={"ignore": "psa"})
    used = results["classification/selected"].groupby("feature_set")["feature"].agg(set)
    assert used.to_dict() == {"clinical": {"psa"}, "noise": {f"noise{n}" for n in range(6)}}


def test_a_spec_that_does_not_fit_its_cohort_says_all_that_is_wrong():
    analyses = [
        {"stability": {"reference": "benin", "where": {"sit": "a"}}},
        classification(classes=["benign", "tumor"], feature_sets={"a": "signl", "b": "label"}),
    ]
    message = problems(run_table, feature_table(), *analyses)
    for part in ("Did you mean 'site'?", "no region has label 'tumor'", "Did you mean 'signal'?"):
        assert part in message
    assert "is the target" in problems(
        run_table, feature_table(), classification(feature_sets={"b": "label"})
    )
    assert "Did you mean 'benign'?" in problems(
        run_table, feature_table(), {"stability": {"reference": "benin"}}
    )


@needs_data
def test_a_real_table_of_twenty_sites():
    spec = {
        "cohort": {"table": DATA / "tables" / "abide.csv"},
        "analyses": [{"stability": {"reference": "control"}}],
    }
    scores = glandwise.run(spec, **QUIET)["stability/scores"].groupby("metric")["value"]
    assert scores.mean()["li"] == pytest.approx(0.045, abs=0.01)
    assert scores.mean()["pi"] > 0.15
    assert scores.count()["pi"] < scores.size()["pi"]  # some columns are constant
