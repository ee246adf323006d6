import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from glandwise import Instability, StabilityMetric
from glandwise.evaluation import (
    Samples,
    adjust_by_holm,
    auc,
    count_wins,
    score_instability,
    stratified_folds,
)
from glandwise.evaluation.intervals import bootstrap_weights
from glandwise.evaluation.roc_area import weighted_auc


@pytest.mark.parametrize("seed", range(10))
def test_auc_agrees_with_scikit_learn_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    labels, scores = np.arange(40) % 3 == 0, rng.integers(0, 8, 40).astype(float)
    weights = rng.integers(0, 4, (3, 40)).astype(float)
    assert auc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))
    expected = [roc_auc_score(labels, scores, sample_weight=row) for row in weights]
    assert weighted_auc(labels, scores, weights) == pytest.approx(expected)


def test_wins_are_those_of_comparing_every_pair_of_rows():
    rng = np.random.default_rng(0)
    matrix, groups = rng.integers(0, 6, (30, 2)).astype(float), rng.integers(0, 3, 30)
    matrix[::7, 1], weights = np.nan, rng.integers(0, 3, (2, 30))
    found = count_wins(matrix, groups, weights, count=4)
    for column, values in enumerate(matrix.T):
        points = (values[:, None] > values) + (values[:, None] == values) / 2
        for pair, (later, earlier) in enumerate([(1, 0), (2, 0), (2, 1)]):
            expected = [
                (w * (groups == later)) @ points @ (w * (groups == earlier)) for w in weights
            ]
            assert found.wins[column, pair].tolist() == expected
        runs = np.unique(values[~np.isnan(values)], return_counts=True)[1]
        assert found.ties[column] == np.sum(runs**3 - runs)
    assert np.isnan(found.aucs[:, 3:]).all() and not np.isnan(found.aucs[:, :3]).any()
    for wrong, message in [(groups[1:], "same number of rows"), (groups, "from 0 to 1")]:
        with pytest.raises(ValueError, match=message):
            count_wins(matrix, wrong)


def test_averaging_instability_skips_a_class_without_a_score_but_not_an_infinite_one():
    class FirstRow(StabilityMetric):
        name = "first_row"

        def score(self, matrix, sites, seed):
            return Instability(matrix[0])

    matrix, names = np.array([[0.1, 0.1, 0.1], [0.3, np.nan, np.inf]]), np.array(["a", "b"])
    samples = Samples(matrix, names, names, names, names, np.ones(2))
    assert score_instability(FirstRow(), samples, 0).values == pytest.approx([0.2, 0.1, np.inf])


def test_one_class_has_no_auc():
    assert np.isnan([auc(np.full(3, label), np.arange(3.0)) for label in (True, False)]).all()


def test_labels_may_be_zeros_and_ones():
    labels, scores = np.array([0, 0, 1, 0, 1]), np.arange(5.0)
    assert auc(labels, scores) == pytest.approx(5 / 6)
    with pytest.raises(ValueError, match="0 and 1"):
        auc(labels + 3, scores)


def test_a_missing_score_gives_no_auc():
    labels, scores = np.arange(4) > 1, np.array([2, 1, 0, np.nan])
    assert np.isnan(auc(labels, scores))


@pytest.mark.parametrize("seed", range(10))
def test_folds_keep_patients_whole_and_classes_even(seed):
    rng = np.random.default_rng(seed)
    labels, groups = rng.random(50) < 0.3, rng.integers(0, 20, 50)
    for folds in stratified_folds(labels, groups, 3, 5, seed):
        assert all(len(set(folds[groups == group])) == 1 for group in groups)
    for folds in stratified_folds(labels, np.arange(50), 3, 5, seed):
        assert all(np.ptp(np.bincount(folds[side], minlength=3)) <= 1 for side in (labels, ~labels))


def test_the_bootstrap_has_the_spread_of_delong_and_knows_patients():
    rng = np.random.default_rng(0)
    labels = np.arange(200) < 80
    scores = labels + rng.normal(size=200)
    wins = scores[labels, None] > scores[~labels]
    expected = np.sqrt(wins.mean(1).var(ddof=1) / 80 + wins.mean(0).var(ddof=1) / 120)
    for copies in (1, 4):  # more regions of the same patients tell nothing new
        rows = np.repeat(np.arange(200), copies)
        draws = weighted_auc(labels[rows], scores[rows], bootstrap_weights(labels[rows], rows, rng))
        assert draws.std() == pytest.approx(expected, rel=0.07)


def test_holm():
    adjusted = adjust_by_holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.6])


@pytest.mark.parametrize(
    ("how", "areas", "expected"),
    [
        ("largest", [1, 5, 2, 1], [2, 7, 9]),
        ("mean", [1, 5, 2, 1], [1.5, 7, 9]),
        ("largest", [np.nan] * 4, [1.5, 7, 9]),
    ],
)
def test_one_row_for_each_patient_and_class(how, areas, expected):
    texts = (np.array(list(each)) for each in ("wxyz", "pppq", "ssss", "aaba"))
    samples = Samples(np.array([[1.0], [2], [7], [9]]), *texts, np.array(areas, float))
    assert samples.per_patient(how).matrix[:, 0].tolist() == expected
