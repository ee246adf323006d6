import fnmatch
import html
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import glandwise
from glandwise.plugin import Registry
from glandwise.plugin.features import features_of, word_meaning
from glandwise.report import add_boxes, chart
from glandwise.results.figure_files import save_figure
from glandwise_plugins.analyses.model_errors import find_worst_errors
from studies import QUIET, feature_table, picture, run_table, save

pytestmark = pytest.mark.usefixtures("here")
CLASSES = {"no": "no", "yes": "yes"}
SVG = "{http://www.w3.org/2000/svg}"


def texts(svg):
    return ["".join(each.itertext()) for each in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def saved(groups, stem):
    figure, axes = chart("", "value")
    add_boxes(axes, {"": groups})
    return save_figure(figure, Path(stem))[0]


def test_each_figure_is_saved_and_the_methods_follow_the_spec():
    table = feature_table()
    table["site"] = table["site"].replace({"a": "<b>North</b>", "b": "$1^$", "c": "_東京"})
    classification = {
        "classes": ["benign", "cancer"],
        "stable": {"metric": {"pi": {"draws": 200}}, "below": 0.3, "reference": "benign"},
        "selectors": ["mrmr"],
        "top": 2,
        "per_patient": "mean",
    }
    results = run_table(table, "stability", {"classification": classification}, out="out")
    report = Path("out/report.html").read_text("utf-8")
    stems = re.findall(r'class="chart".*?data-stem="(.*?)"', report)
    assert {f"{stem}.{suffix}" for stem in stems for suffix in ("svg", "pdf", "png")} == {
        file.name for file in Path("out/figures").iterdir()
    }
    assert len(report.encode()) < 500_000
    [by_site] = Path("out/figures").glob("*held-out-site.svg")
    assert {"<b>North</b>", "$1^$", "_東京", "with filter", "AUC"} <= set(
        texts(by_site.read_bytes())
    )
    methods = Path("out/methods.txt").read_text("utf-8")
    for part in (
        "128 samples (64 benign and 64 cancer) from 64 patients at 4 sites",
        "top 2 features by minimum redundancy",
        "(draws = 200) on benign regions, keeping features under 0.3",
        "holding out each site",
        "were averaged",
    ):
        assert part in methods
    shown = results._repr_html_()
    assert ("&lt;b&gt;North" in shown, "<b>North" in shown) == (True, False)


def test_the_patients_are_described_once_each():
    table = feature_table(sites="ab", patients=5)
    clinical = pd.DataFrame({"patient": table["patient"].unique(), "age": range(50, 60)})
    clinical.assign(name=list("qrstuvwxyz"), margin=["yes", "yes", "no", "no", None] * 2).to_csv(
        "p.csv", index=False
    )
    run_table(table, cohort={"clinical": "p.csv"}, out="out")
    section = (
        Path("out/report.html").read_text("utf-8").split("<h3>Patients")[1].split("</table>")[0]
    )
    rows = [re.findall("<td>(.*?)</td>", row) for row in section.split("<tr>")[2:]]
    assert rows == [
        ["patients", "10", "5", "5"],
        ["age", "54.5 (52.25 to 56.75)", "52 (51 to 53)", "57 (56 to 58)"],
        ["margin: no", "4 (40%)", "2 (40%)", "2 (40%)"],
        ["margin: yes", "4 (40%)", "2 (40%)", "2 (40%)"],
        ["margin: missing", "2 (20%)", "1 (20%)", "1 (20%)"],
    ]


def test_a_saved_figure_puts_each_dot_where_its_value_is():
    values = np.array([0.1, 0.9, 0.4, np.nan, 0.25])
    svg = saved({"b": values[::2], "a": values[1::2]}, "boxes")
    dots = [
        (float(dot.get("x")), float(dot.get("y")))
        for group in ElementTree.fromstring(svg).iter(f"{SVG}g")
        if group.get("clip-path")
        for dot in group.iter(f"{SVG}use")
    ]
    x, y = np.transpose(dots)
    assert np.corrcoef(y, values[[0, 2, 4, 1]])[0, 1] == pytest.approx(-1)
    assert (x.argmax(), texts(svg)[:2]) == (3, ["b", "a"])


def test_thousands_of_dots_stay_small_and_give_the_same_bytes():
    groups = dict(zip("abcd", np.random.default_rng(0).normal(size=(4, 5000)), strict=True))
    assert len(saved(groups, "one")) < 400_000  # as vectors, over 2 MB
    saved(groups, "two")
    for suffix in ("svg", "pdf", "png"):
        assert Path(f"one.{suffix}").read_bytes() == Path(f"two.{suffix}").read_bytes()


def test_the_outlier_comes_first_and_the_overlays_are_bounded(monkeypatch):
    monkeypatch.setattr("glandwise.results.gallery.MOST_PICTURES", 3)
    images = [save(f"{n}.png", picture(n, 192, severity=3 if n == 5 else 0)) for n in range(9)]
    pd.DataFrame({"image": images, "mpp": 2}).to_csv("regions.csv", index=False)
    spec = {"cohort": {"manifest": "regions.csv"}, "features": [], "output": {"overlays": 9}}
    glandwise.run(spec, "out", cache=False, **QUIET)
    report = Path("out/report.html").read_text("utf-8")
    shown = re.findall(r"<figcaption>(.*?png)", report)
    assert (shown[0], report.count(" is usual</figcaption>")) == ("5.png", 1)
    assert 3 <= len(shown) <= 4
    assert "patients" not in Path("out/methods.txt").read_text("utf-8")


def test_the_terminal_prints_the_opening_of_the_report_and_no_more(cli):
    table = feature_table(patients=4).drop(columns="patient")
    table.assign(label=table["label"].map({"benign": 3, "cancer": 4})).to_csv("t.csv", index=False)
    analyses = "[stability, {classification: {classes: [3, 4]}}]"
    Path("s.yaml").write_text(f"cohort: {{table: t.csv}}\nanalyses: {analyses}")
    *lines, last = cli("run", "s.yaml", "-o", "out", "-j1")[2].splitlines()
    lines = [line.removeprefix("warning: ") for line in lines if "━" not in line]
    report = Path("out/report.html").read_text("utf-8")
    opening = report.split('<section id="opening">')[1].split("</section>")[0]
    said = re.findall(r"<(?:p class=\"answer\"|p|li)>(.*?)(?:<a |</p>|</li>)", opening, re.DOTALL)
    assert [html.unescape(re.sub("<.*?>", "", text)).strip() for text in said] == lines
    assert lines[0].startswith("A model was trained to tell label 4 from label 3.")
    assert (opening.count("<svg"), report.count("area under the ROC curve")) == (1, 1)
    assert "Only 16 of the tested rows" in opening and "patients are not known" in opening
    assert "report.html" in last


def test_a_model_is_shown_by_its_own_features_and_errors():
    table = feature_table(effect=3).drop(columns="shifted")
    table.loc[table["id"] == "b3-benign", "signal"] = 9
    run_table(table, {"classification": {"classes": ["benign", "cancer"]}}, out="out")
    report = Path("out/report.html").read_text("utf-8")

    def rows(title):
        section = report.split(f"<h3>{title}")[1].split("</table>")[0]
        return [re.findall("<td>(.*?)</td>", row) for row in section.split("<tr>")[2:]]

    assert rows("What the model relies on")[0][:2] == ["signal", "higher values point to cancer"]
    medians = table[table["site"] == "a"].groupby("label")["signal"].median()
    assert rows("Their medians")[0] == ["signal", "a", *(f"{m:.3g}" for m in medians)]
    region, _, error = rows("The model&#39;s worst errors")[0]
    assert (region, "scored above 100% of those labelled &#39;cancer" in error) == (
        "b3-benign",
        True,
    )


def test_errors_are_judged_within_a_fold_whatever_its_scale():
    rng = np.random.default_rng(0)
    tested = pd.DataFrame({"region": [f"r{n}" for n in range(60)], "repeat": 0})
    tested = tested.assign(
        patient=tested["region"], fold=np.arange(60) % 3, label=["no", "yes"] * 30
    )
    tested["score"] = rng.normal(size=60) + (tested["label"] == "yes")
    errors = find_worst_errors(tested, CLASSES, is_pooled=False)
    shifted = tested.assign(score=tested["score"] + 100 * tested["fold"])
    assert find_worst_errors(shifted, CLASSES, is_pooled=False) == errors and len(errors) == 6
    for region, text in errors.items():
        own = tested.set_index("region").loc[region]
        rivals = tested[(tested["fold"] == own["fold"]) & (tested["label"] != own["label"])]
        wrong = (rivals["score"] < own["score"]) == (own["label"] == "no")
        assert f" {wrong.mean():.0%} " in text
    assert all(
        "Labelled 'no'" in text for text in find_worst_errors(tested, CLASSES, True).values()
    )


def test_every_built_in_feature_has_a_meaning_in_plain_words():
    for entry in Registry().entries("feature_family"):
        family = entry.plugin()
        names = [each.name for each in features_of(*family.features())]
        assert [name for name in names if not word_meaning(family, name)] == []
        assert [p for p in family.meanings if not fnmatch.filter(names, p)] == []


def test_equal_sets_get_equal_numbers_and_each_figure_follows_its_own_answer():
    twins = {
        "feature_sets": {"one": "signal", "two": "signal"},
        "classifiers": ["lda", "svm", "qda", "ridge"],
    }
    classes = {"classes": ["benign", "cancer"]}
    alone = classes | {"as": "at_a", "where": {"site": "a"}}
    results = run_table(
        feature_table(), {"classification": classes | twins}, {"classification": alone}, out="out"
    )
    first, second = re.search(r"AUC of (\S+) .* AUC is (\S+) for two", results.answers[0]).groups()
    assert first == second
    assert [text[:34] for text in results.warnings if "one site" in text] == [
        "at_a: All cases are from one site,"
    ]
    report = Path("out/report.html").read_text("utf-8")
    assert report.index("for two") < report.index('class="chart"') < report.index("at_a: A model")


def test_a_model_of_patients_means_is_explained_by_those_means():
    table = feature_table(effect=3).drop(columns="shifted").rename(columns={"signal": "class"})
    twice = pd.concat(
        [
            table.assign(**{"class": table["class"] + gap, "id": table["id"] + str(gap)})
            for gap in (-50, 50)
        ]
    )
    analysis = {"classification": {"classes": ["benign", "cancer"], "per_patient": "mean"}}
    run_table(twice, analysis, cohort={"features": ["*", "class"]}, out="out")
    section = Path("out/report.html").read_text("utf-8").split("<h3>Their medians")[1]
    medians = table[table["site"] == "a"].groupby("label")["class"].median()
    assert re.findall("<td>(.*?)</td>", section)[:4] == [
        "class",
        "a",
        *(f"{m:.3g}" for m in medians),
    ]
