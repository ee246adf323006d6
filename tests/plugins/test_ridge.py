from types import SimpleNamespace

import numpy as np
import pytest
import skops.io
from scipy import stats
from scipy.special import expit
from sklearn import linear_model
from sklearn.metrics import cohen_kappa_score, log_loss, roc_auc_score
from statsmodels.duration.hazard_regression import PHReg

from glandwise import InputError
from glandwise_plugins.analyses.survival_model.analysis import Cox
from glandwise_plugins.analyses.survival_model.cox import RidgeCox, RiskSets
from glandwise_plugins.classifiers.family_weights import weigh_families
from glandwise_plugins.classifiers.least_squares import Regression
from glandwise_plugins.classifiers.normal_equations import ByFeatures, ByRows
from glandwise_plugins.classifiers.normal_scores import NormalScores
from glandwise_plugins.classifiers.ridge import Ridge
from glandwise_plugins.classifiers.ridge_model import RidgeModel
from glandwise_plugins.classifiers.training_rows import SITE_WORTH, TrainingRows


def simulate(rows, features, signals=5, seed=0):
    """Skewed features, the true log odds, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=(rows, features))
    odds = 2 * normal[:, :signals].sum(axis=1) / signals**0.5
    return np.exp(normal), odds, rng.random(rows) < expit(odds)


def follow(risks, seed=0):
    """Times with many ties, and events."""
    rng = np.random.default_rng(seed)
    failure, censoring = rng.exponential(np.exp(-risks)), rng.exponential(2, len(risks))
    return np.minimum(failure, censoring).round(2) + 0.01, failure < censoring


def fit_and_score(kind, matrix, odds, labels, new, rows=slice(None), **names):
    """Scores of `new` from any of the four kinds of model, fitted to some `rows`."""
    names = {key: value[rows] for key, value in names.items()}
    names["families"] = np.arange(matrix.shape[1]) % 3
    if kind == "cox":
        time, event = follow(odds)
        return RidgeCox().fit(matrix[rows], time[rows], event[rows], **names).predict(new)
    classes = labels * 1 + (kind != "two") * (odds > np.median(odds))
    model = RidgeModel(ordered=kind == "ordered").fit(matrix[rows], classes[rows], **names)
    return model.decision_function(new)


KINDS = pytest.mark.parametrize("kind", ["two", "several", "ordered", "cox"])


@pytest.mark.parametrize(("rows", "tolerance"), [(20, 1e-12), (500, 0.03)])
def test_normal_scores_are_those_of_midranks(rows, tolerance):
    rng = np.random.default_rng(0)
    skewed, flags = rng.lognormal(size=rows), np.arange(rows) % 4 == 0
    matrix = np.column_stack([skewed, flags, np.full(rows, 7), skewed * flags])
    found = NormalScores.fit(matrix).transform(matrix)
    errors = np.abs(found - stats.norm.ppf(stats.rankdata(matrix, axis=0) / (rows + 1)))
    assert errors.mean(axis=0).max() < tolerance and errors[:, 1:3].max() < 1e-12


def test_new_values_are_interpolated_and_stay_near_the_training_scores():
    matrix = simulate(300, 4, 1)[0].round(1)
    fitted, new = NormalScores.fit(matrix[:100]), np.vstack([matrix, [-1e300, 1e300, 0, 1]])
    expected = [np.interp(*parts) for parts in zip(new.T, fitted.knots, fitted.scores, strict=True)]
    lowest, highest = matrix[:100].min(axis=0), matrix[:100].max(axis=0)
    beyond = (new - new.clip(lowest, highest)) / (highest - lowest)
    expected = np.transpose(expected) + 2 * beyond / (0.5 + np.abs(beyond))
    np.testing.assert_allclose(fitted.transform(new), expected, atol=1e-12)


@pytest.mark.parametrize("features", [8, 150])
def test_at_a_fixed_penalty_it_is_scikit_learns_ridge(features):
    matrix, _, labels = simulate(60, features)
    own = RidgeModel(penalty=0.7, adaptive=False).fit(matrix, labels)
    scores = own.normal_scores_.transform(matrix)
    peer = linear_model.Ridge(0.7 * scores.var(axis=0).sum()).fit(scores, labels)
    slope = own.coef_[0] / peer.coef_[0]  # the calibration
    assert slope > 0
    np.testing.assert_allclose(own.coef_, slope * peer.coef_, rtol=1e-8)


def test_sites_are_random_effects_and_patients_are_weights():
    rng = np.random.default_rng(0)
    sites, patients = np.repeat([0, 1, 2], [40, 14, 6]), np.sort(rng.integers(0, 45, 60))
    scores, targets = rng.normal(size=(60, 4)) + sites[:, None], rng.normal(size=(60, 1))
    rows = TrainingRows.of(60, patients, sites)
    problem = Regression.of(scores, targets, rows, None, adaptive=True)
    noise = np.diag(np.bincount(patients)[patients]) + (sites[:, None] == sites) / SITE_WORTH
    design = np.column_stack([scores, np.ones(60)])
    penalties = np.diag([*(3 / problem.prepare()[2] ** 2), 0])
    weighted = np.linalg.solve(noise, design).T
    expected = np.linalg.solve(weighted @ design + penalties, weighted @ targets)
    np.testing.assert_allclose(problem.solve(np.array([3.0]))[0], expected[:4])


def test_cox_at_a_fixed_penalty_is_the_optimum_of_statsmodels_likelihood():
    matrix, odds, _ = simulate(120, 6)
    (time, event), sites = follow(odds / 2), np.arange(120) % 3
    own = RidgeCox(penalty=2, adaptive=False).fit(matrix, time, event, sites=sites)
    scores = own.normal_scores_.transform(matrix)
    peer = PHReg(time, scores, event * 1, strata=sites, ties="breslow")
    variance = np.sum(TrainingRows.of(120, sites=sites).centre(scores) ** 2) / 120
    penalty, expected = 2 * event.mean() * variance, np.zeros(6)
    for _ in range(10):
        gradient = peer.score(expected) - penalty * expected
        expected -= np.linalg.solve(peer.hessian(expected) - penalty * np.eye(6), gradient)
    np.testing.assert_allclose(own.coef_ / own.slope_, expected, atol=1e-6)
    free = RidgeCox(penalty=1e-9).fit(matrix, time, event, sites=sites)
    np.testing.assert_allclose(free.coef_ / free.slope_, peer.fit().params, atol=1e-5)
    likelihood = RiskSets(time, event, np.ones(120), sites).evaluate(scores @ expected)[0]
    assert likelihood == pytest.approx(peer.loglike(expected))


def test_probabilities_are_calibrated_and_contributions_add_up():
    matrix, odds, labels = simulate(3300, 200)
    model, new = RidgeModel().fit(matrix[:300], labels[:300]), matrix[300:]
    scores = model.decision_function(new)
    check = linear_model.LogisticRegression().fit(scores[:, None], labels[300:])
    assert 0.75 < check.coef_[0, 0] < 1.3 and abs(check.intercept_[0]) < 0.3
    assert np.corrcoef(scores, odds[300:])[0, 1] > 0.8
    np.testing.assert_allclose(model.predict_proba(new)[:, 1], expit(scores))
    np.testing.assert_array_equal(model.predict(new), scores > 0)
    np.testing.assert_allclose(model.contributions(new).sum(axis=1) + model.intercept_, scores)


def test_cox_gives_log_hazards_of_the_right_size():
    slopes = []
    for seed in range(8):  # one cohort's slope has an sd of about 0.15
        matrix, odds, _ = simulate(1300, 100, seed=seed)
        model = RidgeCox().fit(matrix[:300], *follow(odds[:300] / 2, seed + 99))
        line = stats.linregress(model.predict(matrix[300:]), odds[300:] / 2)
        assert line.rvalue > 0.8
        slopes.append(line.slope)
    assert np.mean(slopes) == pytest.approx(1, abs=0.12)
    assert set(np.argsort(-np.abs(model.contributions(matrix)).mean(axis=0))[:5]) == set(range(5))


@pytest.mark.parametrize("ordered", [False, True])
def test_several_classes_on_a_line_are_all_found(ordered):
    matrix, odds, _ = simulate(900, 12, signals=1)
    grades = np.digitize(odds + np.random.default_rng(1).normal(0, 0.3, 900), [-1.4, 0, 1.4])
    fold = SimpleNamespace(patients=None, sites=None, families=None, seed=0, ordered=ordered)
    model, new = Ridge().fit(matrix[:300], grades[:300], fold), matrix[300:]
    assert model.ordered == ordered and set(model.predict(new)) == {0, 1, 2, 3}
    assert cohen_kappa_score(grades[300:], model.predict(new), weights="quadratic") > 0.88
    assert log_loss(grades[300:], model.predict_proba(new)) < 0.6
    parts = model.contributions(new)
    assert parts.shape == (600, 12, 4)
    np.testing.assert_allclose(parts.sum(axis=1) + model.intercept_, model.decision_function(new))


def test_the_penalty_follows_the_noise():
    matrix, _, labels = simulate(400, 40, signals=40)
    rng = np.random.default_rng(0)
    tangled = np.log(matrix) + 3 * rng.normal(size=(400, 1))  # the signal lies in small directions
    clear = np.log(matrix[:, :20]).sum(axis=1) > np.log(matrix[:, 20:]).sum(axis=1)
    assert RidgeModel().fit(tangled, clear).penalty_ < 0.5
    assert RidgeModel().fit(tangled, rng.permutation(labels)).penalty_ > 0.5


def test_a_family_of_noise_does_not_dilute_a_strong_one():
    matrix, _, labels = simulate(1200, 800, signals=10)
    families, areas = np.arange(800) < 10, []
    for adaptive, names in [(False, None), (True, None), (True, families)]:
        model = RidgeModel(adaptive=adaptive).fit(matrix[:200], labels[:200], families=names)
        areas.append(roc_auc_score(labels[200:], model.decision_function(matrix[200:])))
    assert areas[0] + 0.02 < areas[1] < areas[2] - 0.04


def test_a_family_that_only_repeats_a_better_one_counts_little():
    matrix, odds, labels = simulate(1200, 10, signals=10)
    rng = np.random.default_rng(1)
    echoes = (odds + rng.normal(0, 3, 1200))[:, None] + rng.normal(0, 2, (1200, 300))
    matrix, errors = np.hstack([matrix, echoes]), []
    for names in (None, np.arange(310) < 10):
        model = RidgeModel().fit(matrix[:200], labels[:200], families=names)
        errors.append(1 - np.corrcoef(odds[200:], model.decision_function(matrix[200:]))[0, 1] ** 2)
    assert errors[1] < errors[0] / 2


@pytest.mark.parametrize("form", [ByRows, ByFeatures])
@pytest.mark.parametrize("shape", [(20, 30), (21, 7), (1, 3)])
def test_both_forms_of_the_equations_agree_with_plain_algebra(form, shape):
    rng = np.random.default_rng(0)
    design, targets = rng.normal(size=shape), rng.normal(size=(shape[0], 2))
    families, weights = np.arange(shape[1]) % 3, np.array([0.5, 1, 4])
    scaled = design * np.sqrt(weights[families])
    inverses = [np.linalg.inv(scaled.T @ scaled + each * np.eye(shape[1])) for each in (2, 5)]
    expected = [inverse @ scaled.T @ targets for inverse in inverses]
    equations = form(design, targets, families)
    np.testing.assert_allclose(equations.solve(weights, np.array([2.0, 5])), np.hstack(expected))
    parts = np.sum(expected[0] ** 2, axis=1), np.diag(inverses[0] @ scaled.T @ scaled)
    by_family = [np.bincount(families, part) for part in parts]
    np.testing.assert_allclose(equations.measure_families(weights, 2), by_family)


def test_families_weigh_the_same_with_more_rows_than_features():
    rng = np.random.default_rng(0)
    design, families = rng.normal(size=(20, 30)) / 5, np.arange(30) % 3
    targets = design[:, [0, 3]] + rng.normal(size=(20, 2)) / 20
    sizes = np.bincount(families, np.sum(design**2, axis=0))
    wide = weigh_families(ByRows(design, targets, families), sizes, 2)
    tall = weigh_families(ByFeatures(design, targets, families), sizes, 2)
    np.testing.assert_allclose(wide, tall)
    assert wide[0] > 2 * wide[1:].max()


def test_a_feature_that_only_marks_the_site_counts_little():
    rng = np.random.default_rng(0)
    sites = np.arange(600) % 2
    labels = rng.random(600) < 0.2 + 0.6 * sites
    matrix = rng.normal(size=(600, 2)) + np.column_stack([labels, 3 * sites])
    blind, aware = (RidgeModel().fit(matrix, labels, sites=each).coef_ for each in (None, sites))
    assert blind[1] > blind[0] and abs(aware[1]) < aware[0] / 2


@pytest.mark.parametrize("kind", ["two", "cox"])
def test_many_tiles_of_a_patient_do_not_pass_for_evidence(kind):
    tiles, spreads = np.repeat(np.arange(40), 12), []
    for seed in range(5):
        matrix = simulate(240, 60, seed=seed)[0]
        table = (
            matrix[:40],
            *simulate(40, 5, seed=seed + 50)[1:],
            matrix[40:],
        )  # an unrelated outcome
        tiled = fit_and_score(kind, *table, tiles, patients=np.arange(40))
        spreads.append([tiled.std(), fit_and_score(kind, *table).std()])
    assert np.ptp(np.mean(spreads, axis=0)) < 0.1 and np.max(spreads) < 1
    assert fit_and_score(kind, *table, tiles).std() > 5  # each tile passes for a patient


@pytest.mark.parametrize(
    "site_of", [lambda p, rows: p % 7, lambda p, rows: rows % 7, lambda p, r: p < 3]
)
def test_inner_folds_keep_patients_whole(site_of):
    rng = np.random.default_rng(0)
    patients = rng.integers(0, 50, 200)
    rows = TrainingRows.of(200, patients, site_of(patients, np.arange(200)))
    folds = rows.inner_folds(rng.normal(size=(200, 3)), patients % 2)
    assert len(folds) == 5 and (np.sum(folds, axis=0) == 1).all()
    assert not any(set(patients[test]) & set(patients[~test]) for test in folds)


def test_inner_folds_are_whole_sites_unless_a_class_is_at_one_site():
    sites, scores = np.arange(90) % 3, np.random.default_rng(0).normal(size=(90, 2))
    rows = TrainingRows.of(90, sites=sites)
    for labels, expected in [(np.arange(90) % 2, [1] * 3), (1 * (sites == 0), [3] * 5)]:
        assert [len(set(sites[test])) for test in rows.inner_folds(scores, labels)] == expected


@KINDS
@pytest.mark.parametrize("sites", [1, 6])
def test_the_order_of_rows_and_the_names_of_patients_change_nothing(kind, sites):
    table, rng = simulate(90, 120), np.random.default_rng(0)
    patients = rng.integers(0, 60, 90)
    one, other = (
        fit_and_score(kind, *table, table[0], rows, patients=names, sites=patients % sites)
        for rows, names in [(np.arange(90), patients), (rng.permutation(90), -patients)]
    )
    np.testing.assert_allclose(one, other, atol=1e-5)


@KINDS
@pytest.mark.parametrize(("rows", "features"), [(6, 1), (6, 5000), (5000, 1)])
def test_extreme_shapes_are_fitted(kind, rows, features):
    table = simulate(rows, features, signals=1, seed=2)
    scores = fit_and_score(kind, *table, table[0])
    assert np.isfinite(scores).all() and np.ptp(scores, axis=0).max() > 0


@KINDS
def test_constant_features_give_one_score(kind):
    _, odds, labels = simulate(30, 5)
    scores = fit_and_score(kind, np.ones((30, 3)), odds, labels, np.eye(3) * 5)
    assert np.ptp(scores, axis=0).max() == 0


def test_models_are_stored_as_small_plain_arrays():
    matrix, odds, labels = simulate(80, 1500)
    classifier, cox = RidgeModel().fit(matrix, labels), RidgeCox().fit(matrix, *follow(odds))
    for model, trusted in [(classifier, Ridge.trusted_types), (cox, Cox.trusted_types)]:
        stored = skops.io.dumps(model)
        loaded = skops.io.loads(stored, trusted=list(trusted))
        assert len(stored) < 700_000
        np.testing.assert_array_equal(loaded.contributions(matrix), model.contributions(matrix))


def test_bad_input_is_refused():
    matrix, odds, labels = simulate(20, 5)
    time, event = follow(odds)
    for work, error, message in [
        (lambda: RidgeModel().fit(matrix, np.ones(20, bool)), InputError, "two classes"),
        (lambda: RidgeModel().fit(matrix * np.nan, labels), ValueError, "NaN"),
        (lambda: RidgeModel().fit(matrix, labels, sites=[1, 2]), ValueError, "20 sites"),
        (lambda: RidgeModel().fit(matrix, labels).predict(matrix[:, 1:]), ValueError, "5 features"),
        (lambda: RidgeCox().fit(matrix, time, event & False), InputError, "needs events"),
        (lambda: RidgeCox().fit(matrix, time * np.nan, event), InputError, "needs a time"),
        (lambda: RidgeCox().fit(matrix, time, event * 2), InputError, "0 or 1"),
        (lambda: RidgeCox().fit(matrix, time, event, sites=range(20)), InputError, "same site"),
    ]:
        with pytest.raises(error, match=message):
            work()
