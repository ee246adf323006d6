"""Annotation readers."""
