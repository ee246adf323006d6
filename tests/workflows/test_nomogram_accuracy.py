"""A risk score gets its classes from a classifier that is trained on it alone, as in Lee."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

import glandwise
from studies import QUIET, RISK, feature_table, write

pytestmark = pytest.mark.usefixtures("here")
HOLDOUT = {"holdout": {"column": "site", "test": "a"}}


def classify(table, **options):
    table.to_csv("table.csv", index=False)
    settings = {"classes": ["benign", "cancer"], "worse": "cancer", "risk_scores": "psa_alone"}
    settings |= {"feature_sets": {"noise": "noise*"}, "classifiers": ["lda"]} | options
    spec = {"cohort": {"table": "table.csv"}, "plugins": [write("risk.py", RISK)]}
    results = glandwise.run(spec | {"analyses": [{"classification": settings}]}, **QUIET)
    return {name.rpartition("/")[2]: table for name, table in results.items()}


def of_score(table):
    return table[table["feature_set"] == "psa_alone"]


def with_psa():
    return feature_table().rename(columns={"signal": "psa"}).set_index("id", drop=False)


@pytest.mark.parametrize("classes", [["benign", "cancer"], ["cancer", "benign"]], ids=str)
def test_each_folds_classes_are_learnt_from_its_training_rows(classes):
    table, validation = with_psa(), {"cross_validation": {"repeats": 4}}
    found = classify(table, classes=classes, validation=validation, rank_sum_test=True)
    measured = of_score(found["performance"]).set_index(["repeat", "fold"])
    for split, own in of_score(found["predictions"]).groupby(["repeat", "fold"]):
        train, test = table.drop(own["region"]), table.loc[own["region"]]
        model = LinearDiscriminantAnalysis().fit(train[["psa"]], train["label"])
        assert own["prediction"].tolist() == model.predict(test[["psa"]]).tolist()
        assert measured["accuracy"][split] == pytest.approx(
            model.score(test[["psa"]], test["label"])
        )
        assert measured["auc"][split] == pytest.approx(roc_auc_score(test["label"], test["psa"]))
    repeats = found["performance"].pivot_table("accuracy", "repeat", "feature_set")
    [comparison] = found["comparisons"].itertuples()
    expected = mannwhitneyu(repeats["psa_alone"], repeats["noise"]).pvalue
    assert comparison.accuracy_p_rank_sum == pytest.approx(expected)
    assert comparison.accuracy_difference > 0.15 and comparison.accuracy_p < 0.05


def test_the_tested_outcomes_do_not_move_the_classes():
    table = with_psa()
    opposite = table["label"].map({"benign": "cancer", "cancer": "benign"})
    swapped = table.assign(label=opposite.where(table["site"] == "a", table["label"]))
    first, second = (
        of_score(classify(each, validation=HOLDOUT, classifiers=["random_forest"])["predictions"])
        for each in (table, swapped)
    )
    assert set(first["prediction"]) == {"benign", "cancer"}
    pd.testing.assert_series_equal(first["prediction"], second["prediction"])


def test_a_score_that_never_varies_in_training_has_an_auc_but_no_accuracy():
    table = with_psa()
    table["psa"] = table["psa"].where(table["site"] == "a", 4)
    [summary] = of_score(classify(table, validation=HOLDOUT)["summary"]).itertuples()
    assert summary.auc > 0.7 and np.isnan(summary.accuracy)
