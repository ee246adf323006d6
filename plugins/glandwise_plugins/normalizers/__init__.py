"""Colour normalizers."""
