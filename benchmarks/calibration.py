"""How often classification's tests reject and its intervals cover, on simulated patients.

Usage: python benchmarks/calibration.py [STUDIES] [SEED] [SCHEME ...]

Two feature sets are drawn alike, so neither is better, except in the scenes that measure power.
The truth of a measure is its mean over all studies, each of which has new patients and new sites.
A holdout tests one fitted model, so there the truth is that model's. To be quick, LDA is fitted
here in numpy.
"""

import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import rankdata

from glandwise.evaluation import stratified_folds, uncertainty
from glandwise.evaluation.intervals import estimate_over_folds

SCHEMES = {"3 x 1": (3, 1), "3 x 5": (3, 5), "10 x 1": (10, 1), "holdout": None, "sites": None}
MEASURES = "auc", "accuracy", "sensitivity"


class Scene(NamedTuple):
    effect: float
    """The distance between the classes in each of four features, in sd."""
    gain: float = 0
    """What the first set has more."""
    features: int = 4
    sites: int = 4
    patients: int = 24
    """At each site."""
    one_in: int = 2
    """How rare the positive class is."""
    regions: int = 1
    """Of each patient. Half of a feature's variance is the patient's."""
    site_spread: float = 0
    """The sd of a set's effect over sites."""


SCENES = {
    "no signal": Scene(0),
    "no signal, 3 regions a patient": Scene(0, patients=12, regions=3),
    "signal": Scene(0.6),
    "signal, 12 positives": Scene(0.6, one_in=8),
    "signal among 40 features": Scene(0.6, features=40, patients=50),
    "power": Scene(0.3, gain=0.3, patients=50),
    "signal that differs by site": Scene(0.6, patients=50, site_spread=0.3),
    "signal at random by site": Scene(0, patients=50, site_spread=0.3),
    "no signal, 12 small sites": Scene(0, sites=12, patients=6),
}
OF_SITES = [name for name, scene in SCENES.items() if scene.site_spread or scene.sites > 4]


def simulate(scene, effect, patient, rng):
    site, sick = patient // scene.patients, patient % scene.one_in == 0
    own, shared = rng.normal(size=(2, len(patient), scene.features)) / np.sqrt(2)
    effects = rng.normal(effect, scene.site_spread, scene.sites)
    return own + shared[patient] + np.outer(sick * effects[site], np.arange(scene.features) < 4)


def fit_lda(matrix, sick):
    means = np.array([matrix[~sick].mean(axis=0), matrix[sick].mean(axis=0)])
    centred = matrix - means[sick.astype(int)]
    slopes = np.linalg.solve(centred.T @ centred / len(sick), means[1] - means[0])
    return slopes, np.log(sick.sum() / (~sick).sum()) - means.mean(axis=0) @ slopes


def true_measures(scene, effect, slopes, offset):
    distance, offset = np.array([effect * slopes[:4].sum(), offset]) / np.linalg.norm(slopes)
    sensitivity, share = ndtr(distance + offset), 1 / scene.one_in
    return ndtr(distance / 2**0.5), share * sensitivity + (1 - share) * ndtr(-offset), sensitivity


def validate(matrix, sick, patient, tests, probes):
    """Each measure in each fold, the ranks of the probes, and the last model."""
    measured, probed = [], []
    for test in tests:
        slopes, offset = fit_lda(matrix[~test], sick[~test])
        scores, labels = matrix[test] @ slopes + offset, sick[test]
        groups, right = np.unique_inverse(patient[test])[1], 1.0 * ((scores > 0) == labels)
        shares = (uncertainty.measure_share(right, r, groups) for r in (labels | ~labels, labels))
        measured.append([uncertainty.measure_auc(labels, scores, groups), *shares])
        probed.append(probes @ slopes)
    return list(zip(*measured, strict=True)), rankdata(probed, axis=1), (slopes, offset)


def one_study(scene, scheme, rng):
    patient = np.repeat(np.arange(scene.sites * scene.patients), scene.regions)
    site, sick = patient // scene.patients, patient % scene.one_in == 0
    tests, repeats = [site == each for each in range(scene.sites)], [0] * scene.sites
    if scheme == "holdout":
        tests, repeats = [site < 2], [0]
    elif sizes := SCHEMES[scheme]:
        dealt = stratified_folds(sick, patient, *sizes, rng.integers(2**31))
        tests = [row == fold for row in dealt for fold in range(sizes[0])]
        repeats = np.arange(len(tests)) // sizes[0]

    def estimate(measured, ranks, measure):
        patients = len(set(patient if measure == 1 else patient[sick]))
        noise = uncertainty.noise_share(ranks, repeats)
        if sizes := SCHEMES[scheme]:
            return uncertainty.of_cross_validation(measured, sizes[0], patients, noise), patients
        return uncertainty.of_held_out_sites(measured, patients, noise), patients

    def published(measured):
        values = np.array([fold.value for fold in measured])
        if scheme == "holdout":
            return replace(uncertainty.of_holdout(measured[0], 0), freedom=np.inf)
        sizes = SCHEMES[scheme]
        return estimate_over_folds(values, sizes[0]) if sizes else uncertainty.paired_t(values)

    effects = scene.effect + scene.gain, scene.effect
    sets = [simulate(scene, effect, patient, rng) for effect in effects]
    probes = np.hsplit(uncertainty.make_probes(np.hstack(sets), site, rng.integers(2**31)), 2)
    (own, ranks, model), (other, other_ranks, other_model) = (
        validate(matrix, sick, patient, tests, rows)
        for matrix, rows in zip(sets, probes, strict=True)
    )
    row = {}
    for measure, name in enumerate(MEASURES):
        found, patients = estimate(own[measure], ranks, measure)
        row[f"{name}_low"], row[f"{name}_high"] = found.interval(patients)
        true = true_measures(scene, effects[0], *model)[measure]
        row[name] = true if scheme == "holdout" else found.value
        if name != "sensitivity":
            changes = [a - b for a, b in zip(own[measure], other[measure], strict=True)]
            if scheme == "holdout" and not scene.gain:  # two fitted models truly differ a little
                gap = true - true_measures(scene, effects[1], *other_model)[measure]
                changes = [replace(each, value=each.value - gap) for each in changes]
            row[f"{name} p"] = estimate(changes, ranks - other_ranks, measure)[0].p()
            row[f"{name} published p"] = published(changes).p()
    return row


def rates(studies, scheme):
    width = (studies["auc_high"] - studies["auc_low"]).mean()
    row = {"true auc": studies["auc"].mean(), "width": width}
    for name in MEASURES:
        truth = studies[name] if scheme == "holdout" else studies[name].mean()
        covers = (studies[f"{name}_low"] <= truth) & (truth <= studies[f"{name}_high"])
        row[f"covers {name}"] = covers.mean()
    return row | dict((studies.filter(like=" p") < 0.05).mean())


def main(studies=1000, seed=0, *schemes):
    rng = np.random.default_rng(int(seed))
    for scheme in schemes or SCHEMES:
        rows = {
            name: rates(
                pd.DataFrame([one_study(scene, scheme, rng) for _ in range(int(studies))]), scheme
            )
            for name, scene in SCENES.items()
            if scheme == "sites" or name not in OF_SITES
        }
        print(f"\n{scheme}\n{pd.DataFrame(rows).T.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
