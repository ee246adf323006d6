"""What the analyses' figures show."""

import numpy as np
import pandas as pd
import pytest

from glandwise.results.figure_files import save_figure
from glandwise_plugins.analyses.classification.figures import typical_models
from glandwise_plugins.analyses.survival.figure import curves_figure
from glandwise_plugins.analyses.survival.statistics import FollowUp, kaplan_meier
from studies import feature_table, run_table

pytestmark = pytest.mark.usefixtures("here")
CLASSES = {"classes": ["benign", "cancer"]}


@pytest.fixture
def exhibits(monkeypatch):
    """Runs analyses on a table, and gives the results and the exhibits by title."""

    def run(table, *analyses):
        found = {}

        def keep(folder, spec, methods, results, analyses, *_):
            found.update((e.title, e) for result in analyses.values() for e in result.exhibits)

        monkeypatch.setattr("glandwise.workflows.running.write_report", keep)
        return run_table(table, *analyses, out="out"), found

    return run


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_the_curves_with_and_without_the_filter_are_of_one_model():
    names = {
        "feature_set": "all",
        "within_site": False,
        "selector": "roc",
        "classifier": list("abcde") * 2,
    }
    aucs = [0.6, 0.7, 0.8, 0.9, 0.95, 0.7, 0.9, 0.5, 0.6, 0.8]
    summary = pd.DataFrame(names | {"stable": np.repeat([False, True], 5), "auc": aucs})
    shown = typical_models(summary, summary.head(0))
    assert shown[["classifier", "stable"]].to_numpy().tolist() == [["c", False], ["c", True]]


def test_curves_carry_their_auc_and_a_missing_one_is_named(exhibits):
    options = CLASSES | {"feature_sets": {"_own": "signal", "noise": "noise0"}}
    results, found = exhibits(
        feature_table(), {"classification": options | {"classifiers": ["lda", "svm"]}}
    )
    summary, roc = results["classification/summary"], found["ROC curves"].content
    for model, text, line in zip(
        summary.itertuples(), legend(roc), roc.axes[0].lines[1:], strict=True
    ):
        assert text.startswith(f"{model.feature_set}, {model.classifier}: AUC {model.auc:.2f} (")
        assert np.trapezoid(line.get_ydata(), line.get_xdata()) == pytest.approx(
            model.auc, abs=0.01
        )
    assert legend(found["Calibration"].content) == ["_own, lda", "noise, lda"]
    assert "not drawn: '_own, svm', 'noise, svm'" in found["Calibration"].caption
    folds = results["classification/performance"].query("feature_set == 'noise' and fold == 'c'")
    by_site = found["Each model at each held-out site"].content.set_index("model")
    assert by_site["at c"][["noise, lda", "noise, svm"]].tolist() == [
        f"{auc:.2f}" for auc in folds["auc"]
    ]


def test_a_calibration_without_any_curve_says_so(exhibits):
    _, found = exhibits(feature_table(), {"classification": CLASSES | {"classifiers": "svm"}})
    assert "no calibration curve" in found["Calibration"].caption


def test_numbered_dots_and_corners_agree_with_the_tables(exhibits):
    stability = {"stability": {"metrics": "site_effect", "below": 0.1}}
    results, found = exhibits(
        feature_table(noise=12), stability, {"discriminability": CLASSES | {"repeats": 2}}
    )
    best = found["Best single features"].content
    numbered = {
        int(n.get_text()): n.xy for n in found["AUC against site effect"].content.axes[0].texts
    }
    assert numbered == {rank: (x, y) for rank, x, y in best[["rank", "site effect", "AUC"]].values}
    values = results["stability/scores"].set_index("feature")["value"]
    corners = found["The plot's corners"].content.query("`number of features` > 0")
    for corner, features in zip(corners["corner"], corners["features"], strict=True):
        assert set(values[features.split(", ")] < 0.1) == {"unstable" not in corner}
    assert len(corners) > 2

    pairs = results["stability/pairs"].set_index(["site_a", "site_b"])["mean"]
    [cells] = found["Which sites disagree"].content.axes[0].images
    assert cells.get_array()[1, 3] == cells.get_array()[3, 1] == pairs["b", "d"]


def curve_of(time, event):
    return kaplan_meier(FollowUp(time, event, np.zeros(len(time), int)), np.ones(len(time)))


def test_the_curves_of_a_large_cohort_stay_small(here):
    rng = np.random.default_rng(0)
    curve = curve_of(rng.exponential(50, 3000), rng.random(3000) < 0.5)
    figure = curves_figure(curve.assign(group="all"), "months")
    assert len(save_figure(figure, here / "curves")) < 100_000
    times, shares = figure.axes[0].lines[-1].get_data()
    drawn = np.take(shares, np.searchsorted(times, curve["time"], "right") - 1)
    np.testing.assert_allclose(drawn, curve["survival"])


@pytest.mark.parametrize("last", [0.7, 69, 140, 9000])
def test_numbers_at_risk_stand_apart_and_inside_the_figure(last):
    curve = curve_of(np.linspace(0, last, 50), np.arange(50) % 2 == 0)
    curve["at_risk"] *= 1000
    names = ["_low", "$1^$", "a long name " * 20]
    figure = curves_figure(pd.concat(curve.assign(group=name) for name in names), "days", "", ["p"])
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) > 12
    assert all(box.padded(1).count_overlaps(boxes) == 1 for box in boxes)
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert figure.axes[0].get_legend().get_texts()[0].get_text() == "_low"
