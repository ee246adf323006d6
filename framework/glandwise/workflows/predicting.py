"""Score new regions with a saved model."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from glandwise.arrays import Bools
from glandwise.cohort.cohort import Cohort
from glandwise.cohort.table import Table
from glandwise.errors import InputError
from glandwise.evaluation.model_file import (
    TISSUE_REVISION,
    SavedModel,
    helper_digests,
    identity,
    unpack_model,
)
from glandwise.evaluation.scoring import score_rows
from glandwise.evaluation.shift import can_tell_shifts, feature_shifts
from glandwise.extraction.cache import Cache
from glandwise.extraction.extractor import Extraction, extract_cohort
from glandwise.messages import Problems, listing
from glandwise.plugin.features import FeatureFamily
from glandwise.plugin.registry import PluginSource, Registry
from glandwise.results.quality import flag_notes, flag_warnings
from glandwise.results.results import Results
from glandwise.results.tables import csv_output, excluded_table
from glandwise.spec.document import data_document
from glandwise.spec.loading import validate_document
from glandwise.spec.model import Spec
from glandwise.usable.flags import quality_table
from glandwise.workers import Workers
from glandwise.workflows.in_memory import frames_as_files, holds_pictures
from glandwise.workflows.loose_images import Images, image_table
from glandwise.workflows.planning import Plan, plan_loaded
from glandwise.workflows.slide_scores import SlideOutputs, describe_slides, score_slides
from glandwise.workflows.starting import PICTURES, SLIDES, sort_files

SPEC_KEYS = {"normalizer": "normalizers", "segmenter": "segmenters", "feature_family": "features"}


def predict(
    model: str | Path,
    manifest: Images | pd.DataFrame,
    out: str | Path | None = None,
    *,
    tiles: float | None = None,
    core_map: str | Path | None = None,
    mpp: float | None = None,
    clinical: str | Path | pd.DataFrame | None = None,
    columns: Mapping[str, str] = {},
    clinical_columns: Mapping[str, str] = {},
    plugins: Sequence[PluginSource] = (),
    jobs: int | None = None,
    cache_dir: str | Path | None = None,
    cache: bool = True,
    progress: bool = True,
) -> Results:
    """Score new images or rows with a saved model.

    The tables are `predictions`, `reasons`, `shift` and `excluded`. By default, images are split as
    in training. A split adds the table `slides`, and beside `NAME.csv` the file `NAME_slides.csv`
    and the folder `NAME_maps`.

    Args:
        model: A `model.glandwise` file that a run saved.
        manifest: A manifest, images or a folder of them. For a model that needs no images, it is a
            table with the model's columns. A table may be a DataFrame.
        out: A CSV file for the predictions.
        tiles: Score tiles of this many um a side.
        core_map: Score the cores of microarrays, which this file lists.
        mpp: The pixel size in um, for images that do not state it.
        clinical: A table of patients, for a model that uses clinical columns.
        columns: Maps the standard column names to the manifest's headers, as in a spec.
        clinical_columns: The same for the clinical table.
        plugins: The plugin files or classes that the model needs.
        jobs: The number of processes. By default there is one for each core.
        cache_dir: The cache's folder, if it is not the usual one.
        cache: Whether to use the cache.
        progress: Whether to show progress bars.
    """
    if Path(model).is_dir():
        saved_there = listing(sorted(Path(model).rglob("model.glandwise"))) or "none"
        raise InputError(f"{model} is a folder. Name a model file; those in it: {saved_there}")
    if holds_pictures(manifest):
        raise InputError("`predict` takes files, not arrays. Save the image as a PNG, and name it.")
    registry = Registry.with_plugins(plugins)
    with TemporaryDirectory() as folder, ExitStack() as outputs:
        given = outputs.enter_context(frames_as_files({"manifest": manifest, "clinical": clinical}))
        file, images = _inputs(given["manifest"], mpp)
        write = outputs.enter_context(csv_output(out))
        saved, fitted = unpack_model(Path(model), registry, Path(folder))
        changes = _changes_since(saved, registry) + _other_tiles(saved, tiles)
        if not saved.steps and (images or tiles or core_map):
            raise InputError("the model was trained on a table: give a table with its columns")
        cohort_spec = _cohort_spec(saved, file, tiles, core_map) | {"columns": dict(columns)}
        if given["clinical"]:
            patients = Path(given["clinical"]).absolute()
            cohort_spec["clinical"] = {"file": patients, "columns": dict(clinical_columns)}
        spec = {
            "cohort": cohort_spec,
            "plugins": [*registry.files, *registry.classes],
            **_methods(saved),
        }
        plan = plan_loaded(
            validate_document(Spec, data_document(spec, Path(model).name), Path(folder)), images
        )
        is_pooled = bool(plan.cohort.split or saved.pooling)
        slides_out = SlideOutputs(out, is_pooled, bool(plan.cohort.split), outputs)
        store = outputs.enter_context(Cache.at(cache_dir, cache).or_temporary(is_pooled))
        names = [feature.name for feature in saved.features]
        found, values = _measured(plan, names, store, Workers(jobs, progress))
        cohort = found.cohort
        scores, reasons = score_rows(saved, fitted, values, _unmeasurable(plan, cohort, names))
        write(predictions := _in_input_order(cohort, scores))
        slides = score_slides(saved, predictions, cohort) if is_pooled else None
        slides_out.write(slides, found, predictions, saved.classes)
    shift = feature_shifts(saved.features, values.to_numpy(float))
    tables = {"predictions": predictions, "reasons": reasons, "shift": shift}
    tables["excluded"] = excluded_table(cohort)
    findings = [_summary(predictions, saved.classes)]
    if slides is not None:
        tables["slides"] = slides
        findings += describe_slides(slides, saved.classes) + slides_out.places
    notes = [note for note in cohort.notes if not (images and note.startswith(images.name))]
    notes += _missing_notes(predictions)
    if saved.per_patient == "mean":
        notes.append("The model was trained on patients' means, but each region is scored alone.")
    if not (warnings := _shift_warnings(shift)):
        if can_tell_shifts(saved.features, len(values)):
            findings.append("None of the model's features has shifted clearly from training.")
        else:
            findings.append("There are too few regions to tell whether the features have shifted.")
    warnings = [*changes, *saved.cautions, *warnings]
    if plan.recipe:
        tables["quality"], notes = quality_table(cohort.quality), notes + flag_notes(cohort)
        warnings += flag_warnings(cohort)
    return Results(tables, findings, notes, cohort.failures, warnings=warnings)


def _inputs(manifest: Images, mpp: float | None) -> tuple[Path, Table | None]:
    """The file that was given, or the first one. Images also give a table that lists them."""
    given = [Path(each) for each in ([manifest] if isinstance(manifest, str | Path) else manifest)]
    if (
        len(given) == 1
        and not given[0].is_dir()
        and given[0].suffix.lower() not in PICTURES | SLIDES
    ):
        if mpp is not None:
            raise InputError("--mpp goes with images. A manifest gives it in its column `mpp`.")
        return given[0].absolute(), None
    files = [
        file
        for each in given
        for file in ([each / name for name in sort_files(each)[0]] if each.is_dir() else [each])
    ]
    table = image_table(files, mpp)
    return next((file for file in files if file.exists()), files[0]).absolute(), table


def _cohort_spec(
    saved: SavedModel, file: Path, tiles: float | None, core_map: str | Path | None
) -> dict[str, Any]:
    if not saved.steps:
        return {"table": file, "patient_ids": "global"}
    split = saved.split or {}
    if tiles is not None:
        split = {"tiles": split.get("tiles", {}) | {"size_um": tiles}}
    if core_map:
        if tiles:
            raise InputError("give either --tiles or --core-map")
        split = {"pieces": split.get("pieces", {}) | {"map": Path(core_map).absolute()}}
    rules = saved.annotations | {"label_from": "annotation"}  # no label is used here
    return {
        "manifest": file,
        "annotations": rules,
        "patient_ids": "global",
        "split": split or "none",
    }


def _other_tiles(saved: SavedModel, tiles: float | None) -> list[str]:
    trained = (saved.split or {}).get("tiles", {}).get("size_um")
    if trained and tiles and tiles != trained:
        return [f"The model was validated on tiles of {trained:g} um, and not of {tiles:g}."]
    return []


def _changes_since(saved: SavedModel, registry: Registry) -> list[str]:
    """What glandwise has mended since the model was saved. Raises if another plugin changed."""
    problems, mended = Problems(), {}
    features = [f.name for f in saved.features]
    families = {step.alias for step in saved.steps if step.kind == FeatureFamily.kind}
    from_images = [name for name in features if name.partition(".")[0] in families]
    if saved.steps and saved.tissue_revision != TISSUE_REVISION:
        mended["the way that tissue is found"] = from_images
    for step in saved.steps:
        what = f"the {step.kind.replace('_', ' ')} '{step.name}'"
        try:
            entry = registry.find(step.kind, step.name)
        except InputError as error:
            problems.add(
                f"the model needs {what} from {step.origin}: install it, or give it with --plugin "
                f"(in Python, `plugins`). ({error})"
            )
            continue
        helpers = helper_digests(entry)
        if identity(entry) == step.identity and all(
            helpers.get(name, old) == old for name, old in step.helpers.items()
        ):
            continue
        if entry.built_in and step.origin.startswith("glandwise "):
            own = [name for name in from_images if name.partition(".")[0] == step.alias]
            mended[what] = own if step.alias in families else from_images
        else:
            problems.add(
                f"{what} from {step.origin} has changed since the model was saved, so its results "
                "may differ. Use the version that it was trained with, or train it again."
            )
    problems.raise_any()
    return [
        f"Since this model was saved, glandwise has changed {what}. That touches {len(names)} of "
        f"its features: {listing(names, 8)}. Fit the model again before you rely on its scores."
        for what, names in mended.items()
    ]


def _methods(saved: SavedModel) -> dict[str, Any]:
    methods: dict[str, Any] = {"seed": saved.seed}
    for step in saved.steps:
        written = {step.name: step.parameters | {"as": step.alias}}
        if step.role:
            methods[step.role] = written
        else:
            methods.setdefault(SPEC_KEYS[step.kind], []).append(written)
    return methods


def _measured(
    plan: Plan, names: list[str], cache: Cache, workers: Workers
) -> tuple[Extraction, pd.DataFrame]:
    cohort = plan.cohort
    from_images = set(cohort.features.index) if plan.recipe else set()
    given = [name for name in names if name not in from_images]
    if absent := [name for name in given if not cohort.has(name)]:
        raise InputError(
            f"the model needs columns that {cohort.files[-1].name} lacks: {listing(absent)}. "
            "Add them, or give a table of patients with --clinical."
        )
    if len(cohort.values) > 1:
        raise InputError("the table holds several normalizers or segmenters: keep the model's")
    for name in given:
        cohort.numbers(name)  # a bad cell shows before any image is read
    found = (
        extract_cohort(cohort, plan.recipe, cache, workers) if plan.recipe else Extraction(cohort)
    )
    cohort = found.cohort
    values = pd.DataFrame({name: cohort.numbers(name) for name in given}, cohort.rows.index)
    if plan.recipe:
        values = cohort.values[cohort.variants[0]][cohort.features.index].join(values)
    return found, values[names]


def _unmeasurable(plan: Plan, cohort: Cohort, names: list[str]) -> Bools:
    """For each region and feature, whether the image's pixels are too coarse."""
    if not (recipe := plan.recipe):
        return np.zeros((len(cohort.rows), len(names)), bool)
    each = [recipe.coarsest_mpp(recipe.variants[0], family) for family in recipe.families]
    limits = pd.Series(np.concatenate(each), cohort.features.index).reindex(names).fillna(np.inf)
    return ~np.array([region.is_finer(limits.to_numpy()) for region in cohort.regions])


def _in_input_order(cohort: Cohort, scores: pd.DataFrame) -> pd.DataFrame:
    said = [name for name in scores.columns if name not in ("missing_features", "reasons")]
    table = scores.join(cohort.rows[["region", "image", "patient"]]).join(boxes := cohort.boxes())
    order = [region for region in cohort.input_order if region in table.index]
    columns = ["region", *said, "image", "patient", *boxes.columns, "missing_features", "reasons"]
    return table.loc[order, columns].reset_index(drop=True)


def _summary(predictions: pd.DataFrame, classes: list[str]) -> str:
    if not classes:
        return (
            f"Scored: {predictions['score'].count()} regions. A score is the log of the hazard "
            "relative to the average training patient."
        )
    counts = predictions["prediction"].value_counts()
    return "Predicted: " + listing(f"{counts.get(c, 0)} as '{c}'" for c in classes) + "."


def _missing_notes(predictions: pd.DataFrame) -> list[str]:
    unscored, missing = predictions["score"].isna(), predictions["missing_features"] > 0
    notes = {
        "Regions whose missing features carry much of the model have no score": unscored,
        "Training medians stand in for missing features of": missing & ~unscored,
    }
    regions = predictions["region"]
    return [f"{note}: {listing(regions[rows])}." for note, rows in notes.items() if rows.any()]


def _shift_warnings(shift: pd.DataFrame) -> list[str]:
    shifted = [
        f"{row['feature']} (median {row['median']:.3g} against {row['training_median']:.3g}"
        + (f", missing in {row['missing']:.0%})" if row["missing"] else ")")
        for _, row in shift[shift["shifted"]].iterrows()
    ]
    if not shifted:
        return []
    return [
        f"{len(shifted)} of the model's {len(shift)} features have shifted from training: "
        f"{listing(shifted, 3)}. Another stain, scanner or mix of cases can cause that."
    ]
