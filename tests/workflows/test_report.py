import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import glandwise
from glandwise.report import add_boxes, chart
from glandwise.results.figure_files import save_figure
from studies import QUIET, feature_table, picture, run_table, save

pytestmark = pytest.mark.usefixtures("here")
SVG = "{http://www.w3.org/2000/svg}"


def texts(svg):
    return ["".join(each.itertext()) for each in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def saved(groups, stem):
    figure, axes = chart("", "value")
    add_boxes(axes, {"": groups})
    return save_figure(figure, Path(stem))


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
    linked = re.findall(r'href="(figures/.*?)"', report)
    assert set(linked) == {f"figures/{file.name}" for file in Path("out/figures").iterdir()}
    assert len(linked) == 3 * report.count('class="chart"')
    assert len(report.encode()) < 500_000
    [by_site] = Path("out/figures").glob("*held-out-site.svg")
    assert {"<b>North</b>", "$1^$", "_東京", "with filter", "AUC"} <= set(
        texts(by_site.read_bytes())
    )
    methods = Path("out/methods.txt").read_text("utf-8")
    for part in (
        "128 rows (64 benign and 64 cancer) of 64 patients from 4 sites",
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
    shown = re.findall(r'alt="Glands of (.*?)"', report)
    assert (shown[0], report.count("Outlier:")) == ("5.png", 1)
    assert 3 <= len(shown) <= 4
    assert "patients" not in Path("out/methods.txt").read_text("utf-8")
