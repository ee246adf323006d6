"""Stability metrics."""
