"""Simulated H&E-like tissue with known glands and nuclei."""
