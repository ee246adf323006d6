import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

import glandwise
from glandwise.tissue import Grid
from glandwise_plugins.analyses.compare_segmenters.tables import rank_variants
from glandwise_plugins.analyses.compare_segmenters.verdict import state_verdict
from studies import QUIET, ROOT, image_cohort, picture, problems, save, save_geojson, scene, write

IMPORTED = {"imported": {"column": "truth"}}


@pytest.fixture
def manifest(here):
    """With the true lumens as `truth`."""
    table = image_cohort(8)
    labels = [scene(n, 128)[1].labels(Grid(2, 0, 0, 128, 128)) for n in table.index]
    table["truth"] = [save(f"{n}_truth.png", each) for n, each in enumerate(labels)]
    table.to_csv("regions.csv", index=False)
    return table


def compare(*segmenters, analyses=(), out=None, **options):
    spec = {"cohort": {"manifest": "regions.csv"}, "segmenters": list(segmenters)}
    spec |= {"features": ["graph"], "analyses": [{"compare_segmenters": options}, *analyses]}
    return glandwise.run(spec, out, **QUIET)


def imported(file, **options):
    save("image.png", picture(0, 128))
    write("regions.csv", f"image,mpp,mask\nimage.png,2,{file}\n")
    spec = {
        "cohort": {"manifest": "regions.csv"},
        "segmenters": [{"imported": {"column": "mask", **options}}],
        "plugins": [ROOT / "examples" / "crowding.py"],
        "features": [{"crowding": {"min_area_um2": 0}}],
    }
    row = glandwise.run(spec, **QUIET)["features"].iloc[0]
    return row["glands"], row["crowding.covered"] * row["area_um2"]


BOXES = [shapely.box(10, 10, 40, 40), shapely.box(40, 10, 70, 40), shapely.box(20, 70, 100, 110)]


def painted(values, scale=1):
    mask = np.zeros((128 // scale,) * 2, np.uint8)
    for box, value in zip(BOXES, values, strict=True):
        left, top, right, bottom = (int(edge) // scale for edge in box.bounds)
        mask[top:bottom, left:right] = value
    return mask


def test_masks_and_geojson_give_the_same_glands(here):
    area = pytest.approx(4 * 5000, rel=0.01)
    assert imported(save_geojson("a.geojson", *((None, box) for box in BOXES))) == (3, area)
    assert imported(save("b.png", painted([7, 8, 9]))) == (3, area)
    assert imported(save("c.tif", painted([1, 2, 1], scale=2))) == (3, area)
    assert imported(save("d.png", painted([255] * 3))) == (2, area)
    assert imported(save("e.png", painted([0] * 3))) == (0, 0)
    assert imported("b.png", classes=[7, 9])[0] == 2


def test_an_edited_mask_is_read_again(here):
    assert imported(save("a.png", painted([1, 2, 3])))[0] == 3
    assert imported(save("a.png", painted([1, 0, 0])))[0] == 1


def test_our_own_outlines_can_be_imported(here):
    count = glandwise.segment(save("a.png", picture(0, 128)), "out", mpp=2, **QUIET)["glands"]
    assert imported("out/a.geojson")[0] == imported("out/a_labels.tif")[0] == count["glands"][0] > 5


def test_files_that_hold_more_than_glands_are_refused_until_classes_are_named(here):
    shapes = [("Tumor", shapely.box(0, 0, 128, 128)), *(("Gland", box) for box in BOXES)]
    assert "lie inside others" in problems(imported, save_geojson("a.geojson", *shapes))
    assert imported("a.geojson", classes="gland")[0] == 3
    assert "no background" in problems(imported, save("b.png", painted([1, 1, 1]) + 1))
    assert imported("b.png", classes=2)[0] == 2
    on_stroma = np.pad(painted([1, 1, 1])[1:-1, 1:-1] + 1, 1)
    assert "lie inside others" in problems(imported, save("c.png", on_stroma))
    far = save_geojson("d.geojson", (None, shapely.box(500, 500, 600, 600)))
    assert "lie off the image" in problems(imported, far)
    assert "neither a mask image nor GeoJSON" in problems(imported, write("e.txt", "glands"))
    assert "there is no file" in problems(imported, "absent.png")


def test_the_truth_matches_itself_and_gets_no_rank(manifest):
    lumens = {"imported": {"column": "truth", "outlines": "lumens"}}
    large = {"kmeans": {"min_area_um2": 1500, "as": "large"}}
    results = compare(large, "kmeans", lumens, truth_outlines="lumens", out="out")
    summary = results["compare_segmenters/summary"]
    assert summary["segmenter"].tolist() == ["kmeans", "large", "imported"]
    assert summary["rank"].fillna(0).tolist() == [1, 2, 0]
    assert "the segmenter kmeans does best" in results.answers[0]
    assert "imported" not in results.answers[0]
    assert set(summary["ranked_by"]) == {"object_dice"}
    # Lumens that the picture's edge cuts lie partly outside the detected tissue.
    assert summary["object_dice"][2] > 0.98 and summary["object_dice"][0] > 0.9
    assert (summary["object_dice_low"] <= summary["object_dice"]).all()
    counts = results["compare_segmenters/counts"].groupby("segmenter")["glands"].sum()
    assert counts.equals(results["features"].groupby("segmenter")["glands"].sum())
    paired = results["compare_segmenters/agreement"]["paired"]
    assert paired[0] == pytest.approx(2 * counts["large"] / (counts["large"] + counts["kmeans"]))
    assert (results["compare_segmenters/time"]["seconds"] > 0).all()
    report = Path("out/report.html").read_text("utf-8")
    pattern = r"(\w+) · (\d.png) · object Dice ([\d.]+)(, among its worst)?"
    captions = set(re.findall(pattern, report))
    scores = results["compare_segmenters/regions"].set_index(["segmenter", "region"])["object_dice"]
    assert len(captions) == 2 * 6
    assert all(score == f"{scores[name, region]:.2f}" for name, region, score, _ in captions)
    worst = {(name, region) for name, region, _, is_worst in captions if is_worst}
    assert worst == {("large", region) for region in scores["large"].nsmallest(3).index}
    densities = results["compare_segmenters/counts"].query("site == 'a'")["glands_per_mm2"]
    cells = re.findall(r"<td[^>]*>([\d.]+)</td>", report.split("Glands per mm², by site</h3>")[1])
    assert list(map(float, cells[:6:2])) == densities.round(1).tolist()


def test_lumens_get_no_whole_gland_scores(manifest):
    summary = compare("kmeans", IMPORTED)["compare_segmenters/summary"].set_index("segmenter")
    assert summary["object_dice"].isna().to_dict() == {"kmeans": True, "imported": False}
    assert set(summary["ranked_by"]) == {"location_f1"}


def test_without_truth_it_ranks_by_held_out_auc(manifest):
    manifest.drop(columns="truth").to_csv("regions.csv", index=False)
    classification = {"classification": {"classes": ["benign", "cancer"]}}
    results = compare("kmeans", {"kmeans": {"as": "twin"}}, analyses=[classification, "stability"])
    summary = results["compare_segmenters/summary"]
    assert summary["auc"].tolist() == results["classification/summary"]["auc"].tolist()
    assert summary["rank"].tolist() == [1, 1]
    assert "kmeans and twin tie for first place" in results.answers[0]
    assert (summary["agreement"] == 1).all() and "mean_pi" in summary
    assert (results["compare_segmenters/feature_agreement"]["icc"].dropna() == 1).all()


def test_scores_that_read_the_same_are_a_tie_and_a_small_lead_may_be_chance():
    scores = pd.DataFrame({"object_dice": [0.812, 0.808, 0.79], "is_truth": False})
    scores = scores.assign(name=list("abc"), object_dice_low=0.75, object_dice_high=0.85)
    ranked = rank_variants(scores.assign(outlines="glands", regions_with_truth=9))
    assert state_verdict(ranked) == (
        "Against the true outlines of 9 regions, the segmenters a and b tie for first place, with "
        "an object Dice of 0.81. Next comes c, with 0.79, but the order may be chance."
    )


def test_a_bad_truth_file_costs_only_its_region(manifest):
    write("3_truth.png", "not a mask")
    results = compare("kmeans")
    assert len(results.failures) == 1 and "3_truth.png" in results.failures[0]
    assert results["compare_segmenters/summary"]["regions_with_truth"][0] == 7
    Path("3_truth.png").unlink()
    assert "3_truth.png" in problems(compare, "kmeans")
