"""One engine for two classes, several classes and the time to an event."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from statsmodels.stats.inter_rater import cohens_kappa

import glandwise
from glandwise.evaluation import uncertainty
from glandwise.evaluation.centring import centre_sites
from glandwise_plugins.analyses.model_tables import most_selected
from studies import QUIET, problems, run_table, write

pytestmark = pytest.mark.usefixtures("here")
GRADES = ["benign", "g3", "g4", "g5"]
TARGETS = {
    "two": ("classification", {"classes": [GRADES[:2], GRADES[2:]]}, "auc"),
    "several": ("classification", {"classes": GRADES}, "auc"),
    "ordered": ("classification", {"classes": GRADES, "ordered": True}, "auc"),
    "time": ("survival_model", {"time": "months", "event": "recurred"}, "c_index"),
}
every_target = pytest.mark.parametrize("target", TARGETS)


def cohort(seed=0, effect=1.0, patients=48):
    """`up` rises with severity and `down` falls. `place` only tells the site."""
    rng, site = np.random.default_rng(seed), np.repeat(np.arange(4), patients)
    severity = rng.normal(size=len(site)) + 0.4 * site
    time, end = rng.exponential(60 * np.exp(-severity)), rng.uniform(10, 90, len(site))
    table = {
        "patient": [f"p{n:03}" for n in range(len(site))],
        "site": np.take(list("abcd"), site),
        "label": np.take(GRADES, np.searchsorted([-0.1, 0.6, 1.3], severity)),
        "months": np.minimum(time, end),
        "recurred": (time < end).astype(int),
    }
    features = {"up": effect * severity, "down": -effect * severity, "place": 4.0 * site}
    features |= dict.fromkeys(["n1", "n2", "n3"], 0)
    noisy = {f"f.{name}": own + rng.normal(0, 0.7, len(site)) for name, own in features.items()}
    return pd.DataFrame(table | noisy)


def run(target, table, *more, out=None, **keys):
    name, settings, _ = TARGETS[target]
    return run_table(table, {name: settings | {"as": "m"} | keys}, *more, out=out)


@every_target
def test_it_learns_explains_saves_and_predicts(target):
    results, measure = run(target, cohort(), final={}, out="out"), TARGETS[target][2]
    [summary] = results["m/summary"].to_dict("records")
    assert 0.7 < summary[measure] < summary[f"{measure}_high"] and not results.failures
    importance = results["m/importance"].set_index("feature")
    assert set(importance.index[:2]) == {"f.up", "f.down"}
    assert importance["importance"].iloc[1] > 3 * importance["importance"].iloc[2:].abs().max()
    if target != "several":
        assert importance.loc[["f.up", "f.down"], "direction"].tolist() == ["higher", "lower"]
    assert "What the model relies on" in Path("out/report.html").read_text("utf-8")
    new = cohort(1)
    new.to_csv("new.csv", index=False)
    found = glandwise.predict("out/m/model.glandwise", "new.csv", **QUIET)
    predictions, grade = found["predictions"], new["label"].map(GRADES.index)
    order = (
        predictions["prediction"].map(GRADES.index) if target == "several" else predictions["score"]
    )
    assert order.corr(grade) > 0.7
    first = found["reasons"].query("rank == 1")
    assert first["feature"].isin(["f.up", "f.down"]).mean() > 0.7
    assert predictions["reasons"][0].startswith(first["feature"].iloc[0] + " (")


@every_target
def test_noise_scores_at_chance(target):
    measure = TARGETS[target][2]
    values = [
        run(target, cohort(seed, 0), selectors="wilcoxon", top=2)["m/summary"][measure][0]
        for seed in range(5)
    ]
    assert np.mean(values) == pytest.approx(0.5, abs=0.04)


@every_target
def test_a_held_out_sites_values_and_outcomes_change_nothing_that_is_fitted(target):
    def held_out(table):
        results = run(target, table, within_site=True, selectors=["wilcoxon", "mrmr"], top=3)
        picked, said = (
            results[f"m/{name}"].query("fold == 'd'") for name in ("selected", "predictions")
        )
        return picked["feature"].tolist(), said.query("patient == 'p191'")["score"].tolist()

    table, other = cohort(), cohort(5).iloc[::-1].reset_index(drop=True)
    changed = (table["site"] == "d") & (table["patient"] != "p191")
    columns = ["label", "months", "recurred", *table.filter(like="f.")]
    altered = table.copy()
    altered.loc[changed, columns] = other.loc[changed, columns]
    before = held_out(table)
    assert held_out(altered) == before and len(before[1]) == 4


def test_within_site_ignores_a_feature_that_goes_with_the_label_only_between_sites():
    table = cohort(effect=0.25)
    table["label"] = table["label"].where(
        np.arange(len(table)) % 2 == 0, table["site"].map(dict(zip("abcd", GRADES, strict=True)))
    )
    results = run("two", table, within_site=True, selectors="wilcoxon", top=1, classifiers="lda")
    picked = results["m/selected"].groupby("within_site")["feature"].agg(set)
    assert picked[False] == {"f.place"} and "f.place" not in picked[True]
    assert results["m/comparisons"][["within_site", "versus_within_site"]].to_numpy().tolist() == [
        [True, False]
    ]
    assert "within_site" not in run("two", table)["m/summary"]


@pytest.mark.parametrize("classifier", ["ridge", "lda", "qda", "logistic", "svm", "random_forest"])
@pytest.mark.parametrize("target", ["several", "ordered"])
def test_kappa_and_confusion_agree_with_scikit_learn(target, classifier):
    table = cohort(patients=40)
    results = run(target, table, classifiers=classifier, selectors="sfs", top=2)
    weights = "quadratic" if target == "ordered" else None
    predictions = results["m/predictions"]
    for (_, own), (_, row) in zip(
        predictions.groupby("fold"), results["m/performance"].iterrows(), strict=True
    ):
        pair = own["label"], own["prediction"]
        assert row["kappa"] == pytest.approx(
            metrics.cohen_kappa_score(*pair, labels=GRADES, weights=weights)
        )
        if classifier != "svm":
            areas = [
                metrics.roc_auc_score(own["label"] == g, own[f"probability_{g}"])
                for g in set(own["label"])
            ]
            assert row["auc"] == pytest.approx(np.mean(areas))
    counts = metrics.confusion_matrix(
        predictions["label"], predictions["prediction"], labels=GRADES
    )
    assert results["m/confusion"]["regions"].tolist() == counts.ravel().tolist()


@pytest.mark.parametrize("ordered", [False, True])
def test_kappas_error_agrees_with_statsmodels(ordered):
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=400)
    said = np.clip(labels + rng.integers(-1, 2, 400), 0, 3)
    theirs = cohens_kappa(
        metrics.confusion_matrix(labels, said), wt="quadratic" if ordered else None
    )
    ours = uncertainty.measure_kappa(labels, said, ordered, np.arange(400))
    assert (ours.value, ours.variance) == pytest.approx((theirs.kappa, theirs.var_kappa), rel=0.01)


def test_a_survival_model_trains_on_everyone_and_feeds_survival():
    survival = {"survival": {"time": "months", "event": "recurred", "models": "m"}}
    results = run("time", table := cohort(), survival)
    predictions = results["m/predictions"].query("fold == 'a'")
    time, event, score = (predictions[name].to_numpy() for name in ("time", "event", "score"))
    pairs = (time[:, None] < time) & (event[:, None] == 1)
    assert results["m/performance"]["c_index"][0] == pytest.approx(
        (score[:, None] > score)[pairs].mean()
    )
    assert len(results["m/predictions"]) == len(table)
    assert results["survival/summary"]["c_index"][0] > 0.7


def test_a_model_must_take_the_target_and_have_rows_enough():
    assert "'lda' does not take time to event" in problems(run, "time", cohort(), classifiers="lda")
    assert "'cox' does not take two classes" in problems(run, "two", cohort(), classifiers="cox")
    table = cohort(patients=10)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 30))).add_prefix("g.n")
    results = run("two", table.join(noise), classifiers=["lda", "ridge"])
    assert len(results.failures) == 1 and "'lda' was not fitted" in results.failures[0]
    assert results["m/summary"]["auc"].notna().tolist() == [False, True]


def test_a_cut_off_that_does_not_carry_is_said_and_saved():
    table = cohort().drop(columns="f.place")
    table.loc[table["site"] == "b", ["f.up", "f.down"]] += [1.8, -1.8]
    results = run("two", table, final={}, out="out")
    assert "cut-off does not carry to b (sensitivity 1.00" in " ".join(results.warnings)
    scored = glandwise.predict("out/m/model.glandwise", "table.csv", **QUIET)
    assert "cut-off does not carry to b" in " ".join(scored.warnings)


def test_there_is_no_score_where_much_of_the_model_is_missing():
    run("two", cohort(), final={}, out="out")
    new = cohort(1).head(3)
    new.loc[0, ["f.up", "f.down"]] = new.loc[1, "f.n1"] = np.nan
    new.to_csv("new.csv", index=False)
    found = glandwise.predict("out/m/model.glandwise", "new.csv", **QUIET)["predictions"]
    assert found["score"].notna().tolist() == [False, True, True]


def test_one_site_is_cross_validated_by_default():
    results = run("two", cohort().drop(columns="site"), out="out")
    assert results["m/summary"]["folds"][0] == 30
    assert "10 x 3-fold" in Path("out/methods.txt").read_text()


def test_a_strangers_analysis_is_validated_in_a_few_lines():
    source = """
from glandwise import hookimpl
from glandwise.evaluation import Modelling
from glandwise.evaluation import TwoClasses, validate_models

class Worst(Modelling):
    name = "worst"
    def model_target(self, cohort): return TwoClasses([["benign", "g3", "g4"], "g5"])
    def run(self, study): return validate_models(self, study)

@hookimpl
def glandwise_plugins(): return [Worst]
"""
    cohort().to_csv("t.csv", index=False)
    spec = {"plugins": write("w.py", source), "cohort": {"table": "t.csv"}, "analyses": "worst"}
    assert glandwise.run(spec, "out", jobs=2, progress=False)["worst/summary"]["auc"][0] > 0.8


@pytest.mark.parametrize("how", ["where", "labels", "times"])
def test_so_is_a_cohort_of_which_only_one_site_can_be_used(how):
    table, keys = cohort(), {"where": {"site": "b"}} if how == "where" else {}
    if how != "where":
        table.loc[table["site"] != "b", ["label", "months", "recurred"]] = np.nan
    results = run("time" if how == "times" else "ordered", table, **keys, out="out")
    assert results["m/summary"]["folds"][0] == 30
    assert "10 x 3-fold" in Path("out/methods.txt").read_text()


def test_within_site_subtracts_each_sites_mean_from_ordinary_features():
    table = cohort()
    features, sites = table.filter(like="f."), table["site"]
    plain = features - features.groupby(sites).transform("mean") + features.mean()
    moved = centre_sites(features.to_numpy(), sites.to_numpy(str))
    assert moved == pytest.approx(plain.to_numpy(), abs=0.05)


@pytest.mark.parametrize("kind", ["mostly zero", "one wild value"])
def test_within_site_makes_no_signal_of_noise(kind):
    """Plain means would put each site's rows in a block, and the sites differ in their classes."""
    table, rng = cohort(effect=0.5, patients=100), np.random.default_rng(1)
    table.loc[table["site"] == "a", "label"] = np.take(GRADES, rng.random(100) < 0.5)
    table.loc[(table["site"] == "d") & (rng.random(400) < 0.9), "label"] = "g5"
    noise = rng.normal(size=(400, 30))
    if kind == "mostly zero":
        noise = np.abs(noise) * (rng.random(noise.shape) < 0.1)
    else:
        noise[np.arange(30) * 13, np.arange(30)] = 1e4
    table = table.drop(columns="f.place").join(pd.DataFrame(noise).add_prefix("g.n"))
    results = run("two", table, within_site=True, selectors="wilcoxon", top=2, classifiers="lda")
    assert set(results["m/selected"].query("within_site")["feature"]) == {"f.up", "f.down"}


def test_the_filter_and_within_site_are_credited_apart():
    keys = {"within_site": True, "stable": {"metric": "site_effect"}, "classifiers": "lda"}
    results = run("two", cohort(), selectors="wilcoxon", top=3, **keys)
    summary = results["m/summary"].set_index(["stable", "within_site"])
    assert summary["auc"][False, True] != summary["auc"][False, False]
    gain = 100 * (summary["auc"][True, True] / summary["auc"][False, True] - 1)
    assert summary["improvement_percent"][True, True] == pytest.approx(gain)
    shares = most_selected(results["m/frequency"], 1).set_index("feature")
    assert shares.max().tolist() == [1] * 4


def test_tiny_sites_do_not_decide_what_is_important():
    table = cohort(effect=0.5)
    tiny = table.groupby(table["label"].isin(GRADES[2:])).head(8).sort_values("label").copy()
    tiny["site"], tiny["patient"] = [f"t{n % 8}" for n in range(16)], range(16)
    tiny[["f.up", "f.down"]] = np.outer(tiny["label"].isin(GRADES[2:]), [-1, 1])
    importance = run("two", pd.concat([table, tiny]))["m/importance"]
    assert set(importance["feature"][:2]) == {"f.up", "f.down"}


def test_a_cut_off_is_not_blamed_for_one_patient_or_for_a_rare_class():
    table = cohort().drop(columns="f.place")
    benign = table[(table["site"] == "d") & table["label"].isin(GRADES[:2])]
    lone = benign.index[0]
    table.loc[lone, ["f.up", "f.down"]] = 1.2, -1.2
    results = run("two", table.drop(benign.index.drop(lone)))
    assert results["m/performance"]["specificity"][3] == 0 and not results.warnings
    table = cohort(effect=0.4, patients=300).drop(columns="f.place")
    table["site"] = np.take(list("abcd"), np.arange(len(table)) % 4)
    [warning] = run("two", table, classes=["benign", GRADES[1:]]).warnings
    assert "At every site the cut-off favours 'g3+g4+g5'" in warning


def test_cut_offs_between_grades_that_do_not_carry_are_said_too():
    table = cohort().drop(columns="f.place")
    assert not run("ordered", table).warnings
    table.loc[table["site"] == "b", ["f.up", "f.down"]] += [1.8, -1.8]
    assert "are called 'g5'" in " ".join(run("ordered", table).warnings)


def test_a_group_of_gleason_scores_has_a_name_that_can_be_read():
    table = cohort().replace(dict(zip(GRADES, ["3+3", "3+4", "4+3", "4+4"], strict=True)))
    results = run("two", table, classes=[["3+3", "3+4"], ["4+3", "4+4"]])
    assert set(results["m/predictions"]["prediction"]) == {"3+3 or 3+4", "4+3 or 4+4"}


@pytest.mark.parametrize("target", ["two", "time"])
def test_a_site_beyond_the_training_range_is_still_ranked(target):
    table, measure = cohort().drop(columns=["f.place", "f.n1", "f.n2", "f.n3"]), TARGETS[target][2]
    before = run(target, table)["m/performance"][measure][1]
    table.loc[table["site"] == "b", ["f.up", "f.down"]] += [8, -8]
    assert run(target, table)["m/performance"][measure][1] > before - 0.05
