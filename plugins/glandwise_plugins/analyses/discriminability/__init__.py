"""The `discriminability` analysis."""
