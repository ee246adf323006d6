"""`model.glandwise`: a zip of `model.json`, the estimator as skops data, and declared files."""

import io
import sys
import warnings
import zipfile
import zlib
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Final, Literal, Self

import numpy as np
from pydantic import BaseModel, PositiveFloat, ValidationError, model_validator

from glandwise import limits
from glandwise.arrays import Floats
from glandwise.cohort.cohort import Variant
from glandwise.errors import InputError, PluginError
from glandwise.evaluation.fitting import Model
from glandwise.evaluation.pooling import Pooling
from glandwise.extraction.recipe import Recipe, Step
from glandwise.plugin.base import Plugin
from glandwise.plugin.code import code_of
from glandwise.plugin.learning import Classifier
from glandwise.plugin.registry import Entry, Registry

FORMAT: Final = 2
TISSUE_REVISION = 2
"""Raise it whenever a change to `glandwise.usable` changes which tissue is measured."""
DESCRIPTION, ESTIMATOR = "model.json", "estimator.skops"
PERCENTILES = np.arange(2.5, 100, 5)


class SavedStep(BaseModel):
    kind: Literal["normalizer", "segmenter", "feature_family"]
    name: str
    alias: str
    parameters: dict[str, Any]
    origin: str
    identity: str
    """Its revision, or the digest of its source."""
    helpers: dict[str, str] = {}
    """By file name: the digest of what it imports from other folders, or reads on import."""
    role: Literal["nuclei"] | None = None


class SavedFeature(BaseModel):
    name: str
    median: float
    mean: float
    scale: float
    percentiles: list[float]
    """Of the training rows, at 2.5, 7.5, ... 97.5 %."""
    rows: int
    missing: float
    """The share of training rows without a value."""


class SavedModel(BaseModel):
    """The content of `model.json`."""

    format: Literal[1, 2]
    versions: dict[str, str]
    seed: int
    classes: list[str]
    """Empty for the time to an event."""
    ordered: bool = False
    tissue_revision: int = 1
    cautions: list[str] = []
    """What its validation found that a user of its scores should know."""
    annotations: dict[str, Any]
    """The `exclude` and `reader` of the training cohort's `annotations`."""
    split: dict[str, Any] | None = None
    """The training cohort's, if it had one."""
    pooling: Pooling | None = None
    per_patient: str
    steps: list[SavedStep]
    """Empty if no feature comes from an image."""
    features: list[SavedFeature]
    classifier: str
    odds_factor: PositiveFloat = 1
    probe_scores: list[float]
    """For the rows of percentiles. They show whether the estimator still computes the same."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if {len(f.percentiles) for f in self.features} | {len(self.probe_scores)} != {
            len(PERCENTILES)
        } or not self.features:
            raise ValueError("its features are incomplete")
        return self


def identity(entry: Entry) -> str:
    revision = vars(entry.plugin).get("revision")  # a parent's does not cover a subclass's code
    return f"source {entry.source_digest}" if revision is None else f"revision {revision}"


def helper_digests(entry: Entry) -> dict[str, str]:
    """With a `revision`, its author answers for these too."""
    is_covered = entry.run or vars(entry.plugin).get("revision")
    borrowed = {} if is_covered else code_of(entry.plugin).borrowed
    return {file.name: digest for file, digest in sorted(borrowed.items())}


def pack_model(
    registry: Registry,
    recipe: Recipe | None,
    variant: Variant,
    model: Model,
    names: list[str],
    matrix: Floats,
    about: dict[str, Any],
) -> bytes:
    """`about` holds the fields of the `SavedModel` that the analysis knows."""
    features = [
        SavedFeature(
            name=names[column],
            median=model.medians[index],
            mean=model.means[index],
            scale=model.scales[index],
            percentiles=np.nanpercentile(matrix[:, column], PERCENTILES).tolist(),
            rows=int(np.sum(~np.isnan(matrix[:, column]))),
            missing=np.mean(np.isnan(matrix[:, column])),
        )
        for index, column in enumerate(model.columns)
    ]
    steps = _needed_steps(recipe, variant, [feature.name for feature in features])
    files = dict.fromkeys(file for step in steps for file in Plugin.files(step.plugin, {}))
    stored = {str(file): f"files/{index}/{file.name}" for index, file in enumerate(files)}
    saved = SavedModel(
        format=FORMAT,
        tissue_revision=TISSUE_REVISION,
        versions={name: version(name) for name in ("glandwise", "scikit-learn")},
        seed=recipe.seed if recipe else 0,
        **about,
        steps=[_saved_step(step, recipe, registry, stored) for step in steps],
        features=features,
        classifier=model.classifier,
        odds_factor=model.odds_factor,
        pooling=model.pooling,
        probe_scores=_probe(model, features).tolist(),
    )
    estimator = _import_skops().dumps(model.estimator)
    _estimator(estimator, registry, model.classifier)  # a file that cannot be loaded is of no use
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(DESCRIPTION, saved.model_dump_json(indent=1))
        archive.writestr(ESTIMATOR, estimator)
        for file in files:
            for part in sorted(file.rglob("*")) if file.is_dir() else [file]:
                archive.write(part, Path(stored[str(file)], part.relative_to(file)))
    return content.getvalue()


def unpack_model(path: Path, registry: Registry, folder: Path) -> tuple[SavedModel, Model]:
    """Its declared files go into `folder`, where the steps' parameters find them."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.MODEL_BYTES:
                raise InputError(f"it holds over the limit of {limits.MODEL_BYTES:,} bytes")
            saved = SavedModel.model_validate_json(archive.read(DESCRIPTION))
            estimator = _estimator(archive.read(ESTIMATOR), registry, saved.classifier)
            archive.extractall(folder, [n for n in archive.namelist() if n.startswith("files/")])
        return saved, _checked_model(saved, estimator)
    except FileNotFoundError:
        raise InputError(f"there is no file {path}") from None
    except ValidationError as error:
        newer = error.errors()[0]["loc"] == ("format",) and error.errors()[0]["type"] != "missing"
        cause = f"its format is newer than {FORMAT}: update glandwise" if newer else "it is damaged"
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, OSError, RuntimeError) as error:
        cause = f"it is damaged, or is no model that glandwise wrote ({error})"
    except InputError as error:
        cause = str(error)
    raise InputError(f"{path.name} cannot be used: {cause}")


def _needed_steps(recipe: Recipe | None, variant: Variant, names: list[str]) -> list[Step[Plugin]]:
    if recipe is None:
        return []
    used = set(recipe.features()["family"].reindex(names))
    families = [step for step in recipe.families if step.alias in used]
    steps = [step for family in families for step in recipe.steps_before(variant, family)]
    steps = [recipe.segmenter(variant), *steps] if steps else []
    return list({id(step): step for step in steps}.values())


def _saved_step(
    step: Step[Plugin], recipe: Recipe | None, registry: Registry, stored: dict[str, str]
) -> SavedStep:
    def relocated(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: relocated(item) for name, item in value.items()}
        if isinstance(value, list):
            return [relocated(item) for item in value]
        return stored.get(value, value) if isinstance(value, str) else value

    entry = registry.find(step.plugin.kind, step.plugin.name)
    fields: dict[str, Any] = {
        "kind": step.plugin.kind,
        "name": step.plugin.name,
        "alias": step.alias,
    }
    fields |= {"origin": entry.origin, "identity": identity(entry)}
    if recipe and step is recipe.nuclei:
        fields["role"] = "nuclei"
    if not entry.built_in:
        fields["helpers"] = helper_digests(entry)
    return SavedStep.model_validate(fields | {"parameters": relocated(step.reference.resolved)})


def _estimator(data: bytes, registry: Registry, classifier: str) -> Any:
    """Only the installed plugin says which types are trusted, never the file."""
    plugin = registry.find(Classifier.kind, classifier).plugin
    assert issubclass(plugin, Classifier)
    skops = _import_skops()
    try:
        with warnings.catch_warnings(action="ignore"):  # of another version: the probe judges that
            return skops.loads(data, trusted=list(plugin.trusted_types))
    except Exception as error:  # skops has no one error for a bad file
        raise InputError(
            f"the estimator does not load with the `trusted_types` of the classifier "
            f"'{classifier}': {error}"
        ) from None


class _WithoutTorch:
    @staticmethod
    def find_spec(name: str, *_: Any, **__: Any) -> None:
        if name == "torch":
            raise ModuleNotFoundError(name=name)


@cache
def _import_skops() -> Any:
    """Its search for estimators would load torch, if that is installed, which takes seconds."""
    sys.meta_path.insert(0, _WithoutTorch)
    try:
        import skops.io
    finally:
        sys.meta_path.remove(_WithoutTorch)
    return skops.io


def probe_rows(features: list[SavedFeature]) -> Floats:
    """Each feature's percentiles start at another row, so that the rows differ in every way."""
    return np.column_stack([np.roll(f.percentiles, 7 * n) for n, f in enumerate(features)])


def _probe(model: Model, features: list[SavedFeature]) -> Floats:
    return replace(model, columns=np.arange(len(features))).predict(probe_rows(features)).ranking


def _checked_model(saved: SavedModel, estimator: Any) -> Model:
    medians, means, scales = np.array([(f.median, f.mean, f.scale) for f in saved.features]).T
    model = Model(saved.classifier, np.arange(len(means)), medians, means, scales, estimator)
    model = replace(model, classes=len(saved.classes))
    try:
        same = np.allclose(_probe(model, saved.features), saved.probe_scores, 1e-6, 1e-9)
    except PluginError, ValueError:
        same = False
    if not same:
        raise InputError(
            "it no longer gives the scores that it gave when it was saved, with scikit-learn "
            f"{saved.versions.get('scikit-learn')} (this is {version('scikit-learn')})"
        )
    return replace(model, odds_factor=saved.odds_factor)
