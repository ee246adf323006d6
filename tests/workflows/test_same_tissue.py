"""`stability` where the same tissue was scanned at several sites."""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from studies import problems
from studies import run_table as run_any_table

pytestmark = pytest.mark.usefixtures("here")
SAME = {"stability": {"same": "block"}}
run_table = partial(run_any_table, cohort={"patient_ids": "none"})
FEATURES = ["shape.steady", "shape.shifted", "graph.noise"]


def rescanned(sites="xyz", blocks=30):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        [(s, f"b{n}") for s in sites for n in range(blocks)], None, ["site", "block"]
    )
    truth = np.tile(rng.normal(size=blocks), len(sites))
    table["shape.steady"] = truth + rng.normal(0, 0.1, len(table))
    table["shape.shifted"] = table["shape.steady"] + 3 * (table["site"] == "y")
    table["graph.noise"] = rng.normal(size=len(table))
    return table.assign(id=table["site"] + table["block"], **{"size.constant": 1.0})


def icc_by_anova(values):
    """Shrout and Fleiss's ICC(2,1) of a table of tissues by sites."""
    n, k = values.shape
    rows, columns = k * values.mean(1).var(ddof=1), n * values.mean(0).var(ddof=1)
    error = (values.size * values.var() - (n - 1) * rows - (k - 1) * columns) / (n - 1) / (k - 1)
    return (rows - error) / (rows + (k - 1) * error + k * (columns - error) / n)


def test_each_feature_gets_the_mean_icc_of_the_pairs_of_sites():
    table = rescanned().sample(frac=0.85, random_state=0)
    results = run_table(table, SAME, out="out")
    found = results["stability/agreement"].set_index("feature")["icc"]
    for name in FEATURES:
        wide = table.pivot(index="block", columns="site", values=name)
        pairs = [icc_by_anova(wide[[a, b]].dropna().to_numpy()) for a, b in combinations("xyz", 2)]
        assert found[name] == pytest.approx(np.mean(pairs))
    assert np.isnan(found["size.constant"])
    assert results["stability/scores"].set_index("feature")["worst_site"]["shape.shifted"] == "y"
    families = results["stability/agreement_families"].set_index("family")
    assert families.loc[["shape", "graph"], "agree"].tolist() == [1, 0]
    assert families.loc["shape", "median_icc"] == pytest.approx(found[FEATURES[:2]].mean())


def test_repeats_are_averaged_and_regions_without_a_partner_are_counted():
    table = rescanned("xy")
    halves = [table.assign(id=table["id"] + str(by), **table[FEATURES] + by) for by in (-1, 1)]
    alone = table[:3].assign(id=["p", "q", "r"], block=["", "new", ""])
    results = run_table(pd.concat([*halves, alone]), SAME)
    expected = run_table(table, SAME)["stability/agreement"]["icc"]
    np.testing.assert_allclose(results["stability/agreement"]["icc"], expected)
    assert "3 regions are left out" in " ".join(results.notes)
    assert "120 regions share their site" in " ".join(results.notes)


def test_where_and_reference_choose_the_rows():
    table = rescanned().assign(label=lambda t: np.where(t["block"] < "b2", "benign", "cancer"))
    analysis = {"same": "block", "reference": "benign", "where": {"site": ["x", "z"]}}
    found = run_table(table, {"stability": analysis})["stability/agreement"]["icc"]
    expected = run_table(table.query("label == 'benign' and site != 'y'"), SAME)
    np.testing.assert_allclose(found, expected["stability/agreement"]["icc"])


def test_a_column_that_pairs_nothing_is_refused():
    table = rescanned().assign(block=lambda t: t["id"])
    assert "no two sites have 3 values of 'block' in common" in problems(run_table, table, SAME)
    assert "no column 'block'" in problems(run_table, table.drop(columns="block"), SAME)
