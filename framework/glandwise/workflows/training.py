"""Fit a segmenter to a manifest's `truth` column."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from glandwise.arrays import Floats
from glandwise.cohort.cohort import Cohort
from glandwise.errors import InputError, RegionError, blame
from glandwise.evaluation.overlap import Overlap, pooled_scores
from glandwise.extraction import steps
from glandwise.extraction.cache import Cache
from glandwise.extraction.extractor import specimens_of
from glandwise.extraction.recipe import Step
from glandwise.extraction.specimen import TRUTH, Specimen
from glandwise.plugin.imaging import GLANDS, Example, TrainableSegmenter
from glandwise.plugin.reference import reference_to
from glandwise.plugin.registry import Registry
from glandwise.results.folder import replacing
from glandwise.results.results import Results
from glandwise.results.tables import excluded_table
from glandwise.tissue.objects import Objects
from glandwise.workers import Workers
from glandwise.workflows.planning import plan_study

HELD_OUT_SHARE = 0.25
Case = tuple[Specimen, Example]


def train_segmenter(
    manifest: str | Path,
    out: str | Path,
    *,
    segmenter: str = "learned",
    plugins: Sequence[str | Path] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Results:
    """Fit a segmenter to all images that have a `truth` file, and write its model.

    A first model leaves out a quarter of the patients, and the table `scores` is its score on them.

    Args:
        manifest: A table of images, whose `truth` column names their gland masks.
        out: The model's file. A spec uses it as `learned: {model: OUT}`.
        segmenter: The name of a `TrainableSegmenter`.
        plugins: Plugin files to load beside the installed ones.
        seed: For the training, and for the choice of patients to leave out.
        jobs: The number of processes. By default there is one for each core.
        progress: Whether to show progress bars.
    """
    spec = {"cohort": {"manifest": manifest}, "plugins": list(plugins), "seed": seed}
    plan, out, workers = plan_study(spec | {"features": []}), Path(out), Workers(jobs, progress)
    plugin, truths = _trainable(plan.registry, segmenter), plan.cohort.paths(TRUTH)
    if not truths:
        raise InputError(f"{Path(manifest).name} needs a `truth` column that names gland masks")
    unmarked = dict.fromkeys(set(plan.cohort.rows.index) - set(truths), "it has no `truth`")
    cohort = plan.cohort.without(unmarked, failed=False)
    assert plan.recipe is not None

    def is_model(file: Path) -> bool:
        try:
            return bool(reference_to("segmenter", {segmenter: {"model": file}}, plan.registry))
        except ValueError, InputError:
            return False

    with replacing(out, is_model, "model") as file, ExitStack() as slides:
        cases, failures = {}, {}
        for unopened in specimens_of(cohort, plan.recipe, Cache(None)):
            id = unopened.region.id
            try:
                specimen = slides.enter_context(unopened.opened())
                cases[id] = specimen, _example(specimen)
            except RegionError as error:
                failures[id] = str(error)
        cohort = cohort.without(failures)
        cohort.refuse_if_empty()

        def train(regions: list[str]) -> bytes:
            with blame(f"segmenter '{segmenter}'"):
                return plugin.train([cases[id][1] for id in regions], seed, workers)

        held_out = _held_out(cohort, seed)
        scores = pd.DataFrame()
        if held_out:
            trial = train([id for id in cases if id not in held_out])
            sums = _overlaps(plan.registry, segmenter, trial, [cases[id] for id in held_out])
            patients = cohort.rows.loc[held_out, "patient"].to_numpy(str)
            scores = pd.DataFrame([pooled_scores(sums, patients, seed, Overlap.scores)])
        file.write_bytes(train(list(cases)))
    tables = {
        "scores": scores,
        "held_out": cohort.rows.loc[held_out, ["region", "patient"]],
        "excluded": excluded_table(cohort),
    }
    findings = [_verdict(scores, len(held_out), len(cases))]
    return Results(tables, findings, cohort.notes, cohort.failures)


def _trainable(registry: Registry, name: str) -> type[TrainableSegmenter]:
    plugin = registry.find("segmenter", name).plugin
    if not issubclass(plugin, TrainableSegmenter):
        raise InputError(f"the segmenter '{name}' has no model to train")
    return plugin


def _example(specimen: Specimen) -> Example:
    truth = specimen.truth()
    assert truth is not None
    specimen.raw  # noqa: B018 (refuses a blank or damaged image before the training)
    return Example(specimen.field, truth)


def _held_out(cohort: Cohort, seed: int) -> list[str]:
    """All regions of a quarter of the patients, taken in turn from each site and label."""
    order = cohort.rows.loc[cohort.spread(len(cohort.rows), seed), "patient"].unique()
    count = min(max(round(HELD_OUT_SHARE * len(order)), 1), len(order) - 1)
    return list(cohort.rows.index[cohort.rows["patient"].isin(order[:count])])


def _overlaps(registry: Registry, name: str, model: bytes, cases: list[Case]) -> Floats:
    with TemporaryDirectory() as folder:
        (file := Path(folder) / "trial").write_bytes(model)
        reference = reference_to("segmenter", {name: {"model": file}}, registry)
        step = Step.of(reference, registry)

        def glands_of(specimen: Specimen) -> Objects:
            layers = steps.segment(step, specimen.raw.for_plugin(step.row(specimen.region.row)))
            return layers.get(GLANDS, layers[step.plugin.outlines])

        return np.array([Overlap.of(glands_of(s), e.truth, e.tissue).as_array() for s, e in cases])


def _verdict(scores: pd.DataFrame, held_out: int, regions: int) -> str:
    if not held_out:
        return "The model has no score: that takes images of two or more patients."
    score = scores.iloc[0]
    return (
        f"Trained without {held_out} of the {regions} images, it scores on those: pixel Dice "
        f"{score['pixel_dice']:.2f}, object Dice {score['object_dice']:.2f}, detection F1 "
        f"{score['detection_f1']:.2f}. The model that was saved is trained on all {regions}."
    )
