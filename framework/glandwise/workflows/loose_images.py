"""A cohort of images that are named one by one, without a spec."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from glandwise.cohort.cohort import Cohort
from glandwise.cohort.table import Table
from glandwise.errors import InputError
from glandwise.extraction.extractor import without_missing_files
from glandwise.extraction.recipe import Recipe
from glandwise.plugin.reference import Choice
from glandwise.spec.document import parse_document
from glandwise.spec.loading import load
from glandwise.spec.model import Annotations, CohortSpec, Methods
from glandwise.workflows.planning import survey

Images = str | Path | Sequence[str | Path]


def plan_images(
    images: Images,
    mpp: float | None,
    annotation: str | Path | None,
    segmenter: Choice,
    normalizer: Choice,
    features: Sequence[Choice] | None,
    plugins: Sequence[str | Path],
    nuclei: Choice | None = None,
) -> tuple[Cohort, Recipe]:
    table = image_table(images, mpp, annotation)
    lists = {"segmenters": [segmenter], "normalizers": [normalizer], "features": features}
    text = "plugins: " + _flow([str(file) for file in plugins])
    for key, choices in lists.items():
        if choices is not None:
            text += f"\n{key}:" + "".join(
                f"\n  - {c if isinstance(c, str) else _flow(c)}" for c in choices
            )
    if nuclei:
        text += f"\nnuclei:\n  {nuclei if isinstance(nuclei, str) else _flow(nuclei)}"
    document = parse_document(text, "options")
    document.lines = dict.fromkeys(document.lines, 0)  # the user saw no lines
    loaded = load(Methods, document, Path.cwd())
    recipe = Recipe(loaded.spec, loaded.registry)
    cohort = survey(table, Path.cwd(), Annotations(), recipe, loaded.registry)
    cohort.least_sharpness = CohortSpec.model_fields["least_sharpness"].default
    cohort.rows = cohort.rows.drop(columns=["mpp", "annotation"])
    cohort.notes = [note for note in cohort.notes if not note.startswith(table.name)]
    return without_missing_files(cohort, recipe), recipe


def image_table(images: Images, mpp: float | None, annotation: str | Path | None = None) -> Table:
    """What a manifest of these images would hold."""
    names = list(dict.fromkeys(map(str, [images] if isinstance(images, str | Path) else images)))
    if not names:
        raise InputError("no image was given")
    if annotation and len(names) > 1:
        raise InputError("an annotation file belongs to one image. For several, write a manifest.")
    shared = {"mpp": "" if mpp is None else f"{mpp:.17e}", "annotation": str(annotation or "")}
    columns = {"image": names} | {name: [cell] * len(names) for name, cell in shared.items()}
    return Table("the list of images", columns, list(range(1, len(names) + 1)))


def _flow(value: Any) -> str:
    """JSON is YAML too."""
    return json.dumps(value, default=str, ensure_ascii=False)
