"""Held-out measures of any table of features, so that `ridge` and its peers get the same folds."""

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from glandwise_plugins.classifiers.ridge_model import RidgeModel

FEWEST = 4  # of each class, for a site to be held out
GRADES = ["benign", "g3", "g4", "g5"]


def split_features(features, test):
    """Training rows, test rows and families. Training rows alone choose and fill the columns."""
    train = features[~test]
    usable = (train.notna().mean() >= 0.5) & (train.max() > train.min())
    matrix = features.loc[:, usable].to_numpy(float)
    matrix = np.where(np.isnan(matrix), np.nanmedian(matrix[~test], axis=0), matrix)
    families = [name.split(".")[0] if "." in name else "" for name in features.columns[usable]]
    return matrix[~test], matrix[test], families


def hold_out_sites(labels, sites):
    """Each site with enough rows of both classes, and its rows."""
    for site in np.unique(sites):
        test = sites == site
        if min(labels[test].sum(), (~labels[test]).sum()) >= FEWEST:
            yield site, test


def score_by_ridge(train, labels, sites, families, test):
    return RidgeModel().fit(train, labels, None, sites, families).decision_function(test)


def site_aucs(features, labels, sites, score=score_by_ridge):
    """The AUC at each held-out site. `score` may give a column for each of several models."""
    labels, sites, aucs = np.asarray(labels), np.asarray(sites, str), {}
    for site, test in hold_out_sites(labels, sites):
        train, held, families = split_features(features, test)
        scores = score(train, labels[~test], sites[~test], families, held).reshape(len(held), -1)
        aucs[str(site)] = [roc_auc_score(labels[test], column) for column in scores.T]
    return pd.DataFrame(aucs).T.squeeze(axis=1)


def grade_kappa(features, rows, repeats=5):
    """The quadratic kappa of the four grades of `tma40x`, in repeated five-fold validation."""
    graded = (rows["site"] == "tma40x").to_numpy()
    features, grades = features[graded], rows["grade"][graded].fillna("benign")
    labels, kappas = grades.map(GRADES.index).to_numpy(int), []
    for seed in range(repeats):
        predicted = np.zeros_like(labels)
        for _, places in StratifiedKFold(shuffle=True, random_state=seed).split(labels, labels):
            test = np.isin(np.arange(len(labels)), places)
            train, held, families = split_features(features, test)
            model = RidgeModel(ordered=True).fit(train, labels[~test], families=families)
            predicted[test] = model.predict(held)
        kappas.append(cohen_kappa_score(labels, predicted, weights="quadratic"))
    return np.mean(kappas)
