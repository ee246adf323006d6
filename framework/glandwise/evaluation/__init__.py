"""Datasets, folds, fitting inside a fold, AUC and intervals."""
