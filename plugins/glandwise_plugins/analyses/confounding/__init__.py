"""The `confounding` analysis."""
