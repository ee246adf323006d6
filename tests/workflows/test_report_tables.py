import re
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

from glandwise_plugins.analyses.discriminability.corners import corner_table
from studies import feature_table, run_table

pytestmark = pytest.mark.usefixtures("here")
CLASSES = {"classes": ["benign", "cancer"]}
CV = {"cross_validation": {"repeats": 4}}


def shown(title):
    """The report's table under this title, as text."""
    section = Path("out/report.html").read_text("utf-8").split(f"<h3>{title}</h3>")[1]
    table = re.sub("</?button>", "", section.split("</table>")[0])
    rows = re.findall("<tr>(.*?)</tr>", table, re.S)
    lines = ("\t".join(re.findall("<t[dh]>(.*?)</t[dh]>", row)) for row in rows)
    return pd.read_csv(StringIO("\n".join(lines)), sep="\t", dtype=str, index_col=0)


def test_lees_tables_show_the_spread_over_repeats_and_small_p_values():
    sets = {"noise": "noise*", "shifted": "shifted"}
    options = CLASSES | {"validation": CV, "feature_sets": sets, "selectors": "roc", "top": 1}
    results = run_table(feature_table(patients=60), {"classification": options}, out="out")
    folds = results["classification/performance"].query("feature_set == 'noise'")
    repeats = folds.groupby("repeat")["accuracy"].mean()
    cell = shown("Accuracy and AUC over repeats")["accuracy"]["noise"]
    assert cell == f"{repeats.mean():.3f} ({repeats.std():.3f})"
    [p] = results["classification/comparisons"]["p"]
    assert p < 0.0005 and float(shown("Comparisons")["p"]["shifted"]) == pytest.approx(p, 0.5, 0)
    shares = shown("Most selected features")["share of folds"].astype(float)
    assert shares.groupby("feature_set").sum().tolist() == pytest.approx([1, 1], abs=0.1)


def test_leos_table_has_each_models_own_p():
    options = CLASSES | {"stable": {"metric": "site_effect"}, "selectors": ["roc", "mrmr"]}
    results = run_table(feature_table(), {"classification": options | {"top": 2}}, out="out")
    expected = results["classification/comparisons"].set_index("selector")["p"].to_dict()
    found = shown("Selector by classifier")["p"].astype(float).to_dict()
    assert found == pytest.approx(expected, abs=0.001)


def test_only_stable_features_lie_in_the_stable_corners():
    scores = pd.DataFrame({"feature": list("abcdef"), "auc": [0.9, 0.8, 0.7, 0.6, 0.5, 0.4]})
    scores = scores.assign(family="shape", instability=[0, 0.25, 0.3, 1, 1, 1])
    assert corner_table(scores, "pi", 0.25)["features"].tolist() == ["a", "b", "", "e, f"]


def test_li_is_not_taken_for_evidence_of_stability():
    alone, second = (
        run_table(feature_table(), {"stability": {"metrics": metrics}}).warnings
        for metrics in (["li"], ["site_effect", "li"])
    )
    assert "passes any feature" in alone[0] and not second


def test_combat_in_cross_validation_claims_no_held_out_site():
    options = CLASSES | {"validation": CV, "harmonize": "combat"}
    assert (
        "by its training rows"
        in run_table(feature_table(), {"classification": options}).warnings[0]
    )
