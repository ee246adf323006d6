"""How often survival's tests reject and its intervals cover, on simulated patients.

Usage: python benchmarks/survival_calibration.py [STUDIES]

The four sites differ in their event rate, and the noise knows the site.
"""

import sys

import numpy as np
import pandas as pd

from glandwise_plugins.analyses.survival.cox import CoxFit
from glandwise_plugins.analyses.survival.predictors import Predictor
from glandwise_plugins.analyses.survival.statistics import (
    Concordance,
    FollowUp,
    balance_groups,
    kaplan_meier,
    log_rank,
)

SITES = np.array([-1, -1 / 3, 1 / 3, 1])  # each one's log hazard


def follow(log_hazard, rng):
    """Exponential times, of which about six in ten are censored."""
    site = np.arange(len(log_hazard)) % len(SITES)
    time = rng.exponential(np.exp(-log_hazard - SITES[site]))
    end = rng.uniform(0, 1.1, len(log_hazard))
    return FollowUp(np.minimum(time, end), time <= end, site)


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def as_model(scores, site):
    """The covariate and the groups that `survival` makes of a model's scores."""
    predictor = Predictor("", "", pd.Series(scores), is_model=True).on(pd.Series(site))
    return predictor.covariate, predictor.group.to_numpy(str)


def held_out_scores(features, follow_up):
    """A difference of class means, fitted without each site in turn."""
    (_, event, site), scores = follow_up, np.empty(len(features))
    for own in (site == each for each in range(len(SITES))):
        sick, well = (features[~own & side].mean(axis=0) for side in (event, ~event))
        scores[own] = features[own] @ (sick - well)
    return scores


def one_study(patients, true_c, rng):
    nomogram, plain = rng.normal(size=(2, patients))
    null, real = follow(np.zeros(patients), rng), follow(nomogram, rng)
    site = null.strata
    knowing = plain + SITES[site]
    (noise, groups), thirds = as_model(knowing, site), np.digitize(knowing, [-0.5, 0.5])
    base = CoxFit.fit(real, nomogram)
    both = CoxFit.fit(real, nomogram, as_model(nomogram + knowing, site)[0])
    twins = [Concordance.of(real, nomogram + sign * plain) for sign in (1, -1)]
    weights = balance_groups(site, knowing > 0)
    own = (knowing > 0) & (weights > 0)
    band = kaplan_meier(null.take(own), weights[own]).query("time <= 0.4").iloc[-1]
    curve = np.exp(-0.4 * np.exp(SITES[site[weights > 0]])).mean()
    fitted = as_model(held_out_scores(rng.normal(size=(patients, 5)), null), site)[1]
    return {
        "log-rank rejects, 2 groups": log_rank(null, groups) < 0.05,
        "log-rank rejects, 3 groups": log_rank(null, thirds) < 0.05,
        "likelihood ratio rejects": both.likelihood_ratio(base)[1] < 0.05,
        "C-index difference rejects": twins[0].minus(twins[1])[1] < 0.05,
        "proportional hazards rejected": base.proportional_hazards_p() < 0.05,
        "hazard ratio covers e": covers(base.hazard_ratio(), np.e),
        "C-index covers 0.5": covers(Concordance.of(null, noise).estimate(), 0.5),
        f"C-index covers {true_c:.2f}": covers(Concordance.of(real, nomogram).estimate(), true_c),
        "band covers the curve": band["survival_low"] <= curve <= band["survival_high"],
        "not given: log-rank of out-of-fold scores": log_rank(null, fitted) < 0.05,
    }


if __name__ == "__main__":
    studies, rng = int(sys.argv[1]) if sys.argv[1:] else 1000, np.random.default_rng(0)
    many = rng.normal(size=30_000)
    true_c = Concordance.of(follow(many, rng), many).value
    rates = {
        f"{patients} patients": pd.DataFrame(
            [one_study(patients, true_c, rng) for _ in range(studies)]
        ).mean()
        for patients in (80, 200)
    }
    print((100 * pd.DataFrame(rates)).round(1))
