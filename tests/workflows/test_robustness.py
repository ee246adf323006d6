import pickle

import numpy as np
import pandas as pd
import pytest
import shapely

import glandwise
from glandwise_plugins.analyses.robustness.analysis import Robustness
from glandwise_plugins.analyses.robustness.figures import leo_figure
from glandwise_plugins.analyses.robustness.scores import agreement, changes
from glandwise_plugins.features.haralick import Haralick
from glandwise_plugins.segmenters.kmeans import KMeans
from studies import (
    QUIET,
    feature_table,
    image_cohort,
    picture,
    problems,
    run_table,
    save,
    save_geojson,
    write,
)

DROP = {"drop_glands": {"strengths": [0, 30], "draws": 2}}
STAIN = {"stain_shift": {"strengths": 40, "draws": 1}}
OWN = """
import shapely
from glandwise import Feature, FeatureFamily, Perturbation, RegionError, hookimpl

class Probe(FeatureFamily):
    "Numbers whose change is known."
    name = "probe"
    def features(self):
        return [Feature(name, "1", name) for name in ("count", "angle", "green")]
    def extract(self, tissue, glands):
        crops = [crop.rgb[..., 1].mean() for crop in tissue.crops(glands, 2)] or [float("nan")]
        angle = glands.orientations[0] if len(glands) else float("nan")
        return {"count": len(glands), "angle": angle, "green": crops[0]}

class Filed(FeatureFamily):
    "Reads a file for each image."
    name = "filed"
    def columns(self):
        return ["drawn"]
    def files(self, row):
        return [row["drawn"]]
    def features(self):
        return [Feature("size", "bytes", "Of the file.")]
    def extract(self, tissue, glands):
        return {"size": tissue.file("drawn").stat().st_size}

class Fragile(Perturbation):
    "Fails on the region with the most glands."
    name = "fragile"
    def disturb_glands(self, glands, strength, rng):
        if len(glands) == strength:
            raise RegionError("it broke")
        return glands

class Shrink(Perturbation):
    "Changes the outline, and does not say how."
    name = "shrink"
    def disturb_tissue(self, tissue, strength, rng):
        return tissue.on(tissue.slide, shapely.buffer(tissue.outline, -strength))

@hookimpl
def glandwise_plugins():
    return [Probe, Filed, Fragile, Shrink]
"""


def run(*perturbations, out=None, spec=None, **parameters):
    analysis = {"robustness": {"perturbations": list(perturbations), **parameters}}
    base = {"cohort": {"manifest": "regions.csv"}, "features": ["haralick", "subgraph"]}
    return glandwise.run(
        base | {"segmenters": ["kmeans"], "analyses": [analysis]} | (spec or {}), out, **QUIET
    )


@pytest.fixture
def drawn(here):
    """Region n has n + 1 bars in a file, at 10 (n + 1) degrees."""
    manifest = image_cohort()
    for n in range(4):
        bars = [shapely.box(100, 40 + 45 * k, 140, 50 + 45 * k) for k in range(n + 1)]
        turned = [(None, shapely.affinity.rotate(bar, -10 * (n + 1))) for bar in bars]
        in_pixels = [(name, shapely.transform(bar, lambda um: um / 2)) for name, bar in turned]
        manifest.loc[n, "drawn"] = save_geojson(f"{n}.geojson", *in_pixels)
    manifest.to_csv("regions.csv", index=False)
    return {
        "plugins": [write("own.py", OWN)],
        "segmenters": [{"imported": {"column": "drawn"}}],
        "features": ["probe", "filed"],
    }


@pytest.fixture
def calls(monkeypatch):
    def count(owner, name):
        seen, original = [], getattr(owner, name)

        def counted(*arguments):
            seen.append((arguments, answer := original(*arguments)))
            return answer

        monkeypatch.setattr(owner, name, counted)
        return seen

    return count


def test_changes_and_agreement_match_their_closed_forms():
    before = np.array([[1.0, 5], [2, 5], [3, 5], [6, 5]])
    after = np.stack([before + 1, before - 1], axis=1)[:, :, None]
    found = changes(before, after) | agreement(before, after)
    found = {name: values[0].tolist() for name, values in found.items()}
    variance = 14 / 3
    assert found["change_percent"] == pytest.approx([50, 20])
    assert found["bias_percent"] == pytest.approx([0, 0])
    assert found["change_sd"] == pytest.approx([variance**-0.5, np.nan], nan_ok=True)
    assert found["icc"] == pytest.approx([variance / (variance + 0.5), np.nan], nan_ok=True)
    assert found["instability"] == pytest.approx([0.5 / (variance + 0.5), np.nan], nan_ok=True)


@pytest.mark.parametrize(("gone", "instability"), [(0, 0), (2, 0.2), (8, 1), (10, 1)])
def test_values_that_disappear_count_against_the_feature(gone, instability):
    before = np.arange(10.0)[:, None]
    after = np.where(before < gone, np.nan, before)[:, None, None]
    found = agreement(before, after)
    assert (found["lost"].item(), found["instability"].item()) == pytest.approx(
        (gone / 10, instability)
    )


def test_leos_figure_has_no_zero_on_its_log_axis():
    table = pd.DataFrame({"strength": [0, 5, 10] * 2, "feature": list("aaabbb")})
    [curve] = leo_figure(table.assign(change_percent=[0, 2, 3, 0, 0, 0]), "%").axes[0].lines
    np.testing.assert_array_equal(curve.get_ydata(), [np.nan, 2, 3])


def test_a_run_with_every_perturbation_on_two_variants(here):
    image_cohort(5)
    others = [
        {"blur": {"strengths": 4}},
        {"jpeg": {"strengths": 10}},
        {"rotate": {"strengths": 40}},
    ]
    # Simulated stroma absorbs about 0.15 in red, so the default limit may lose all of its eosin.
    spec = {"normalizers": ["none", {"macenko": {"min_density": 0.05}}]}
    results = run(DROP, STAIN, *others, out="out", spec=spec, sample=4)
    assert len(results["robustness/regions"].groupby(["site", "label"])) == 4
    table = results["robustness/changes"]
    texture = table[table["family"] == "haralick"].groupby(["perturbation", "normalizer"])
    change = texture["change_percent"].median()
    assert change["drop_glands"].max() == 0 < change.drop("drop_glands").min()
    assert change["stain_shift", "macenko"] < change["stain_shift", "none"] / 2
    assert table.query("strength == 0")["instability"].max() == 0
    worst = table.groupby(["normalizer", "feature"], sort=False)["instability"].max()
    np.testing.assert_array_equal(results["robustness/scores"]["instability"], worst)
    robust = (worst < 0.25).groupby("normalizer").sum()
    [answer], [warning] = results.answers, [w for w in results.warnings if "Robustness" in w]
    counts = " to ".join(map(str, sorted(set(robust))))
    assert answer.startswith(f"{counts} of 52 features keep their values under random removal")
    assert "only 4 regions" in warning
    assert "Figure 1 of Leo" in (here / "out" / "report.html").read_text("utf-8")


def test_dropping_glands_neither_segments_nor_measures_texture_again(here, calls):
    image_cohort()
    segmented, textures = calls(KMeans, "segment"), calls(Haralick, "extract")
    table = run(DROP)["robustness/changes"].set_index(["strength", "feature"])
    assert table.loc[(30, "subgraph.nodes"), "bias_percent"] == pytest.approx(-30, abs=10)
    assert (len(segmented), len(textures)) == (4, 4)
    run(DROP, {"blur": {"strengths": 1}}, below=0.5, sample=5)
    assert (len(segmented), len(textures)) == (8, 8)


def test_results_do_not_depend_on_order_names_or_other_strengths(here, monkeypatch):
    manifest = image_cohort()
    first = run(DROP, STAIN)["robustness/changes"].query("strength > 0")
    manifest.assign(id=list("zyxw"))[::-1].to_csv("regions.csv", index=False)
    monkeypatch.setenv("GLANDWISE_CACHE_DIR", str(here / "other"))
    renamed = {"drop_glands": {"strengths": [30, 10], "draws": 2, "as": "lose"}}
    second = run(renamed, STAIN)["robustness/changes"].query("strength > 10")
    np.testing.assert_allclose(*(t.loc[:, "change_percent":] for t in (first, second)), atol=1e-9)
    third = run(DROP, spec={"seed": 1})["robustness/changes"].query("strength > 0")
    assert third["change_sd"].sum() != first.query("strength == 30")["change_sd"].sum()


def test_the_filter_uses_the_given_regions_alone(here, calls):
    image_cohort(6)
    ran = calls(Robustness, "run")
    everywhere = run(DROP, STAIN)["robustness/scores"]["instability"]
    (_, study), result = ran[0]
    instability, [variant] = pickle.loads(pickle.dumps(result.instability)), study.variants
    regions = study.cohort.rows["region"].to_numpy(str)
    site = run(DROP, STAIN, where={"site": "a"})
    np.testing.assert_allclose(instability(variant, regions), everywhere)
    np.testing.assert_allclose(
        instability(variant, regions[::2]), site["robustness/scores"]["instability"]
    )
    assert not np.allclose(everywhere, site["robustness/scores"]["instability"], equal_nan=True)
    assert np.isnan([instability(variant, regions[:2]), instability(variant, regions[:0])]).all()


def test_as_a_stability_filter_in_two_workers_it_never_sees_the_held_out_site(here):
    manifest = image_cohort(12)
    classification = {"classes": ["benign", "cancer"], "stable": {"analysis": "robustness"}}
    robustness = {"perturbations": [DROP, STAIN]}
    spec = {"cohort": {"manifest": "regions.csv"}, "features": ["haralick", "size"]}
    spec["segmenters"] = ["kmeans"]
    spec["analyses"] = [{"classification": classification}, {"robustness": robustness}]

    def kept():
        selected = glandwise.run(spec, jobs=2, progress=False)["classification/selected"]
        return selected[selected["stable"]].groupby("fold")["feature"].agg(set)

    before = kept()
    scores = run(DROP, STAIN, spec={"features": spec["features"]}, where={"site": "a"})
    robust = scores["robustness/scores"].query("instability < 0.25")["feature"]
    assert before["b"] == set(robust)
    assert 0 < len(robust) < len(scores["robustness/scores"])
    for n, image in enumerate(manifest.query("site == 'b'")["image"]):
        save(image, picture(20 + n, 128, severity=n / 2) // (1 + n % 2))
    after = kept()
    assert after["b"] == before["b"]
    assert after["a"] != before["a"]


def test_glands_from_a_file_turn_with_the_tissue_and_other_files_are_not_tested(drawn):
    results = run({"rotate": {"strengths": 90}}, spec=drawn)
    table = results["robustness/changes"].set_index("feature")
    assert table.loc["probe.count", "change_percent"] == 0
    assert table.loc["probe.green", "change_percent"] < 0.5
    angles = np.array([10, 20, 30, 40])
    assert table.loc["probe.angle", "bias_percent"] == pytest.approx(np.mean(9000 / angles))
    assert table.loc["filed.size", "change_percent":].isna().all()
    assert "has not seen the disturbed pixels" in results.warnings[0]
    assert "filed are not tested under rotation" in results.warnings[1]


def test_an_unknown_change_of_outline_is_refused_for_glands_from_a_file(drawn):
    assert "cannot follow" in problems(run, {"shrink": {"strengths": 5}}, spec=drawn)


def test_a_region_that_fails_is_listed_and_counts_against_every_feature(drawn):
    results = run({"fragile": {"strengths": [4, 9]}}, spec=drawn)
    failures = results["robustness/failures"][["region", "strength", "reason"]]
    assert failures.to_numpy().tolist() == [["3.png", 4, "it broke"]]
    expected = pd.DataFrame({"instability": [0.25] * 4, "worst_strength": 4.0})
    pd.testing.assert_frame_equal(results["robustness/scores"][list(expected)], expected)
    assert "it broke" in results.warnings[0]


def test_removing_every_gland_is_a_result(here):
    image_cohort()
    results = run({"drop_glands": {"strengths": 100, "draws": 1}}, out="out")
    scores = results["robustness/scores"].set_index("feature")
    assert scores.loc["subgraph.degree_mean", "instability"] == 1
    assert any("lose or gain a value" in note for note in results.notes)


def test_one_region_has_changes_but_no_score(here):
    image_cohort(1)
    results = run(DROP, out="out")
    assert results["robustness/changes"]["change_percent"].max() > 0
    assert "No feature has a score" in results.findings[0]


@pytest.mark.parametrize("analysis", ["robustness", "pictures"])
def test_a_table_is_refused(here, analysis):
    assert "needs images" in problems(run_table, feature_table(), analysis)
