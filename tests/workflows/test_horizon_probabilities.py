import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glandwise
from studies import QUIET, run_table

pytestmark = pytest.mark.usefixtures("here")

TARGET = {"event": "recurred", "time": "months", "horizon": 60}


def patients(size=2000):
    """The site with fewer events also has the shorter follow-up."""
    rng = np.random.default_rng(0)
    marker, brief = rng.normal(size=size), np.arange(size) % 2 == 0
    rate = np.exp(0.7 * marker - brief) / 170
    time, end = rng.exponential(1 / rate), rng.uniform(0, np.where(brief, 80, 200))
    table = pd.DataFrame({"patient": [f"p{n}" for n in range(size)], "image.marker": marker})
    table = table.assign(site=np.where(brief, "a", "b"), months=np.ceil(np.minimum(time, end)))
    table = table.assign(recurred=1 * (time <= end), sick=time <= 60)
    return table, np.mean(1 - np.exp(-60 * rate))


def classify(table, **changes):
    validation = {"cross_validation": {"folds": 3, "repeats": 1}}
    settings = {"target": TARGET, "classes": [0, 1], "validation": validation} | changes
    settings["feature_sets"] = {"image": "image.*"}
    return run_table(table, {"classification": settings}, out="out")


def all_predictions(results):
    return pd.concat(results[f"classification/{n}predictions"] for n in ("", "censored_"))


@pytest.mark.parametrize(("classifier", "classes"), [("logistic", [0, 1]), ("lda", [1, 0])])
def test_probabilities_give_the_true_risk_in_folds_calibration_and_predict(classifier, classes):
    table, risk = patients()
    truth = risk if classes[1] else 1 - risk
    results = classify(table, classifiers=classifier, classes=classes, final={})
    rows, calibration = all_predictions(results), results["classification/calibration"]
    assert abs((results["classification/predictions"]["label"] == "1").mean() - risk) > 0.08
    assert rows["probability"].mean() == pytest.approx(truth, abs=0.02)
    assert ((rows["probability"] > 0.5) == (rows["prediction"] == str(classes[1]))).all()
    assert calibration["observed"].mean() == pytest.approx(truth, abs=0.02)
    right = rows.merge(table, on="patient").eval("(prediction == '1') == sick")
    assert results["classification/summary"]["accuracy"][0] == pytest.approx(right.mean(), abs=0.02)
    scores = glandwise.predict("out/classification/model.glandwise", "table.csv", **QUIET)[
        "predictions"
    ]
    assert scores["probability"].mean() == pytest.approx(truth, abs=0.02)


def test_the_observed_share_is_kaplan_and_meiers():
    table = patients(500)[0].assign(site="a")
    results = classify(table)
    rows = all_predictions(results).merge(table, on="patient")
    expected = []
    for _, own in rows.groupby(pd.qcut(rows["probability"], 5)):
        times = stats.CensoredData.right_censored(own["months"], own["recurred"] == 0)
        expected.append(stats.ecdf(times).cdf.evaluate(60).item())
    assert list(results["classification/calibration"]["observed"]) == pytest.approx(expected)


def test_the_follow_up_of_test_patients_changes_no_probability():
    table, holdout = patients(300)[0], {"holdout": {"column": "site", "test": "b"}}
    changed = table.assign(months=table["months"].where(table["site"] == "a", table["months"] / 2))
    before, after = (
        all_predictions(classify(each, validation=holdout)).set_index("patient")["probability"]
        for each in (table, changed)
    )
    pd.testing.assert_series_equal(before.sort_index(), after.sort_index())
