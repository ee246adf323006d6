import pickle
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

import glandwise
from gland_scenes import MPP, example, painted, round_gland
from glandwise import Tissue
from glandwise.evaluation import Overlap
from glandwise.plugin import Example
from glandwise.workers import Workers
from glandwise_plugins.segmenters import learned as module
from glandwise_plugins.segmenters.learned import Learned
from glandwise_plugins.segmenters.unet import model_file
from glandwise_plugins.segmenters.unet.examples import sample_sheets
from studies import QUIET, problems, save, write

ONE = Workers(1, progress=False)
needs_torch = pytest.mark.skipif(find_spec("torch") is None, reason="training needs torch")


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(module, "STEPS", 2)


@pytest.fixture(scope="module")
def learned():
    """The shipped weights are a model file too."""
    return Learned(model=model_file.SHIPPED)


def masked_cohort(patients):
    rows = []
    for n, patient in enumerate(patients):
        case = example(n)
        pixels = case.tissue.pixels()
        mask = case.truth.labels(pixels.grid).astype(np.uint8)
        rows.append((save(f"{n}.png", pixels.rgb), save(f"{n}_truth.png", mask), patient, MPP))
    manifest = pd.DataFrame(rows, columns=["image", "truth", "patient", "mpp"])
    manifest.to_csv("regions.csv", index=False)
    return manifest


def test_it_finds_the_glands_of_new_tissue(learned):
    case = example(10, 300)
    scores = Overlap.of(learned.segment(case.tissue), case.truth, case.tissue).scores()
    assert min(scores["pixel_dice"], scores["object_dice"], scores["detection_f1"]) > 0.85


def test_it_separates_a_solid_gland_from_one_that_touches_it(learned):
    case = painted([round_gland(96, 128, 33, 19), round_gland(161, 128, 33, 0.01)], 128)
    assert shapely.intersects(*case.truth.polygons)
    centres = sorted(learned.segment(case.tissue).centroids.tolist())
    np.testing.assert_allclose(centres, case.truth.centroids, atol=4)


def test_cores_to_train_on_leave_a_gap_between_touching_glands():
    case = painted([round_gland(96, 128, 33, 19), round_gland(161, 128, 33, 19)], 128)
    [sheet] = sample_sheets([case], 0)
    gland, core, _ = sheet.truth[91].T > 0
    assert gland[47:137].all()
    assert core[[68, 115]].all() and not core[89:95].any()
    assert sheet.weight[91, 92, 1] > sheet.weight[91, 68, 1]


@pytest.mark.parametrize("colour", [(255, 255, 255), (236, 230, 238), (200, 200, 200), (0, 0, 0)])
def test_blank_glass_has_no_glands(learned, colour):
    glass = np.random.default_rng(0).normal(colour, 2, (150, 170, 3)).clip(0, 255)
    assert len(learned.segment(Tissue.from_array(glass.astype(np.uint8), MPP))) == 0


def test_a_region_of_one_pixel_has_no_glands(learned):
    assert len(learned.segment(Tissue.from_array(np.full((1, 1, 3), 120, np.uint8), MPP))) == 0


@needs_torch
def test_training_learns_what_the_masks_call_a_gland(here, learned, monkeypatch):
    def widely_marked(seed):
        """The masks take in 20 um of the stroma round each gland."""
        places = [(x, y) for x in (64, 192, 320) for y in (64, 192, 320)]
        glands = [round_gland(x, y, 30, 16) for x, y in places]
        truth = glandwise.Glands.from_outlines(round_gland(x, y, 50, 1).wall for x, y in places)
        return Example(painted(glands, 192, seed).tissue, truth)

    def dice(segmenter, case):
        found = segmenter.segment(case.tissue)
        return Overlap.of(found, case.truth, case.tissue).scores()["pixel_dice"]

    monkeypatch.setattr(module, "STEPS", 90)
    Path("model").write_bytes(Learned.train([widely_marked(0)], 0, ONE))
    assert dice(learned, widely_marked(1)) < 0.6
    assert dice(Learned(model="model"), widely_marked(1)) > 0.85


@needs_torch
def test_onnxruntime_computes_what_torch_trains():
    import torch

    from glandwise_plugins.segmenters.unet.training import load_network

    signal = np.random.default_rng(0).normal(size=(1, 3, 48, 80)).astype(np.float32)
    network = load_network(model_file.read_weights(model_file.SHIPPED)[1])
    expected = network(torch.from_numpy(signal)).detach().numpy()
    found = model_file.open_network(model_file.SHIPPED).run(signal)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_without_torch_the_command_says_what_to_install(here, cli, monkeypatch):
    monkeypatch.setattr(module, "find_spec", lambda name: None)
    masked_cohort("ab")
    code, _, said = cli("train-segmenter", "regions.csv", "-o", "model")
    assert code == 2 and "glandwise[train]" in said and not Path("model").exists()


@needs_torch
def test_the_seed_decides_the_bytes_and_the_order_of_examples_does_not():
    cases = [example(0), example(1)]
    first = Learned.train(cases, 0, ONE)
    assert first == Learned.train(cases[::-1], 0, ONE)
    assert first != Learned.train(cases, 1, ONE)


def test_a_model_file_gives_back_its_weights(learned):
    version, weights = model_file.read_weights(learned.model)
    assert version == 2 and model_file.pack_weights(weights) == learned.model.read_bytes()


def not_finite(_):
    weights = model_file.read_weights(model_file.SHIPPED)[1]
    weights[999] = np.nan
    return model_file.pack_weights(weights)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda good: b"", "is no model"),
        (lambda good: pickle.dumps({"weights": good}), "is no model"),
        (lambda good: good[:30], "damaged"),
        (lambda good: good[:-100], "damaged"),
        (lambda good: good + b"\n", "damaged"),
        (lambda good: good[:999] + bytes([good[999] ^ 1]) + good[1000:], "damaged"),
        (lambda good: good[:28] + b"\x07" + good[29:], "of format 7"),
        (lambda good: model_file.pack_weights(np.zeros(5)), "damaged"),
        (not_finite, "no numbers"),
    ],
)
def test_a_bad_model_is_refused_with_the_spec(here, learned, spoil, message):
    Path("bad").write_bytes(spoil(learned.model.read_bytes()))
    write("regions.csv", "image\n")
    write("spec.yaml", "cohort: {manifest: regions.csv}\nsegmenters:\n  - learned: {model: bad}\n")
    found = problems(glandwise.validate, "spec.yaml")
    assert message in found and "spec.yaml, line 3" in found


def test_a_folder_is_no_model(here):
    with pytest.raises(ValueError, match="is no file"):
        Learned(model=here)


@needs_torch
def test_the_command_trains_a_model_that_a_spec_can_use(here, cli):
    masked_cohort("abcd")
    code, _, said = cli("train-segmenter", "regions.csv", "-o", "glands.learned")
    assert code == 0, said
    assert "Trained without 1 of the 4 images" in said
    assert float(said.split("pixel Dice ")[1][:4]) > 0.8
    write(
        "spec.yaml",
        "cohort: {manifest: regions.csv}\n"
        "segmenters: [{learned: {model: glands.learned}}, {imported: {column: truth}}]\n"
        "features: [size]\n",
    )
    code, _, said = cli("run", "spec.yaml", "-o", "out", "--jobs", 1)
    assert code == 0, said
    counts = pd.read_csv("out/features.csv").groupby("segmenter")["glands"].sum()
    assert counts["learned"] == pytest.approx(counts["imported"], rel=0.25)


@needs_torch
def test_the_score_comes_from_patients_that_the_trial_never_saw(here, monkeypatch):
    manifest, seen, train = masked_cohort("aabbcc"), [], Learned.train

    def watched(examples: list[Example], seed, workers):
        seen.append({case.tissue.pixels().rgb.tobytes() for case in examples})
        return train(examples, seed, workers)

    monkeypatch.setattr(Learned, "train", watched)
    held_out = glandwise.train_segmenter("regions.csv", "model", **QUIET)["held_out"]
    [patient] = set(held_out["patient"])
    own = manifest.index[manifest["patient"] == patient]
    trial, final = seen
    assert len(final) == 6
    assert final - trial == {example(n).tissue.pixels().rgb.tobytes() for n in own}


@needs_torch
def test_one_patient_gives_a_model_without_a_score(here):
    masked_cohort("aa")
    results = glandwise.train_segmenter("regions.csv", "model", **QUIET)
    assert "no score" in results.findings[0]
    Learned(model="model")


@needs_torch
def test_a_damaged_mask_is_reported_and_the_rest_is_trained_on(here, cli):
    masked_cohort("abc")
    write("1_truth.png", "no picture")
    code, _, said = cli("train-segmenter", "regions.csv", "-o", "model")
    assert code == 3 and "1_truth.png" in said and "all 2" in said


@needs_torch
def test_masks_without_glands_are_refused(here):
    masked_cohort("a")
    save("0_truth.png", np.zeros((192, 192), np.uint8))
    assert "no gland" in problems(glandwise.train_segmenter, "regions.csv", "model", **QUIET)
    assert not Path("model").exists()


def test_it_needs_a_truth_column(here):
    masked_cohort("a").drop(columns="truth").to_csv("regions.csv", index=False)
    assert "`truth`" in problems(glandwise.train_segmenter, "regions.csv", "model", **QUIET)


@needs_torch
def test_it_replaces_a_model_but_no_other_file(here):
    masked_cohort("a")
    glandwise.train_segmenter("regions.csv", "model", **QUIET)
    first = Path("model").read_bytes()
    glandwise.train_segmenter("regions.csv", "model", seed=1, **QUIET)
    assert Path("model").read_bytes() != first
    assert "is no model" in problems(glandwise.train_segmenter, "regions.csv", "0.png", **QUIET)
