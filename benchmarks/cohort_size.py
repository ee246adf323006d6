"""How `pi` and `site_effect` follow the number of patients, on simulated normal features."""

import numpy as np

from glandwise_plugins.stability.pi import PreparationInstability
from glandwise_plugins.stability.site_effect import SiteEffect

FEATURES = 3000
LEO = [73, 26, 26, 63]  # non-cancerous regions at his four sites


def scores(sizes, shifts, rng):
    """PI and the site effect, given each site's shift in each feature."""
    site = np.repeat(np.arange(len(sizes)), sizes)
    matrix = rng.normal(size=(len(site), FEATURES)) + shifts[site]
    metrics = PreparationInstability(), SiteEffect()
    return [metric.score(matrix, site.astype(str), 0).values for metric in metrics]


def main():
    rng = np.random.default_rng(0)
    print("sites, shift of one: mean PI / site effect at 25, 100 and 400 patients a site")
    for sites in (2, 4):
        for shift in (0, 0.3, 0.5, 1):
            shifts = shift * np.eye(sites, 1)
            means = [np.mean(scores([size] * sites, shifts, rng), 1) for size in (25, 100, 400)]
            print(sites, shift, *(f"| {pi:.2f} / {effect:.3f}" for pi, effect in means))

    print("patients: the cut on the site effect that agrees best with PI < 0.25, and how often")
    cuts = np.arange(0.02, 0.5, 0.01)
    for sizes in ([25] * 4, LEO, [100] * 4, [400] * 4):
        shifts = rng.normal(size=(4, FEATURES)) * rng.uniform(0, 0.6, FEATURES)
        pi, effect = scores(sizes, shifts, rng)
        agreement = np.mean((effect < cuts[:, None]) == (pi < 0.25), axis=1)
        print(sizes, f"{cuts[agreement.argmax()]:.2f} {agreement.max():.0%}")


if __name__ == "__main__":
    main()
