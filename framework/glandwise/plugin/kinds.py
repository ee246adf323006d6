"""The kinds of plugin, by name."""

import re

from glandwise.errors import InputError
from glandwise.messages import suggestion
from glandwise.plugin.analysis import Analysis
from glandwise.plugin.features import FeatureFamily
from glandwise.plugin.imaging import (
    AnnotationReader,
    Normalizer,
    Perturbation,
    Segmenter,
)
from glandwise.plugin.learning import Classifier, RiskScore, Selector, StabilityMetric

KINDS = [
    kind.kind
    for kind in (
        AnnotationReader,
        Normalizer,
        Segmenter,
        FeatureFamily,
        Perturbation,
        StabilityMetric,
        Selector,
        Classifier,
        RiskScore,
        Analysis,
    )
]


def kind_named(typed: str) -> str:
    """`feature_family` for that, `FeatureFamily`, `features` or `family`."""
    letters = re.sub("[^a-z]", "", typed.casefold()).removesuffix("s")
    for kind in KINDS:
        forms = (kind.replace("_", ""), *kind.split("_"))
        if letters in (form.removesuffix("s") for form in forms):
            return kind
    raise InputError(f"there is no kind of plugin '{typed}'. {suggestion(typed, KINDS)}")
