"""The contract of each kind of plugin, as checks that run on simulated data."""

from glandwise.testing.contracts import check_plugin, parametrize_with_checks

__all__ = ["check_plugin", "parametrize_with_checks"]
