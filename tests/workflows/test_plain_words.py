"""What the analyses tell a reader who has not seen the spec."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from glandwise.workflows import running
from studies import feature_table, run_table

pytestmark = pytest.mark.usefixtures("here")
STABILITY = {"stability": {"reference": "benign", "metrics": "site_effect"}}
SINGLE = {"discriminability": {"classes": ["benign", "cancer"], "repeats": 2}}
SCORES = ["kattan", "stephenson", "capra_s", "mskcc"]


@pytest.fixture
def said(monkeypatch):
    """Runs analyses on a table. Gives the tables, and each analysis's result and methods."""
    original, found = running.result_of, {}

    def keep(step, study):
        found[step.alias] = result = original(step, study)
        result.methods = step.plugin.methods(lambda reference: reference.name)
        return result

    monkeypatch.setattr(running, "result_of", keep)
    return lambda *arguments, **options: (run_table(*arguments, **options), found)


def two_segmenters(table, **changes):
    return pd.concat([table.assign(segmenter="first"), table.assign(segmenter="next", **changes)])


def followed(table):
    """One row a patient. `signal` raises the hazard a little, and the PSA a lot."""
    table = table.drop_duplicates("patient")
    rng = np.random.default_rng(1)
    psa = np.exp(rng.normal(2, 1, len(table)))
    months = rng.exponential(500 / psa**1.5 * np.exp(-0.5 * table["signal"])).round(1) + 1
    findings = {"capsule": "none", "margin": 0, "svi": 0, "lni": 0, "age": 60}
    grades = {"gleason_primary": 3, "gleason_secondary": 4}
    return table.assign(psa=psa, months=months, recurred=1 * (months < 25), **findings, **grades)


def survival(**settings):
    return {"survival": {"time": "months", "event": "recurred"} | settings}


def model(**settings):
    fixed = {"target": "recurred", "classes": [0, 1], "feature_sets": {"image": "signal"}}
    return {"classification": fixed | {"as": "image", "classifiers": "lda"} | settings}


def texts_in(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


def answer_figure(result):
    [figure] = [each.content for each in result.exhibits if each.shows_answer]
    return figure


def everything_in(result):
    parts = [result.answer, result.methods, *result.findings, *result.warnings, *result.notes]
    for exhibit in result.exhibits:
        content = exhibit.content
        words = texts_in(content) if isinstance(content, Figure) else " ".join(content.columns)
        parts += [exhibit.title, exhibit.caption, words]
    return " ".join(parts)


def test_answers_span_the_variants_and_stand_in_their_figures(said):
    table = two_segmenters(feature_table(patients=30), shifted=lambda t: t["signal"])
    tables, found = said(table, STABILITY, SINGLE, "confounding")
    scores = tables["stability/scores"]
    fewer, more = (scores["value"] < 0.25).groupby(scores["segmenter"]).sum()
    assert found["stability"].answer == (
        f"{fewer} to {more} of 8 features keep their values from site to site in benign tissue "
        f"({more} with the segmenter next)."
    )
    best = tables["discriminability/scores"].groupby("segmenter")["auc"].max()
    site = tables["confounding/sets"].set_index("segmenter")["auc"]
    numbers = {
        "stability": f"{fewer} to {more} of 8",
        "discriminability": f"{best['first']:.2f}",
        "confounding": f"{site['next']:.2f} to {site['first']:.2f}",
    }
    for name, number in numbers.items():
        assert number in found[name].answer and number in texts_in(answer_figure(found[name]))
        assert ". " not in found[name].answer
        for content in (exhibit.content for exhibit in found[name].exhibits):
            if isinstance(content, Figure):
                assert content.get_figwidth() <= 6
            else:
                assert not re.search(r"_|\bauc\b", " ".join(content.columns))
    [warning] = found["confounding"].warnings
    assert warning.startswith("The features give the site away with the segmenter first,")
    assert "site effect" in found["stability"].terms


def test_variants_that_tie_are_not_ranked_and_one_fault_gives_one_warning(said):
    _, found = said(two_segmenters(feature_table()), STABILITY, "confounding")
    assert found["stability"].answer.endswith("in benign tissue, whatever the segmenter.")
    [warning] = found["confounding"].warnings
    assert warning.startswith("The features give the site away, so")


def test_features_that_do_not_know_the_site_give_no_warning(said):
    _, found = said(feature_table(patients=30).drop(columns="shifted"), "confounding")
    assert "hardly tell two sites apart" in found["confounding"].answer
    assert not found["confounding"].warnings


def test_one_family_that_gives_the_site_away_is_not_hidden_by_the_others(said):
    table = feature_table(noise=150).assign(
        shifted=lambda t: 2 * t["site"].map("abcd".index) + t["noise0"]
    )
    families = {"noise": ["noise*", "signal"], "colour": ["shifted"]}
    tables, found = said(table.drop(columns="noise0"), "confounding", cohort={"families": families})
    assert tables["confounding/sets"]["auc"][0] < 0.8
    assert found["confounding"].warnings[0].startswith("Some features give the site away")


def test_li_makes_no_claim_about_sites(said):
    _, found = said(feature_table(), {"stability": {"metrics": "li"}})
    assert found["stability"].answer.endswith("between random halves of one site.")


def test_the_recurrence_answer_gives_the_models_own_value(said):
    analysis = survival(models="image", columns="psa", risk_scores=SCORES)
    tables, found = said(followed(feature_table(patients=30)), model(), analysis)
    c_index = tables["survival/summary"].set_index("predictor")["c_index"]
    assert c_index["image"] < c_index["psa"]
    first, second = found["survival"].answer.split(". ")
    assert f"C-index is {c_index['image']:.2f} for the model 'image' and" in first
    assert f"{c_index[SCORES].max():.2f} for the 4 published scores" in second
    assert f"The model 'image' C-index {c_index['image']:.2f}" in " ".join(
        [(figure := answer_figure(found["survival"])).get_suptitle(), figure.axes[0].get_title()]
    )


def test_a_holdout_is_called_one_and_its_curves_hold_their_name_and_p(said):
    holdout = {"holdout": {"column": "site", "test": ["c", "d"]}}
    analysis = survival(models="image", risk_scores="kattan", groups="predicted_class")
    table = followed(feature_table(patients=30))
    tables, found = said(table, model(validation=holdout), analysis)
    result, row = found["survival"], tables["survival/summary"].iloc[0]
    assert not re.search("fold|cross-valid", everything_in(result))
    assert f"(95% interval {row['c_index_low']:.2f} to {row['c_index_high']:.2f})" in result.answer
    assert tables["survival/added_value"]["p"][0] < 0.05
    assert "The model 'image' adds to Kattan's post-operative nomogram" in result.answer
    figure = answer_figure(result)
    assert f"log-rank p = {row['logrank_p']:.2g}" in figure.axes[0].get_title()
    assert "high risk (class 1)" in texts_in(figure)
    # At a phone's 360 px, the smallest text is still 9 px high.
    assert min(t.get_size() for t in figure.findobj(Text)) / 72 * 360 / figure.get_figwidth() >= 9
    at_risk = next(e.content for e in result.exhibits if e.title == "Numbers at risk")
    drawn = [int(text.get_text()) for text in figure.axes[0].texts if text.get_text().isdigit()]
    assert at_risk[:2].iloc[:, 2:].to_numpy().ravel().tolist() == drawn


def test_without_a_patient_column_nothing_speaks_of_patients(said):
    table = feature_table()
    table = table[(table["site"] != "d") | (table.index % 32 < 4)].assign(patient=lambda t: t["id"])
    table = followed(table).drop(columns="patient")
    analyses = STABILITY, SINGLE, "confounding", survival(columns="signal")
    _, found = said(table, *analyses, cohort={"ignore": ["months", "recurred"]})
    for result in found.values():
        assert "patient" not in everything_in(result)
        assert re.search(r"\brows?\b", result.methods) and "rows" in " ".join(result.notes)


def test_the_methods_of_one_site_claim_nothing_about_sites(said):
    table = followed(feature_table(sites="a").assign(patient=lambda t: t["id"]))
    single = {"discriminability": {"target": "recurred", "classes": [0, 1], "repeats": 1}}
    _, found = said(table, STABILITY, single, "confounding", survival(columns="signal"))
    assert "to tell recurred 1 from recurred 0" in found["discriminability"].methods
    assert "site" not in found["discriminability"].methods + found["survival"].methods
    assert all("only one site" in found[name].methods for name in ("stability", "confounding"))
