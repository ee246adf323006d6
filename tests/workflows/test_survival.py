import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glandwise
from glandwise_plugins.analyses.survival.figure import curves_figure
from studies import QUIET, RISK, problems, run_table, write

pytestmark = pytest.mark.usefixtures("here")

HOLDOUT = {"holdout": {"column": "site", "test": ["b", "c"]}}


def patients(size=120):
    """Both `psa` and `image` raise the hazard, and `noise` does not."""
    rng = np.random.default_rng(0)
    log_psa, image, noise = rng.normal(size=(3, size))
    time, end = rng.exponential(60 * np.exp(-log_psa - image)), rng.uniform(20, 120, size)
    table = pd.DataFrame({"patient": [f"p{n:03}" for n in range(size)], "image_score": image})
    return table.assign(
        id=table["patient"],
        site=np.resize(list("abc"), size),
        noise=noise,
        months=np.minimum(time, end).round(1),
        recurred=(time <= end).astype(int),
        psa=np.exp(2 + log_psa * 0.7).round(2),
        gleason_primary=3,
        gleason_secondary=4,
        capsule="none",
        margin=0,
        svi=0,
        lni=0,
    )


def model(**changes):
    sets = {"image": "image_score"}
    settings = {"as": "model", "target": "recurred", "classes": ["0", "1"], "feature_sets": sets}
    return {"classification": settings | changes}


def survival(**changes):
    return {"survival": {"time": "months", "event": "recurred", "risk_scores": "kattan"} | changes}


def test_an_image_score_adds_to_a_nomogram_and_noise_does_not():
    sets = {"image": "image_score", "noise": "noise"}
    models = model(feature_sets=sets, validation=HOLDOUT)
    results = run_table(patients(210), survival(models="model"), models, out="out")
    summary, added = results["survival/summary"], results["survival/added_value"]
    assert list(summary["predictor"]) == ["model (image)", "model (noise)", "kattan"]
    assert list(summary["hazard_ratio_low"] > 1) == [True, False, True]
    assert list(added["p"] < 0.001) == [True, False]
    assert list(added["c_index_change_low"] > 0) == [True, False]
    assert "Kaplan-Meier curves: model (image)" in Path("out/report.html").read_text("utf-8")


def test_a_patient_has_the_rank_of_their_mean_score_and_the_majority_class_of_their_regions():
    one = patients(45)
    moved = (
        one.assign(id=one["id"] + str(n), image_score=np.roll(one["noise"], n)) for n in (1, 2)
    )
    analyses = model(), survival(models="model", groups="predicted_class")
    results = run_table(pd.concat([one, *moved]), *analyses)
    risks = results["survival/risks"].query("predictor == 'model'")
    regions = results["model/predictions"].groupby("patient")
    ranks = regions["score"].mean().groupby(regions["fold"].first()).rank()
    assert list(risks["risk"]) == pytest.approx(list(stats.norm.ppf((ranks - 0.5) / 15)))
    assert list(risks["group"]) == [own.mode()[0] for _, own in regions["prediction"]]


def test_higher_is_worse_whichever_class_is_positive():
    usual, turned = (
        run_table(patients(45), model(classes=list(order)), survival(models="model"))
        for order in ("01", "10")
    )
    pd.testing.assert_frame_equal(usual["survival/summary"], turned["survival/summary"])


def test_patients_censored_before_the_horizon_count_and_a_holdout_is_a_test():
    table = patients()
    at_horizon = model(
        target={"event": "recurred", "time": "months", "horizon": 60},
        validation={"holdout": {"column": "site", "test": "c"}},
        risk_scores="kattan",
    )
    results = run_table(table, at_horizon, survival(models="model"))
    parts = [results["model/predictions"], results["model/censored_predictions"]]
    assert all(set(part["classifier"]) == {"ridge", "none"} for part in parts)
    scores = pd.concat(parts).query("classifier == 'ridge'").set_index("patient")["score"]
    risks = results["survival/risks"].query("predictor == 'model'").set_index("patient")["risk"]
    assert list(risks.index) == list(table.query("site == 'c'")["patient"])
    assert risks.rank().to_dict() == scores.rank().to_dict()
    summary = results["survival/summary"]
    assert list(summary["predictor"]) == ["model", "kattan"]
    assert not summary["descriptive"].any()
    assert [text for text in results.warnings if "Only 8 of the tested" not in text] == []


def test_a_missing_published_score_drops_censored_patients_as_it_drops_the_others():
    table = patients()
    table.loc[::4, "psa"] = np.nan
    target = {"event": "recurred", "time": "months", "horizon": 60}
    analyses = model(target=target, risk_scores="kattan"), survival(models="model", risk_scores=[])
    risks = run_table(table, *analyses)["survival/risks"]
    assert list(risks["patient"]) == list(table.dropna()["patient"])


def test_scores_from_folds_get_no_p_and_no_interval():
    results = run_table(patients(45), model(), survival(models="model"))
    inference = "_low$|_high$|^logrank_p|^p$|^p_|chi"
    summary = results["survival/summary"]
    assert list(summary["descriptive"]) == [True, False] and summary["c_index"].notna().all()
    assert summary.filter(regex=inference).notna().sum(axis=1).tolist() == [0, 7]
    for name in ("added_value", "comparisons"):
        assert results[f"survival/{name}"].filter(regex=inference).iloc[0].count() == 0


def with_a_bad_site():
    table = patients(300).assign(cohort=np.repeat(["A", "B"], 150))
    table.loc[table["site"] == "a", "months"] /= 10
    table.loc[table["site"] == "a", "recurred"] = 1
    noise = np.random.default_rng(1).normal(size=300)
    return table.assign(scanner=2 * (table["site"] == "a") + noise)


def test_a_score_that_only_knows_the_site_predicts_nothing_unless_sites_are_pooled():
    holdout = {"holdout": {"column": "cohort", "test": "B"}}
    analyses = [
        model(feature_sets={"scanner": "scanner"}, validation=holdout),
        survival(models="model"),
        survival(models="model", by_site=False, **{"as": "pooled"}),
    ]
    results = run_table(with_a_bad_site(), *analyses)
    for name, finds in (("survival", False), ("pooled", True)):
        row = results[f"{name}/summary"].iloc[0]
        ps = row["logrank_p"], results[f"{name}/added_value"]["p"][0]
        found = *(p < 0.05 for p in ps), row["c_index_low"] > 0.5, row["hazard_ratio_low"] > 1
        assert found == (finds,) * 4
    assert any("also compare sites" in text for text in results.warnings)


def test_curves_of_fixed_groups_do_not_compare_sites():
    gaps = []
    for by_site in (True, False):
        settings = {"columns": "scanner", "thresholds": {"scanner": 0.7}, "by_site": by_site}
        curves = run_table(with_a_bad_site(), survival(risk_scores=[], **settings))[
            "survival/curves"
        ]
        gaps.append(np.ptp(curves.query("time < 12").groupby("group")["survival"].last()))
    assert gaps[0] < 0.1 and gaps[1] > 0.3


def test_neither_an_extreme_score_nor_a_sites_offset_changes_a_result():
    table = patients()
    changed = table.assign(image_score=table["image_score"] + 50 * (table["site"] == "c"))
    changed.loc[table.query("site == 'b'")["image_score"].idxmax(), "image_score"] = 5000
    analyses = model(validation=HOLDOUT, classifiers="lda"), survival(models="model")
    before, after = (run_table(each, *analyses) for each in (table, changed))
    for name in ("survival/summary", "survival/added_value", "survival/curves"):
        pd.testing.assert_frame_equal(before[name], after[name])


def test_one_extreme_published_score_does_not_set_the_hazard_ratio():
    table = patients().assign(psa=lambda t: np.log(t["psa"]))
    extreme = table.assign(psa=table["psa"].mask(table["psa"] == table["psa"].max(), 5000))
    ratios = []
    for each in (table, extreme):
        each.to_csv("table.csv", index=False)
        spec = {"cohort": {"table": "table.csv"}, "plugins": [write("risk.py", RISK)]}
        results = glandwise.run(spec | {"analyses": [survival(risk_scores="psa_alone")]}, **QUIET)
        ratios.append(results["survival/summary"]["hazard_ratio_per_sd"][0])
    assert ratios[1] == pytest.approx(ratios[0], rel=0.15) and ratios[0] > 1.5


def test_a_column_and_a_feature_are_predictors_with_a_p():
    table = patients(300).rename(columns={"image_score": "shape.roundness"})
    results = run_table(table, survival(columns=["shape.roundness", "noise", "psa"]), out="out")
    summary = results["survival/summary"].set_index("predictor")
    assert list(summary["logrank_p"] < 0.01) == [True, False, True, True]
    assert summary["c_index"]["psa"] == pytest.approx(summary["c_index"]["kattan"], abs=0.01)
    assert list(results["survival/added_value"]["p"] < 0.01) == [True, False, False]


def test_an_effect_that_fades_is_given_for_early_and_late_times():
    table = patients(500).assign(recurred=1)
    early, late = np.random.default_rng(1).uniform([0, 10], [10, 90], (500, 2)).T
    table["months"] = np.where(table["noise"] + table["image_score"] > 0, early, late)
    results = run_table(table, survival(risk_scores=[], columns="noise"))
    assert results["survival/summary"]["proportional_hazards_p"][0] < 0.01
    assert "For noise, the hazard ratio changes over time" in results.warnings[0]
    first, second = map(float, re.findall(r"([\d.]+) (?:up to|after)", results.findings[-1]))
    assert first > 1.5 > second


def test_a_model_of_other_classes_must_say_which_is_worse():
    table = patients(45).assign(grade=lambda t: np.where(t["recurred"], "poor", "good"))
    grades = {"target": "grade", "classes": ["poor", "good"]}
    assert "`worse: poor`" in problems(run_table, table, model(**grades), survival(models="model"))
    told = run_table(table, model(**grades, worse="poor"), survival(models="model"))
    event = {"column": "grade", "is": "poor"}
    implied = run_table(table, model(**grades), survival(models="model", event=event))
    pd.testing.assert_frame_equal(told["survival/summary"], implied["survival/summary"])
    assert told["survival/summary"]["c_index"][0] > 0.6


def test_a_psa_from_after_surgery_gives_a_warning():
    table = patients(30).assign(psa=lambda t: t["psa"] / 100)
    warnings = run_table(table, model(risk_scores="kattan"), survival()).warnings
    assert sum("typical after surgery" in text for text in warnings) == 2


def test_scores_that_lack_the_same_inputs_share_a_note():
    table = patients(20)
    table.loc[0, "psa"] = np.nan
    notes = run_table(table, survival(risk_scores=["kattan", "capra_s"])).notes
    assert ["kattan, capra_s: No score" in note for note in notes if "`psa`" in note] == [True]


def test_predictors_share_their_patients_and_the_others_are_named():
    table = patients(45)
    table.loc[:14, "psa"], table.loc[44, "months"] = np.nan, np.nan
    results = run_table(table, model(), survival(models="model"))
    summary = results["survival/summary"]
    assert (list(summary["n"]), list(summary["n_scored"])) == ([29, 29], [44, 29])
    reasons = results["survival/patients"]["reason"]
    assert list(reasons) == ["no score from kattan"] * 15 + [""] * 29 + ["no follow-up"]
    assert "leave 29 of 44 patients" in " ".join(results.warnings)


def test_groups_come_from_the_median_or_a_threshold_and_never_from_outcomes():
    table = patients(60)
    for settings in ({}, {"thresholds": {"kattan": 0.07}}):
        risks = run_table(table, survival(**settings, where={"site": "a"}))["survival/risks"]
        cut = 0.07 if settings else risks["risk"].median()
        assert len(risks) == 20
        assert list(risks["group"] == "high") == list(risks["risk"] > cut)


def test_each_variant_has_its_rows_whatever_the_order_of_the_table():
    one = patients(45).assign(segmenter="good")
    table = pd.concat([one, one.assign(segmenter="bad", image_score=one["noise"])])
    summary, backwards = (
        run_table(rows, model(), survival(models="model"))["survival/summary"]
        .set_index(["predictor", "segmenter"])
        .sort_index()
        for rows in (table, table[::-1])
    )
    pd.testing.assert_frame_equal(summary, backwards)
    c_index = summary["c_index"]
    assert c_index["model", "good"] > c_index["model", "bad"]
    assert c_index["kattan", "good"] == c_index["kattan", "bad"]


@pytest.mark.parametrize(
    ("changes", "undefined", "said"),
    [
        ({"recurred": 0}, ["logrank_p", "hazard_ratio", "c_index"], "with 0 events"),
        ({"psa": 5}, ["logrank_p", "hazard_ratio"], "all patients are in the group 'low'"),
        ({"recurred": lambda t: 1 * (t["psa"] > t["psa"].median())}, ["hazard_ratio"], "separated"),
        ({"psa": "NA"}, ["logrank_p", "hazard_ratio", "c_index"], "No predictor could be"),
    ],
)
def test_what_cannot_be_estimated_is_empty_and_explained(changes, undefined, said):
    results = run_table(patients(30).assign(**changes), survival(), out="out")
    row = results["survival/summary"].loc[0, ["logrank_p", "hazard_ratio", "c_index"]]
    assert list(row.index[row.isna()]) == undefined
    assert said in " ".join(results.findings + results.notes)


@pytest.mark.parametrize(
    ("column", "named"), [("months", "'months'"), ("psa", "the score of kattan")]
)
def test_regions_of_a_patient_must_agree(column, named):
    table = patients(9)
    other = table[:1].assign(id="other", **{column: 33})
    message = problems(run_table, pd.concat([table, other]), survival())
    assert f"{named} differs between the regions of a patient: p000" in message


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"risk_scores": []}, "give `models`, `risk_scores` or `columns`"),
        ({"columns": "nois"}, "Did you mean 'noise'"),
        ({"columns": "months"}, "is the outcome"),
        ({"thresholds": {"katan": 0.5}}, "Did you mean 'kattan'"),
        ({"models": "absent"}, "no analysis 'absent'"),
        ({"models": "stability"}, "fits no models"),
        ({"event": "gleason_primary"}, "Say which value is the event"),
        ({"time": "recurred"}, "are both 'recurred'"),
    ],
)
def test_a_wrong_spec_is_refused(changes, said):
    others = ["stability"] * (changes.get("models") == "stability")
    assert said in problems(run_table, patients(9), *others, survival(**changes))


def test_the_figure_counts_those_at_risk():
    results = run_table(patients(60), survival())
    figure, risks = curves_figure(results["survival/curves"], "months"), results["survival/risks"]
    [axes] = figure.axes
    shown = [int(note.get_text()) for note in axes.texts if note.get_text().isdigit()]
    assert shown == [
        np.sum((risks["group"] == group) & (risks["time"] >= tick))
        for group in ("low", "high")
        for tick in axes.get_xticks()
    ]
