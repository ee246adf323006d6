"""How the report names the measures of instability."""

from glandwise import StabilityMetric

DISAGREEMENT = "1-icc"
"""The score of tissue that was measured at several sites."""
NAMES = {"pi": "PI", "li": "LI", "site_effect": "site effect", DISAGREEMENT: "1 - ICC"}
MEANINGS = {
    "pi": "the share of random samples in which a test tells two sites apart by a feature "
    "(preparation-induced instability): near 0 for a stable feature, and 1 at worst.",
    "li": "the share of random splits in which a test tells two halves of one site apart "
    "(latent instability), which is what chance alone gives.",
    "site_effect": "how well a feature tells two sites apart beyond chance, from 0 (not at all) "
    "to 1 (always).",
}


def name_metric(alias: str) -> str:
    return NAMES.get(alias, alias)


def explain_metric(alias: str, metric: StabilityMetric) -> str:
    """The sentence for `Result.terms`."""
    name = name_metric(alias)
    if metric.name in MEANINGS:
        return f"{name if name.isupper() else f'The {name}'} is {MEANINGS[metric.name]}"
    return f"{name} measures a feature's instability, and lower is better. {metric.summary()}"
