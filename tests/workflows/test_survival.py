from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from glandwise_plugins.analyses.survival.figure import curves_figure
from studies import problems, run_table

pytestmark = pytest.mark.usefixtures("here")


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
    results = run_table(patients(), survival(models="model"), model(feature_sets=sets), out="out")
    summary, added = results["survival/summary"], results["survival/added_value"]
    assert list(summary["predictor"]) == ["model (image)", "model (noise)", "kattan"]
    assert list(summary["descriptive"]) == [True, True, False]
    assert list(summary["hazard_ratio_low"] > 1) == [True, False, True]
    assert list(added["p"] < 0.001) == [True, False]
    assert list(added["c_index_change_low"] > 0) == [True, False]
    assert "Kaplan-Meier curves: model (image)" in Path("out/report.html").read_text("utf-8")


def test_a_patient_has_the_mean_score_and_the_majority_class_of_their_regions():
    one = patients(45)
    moved = (
        one.assign(id=one["id"] + str(n), image_score=np.roll(one["noise"], n)) for n in (1, 2)
    )
    results = run_table(pd.concat([one, *moved]), model(), survival(models="model"))
    risks = results["survival/risks"].query("predictor == 'model'")
    regions = results["model/predictions"].groupby("patient")
    assert list(risks["risk"]) == pytest.approx(list(regions["score"].mean()))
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
    assert all(set(part["classifier"]) == {"lda", "none"} for part in parts)
    scores = pd.concat(parts).query("classifier == 'lda'").set_index("patient")["score"]
    risks = results["survival/risks"].query("predictor == 'model'").set_index("patient")["risk"]
    assert list(risks.index) == list(table.query("site == 'c'")["patient"])
    assert risks.to_dict() == pytest.approx(scores.to_dict())
    summary = results["survival/summary"]
    assert list(summary["predictor"]) == ["model", "kattan"]
    assert not summary["descriptive"].any()
    assert not results.warnings


def test_a_missing_published_score_drops_censored_patients_as_it_drops_the_others():
    table = patients()
    table.loc[::4, "psa"] = np.nan
    target = {"event": "recurred", "time": "months", "horizon": 60}
    analyses = model(target=target, risk_scores="kattan"), survival(models="model", risk_scores=[])
    risks = run_table(table, *analyses)["survival/risks"]
    assert list(risks["patient"]) == list(table.dropna()["patient"])


def test_a_score_that_only_knows_the_site_gives_a_warning():
    table = patients()
    table["site"] = np.where(table["psa"] > table["psa"].median(), "a", "b")
    table.loc[table["site"] == "a", "months"] /= 4
    table["scanner"] = 10 * (table["site"] == "a") + table["noise"]
    models = model(
        feature_sets={"image": "image_score", "scanner": "scanner"},
        validation={"cross_validation": {"repeats": 2}},
    )
    results = run_table(table, models, survival(models="model", risk_scores=[]))
    scanner = results["survival/summary"].iloc[1]
    assert scanner["c_index"] > 0.6 > scanner["c_index_within_site"]
    assert "that within sites" in results.warnings[-1]
    assert "model (scanner)" in results.warnings[-1]
    unrelated = table.assign(site=patients()["site"])
    assert not run_table(unrelated, models, survival(models="model", risk_scores=[])).warnings


def test_a_gap_between_sites_that_chance_explains_gives_no_warning():
    table = patients(36).assign(site=np.resize(list("abcdefgh"), 36))
    results = run_table(table, survival())
    row = results["survival/summary"].iloc[0]
    assert abs(row["c_index"] - row["c_index_within_site"]) > 0.05
    assert not results.warnings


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
        ({"recurred": 0}, ["logrank_p", "hazard_ratio", "c_index"], "With 0 events"),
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
        ({"risk_scores": []}, "give `models`, `risk_scores` or both"),
        ({"thresholds": {"katan": 0.5}}, "Did you mean 'kattan'"),
        ({"models": "absent"}, "no analysis 'absent'"),
        ({"models": "stability"}, "no classification"),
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
