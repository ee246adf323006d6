"""The methods for a manuscript, from the resolved spec."""

import json
import re
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from typing import Any

from glandwise.cohort.cohort import Cohort
from glandwise.errors import blame
from glandwise.evaluation.wording import word_horizon
from glandwise.messages import in_words
from glandwise.plugin.analysis import Analysis, Outcome, Range
from glandwise.plugin.base import Plugin
from glandwise.plugin.imaging import LUMENS, NUCLEI, OUTLINES
from glandwise.plugin.reference import Reference
from glandwise.plugin.registry import Registry
from glandwise.spec.model import Spec, Split

SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
PER_PATIENT = {
    "largest": "each patient's largest region of a class stood for them",
    "mean": "each patient's regions of a class were averaged",
}


def write_methods(spec: Spec, registry: Registry, cohort: Cohort, trial: bool) -> list[str]:
    """A paragraph on the material, one for each analysis, and one on the software."""
    named = partial(_name_plugin, registry=registry)
    material = ["THIS IS A TRIAL ON A SAMPLE."] if trial else []
    material += _describe_cohort(spec, cohort)
    if spec.cohort.manifest:
        material += _describe_extraction(spec, registry, cohort)
    paragraphs, before = [" ".join(material)], list[str]()
    analyses = [registry.build(reference).adapted_to(cohort) for reference in spec.analyses]
    for reference, analysis in zip(spec.analyses, analyses, strict=True):
        with blame(str(reference)):
            first, *others = SENTENCE_END.split(analysis.methods(named))
        is_repeat, before = len(others) > 1 and others == before, others
        if is_repeat:
            others = ["The validation and the statistics were those of the previous paragraph."]
        paragraphs.append(" ".join([first, *others, *_rows_used(analysis, cohort)]))
    software = (
        f"All steps ran in glandwise {version('glandwise')} with seed {spec.seed}. Parameters that "
        "are not stated had their default values."
    )
    if cohort.knows_patients and any(each.fits_models for each in analyses):
        software = f"No patient was on both sides of any split. {software}"
    return [*paragraphs, software]


def _describe_extraction(spec: Spec, registry: Registry, cohort: Cohort) -> Iterator[str]:
    named = partial(_name_plugin, registry=registry)
    finest, coarsest = (f"{pick(max(r.mpp) for r in cohort.regions):.2f}" for pick in (min, max))
    sizes = finest if finest == coarsest else f"{finest} to {coarsest}"
    yield f"The images had {sizes} um per pixel."
    yield "Regions were cut to stained tissue with its lumens, without glass, ink, folds or fat."
    if cohort.split:
        yield _splitting(cohort.split, cohort.rows["image"].nunique())
    if [each.name for each in spec.normalizers] != ["none"]:
        ways = (
            "without colour normalisation" if each.name == "none" else f"after {named(each)}"
            for each in spec.normalizers
        )
        yield f"Images were analysed {in_words(ways)}."
    *others, last = (f"by {named(each)}" for each in spec.segmenters)
    ways_said = f"in {len(others) + 1} ways: {'; '.join(others)}; and " if others else ""
    yield f"Glands were segmented {ways_said}{last}."
    layers = {layer for each in spec.features for layer in registry.build(each).layers}
    if OUTLINES in layers and cohort.counted == LUMENS:
        yield "Features of gland outlines were measured on their lumens."
    if NUCLEI in layers:
        yield f"Nuclei were found by {named(spec.nuclei)}."
    counts = cohort.features["family"].value_counts()
    if families := [f"{named(each)} ({counts.get(each.alias, 0)})" for each in spec.features]:
        yield f"Each region gave {len(cohort.features)} features, of {in_words(families)}."


def _splitting(split: Split, slides: int) -> str:
    parts = "their separate pieces of tissue"
    if tiles := split.tiles:
        parts = f"tiles of {tiles.size_um:g} um that held at least {tiles.min_tissue:.0%} tissue"
    return (
        f"They came from {slides} images, which were split into {parts}. Objects were found in the "
        "whole, and each was counted in the region that held its centroid."
    )


def _describe_cohort(spec: Spec, cohort: Cohort) -> Iterator[str]:
    rows = cohort.rows
    labels = rows["label"][rows["label"] != ""].value_counts().sort_index()
    what = f"regions of {spec.cohort.material}" if spec.cohort.manifest else "samples"
    text = f"We analysed {len(rows)} {what}"
    if len(labels):
        counts = (
            f"{count} {label}" if label[:1].isalpha() else f"{count} with the label {label}"
            for label, count in zip(labels.index, labels, strict=True)
        )
        text += f" ({in_words(counts)})"
    if cohort.knows_patients:
        text += f" from {rows['patient'].nunique()} patients"
    if (sites := rows["site"].nunique()) > 1:
        text += f" {'at' if cohort.knows_patients else 'from'} {sites} sites"
    if spec.cohort.table:
        text += f", each with {len(cohort.features)} features"
    yield f"{text}."
    if left_out := len(cohort.excluded):
        yield (
            f"{left_out} further inputs were excluded."
            if left_out > 1
            else "One further input was excluded."
        )
    if not cohort.knows_patients and spec.analyses:
        unit = "image" if spec.cohort.manifest else "sample"
        yield f"Patient identifiers were not available, so all {unit}s were treated as independent."


def _name_plugin(reference: Reference[Plugin], registry: Registry) -> str:
    entry = registry.find(reference.kind, reference.name)
    name = vars(entry.plugin).get("long_name") or f"'{reference.name}' from {entry.origin}"
    stated = [f"{key} = {_value(value)}" for key, value in reference.given.items()]
    return f"{name} ({', '.join(stated)})" if stated else name


def _value(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False).replace('"', "")


def _condition(values: list[str] | Range) -> str:
    return str(values) if isinstance(values, Range) else in_words(values, "or")


def _rows_used(analysis: Analysis, cohort: Cohort) -> list[str]:
    parts = [
        f"only regions with {column} {_condition(values)} were used"
        for column, values in analysis.where.items()
    ]
    if isinstance(target := analysis.target, Outcome):
        parts.append(f"patients who were censored before {word_horizon(target)} were left out")
    elif target != "label" and not analysis.fits_models:
        parts.append(f"the classes were the values of {target}")
    if analysis.per_patient != "all":
        parts.append(PER_PATIENT["mean" if cohort.lacks_areas else analysis.per_patient])
    return [f"In this analysis, {'; '.join(parts)}."] if parts else []
