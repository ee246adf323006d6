"""Learning from slide labels, on simulated tables and the demo's simulated slides."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
import yaml

import glandwise
from glandwise.evaluation import auc
from glandwise.evaluation.pooling import Pooling
from glandwise.paths import TEMPLATES
from glandwise.simulation.cohort import write_cohort
from glandwise.workers import Workers
from studies import QUIET, image_cohort, problems, run_table, save_geojson, write

pytestmark = pytest.mark.usefixtures("here")


def tile_table(counts=(20, 20), effect=0, slides=30, seed=0, alike=1):
    """A fifth of a cancer slide's tiles are `sick`, and differ by `effect`. Runs are `alike`."""
    rng = np.random.default_rng(seed)
    rows = [
        (f"{site}{n}", site, ["benign", "cancer"][n % 2], n % 2 == 1 and tile % 5 == 0, tile)
        for site in "abc"
        for n in range(slides)
        for tile in range(counts[n % 2])
    ]
    table = pd.DataFrame(rows, columns=["image", "site", "label", "sick", "tile"])
    own = rng.normal(0, 0.2, (3 * slides, 6))[table.groupby("image").ngroup()]
    starts = rng.integers(alike, size=3 * slides)[table.groupby("image").ngroup()]
    runs = table.groupby([table["image"], (table["tile"] + starts) // alike]).ngroup()
    values = own + rng.normal(size=own.shape)[runs] + effect * table[["sick"]].to_numpy()
    table = table.assign(
        id=table["image"] + "#" + table.pop("tile").map("{:03}".format), patient=table["image"]
    )
    sick = table.pop("sick").set_axis(table["id"])
    return table.join(pd.DataFrame(values).add_prefix("f.x")), sick


def pooled(**settings):
    return {"classification": {"classes": ["benign", "cancer"], "pool": {}} | settings}


def test_with_many_tiles_top_is_the_mean_of_the_highest_tenth():
    tiles = np.random.default_rng(0).exponential(size=2000)
    score = Pooling().scores(tiles, np.zeros(2000, int))[0]
    assert score == pytest.approx(np.sort(tiles)[-200:].mean(), rel=0.001)


@pytest.mark.parametrize("count", [2, 3, 9, 11, 40])
def test_the_score_of_noise_does_not_depend_on_the_number_of_tiles(count):
    tiles = np.random.default_rng(0).normal(size=8000 * count)
    assert Pooling().scores(tiles, np.arange(len(tiles)) // count).mean() == pytest.approx(
        1.755, abs=0.1
    )


@pytest.mark.parametrize("alike", [1, 8])
@pytest.mark.parametrize("counts", [(4, 40), (60, 6), (1, 30), (16, 120)])
def test_noise_scores_at_chance_when_the_number_of_tiles_depends_on_the_label(counts, alike):
    results = run_table(tile_table(counts, slides=100, alike=alike)[0], pooled())
    assert "number of tiles alone" in results.warnings[0]
    assert results["classification/summary"]["auc"][0] == pytest.approx(0.5, abs=0.08)


def test_a_few_sick_tiles_tell_the_slide_and_are_found():
    table, sick = tile_table(effect=1.5)
    results = run_table(table, pooled(final={}), out="out")
    summary = results["classification/summary"].iloc[0]
    assert summary["auc"] > 0.95 and summary["accuracy"] > 0.85
    assert set(results["classification/predictions"]["region"]) == set(table["image"])
    tiles = results["classification/tile_predictions"].set_index("region")
    assert ((tiles["prediction"] == "cancer") == sick[tiles.index]).mean() > 0.95
    tile_table(effect=1.5, seed=1)[0].to_csv("new.csv", index=False)
    slides = glandwise.predict("out/classification/model.glandwise", "new.csv")["slides"]
    truth = table.groupby("image")["label"].first()[slides["image"]].to_numpy()
    assert (slides["prediction"] == truth).mean() > 0.85
    assert slides["share_cancer"][truth == "cancer"].mean() == pytest.approx(0.2, abs=0.05)


def test_a_held_out_site_changes_nothing_that_pooling_learns():
    table = tile_table(effect=1)[0]
    changed = table.copy()
    changed.loc[table["site"].eq("c") & table["image"].ne("c0"), "f.x0":] += 9
    first, second = (
        run_table(each, pooled())["classification/predictions"].query("region == 'c0'")
        for each in (table, changed)
    )
    pd.testing.assert_frame_equal(first, second)


def test_other_targets_are_pooled_too():
    table = tile_table(effect=2)[0]
    number = table["image"].str[1:].astype(int)
    table = table.assign(grade=np.where(number % 2, "high", np.where(number % 4, "low", "none")))
    table = table.assign(months=50 - 40 * (number % 2) + number / 10, recurred=1 * (number % 3 > 0))
    grades = {"target": "grade", "classes": ["none", "low", "high"]}
    assert "how: mean" in problems(run_table, table, pooled(**grades))
    time = {"survival_model": {"time": "months", "event": "recurred", "pool": {"by": "patient"}}}
    after = {"survival": {"time": "months", "event": "recurred", "models": "survival_model"}}
    results = run_table(table, pooled(**grades, pool={"how": "mean"}), time, after)
    assert results["survival/summary"]["c_index"][0] > 0.65
    assert (
        len(results["classification/predictions"])
        == len(results["survival_model/predictions"])
        == 90
    )
    assert results["survival_model/summary"]["c_index"][0] > 0.65


def test_the_maps_of_the_demos_slides_find_the_foci(here, monkeypatch):
    from glandwise.simulation import cohort

    monkeypatch.setattr(cohort, "SITES", {name: cohort.SITES[name] for name in ("north", "east")})
    write_cohort(here, Workers(1, False), 6)
    spec = yaml.safe_load((TEMPLATES / "slides.yaml").read_text()) | {
        "features": ["size", "epithelium"]
    }
    results = glandwise.run(spec, "out", **QUIET)
    tiles = results["classification/tile_predictions"].merge(results["features"], on="region")
    tiles = tiles[tiles["focus_x_um"] != ""]
    x, y = (tiles[f"{a}_um"] + 150 - tiles[f"focus_{a}_um"].astype(float) for a in "xy")
    distances = np.hypot(x, y)
    clear = (distances < 250) | (distances > 550)
    assert auc((distances[clear] < 250).to_numpy(), tiles["score"][clear].to_numpy()) > 0.9

    model = "out/classification/model.glandwise"
    scored = glandwise.predict(
        model, ["whole/north-01.tif", "whole/north-02.tif"], "s.csv", **QUIET
    )
    assert set(scored["predictions"]["width_um"]) == {300}
    slides = pd.read_csv("s_slides.csv")
    assert list(slides["prediction"]) == ["benign", "cancer"] and slides["share_cancer"][1] > 0.05
    assert {file.suffix for file in Path("s_maps").glob("*north-02*")} == {".png", ".geojson"}
    again = glandwise.predict(model, "whole/north-02.tif", "s.csv", tiles=600, **QUIET)
    assert "validated on tiles of 300" in again.warnings[0]
    assert not list(Path("s_maps").glob("*north-01*"))


def test_a_patient_with_any_cancer_is_one_positive_bag():
    table = tile_table(effect=1.5)[0].replace({"patient": {"a0": "a1"}})
    found = run_table(table, pooled(pool={"by": "patient"}))["classification/predictions"]
    assert list(found.query("patient == 'a1'")["label"]) == ["cancer"]
    assert "a1" in problems(run_table, table, pooled(pool={"by": "patient", "how": "mean"}))


def test_stability_takes_the_mean_of_a_patients_tiles():
    table = tile_table()[0].assign(width_um=500, area_um2=250_000)
    means = table.groupby(["patient", "site", "label"], as_index=False).mean(numeric_only=True)
    analysis = {"stability": {"reference": "benign"}}
    of_tiles, of_means = (run_table(each, analysis)["stability/scores"] for each in (table, means))
    pd.testing.assert_frame_equal(of_tiles, of_means)
    assert "`largest`" in problems(run_table, table, pooled(pool=None, per_patient="largest"))


def test_a_slide_counts_each_place_once_and_keeps_no_outdated_map():
    image_cohort(8).drop(columns="site").to_csv("regions.csv", index=False)
    folds = {"cross_validation": {"folds": 2, "repeats": 1}}
    analysis = {"classes": ["benign", "cancer"], "final": {}, "validation": folds}
    spec = {"cohort": {"manifest": "regions.csv"}, "segmenters": "kmeans", "features": "haralick"}
    glandwise.run(
        spec | {"analyses": {"classification": analysis}, "output": {"overlays": 0}}, "out", **QUIET
    )
    halves = [("a", shapely.box(0, 0, 40, 128)), ("b", shapely.box(40, 0, 128, 128))]
    write("new.csv", "image,mpp,annotation\n0.png,2,0.geojson")
    given, slides = ("out/classification/model.glandwise", "new.csv", "s.csv"), []
    for shapes in (halves, [*halves, ("c", shapely.box(70, 5, 120, 60))]):
        save_geojson("0.geojson", *shapes)
        slides.append(glandwise.predict(*given, tiles=128, **QUIET)["slides"])
    pd.testing.assert_frame_equal(*slides)
    assert slides[0]["regions"].item() == 6 and len(pd.read_csv("s.csv")) == 7
    glandwise.predict(*given, **QUIET)
    assert not Path("s_slides.csv").exists() and not list(Path("s_maps").glob("[!.]*"))
