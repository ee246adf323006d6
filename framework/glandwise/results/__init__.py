"""The results folder: tables, run record and report."""
