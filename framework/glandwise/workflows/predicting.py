"""Score new regions with a saved model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from glandwise.arrays import Floats
from glandwise.cohort.cohort import Cohort
from glandwise.errors import InputError, Problems, listing
from glandwise.evaluation.fitting import Model
from glandwise.evaluation.model_file import SavedModel, identity, unpack_model
from glandwise.evaluation.shift import can_tell_shifts, feature_shifts
from glandwise.extraction.cache import Cache
from glandwise.extraction.extractor import extract_cohort
from glandwise.plugin.registry import Registry
from glandwise.results.results import Results
from glandwise.results.tables import csv_output, excluded_table
from glandwise.spec.document import data_document
from glandwise.spec.loading import load
from glandwise.spec.model import Spec
from glandwise.workers import Workers
from glandwise.workflows.planning import Plan, plan_loaded
from glandwise.workflows.starting import PICTURES, SLIDES

COLUMNS = ["region", "score", "prediction", "probability", "image", "patient", "missing_features"]
SPEC_KEYS = {"normalizer": "normalizers", "segmenter": "segmenters", "feature_family": "features"}


def predict(
    model: str | Path,
    manifest: str | Path,
    out: str | Path | None = None,
    *,
    clinical: str | Path | None = None,
    columns: Mapping[str, str] = {},
    clinical_columns: Mapping[str, str] = {},
    plugins: Sequence[str | Path] = (),
    jobs: int | None = None,
    cache_dir: str | Path | None = None,
    cache: bool = True,
    progress: bool = True,
) -> Results:
    """The tables `predictions`, `shift` and `excluded`. With `out`, the first is written there.

    For a model that needs no images, `manifest` is a table with the model's columns.
    `columns` and `clinical_columns` map our names to the two files' headers, as in a spec.
    """
    if Path(model).is_dir():
        saved_there = listing(sorted(Path(model).rglob("model.glandwise"))) or "none"
        raise InputError(f"{model} is a folder. Name a model file; those in it: {saved_there}")
    if Path(manifest).suffix.lower() in PICTURES | SLIDES:
        raise InputError(
            f"{manifest} is an image. Give a manifest: a table with an `image` column."
        )
    registry = Registry.with_files(plugins)
    with TemporaryDirectory() as folder, csv_output(out) as write:
        saved, fitted = unpack_model(Path(model), registry, Path(folder))
        _check_plugins(saved, registry)
        file = Path(manifest).absolute()
        rules = saved.annotations | {"label_from": "annotation"}  # no label is used here
        cohort_spec: dict[str, Any] = {"columns": dict(columns), "patient_ids": "global"} | (
            {"manifest": file, "annotations": rules} if saved.steps else {"table": file}
        )
        if clinical:
            patients = Path(clinical).absolute()
            cohort_spec["clinical"] = {"file": patients, "columns": dict(clinical_columns)}
        spec = {"cohort": cohort_spec, "plugins": list(registry.files), **_methods(saved)}
        plan = plan_loaded(load(Spec, data_document(spec, Path(model).name), Path(folder)))
        names = [feature.name for feature in saved.features]
        cohort, matrix = _measured(plan, names, Cache.at(cache_dir, cache), Workers(jobs, progress))
        write(predictions := _predictions(cohort, matrix, fitted, saved.classes))
    shift = feature_shifts(saved.features, matrix)
    tables = {"predictions": predictions, "shift": shift, "excluded": excluded_table(cohort)}
    counts = predictions["prediction"].value_counts()
    findings = [
        "Predicted: " + listing(f"{counts.get(c, 0)} as '{c}'" for c in saved.classes) + "."
    ]
    notes = cohort.notes + _missing_notes(predictions, len(names))
    if saved.per_patient == "mean":
        notes.append("The model was trained on patients' means, but each region is scored alone.")
    if not (warnings := _shift_warnings(shift)):
        if can_tell_shifts(saved.features, len(matrix)):
            findings.append("None of the model's features has shifted clearly from training.")
        else:
            findings.append("There are too few regions to tell whether the features have shifted.")
    return Results(tables, findings, notes, cohort.failures, warnings=warnings)


def _check_plugins(saved: SavedModel, registry: Registry) -> None:
    problems = Problems()
    for step in saved.steps:
        what = f"the {step.kind.replace('_', ' ')} '{step.name}' from {step.origin}"
        try:
            entry = registry.find(step.kind, step.name)
        except InputError as error:
            problems.add(f"the model needs {what}: install it, or give it with --plugin. ({error})")
            continue
        if identity(entry.plugin) != step.identity:
            problems.add(
                f"{what} has changed since the model was saved, so its results may differ. "
                "Use the version that it was trained with, or train it again."
            )
    problems.raise_any()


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
) -> tuple[Cohort, Floats]:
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
    values = pd.DataFrame({name: cohort.numbers(name) for name in given}, cohort.rows.index)
    if plan.recipe:
        extraction = extract_cohort(cohort, plan.recipe, cache, workers)
        cohort = extraction.cohort
        values = cohort.values[cohort.variants[0]][cohort.features.index].join(values)
    return cohort, values[names].to_numpy(float)


def _predictions(
    cohort: Cohort, matrix: Floats, model: Model, classes: tuple[str, str]
) -> pd.DataFrame:
    found, missing = model.predict(matrix), np.isnan(matrix).sum(axis=1)
    said = {
        "score": found.scores,
        "prediction": np.take(classes, found.classes.astype(int)),
        "probability": found.probabilities,
    }
    table = pd.DataFrame(said, cohort.rows.index)
    table.loc[missing == matrix.shape[1]] = np.nan  # it would be the score of the medians
    table = table.join(cohort.rows[["region", "image", "patient"]]).assign(missing_features=missing)
    order = [region for region in cohort.input_order if region in table.index]
    return table.loc[order, COLUMNS].reset_index(drop=True)


def _missing_notes(predictions: pd.DataFrame, features: int) -> list[str]:
    missing = predictions["missing_features"]
    notes = {
        "Regions with none of the model's features have no score": missing == features,
        "Training medians stand in for missing features of": missing.between(1, features - 1),
    }
    regions = predictions["region"]
    return [f"{note}: {listing(regions[rows])}." for note, rows in notes.items() if rows.any()]


def _shift_warnings(shift: pd.DataFrame) -> list[str]:
    shifted = [
        f"{row['feature']} (median {row['median']:.3g} against {row['training_median']:.3g}"
        + f", missing in {row['missing']:.0%}" * bool(row["missing"])
        + ")"
        for _, row in shift[shift["shifted"]].iterrows()
    ]
    return [
        f"{len(shifted)} of the model's {len(shift)} features have shifted from training: "
        f"{listing(shifted)}. Another stain, scanner or mix of cases can cause that."
    ] * bool(shifted)
