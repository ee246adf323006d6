from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

import glandwise
from glandwise import KeepStable, SelectTop
from glandwise.evaluation import auc
from glandwise.evaluation.intervals import Estimate
from glandwise.evaluation.ranking import weaken_features
from glandwise_plugins.analyses.classification.combat import ComBat
from glandwise_plugins.stability.site_effect import SiteEffect
from studies import QUIET, RISK, feature_table, problems, write

CV = {"cross_validation": {"folds": 3, "repeats": 4}}
HOLDOUT = {"holdout": {"column": "site", "test": "a"}}
SETS = {"signal": ["signal"], "noise": ["noise*"]}


def classify(table, spec=None, **options):
    analysis = {"classification": {"classes": ["benign", "cancer"]} | options}
    table.to_csv("table.csv", index=False)
    spec = {"cohort": {"table": "table.csv"}, "analyses": [analysis]} | (spec or {})
    results = glandwise.run(spec, **QUIET)
    return {name.rpartition("/")[2]: t for name, t in results.items()} | {"all": results}


def test_cross_validation_tests_each_patient_once_a_repeat(here):
    found = classify(feature_table(), validation=CV, feature_sets=SETS, rank_sum_test=True)
    predictions = found["predictions"]
    folds = predictions.groupby(["repeat", "patient"])["fold"]
    assert (folds.nunique() == 1).all() and (folds.size() == 4).all() and len(folds) == 4 * 64
    for row in found["performance"].itertuples():
        own = predictions.query(
            "feature_set == @row.feature_set and repeat == @row.repeat and fold == @row.fold"
        )
        assert row.auc == pytest.approx(roc_auc_score(own["label"], own["score"]))
        recalls = recall_score(own["label"], own["prediction"], average=None)
        assert (row.specificity, row.sensitivity) == pytest.approx(recalls)
    areas = found["performance"].pivot(
        index=["repeat", "fold"], columns="feature_set", values="auc"
    )
    change = areas["noise"] - areas["signal"]
    t = change.mean() / np.sqrt((1 / 12 + 1 / 2) * change.var())
    [comparison] = found["comparisons"].itertuples()
    assert comparison.p_published == pytest.approx(2 * stats.t.sf(abs(t), 11))
    assert comparison.test.startswith("adjusted") and comparison.p < 1e-4
    repeats = areas.groupby("repeat").mean()
    assert comparison.p_rank_sum == pytest.approx(stats.mannwhitneyu(*repeats.T.to_numpy()).pvalue)
    curve = found["roc"].query("feature_set == 'signal'")
    area = np.trapezoid(curve["sensitivity"], curve["false_positive_rate"])
    assert area == pytest.approx(areas["signal"].mean(), abs=0.01)
    calibration = found["calibration"].query("feature_set == 'signal'")
    np.testing.assert_allclose(calibration["predicted"], calibration["observed"], atol=0.1)


def test_features_that_only_identify_the_patient_score_chance(here):
    rng = np.random.default_rng(1)
    patients = pd.DataFrame(rng.normal(size=(400, 8))).add_prefix("f")
    patients = patients.assign(patient=range(400), label=["benign", "cancer"] * 200)
    table = pd.concat([patients] * 4, ignore_index=True).reset_index(names="id")
    summary = classify(table, validation=CV, classifiers="random_forest")["summary"]
    assert summary["auc"][0] == pytest.approx(0.5, abs=0.1)


def test_features_that_only_know_the_site_are_shown_up(here):
    table = feature_table(effect=0, patients=40)
    table = table[(table["label"] == "cancer").eq(table["site"] > "b") | (table.index % 10 < 2)]
    found = classify(table, validation=CV)
    assert found["summary"]["auc"][0] > 0.7
    assert found["summary"]["auc_within_site"][0] == pytest.approx(0.5, abs=0.12)
    assert "telling sites apart" in found["all"].warnings[0]


def test_a_holdout_takes_the_published_test_unless_it_is_small(here):
    small = classify(feature_table(), validation=HOLDOUT, feature_sets=SETS)
    assert set(small["predictions"]["patient"].str[0]) == {"a"}
    [row] = small["comparisons"].itertuples()
    assert row.test.startswith("adjusted") and row.published_test == "Obuchowski"
    assert row.p > row.p_published
    table = feature_table(patients=30).assign(patient=lambda t: t["id"])
    [row] = classify(table, validation=HOLDOUT, feature_sets=SETS)["comparisons"].itertuples()
    assert row.test.startswith("DeLong") and row.p == row.p_published


def test_the_paired_t_test_is_scipys_and_the_adjusted_one_is_named(here):
    found = classify(feature_table(effect=0.7), feature_sets=SETS)
    areas = found["performance"].groupby("feature_set")["auc"].agg(list)
    [row] = found["comparisons"].itertuples()
    assert row.published_test.startswith("paired t-test") and row.test.startswith("adjusted")
    assert row.p_published == pytest.approx(stats.ttest_rel(*areas).pvalue)


def test_the_interval_of_a_stable_model_is_as_narrow_as_its_patients_allow(here):
    table = feature_table(patients=300, noise=0, effect=0.7).drop(columns="shifted")
    once = {"cross_validation": {"folds": 3, "repeats": 1}}
    [row] = classify(table, validation=once)["summary"].itertuples()
    both = row.auc / (2 - row.auc) + 2 * row.auc**2 / (1 + row.auc) - 2 * row.auc**2
    hanley_mcneil = 2 * 1.96 * np.sqrt(both / 1200)
    assert row.auc_high - row.auc_low == pytest.approx(hanley_mcneil, rel=0.1)


@pytest.mark.parametrize(
    ("target", "classes", "worse"),
    [
        ("recurred", [0, 1], None),
        ("recurred", [1, 0], None),
        ({"event": "recurred", "time": "months", "horizon": 60}, [1, 0], None),
        ("label", ["cancer", "benign"], "cancer"),
        ("well", [0, 1], 0),
    ],
)
def test_a_risk_score_has_one_auc_whichever_class_is_second(here, target, classes, worse):
    table = outcomes_and_psa()
    spec = {"plugins": [write("risk.py", RISK)]}
    options = {"feature_sets": {"noise": "noise*"}, "risk_scores": "psa_alone", "worse": worse}
    found = classify(table, spec, target=target, classes=classes, validation=HOLDOUT, **options)
    tested = table.query("site == 'a'")
    expected = roc_auc_score(tested["recurred"], tested["psa"])
    assert found["summary"]["auc"][1] == pytest.approx(expected) and expected > 0.7


@pytest.mark.parametrize(
    ("target", "classes"),
    [("label", ["cancer", "benign"]), ("well", [0, 1]), ("disease_free", [0, 1])],
)
def test_a_direction_that_the_spec_does_not_tell_is_asked_for(here, target, classes):
    spec = {"plugins": [write("risk.py", RISK)]}
    options = {"feature_sets": {"noise": "noise*"}, "risk_scores": "psa_alone"}
    message = problems(
        classify, outcomes_and_psa(), spec, target=target, classes=classes, **options
    )
    assert f"add `worse: {classes[0]}` or `worse: {classes[1]}`" in message


def outcomes_and_psa():
    table = feature_table().rename(columns={"signal": "psa"})
    sick = 1 * (table["label"] == "cancer")
    return table.assign(recurred=sick, months=70 - 50 * sick, well=1 - sick, disease_free=sick)


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_the_interval_of_a_plain_share_is_wilsons(hits):
    share = hits / 20
    expected = stats.binomtest(hits, 20).proportion_ci(method="wilson")
    assert Estimate(share, np.sqrt(share * (1 - share) / 20)).interval(20) == pytest.approx(
        expected
    )


def test_a_model_of_a_few_folds_is_flagged_and_gets_no_interval_or_test(here):
    table = feature_table(patients=6, sites="ab")
    large = feature_table(1, "c", 12).assign(patient="large", noise0=np.nan)
    sets = {"signal": "signal", "patchy": "noise0"}
    found = classify(pd.concat([table, large]), validation=CV, feature_sets=sets)
    summary = found["summary"]
    assert summary["folds"].tolist() == [12, 4]  # fitted only when the large patient is tested
    assert summary["auc_low"].isna().tolist() == [False, True]
    assert found["comparisons"]["p"].isna().tolist() == [True]
    assert "only some of the 12 folds: patchy (4)" in found["all"].warnings[-1]


def test_accuracies_are_compared_as_aucs_are(here):
    found = classify(feature_table(), validation=CV, feature_sets=SETS)
    by_set = found["performance"].groupby("feature_set")["accuracy"].agg(list)
    change = np.subtract(by_set["noise"], by_set["signal"])
    t = change.mean() / np.sqrt((1 / 12 + 1 / 2) * change.var(ddof=1))
    [comparison] = found["comparisons"].itertuples()
    assert comparison.accuracy_difference == pytest.approx(change.mean())
    assert comparison.accuracy_p_published == pytest.approx(2 * stats.t.sf(abs(t), 11))


def test_a_difference_at_one_site_alone_is_no_finding(here):
    table = feature_table(patients=100, effect=1)
    table["better"] = table["signal"] + 9 * table.eval("site == 'a' and label == 'cancer'")
    found = classify(table, feature_sets={"signal": "signal", "better": "better"})
    [comparison] = found["comparisons"].itertuples()
    assert comparison.auc_difference > 0.04 and comparison.p > 0.2


def test_choose_from_picks_inside_each_fold(here):
    sets = {"tuned": {"choose_from": [["noise*"], ["signal"]]}, "signal": "signal"}
    found = classify(feature_table(), validation=CV, feature_sets=sets)
    assert found["tuning"]["patterns"].tolist() == ["signal"] * 12
    assert found["summary"]["auc"].nunique() == 1


STABLE = {"reference": "benign", "metric": {"pi": {"draws": 50}}}


@pytest.mark.parametrize("validation", ["leave_one_site_out", HOLDOUT, CV], ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {"feature_sets": {"tuned": {"choose_from": ["noise0", "noise1", "noise2"]}}},
        {"stable": STABLE | {"below": [0.05, 0.3, 0.45]}},
        {"stable": STABLE | {"weight": [1, 2, 4]}},
        {"stable": {"metric": "site_effect"}},
        {"stable": {"metric": "site_effect", "weight": 2}},
        {"harmonize": "combat"},
    ],
    ids=["choose_from", "thresholds", "weights", "site_effect", "site_effect_weight", "combat"],
)
def test_test_rows_change_nothing_that_is_learnt(here, validation, options):
    """Test patients but one get other values. That one's scores must stay as they were."""
    options = options | {"selectors": "wilcoxon", "top": 6, "validation": validation}
    if validation == CV:
        options["validation"] = {"cross_validation": {"repeats": 1}}
    table = feature_table(effect=0.5)
    before = classify(table, **options)
    fold = before["predictions"]["fold"][0]
    tested = before["predictions"].query("fold == @fold")["patient"].unique()
    changed = table["patient"].isin(tested[1:])
    table.loc[changed, "label"] = table.loc[changed, "label"].to_numpy()[::-1]
    if "harmonize" not in options or validation == CV:  # it may use a new site's features
        # Rank tests see shifts between sites, and are blind to a wider spread alone.
        shifts = 30 * (-1) ** table.loc[changed, "site"].map("abcd".index).to_numpy()[:, None]
        noise = np.random.default_rng(0).normal(0, 9, (changed.sum(), 8))
        table.loc[changed, "signal":] = shifts + noise
    after = classify(table, **options)
    for name in {"selected", "tuning"} & set(before):
        pd.testing.assert_frame_equal(*(t[name][t[name]["fold"] == fold] for t in (before, after)))
    scores = [t["predictions"].set_index("patient")["score"][tested[0]] for t in (before, after)]
    pd.testing.assert_series_equal(*scores)
    assert not before["performance"].equals(after["performance"])


@pytest.mark.parametrize(
    ("step", "method"), [(SiteEffect, "score"), (ComBat, "fit")], ids=["metric", "combat"]
)
def test_a_step_sees_no_site_that_an_outer_or_inner_fold_holds_out(here, monkeypatch, step, method):
    seen, original = [], getattr(step, method)

    def spy(*arguments):
        sites = next(a for a in arguments if isinstance(a, np.ndarray) and a.ndim == 1)
        seen.append("".join(np.unique(sites)))
        return original(*arguments)

    monkeypatch.setattr(step, method, spy)
    stable = {"metric": "site_effect", "reference": "benign", "weight": [0, 2]}
    classify(feature_table(), stable=stable, harmonize="combat", selectors="roc")
    outer = list(combinations("abcd", 3))
    inner = [pair for sites in outer for pair in combinations(sites, 2)]
    assert sorted(seen) == sorted(map("".join, outer + inner))


TUNED = {"tuned": {"choose_from": ["of_site", "signal"]}}


def test_an_inner_fold_of_several_sites_never_pools_them(here):
    """Pooled, a feature that only knows each site's share of cancer would win."""
    table = feature_table(sites="abcdefghijk", patients=20, effect=0.7)
    mostly_cancer = table["site"] > "e"
    table = table.assign(of_site=9 * mostly_cancer + table["noise0"])
    table = table[(table["label"] == "cancer").eq(mostly_cancer) | (table.index % 40 < 6)]
    assert set(classify(table, feature_sets=TUNED)["tuning"]["patterns"]) == {"signal"}


def test_the_inner_choice_splits_patients_if_no_site_has_both_classes(here):
    table = feature_table(patients=30).rename(columns={"noise0": "of_site"})
    table = table[(table["label"] == "cancer").eq(table["site"] > "b")]
    stable = {"metric": "site_effect", "below": [2, 3]}
    found = classify(table, validation=CV, feature_sets=TUNED, stable=stable)
    assert set(found["tuning"]["patterns"]) == {"signal"}


def test_a_weight_shrinks_the_signal_and_keeps_the_values():
    rng = np.random.default_rng(0)
    labels = np.arange(2000) % 2 == 0
    matrix = np.repeat((rng.normal(size=2000) + 2 * labels).round()[:, None], 4, axis=1)
    weights = np.array([1, 0.6, 0.3, 0])
    weak = weaken_features(matrix, weights, rng)
    gains = [auc(np.resize(labels, len(weak)), column) - 0.5 for column in weak.T]
    np.testing.assert_allclose(gains, weights * (auc(labels, matrix[:, 0]) - 0.5), atol=0.02)
    assert set(weak.ravel()) == set(matrix.ravel())


@pytest.mark.parametrize("selector", ["sfs", "wilcoxon", "mrmr", "roc"])
def test_every_selector_heeds_the_weight(here, selector):
    table = feature_table(effect=1.2).assign(
        shifted=lambda t: (
            3 * (t["label"] == "cancer") + t["noise0"] + 0.8 * t["site"].map("abcd".index)
        )
    )
    found = classify(
        table.drop(columns="noise0"), stable=STABLE | {"weight": 2}, selectors=selector, top=1
    )
    picks = found["frequency"].groupby("stable").first()
    assert picks["feature"].tolist() == ["shifted", "signal"] and (picks["share"] >= 0.75).all()


def test_risk_scores_are_compared_on_the_same_patients(here):
    table = feature_table().assign(psa=lambda t: t["signal"].where(t.index >= 6))
    spec = {"plugins": [write("risk.py", RISK)]}
    options = {"feature_sets": {"noise": "noise*"}, "risk_scores": "psa_alone", "worse": "cancer"}
    found = classify(table, spec, validation=HOLDOUT, **options)
    tested = table.query("site == 'a'").dropna()
    summary = found["summary"].set_index("feature_set")
    assert summary["auc"]["psa_alone"] == pytest.approx(
        roc_auc_score(tested["label"], tested["psa"])
    )
    assert found["performance"]["regions"].tolist() == [26, 26] and len(found["comparisons"]) == 1
    assert "no column 'psa'" in problems(classify, table.drop(columns="psa"), spec, **options)


@pytest.mark.parametrize("validation", ["leave_one_site_out", CV], ids=str)
def test_patients_censored_early_are_scored_but_never_learnt_from(here, validation):
    table = feature_table().drop(columns="patient")
    table = table.assign(
        event=(table["label"] == "cancer") * 1, months=70 - 50 * (table["label"] == "cancer")
    )
    table.loc[:9, ["event", "months"]] = 0, 10
    options = {"target": {"event": "event", "time": "months", "horizon": 60}, "classes": [0, 1]}
    found, without = (classify(t, validation=validation, **options) for t in (table, table[10:]))
    learnt = ["repeat", "fold", "region", "score"]
    pd.testing.assert_frame_equal(found["predictions"][learnt], without["predictions"][learnt])
    scored = found["censored_predictions"].groupby(["repeat", "region"]).size()
    assert (scored == 1).all() and set(scored.index.levels[1]) == set(table["id"][:10])
    assert any("10 censored before the horizon" in note for note in found["all"].notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"compare_to": "signl", "feature_sets": SETS}, "Did you mean 'signal'"),
        ({"validation": {"holdout": {"column": "site", "test": "z"}}}, "no region has site 'z'"),
        ({"validation": "cross_validaton"}, "Did you mean 'cross_validation'"),
        ({"validation": CV | HOLDOUT}, "either"),
        ({"stable": {"weight": 1}}, "needs `selectors`"),
        ({"stable": {"analysis": "robustness"}}, "no analysis 'robustness'"),
        ({"rank_sum_test": True}, "needs a `cross_validation`"),
        ({"final": {}, "classifiers": ["lda", "qda"]}, "name its `classifier`"),
        ({"final": {"selector": "sfs"}}, "no selector 'sfs' is validated"),
        ({"final": {}, "harmonize": "combat"}, "cannot go with"),
    ],
)
def test_options_that_do_not_fit_are_named(here, options, message):
    assert message in problems(classify, feature_table(), **options)


def test_the_filter_and_a_selector_work_in_a_pipeline():
    table = feature_table()
    X, y = table.loc[:, "signal":], table["label"]
    steps = KeepStable("pi", 0.5, "benign"), SelectTop({"sfs": {"repeats": 2}}, 1)
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(
            make_pipeline(*steps, LogisticRegression()),
            X,
            y,
            cv=GroupKFold(3),
            scoring="roc_auc",
            params={"sites": table["site"], "groups": table["patient"]},
            return_estimator=True,
        )
    assert [list(each[:-1].get_feature_names_out()) for each in found["estimator"]] == [
        ["signal"]
    ] * 3
    assert found["test_score"].mean() > 0.75
    with pytest.raises(ValueError, match="needs `sites`"):
        KeepStable().fit(X, y)
