"""The `survival` analysis."""
