"""Small numerical rules that feature families share with the core's summaries."""

from glandwise.plugin.features import features_of
from glandwise.plugin.statistics import TOLERANCE, StatisticName, denoised, ratio

__all__ = ["TOLERANCE", "StatisticName", "denoised", "features_of", "ratio"]
