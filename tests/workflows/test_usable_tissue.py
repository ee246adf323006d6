"""Only tissue is measured: glass, ink, folds, fat and blur are left out, flagged or named."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import shapely

import glandwise
from glandwise.tissue.slide import ArrayPyramid, Slide
from glandwise.usable.finding import find_usable
from studies import (
    DATA,
    QUIET,
    features_of,
    needs_data,
    numbers,
    picture,
    problems,
    save,
    save_geojson,
)

pytestmark = pytest.mark.usefixtures("here")
TISSUE, MM2 = picture(0, 320), 0.64**2
ROWS, COLUMNS = np.indices(TISSUE.shape[:2])
STROKE = np.abs(COLUMNS - 160 - 0.2 * (ROWS - 160)) < 30
INKS = {
    "blue": (110, 140, 230),
    "green": (110, 190, 130),
    "red": (235, 70, 80),
    "black": (110, 110, 110),
    "purple": (140, 60, 190),
    "yellow": (250, 235, 90),
}


def usable(rgb, drawn=None):
    pixels = np.clip(rgb, 0, 255).astype(np.uint8)
    return find_usable(Slide(ArrayPyramid(pixels), (2, 2)), drawn, "picture")


def on_glass(rgb=TISSUE, margin=200):
    return np.pad(rgb, ((margin, margin), (margin, margin), (0, 0)), constant_values=246)


def holds(found, cells):
    """The share of these pixels that is measured."""
    return shapely.contains_xy(found.outline, 2 * COLUMNS[cells] + 1, 2 * ROWS[cells] + 1).mean()


def measure(rgb, **options):
    image = save("a.png", np.clip(rgb, 0, 255).astype(np.uint8))
    options |= {"mpp": 2, "segmenter": "kmeans", "features": ["size", "haralick"]}
    return glandwise.extract(image, **options, **QUIET)


@pytest.mark.parametrize(
    "tint", [(1, 1, 1), (0.98, 0.88, 0.96), (0.9, 0.9, 0.78), (0.72, 0.8, 0.8)]
)
def test_glass_of_any_tint_is_left_out(tint):
    found = usable(on_glass() * tint)
    assert found.outline.area / 1e6 == pytest.approx(
        usable(on_glass()).outline.area / 1e6, rel=0.02
    )
    assert 0.9 * MM2 < found.outline.area / 1e6 < 1.02 * MM2
    assert found.quality["glass_share"] == pytest.approx(1 - (320 / 720) ** 2, abs=0.03)


def test_glass_in_an_outline_changes_nothing():
    tables = []
    for margin in (5, 15, 50):
        drawn = save_geojson("a.json", (None, shapely.box(200, 200, 520, 520).buffer(margin)))
        tables.append(numbers(measure(on_glass(), annotation=drawn)["features"]))
    np.testing.assert_allclose(tables, [numbers(measure(on_glass())["features"])] * 3, rtol=1e-6)


@pytest.mark.parametrize("ink", [*INKS.values(), (245, 110, 190), (5, 5, 5)])
def test_a_ring_of_ink_on_the_glass_changes_nothing(ink):
    ringed = cv2.circle(on_glass(), (360, 360), 310, ink, 40)
    found, clean = usable(ringed), usable(on_glass())
    assert shapely.symmetric_difference(found.outline, clean.outline).area < 1e-3 * MM2 * 1e6
    assert found.quality["ink_share"] > 0.3 > clean.quality["ink_share"]
    assert "holds no tissue" in problems(
        usable, cv2.circle(on_glass(TISSUE * 0 + 246), (360, 360), 310, ink, 40)
    )


@pytest.mark.parametrize("ink", INKS)
def test_ink_over_tissue_is_cut_out_and_the_rest_stays(ink):
    found = usable(np.where(STROKE[..., None], TISSUE * (np.array(INKS[ink]) / 255), TISSUE))
    assert holds(found, STROKE) < 0.01
    assert holds(found, np.abs(COLUMNS - 160) > 95) > 0.97


def test_a_fold_is_cut_out():
    doubled = TISSUE * (np.roll(TISSUE, 70, axis=1) / 246)
    found = usable(np.where(STROKE[..., None], doubled, TISSUE))
    assert holds(found, STROKE) < 0.1
    assert 0.15 < found.quality["fold_share"] < 0.35


def test_dark_patches_and_burnt_in_marks_are_cut_out():
    marked = TISSUE.copy()
    marked[40:100, 40:100] = 0
    cv2.putText(marked, "50 um", (120, 280), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (0, 0, 0), 4)
    cv2.line(marked, (200, 10), (310, 150), (0, 255, 0), 3)
    found = usable(marked)
    assert holds(found, np.any(marked != TISSUE, axis=2)) < 0.01
    assert set(found.left_out) == {"dark patch", "ink"}
    assert measure(marked)["features"]["glands"][0] <= measure(TISSUE)["features"]["glands"][0]


def test_a_lumen_at_a_patchs_border_stays_but_a_bay_of_glass_does_not():
    bitten = cv2.circle(TISSUE.copy(), (160, 10), 40, (246, 246, 246), -1)
    assert usable(bitten).outline.area / 1e6 == pytest.approx(MM2, rel=0.01)
    assert not usable(on_glass(bitten)).outline.contains(shapely.Point(720, 430))


@pytest.mark.parametrize("strength", [np.full(320, 0.3), np.repeat([1, 0.2], 160)])
def test_faded_tissue_stays(strength):
    found = usable(246 * (TISSUE / 246) ** strength[:, None])
    assert found.outline.area / 1e6 == pytest.approx(MM2, rel=0.02)


def test_fat_is_not_glands():
    fat = np.full_like(TISSUE, np.median(TISSUE, axis=(0, 1)))
    for x, y in np.ndindex(7, 7):
        cv2.circle(fat, (25 + 45 * x, 25 + 45 * y), 20, (246, 246, 246), -1)
    both, alone = (
        measure(rgb)["features"]["glands"][0] for rgb in (np.hstack([TISSUE, fat]), TISSUE)
    )
    assert both == pytest.approx(alone, abs=2)


@pytest.mark.parametrize("counterstain", [(0.27, 0.57, 0.78), (0, 0, 0)], ids=["dab", "none"])
def test_another_stain_is_named(counterstain):
    density = np.log(246 / np.maximum(TISSUE, 1)).clip(0)
    nuclei = density[..., :1] * (0.65, 0.62, 0.29)
    other = 246 * np.exp(-nuclei - density[..., 1:2] * counterstain)
    assert "not stained with H&E" in problems(usable, other)


def test_blur_is_flagged_or_excluded_and_smooth_stroma_is_not_blurred():
    def blurred(um):
        noise = np.random.default_rng(0).normal(0, 1, TISSUE.shape)
        return cv2.GaussianBlur(TISSUE, (0, 0), um / 2) + noise

    smooth = TISSUE.astype(float)
    smooth[:, 160:] = np.median(TISSUE, axis=(0, 1)) + np.random.default_rng(0).normal(
        0, 1, (320, 160, 3)
    )
    assert usable(smooth).quality["blur_share"] < 0.03 > usable(TISSUE).quality["blur_share"]
    half = measure(np.where(COLUMNS[..., None] < 128, blurred(6), TISSUE))
    assert half["quality"]["blur_share"][0] == pytest.approx(0.4, abs=0.12)
    assert half["quality"]["flags"][0] == "blurred" and "partly blurred" in half.warnings[0]
    assert "too blurred to measure" in problems(measure, blurred(9))


def test_quality_is_written_shown_compared_and_can_be_chosen_by():
    rows = []
    for n in range(14):
        rgb = cv2.GaussianBlur(picture(n, 128), (0, 0), 1.15) if n % 2 else picture(n, 128)
        rows.append((save(f"{n}.png", rgb), "ab"[n % 2], ["benign", "cancer"][n // 7], 2))
    pd.DataFrame(rows, columns=["image", "site", "label", "mpp"]).to_csv("m.csv", index=False)
    where = {"blur_share": {"below": 0.2}, "glands": {"at_least": 1}}
    analysis = {
        "classes": ["benign", "cancer"],
        "where": where,
        "validation": {"cross_validation": {"repeats": 1}},
    }
    spec = {"cohort": {"manifest": "m.csv"}, "segmenters": "kmeans", "features": "size"}
    results = glandwise.run(spec | {"analyses": {"classification": analysis}}, "out", **QUIET)
    header = "region,glass_share,ink_share,fold_share,blur_share,sharpness,stain_density,flags"
    assert Path("out/quality.csv").read_text().splitlines()[0] == header
    assert set(results["classification/predictions"]["region"]) == {
        f"{n}.png" for n in range(0, 14, 2)
    }
    said = " ".join(results.warnings)
    assert "Quality differs by site" in said and "differs by label" not in said
    assert Path("out/report.html").read_text("utf-8").count("Flagged: blurred") == 2


@needs_data
def test_real_tissue_keeps_its_area_and_its_edge_makes_no_glands():
    assert (
        usable(cv2.imread(str(DATA / "prostate/sejong/benign_078.jpg"))[::2, ::2, ::-1]).quality[
            "glass_share"
        ]
        == 0
    )
    spec = {"cohort": {"manifest": DATA / "biopsies/manifest.csv"}, "features": []}
    lumens = glandwise.run(spec | {"output": {"objects": True}}, **QUIET)["objects/lumens"]
    assert lumens["area_um2"][lumens["cut"]].sum() < 0.15 * lumens["area_um2"].sum()


def test_a_lumen_with_debris_that_crosses_a_patch_is_kept_however_it_is_turned():
    rng, rgb = np.random.default_rng(0), picture(1, 128, severity=2.0).copy()
    rgb[:, 70:100] = rng.normal((240, 225, 236), 6, (128, 30, 3)).clip(0, 255)
    rgb[:16, 70:] = 246
    areas = [
        features_of(save("a.png", np.rot90(rgb, n)), mpp=2, features=[])["area_um2"][0]
        for n in range(4)
    ]
    assert min(areas) > 0.9 * 256**2
