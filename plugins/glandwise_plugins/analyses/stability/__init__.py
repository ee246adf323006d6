"""The `stability` analysis."""
