"""The names and meanings of the 13 statistics of a co-occurrence matrix."""

from glandwise import Measure
from glandwise.measuring import StatisticName

# In the order of `cooccurrence_kernels.statistics`: name, power of the level's unit, meaning.
STATISTICS = (
    ("contrast_energy", 2, "the mean squared difference within a pair"),
    ("contrast_inverse_moment", 0, "the mean 1 / (1 + squared difference) within a pair"),
    ("contrast_average", 1, "the mean absolute difference within a pair"),
    ("contrast_variance", 2, "the variance of the absolute difference within a pair"),
    ("contrast_entropy", 0, "the entropy of the absolute difference within a pair"),
    ("intensity_average", 1, "the average of a pair's mean"),
    ("intensity_variance", 2, "the variance of a pair's mean"),
    ("intensity_entropy", 0, "the entropy of a pair's mean"),
    ("entropy", 0, "the entropy of the co-occurrence matrix"),
    ("energy", 0, "the sum of the squared co-occurrence probabilities"),
    ("correlation", 0, "the correlation between a pair's members"),
    ("information_measure_1", 0, "minus the mutual information over the marginal entropy"),
    ("information_measure_2", 0, "sqrt(1 - exp(-2 mutual information))"),
)


def cooccurrence_measures(unit: str, pairs: str, *statistics: StatisticName) -> list[Measure]:
    """The 13 statistics as measures, where `unit` is a step between levels."""
    units = ("1", unit, f"{unit}^2")
    return [
        Measure(name, units[power], f"{meaning}, for {pairs}", statistics)
        for name, power, meaning in STATISTICS
    ]
