"""How often survival's tests reject and its intervals cover, on simulated patients.

Usage: python benchmarks/survival_calibration.py [STUDIES]
"""

import sys

import numpy as np
import pandas as pd

from glandwise_plugins.analyses.survival.cox import Cox
from glandwise_plugins.analyses.survival.statistics import (
    Concordance,
    FollowUp,
    kaplan_meier,
    log_rank,
)

SITES = 4


def follow(log_hazard, rng):
    """Exponential times, of which about six in ten are censored."""
    time, end = rng.exponential(np.exp(-log_hazard)), rng.uniform(0, 1.1, len(log_hazard))
    return FollowUp(np.minimum(time, end), time <= end)


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def held_out_scores(features, event):
    """A difference of class means, fitted without each site in turn."""
    site, scores = np.arange(len(event)) % SITES, np.empty(len(event))
    for own in (site == each for each in range(SITES)):
        sick, well = (features[~own & side].mean(axis=0) for side in (event, ~event))
        scores[own] = (features[own] - (sick + well) / 2) @ (sick - well)
    return scores


def one_study(patients, true_c, rng):
    nomogram, noise = rng.normal(size=(2, patients))
    image, high = nomogram + noise, noise > np.median(noise)
    null, real = follow(np.zeros(patients), rng), follow(nomogram, rng)
    doubled = follow(np.log(2) * high, rng)
    base, both = Cox.fit(real, nomogram), Cox.fit(real, nomogram, image)
    before, after = Concordance.of(real, base.risk), Concordance.of(real, both.risk)
    change = after.minus(before)[0]
    twins = [Concordance.of(real, nomogram + sign * noise) for sign in (1, -1)]
    band = kaplan_meier(null).query("time <= 0.5").iloc[-1]
    pooled = held_out_scores(rng.normal(size=(patients, 5)), null.event)
    return {
        "log-rank rejects, 2 groups": log_rank(null, high.astype(str)) < 0.05,
        "log-rank rejects, 3 groups": log_rank(null, np.digitize(noise, [-0.4, 0.4])) < 0.05,
        "likelihood ratio rejects": both.likelihood_ratio(base)[1] < 0.05,
        "C-index difference rejects": twins[0].minus(twins[1])[1] < 0.05,
        "hazard ratio covers 1": covers(Cox.fit(null, high).hazard_ratio(), 1),
        "hazard ratio covers 2": covers(Cox.fit(doubled, high).hazard_ratio(), 2),
        "C-index covers 0.5": covers(Concordance.of(null, noise).estimate(), 0.5),
        f"C-index covers {true_c:.2f}": covers(Concordance.of(real, nomogram).estimate(), true_c),
        "change in C-index covers 0": change.value == 0 or covers(change, 0),
        "band covers the curve": band["survival_low"] <= np.exp(-0.5) <= band["survival_high"],
        "log-rank rejects, cross-validated": log_rank(null, (pooled > 0).astype(str)) < 0.05,
    }


if __name__ == "__main__":
    studies, rng = int(sys.argv[1]) if sys.argv[1:] else 1000, np.random.default_rng(0)
    many = rng.normal(size=30_000)
    true_c = Concordance.of(follow(many, rng), many).value
    rates = {
        f"{patients} patients": pd.DataFrame(
            [one_study(patients, true_c, rng) for _ in range(studies)]
        ).mean()
        for patients in (60, 180)
    }
    print((100 * pd.DataFrame(rates)).round(1))
