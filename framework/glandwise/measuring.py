"""Small numerical rules that feature families share with the core's summaries."""

from glandwise.plugin.features import features_of
from glandwise.plugin.statistics import TOLERANCE, StatisticName, ratio, remove_rounding_noise

__all__ = ["TOLERANCE", "StatisticName", "features_of", "ratio", "remove_rounding_noise"]
