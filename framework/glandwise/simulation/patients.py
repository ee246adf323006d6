"""Simulated clinical values and outcomes, for patients whose tissue is simulated."""

import numpy as np

FOLLOW_UP_MONTHS = (48, 144)
MEDIAN_MONTHS_TO_RECURRENCE = 90
CAPSULE = ("none", "invaded", "focal", "established")


def clinical_record(tissue_risk: float, rng: np.random.Generator) -> dict[str, object]:
    """`tissue_risk` is standard normal. The hazard rises with it, and with a second risk that only
    the clinical values show, so that images and nomograms each add to the other."""
    own_risk = rng.normal()

    def sign() -> float:
        """One noisy, standard normal view of the disease."""
        return 0.7 * own_risk + 0.25 * tissue_risk + 0.67 * rng.normal()

    def pattern(four_from: float) -> int:
        return 3 + int(np.digitize(sign(), [four_from, 1.9]))

    hazard = np.log(2) / MEDIAN_MONTHS_TO_RECURRENCE * np.exp(1.2 * tissue_risk + own_risk)
    recurrence, last_visit = rng.exponential(1 / hazard), rng.uniform(*FOLLOW_UP_MONTHS)
    return {
        "age": round(rng.normal(62, 6)),
        "psa": round(7 * float(np.exp(0.55 * sign())), 1),
        "clinical_stage": ("T1c", "T2a", "T3a")[np.digitize(sign(), [0.2, 1.6])],
        "biopsy_gleason_primary": pattern(0.9),
        "biopsy_gleason_secondary": pattern(0.3),
        "positive_cores_percent": round(100 / (1 + np.exp(0.7 - 0.8 * sign()))),
        "gleason_primary": pattern(0.6),
        "gleason_secondary": pattern(0),
        "capsule": CAPSULE[np.digitize(sign(), [-0.3, 0.6, 1.2])],
        "margin": int(sign() > 0.7),
        "svi": int(sign() > 1.3),
        "lni": int(sign() > 1.7),
        "months": round(min(recurrence, last_visit) + 0.1, 1),
        "recurred": int(recurrence <= last_visit),
    }
