"""The `robustness` analysis."""
