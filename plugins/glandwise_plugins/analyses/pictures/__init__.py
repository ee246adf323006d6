"""The `pictures` analysis."""
