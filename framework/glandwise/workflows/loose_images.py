"""A cohort of images that are named one by one, without a spec."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from glandwise.cohort.cohort import Cohort
from glandwise.cohort.table import Table
from glandwise.errors import InputError
from glandwise.extraction.extractor import without_missing_files
from glandwise.extraction.recipe import Recipe
from glandwise.plugin.reference import Choice, as_list
from glandwise.plugin.registry import PluginSource
from glandwise.spec.document import data_document, parse_document
from glandwise.spec.loading import validate_document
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
    plugins: Sequence[PluginSource],
    nuclei: Choice | None = None,
) -> tuple[Cohort, Recipe]:
    table = image_table(images, mpp, annotation)
    methods: dict[str, Any] = {
        "plugins": list(plugins),
        "segmenters": [_parse(segmenter, "segmenter")],
        "normalizers": [_parse(normalizer, "normalizer")],
    }
    if features is not None:
        methods["features"] = [_parse(each, "features") for each in as_list(features)]
    if nuclei:
        methods["nuclei"] = _parse(nuclei, "nuclei")
    document = data_document(methods, "options")
    loaded = validate_document(Methods, document, Path.cwd())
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


def _parse(choice: Choice, option: str) -> Any:
    """A text may hold parameters, as `kmeans: {min_area_um2: 400}` does on the command line."""
    if not isinstance(choice, str):
        return choice
    document = parse_document(choice, option)
    if document.problems:
        raise InputError(*document.problems)
    for place in list(document.typed):  # pydantic reads numbers from text, but not the reverse
        document.restore_text(place)
    return document.data
