"""The `compare_segmenters` analysis."""
