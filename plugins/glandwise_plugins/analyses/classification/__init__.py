"""Classifiers, validated by patient or by site."""
