"""A methods paragraph for a manuscript, from the resolved spec."""

import json
from importlib.metadata import version
from typing import Any

from glandwise.cohort.cohort import Cohort
from glandwise.errors import blame
from glandwise.messages import in_words
from glandwise.plugin.analysis import Analysis, Outcome, Range
from glandwise.plugin.base import Plugin
from glandwise.plugin.imaging import NUCLEI
from glandwise.plugin.reference import Reference
from glandwise.plugin.registry import Registry
from glandwise.spec.model import Spec, Split

PER_PATIENT = {
    "largest": "each patient's largest region of a class stood for them",
    "mean": "each patient's regions of a class were averaged",
}


def methods_paragraph(spec: Spec, registry: Registry, cohort: Cohort, trial: bool) -> str:
    def named(reference: Reference[Plugin]) -> str:
        return _named(reference, registry)

    sentences = ["THIS IS A TRIAL ON A SAMPLE."] * trial + [_cohort(spec, cohort)]
    if spec.cohort.manifest:
        sentences.append(
            "Regions were cut to stained tissue with its lumens, without glass, ink, folds or fat."
        )
        if cohort.split:
            sentences.append(_splitting(cohort.split, cohort.rows["image"].nunique()))
        if [each.name for each in spec.normalizers] != ["none"]:
            sentences.append(
                f"Colours were {_alternatives([*map(named, spec.normalizers)], 'prepared')}."
            )
        sentences.append(
            f"Glands were {_alternatives([*map(named, spec.segmenters)], 'segmented')}."
        )
        if any(NUCLEI in registry.build(each).layers for each in spec.features):
            sentences.append(f"Nuclei were found by {named(spec.nuclei)}.")
        counts = cohort.features["family"].value_counts()
        families = [f"{counts.get(each.alias, 0)} of {named(each)}" for each in spec.features]
        if families:
            sentences.append(
                f"Each region gave {len(cohort.features)} features: {in_words(families)}."
            )
    for reference in spec.analyses:
        analysis = registry.build(reference).adapted_to(cohort)
        with blame(str(reference)):
            sentences += [analysis.methods(named), *_rows_used(analysis, cohort)]
    if cohort.knows_patients and any(registry.build(each).fits_models for each in spec.analyses):
        sentences.append("No patient was on both sides of any split.")
    sentences.append(
        f"All steps ran in glandwise {version('glandwise')} with seed {spec.seed}; parameters that "
        "are not stated had their default values."
    )
    return " ".join(sentences)


def _splitting(split: Split, slides: int) -> str:
    parts = "their separate pieces of tissue"
    if tiles := split.tiles:
        parts = f"tiles of {tiles.size_um:g} um that held at least {tiles.min_tissue:.0%} tissue"
    return (
        f"They came from {slides} images, which were split into {parts}. Objects were found in the "
        "whole, and each was counted in the region that held its centroid."
    )


def _cohort(spec: Spec, cohort: Cohort) -> str:
    rows = cohort.rows
    labels = rows["label"][rows["label"] != ""].value_counts().sort_index()
    by_label = in_words(f"{count} {label}" for label, count in labels.items())
    what = "regions of H&E-stained tissue" if spec.cohort.manifest else "rows"
    text = f"We analysed {len(rows)} {what}" + f" ({by_label})" * bool(by_label)
    if cohort.knows_patients:
        text += f" of {rows['patient'].nunique()} patients"
    if (sites := rows["site"].nunique()) > 1:
        text += f" from {sites} sites"
    if spec.cohort.table:
        text += f", each with {len(cohort.features)} features"
    if cohort.excluded:
        text += f"; {len(cohort.excluded)} further inputs were excluded"
    return text + "."


def _alternatives(methods: list[str], verb: str) -> str:
    if len(methods) == 1:
        return f"{verb} by {methods[0]}"
    return f"{verb} in {len(methods)} ways: by {'; by '.join(methods)}"


def _named(reference: Reference[Plugin], registry: Registry) -> str:
    entry = registry.find(reference.kind, reference.name)
    name = vars(entry.plugin).get("long_name") or f"'{reference.name}' from {entry.origin}"
    stated = [f"{key} = {_value(value)}" for key, value in reference.given.items()]
    return name + f" ({', '.join(stated)})" * bool(stated)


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
        parts.append(
            f"class 1 was an event ({target.event_column}) by {target.horizon:g} ({target.time}), "
            "and patients censored earlier were left out"
        )
    elif target != "label":
        parts.append(f"the classes were the values of {target}")
    if analysis.per_patient != "all":
        parts.append(PER_PATIENT["mean" if cohort.lacks_areas else analysis.per_patient])
    return [f"In this analysis, {'; '.join(parts)}."] if parts else []
