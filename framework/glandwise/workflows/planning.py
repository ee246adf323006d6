"""Everything that can be checked before a pixel is read."""

from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from glandwise.cohort.annotations import Annotator
from glandwise.cohort.clinical import check_clinical, join_clinical
from glandwise.cohort.cohort import Cohort
from glandwise.cohort.core_map import with_core_map
from glandwise.cohort.feature_columns import Uses
from glandwise.cohort.feature_table import table_cohort
from glandwise.cohort.manifest import Survey
from glandwise.cohort.patients import named_by_site, require_clear_identities
from glandwise.cohort.table import Table
from glandwise.cohort.table_reading import read_table
from glandwise.cohort.targets import check_rows
from glandwise.cohort.text import key
from glandwise.errors import InputError, PluginError, blame
from glandwise.extraction.extractor import files_read, regions_with_rows, without_missing_files
from glandwise.extraction.recipe import Recipe, Step
from glandwise.extraction.specimen import TRUTH
from glandwise.messages import Problems, listing, suggestion
from glandwise.plugin.analysis import Analysis, Range
from glandwise.plugin.base import Plugin
from glandwise.plugin.learning import RiskScore
from glandwise.plugin.reference import references_in
from glandwise.plugin.registry import Registry
from glandwise.spec.loading import Loaded, SpecSource, load_spec
from glandwise.spec.model import Annotations, Clinical, CohortSpec, Spec, Split, TableFile
from glandwise.workflows.in_memory import start_of_paths
from glandwise.workflows.spec_schema import write_editor_schema


@dataclass(frozen=True)
class Plan:
    spec: Spec
    registry: Registry
    cohort: Cohort
    recipe: Recipe | None
    """None for a table of ready features."""
    analyses: list[Step[Analysis]]
    """In the order in which they run."""

    @cached_property
    def inputs(self) -> list[Path]:
        """Every file that a run reads."""
        cohort, files = self.cohort, [*self.cohort.files, *self.spec.plugins]
        if self.recipe:
            for region in regions_with_rows(cohort):
                files += files_read(region, self.recipe, cohort.folder)
            files += cohort.paths(TRUTH).values()
        files += (file for step in self.analyses for file in Plugin.files(step.plugin, {}))
        return [file for file in dict.fromkeys(files) if file.exists()]


def plan_study(source: SpecSource) -> Plan:
    loaded = load_spec(source)
    if isinstance(source, str | Path):
        write_editor_schema(Path(source), loaded.registry)
    return plan_loaded(loaded)


def plan_loaded(loaded: Loaded[Spec], images: Table | None = None) -> Plan:
    """`images` takes the place of the manifest. Its paths start at the working folder."""
    spec, registry = loaded.spec, loaded.registry
    analyses = [Step.of(reference, registry) for reference in spec.analyses]
    recipe = Recipe(spec, registry) if spec.cohort.manifest else None
    cohort = _cohort(spec.cohort, recipe, analyses, registry, images)
    analyses = [replace(step, plugin=step.plugin.adapted_to(cohort)) for step in analyses]
    problems = Problems()
    if recipe:
        for part, steps in (
            ("normalizers", recipe.normalizers),
            ("segmenters", recipe.segmenters),
            ("nuclei", [recipe.nuclei]),
            ("features", recipe.families),
        ):
            for index, step in enumerate(steps):
                _check_columns(
                    cohort, step.plugin.columns(), _place(loaded, part, index, step), problems
                )
        if not problems.found:
            cohort = without_missing_files(cohort, recipe)
    for index, analysis in enumerate(analyses):
        place = _place(loaded, "analyses", index, analysis)
        _check_columns(cohort, analysis.plugin.columns(), place, problems)
        aliases = [other.alias for other in analyses if other is not analysis]
        for name in set(analysis.plugin.needs()) - set(aliases):
            problems.add(f"{place}the spec has no analysis '{name}'. {suggestion(name, aliases)}")
        with problems.gather(place):
            check_rows(cohort, analysis.plugin)
        with problems.gather(place), blame(str(analysis.reference)):
            analysis.plugin.check(cohort)
        for inner in references_in(analysis.plugin, registry):
            with problems.gather(f"{place}{inner}: "), blame(str(inner)):
                if isinstance(plugin := registry.build(inner), RiskScore):
                    plugin.score(cohort)
        if analysis.plugin.per_patient == "largest" and cohort.lacks_areas:
            cohort.notes.append(
                f"{analysis.alias}: without `area_um2`, a patient's rows are averaged."
            )
    for name in set(spec.output.maps) - {
        each.alias for each in analyses if each.plugin.fits_models
    }:
        with problems.gather("output.maps: "):
            cohort.any_numbers(name)
    if problems.found:
        problems.add(*cohort.failures)  # they may be why a label is missing
    problems.raise_any()
    cohort.notes += registry.complaints()
    return Plan(spec, registry, cohort, recipe, _in_order(analyses))


def _cohort(
    spec: CohortSpec,
    recipe: Recipe | None,
    analyses: list[Step[Analysis]],
    registry: Registry,
    images: Table | None,
) -> Cohort:
    problems, file = Problems(), spec.manifest or spec.table
    assert file is not None
    clinical = Clinical(file=spec.clinical) if isinstance(spec.clinical, Path) else spec.clinical
    uses = _uses([analysis.plugin for analysis in analyses])

    def read(file: Path, settings: TableFile) -> Table:
        table = read_table(file, settings)
        return named_by_site(table) if spec.patient_ids == "per_site" else table

    with problems.gather():
        if clinical:
            check_clinical(patients := read(clinical.file, clinical))
    with problems.gather():
        table, folder = (images, Path.cwd()) if images else (read(file, spec), start_of_paths(file))
        if analyses or clinical:
            sited = clinical and not problems.found and "site" in patients.columns
            with problems.gather():
                require_clear_identities(table, spec, uses.roles, seek_sites=not sited)
        if recipe:
            cohort = survey(table, folder, spec.annotations, recipe, registry)
        else:
            cohort = table_cohort(table, spec, uses)
    problems.raise_any()
    cohort.files.append(file)
    cohort.least_sharpness = spec.least_sharpness
    if isinstance(spec.split, Split):
        cohort.split = spec.split
        cohort.regions = [replace(region, split=spec.split) for region in cohort.regions]
        if core_map := spec.split.pieces and spec.split.pieces.map:
            cohort = with_core_map(cohort, read(core_map, TableFile()))
            cohort.files.append(core_map)
    if clinical:
        join_clinical(cohort, patients)
        cohort.files.append(clinical.file)
    return cohort


def _uses(analyses: list[Analysis]) -> Uses:
    def named_by(analysis: Analysis) -> set[str]:
        chosen = (name for name, values in analysis.where.items() if not isinstance(values, Range))
        return set(map(key, (*chosen, *analysis.target_columns, *analysis.columns())))

    roles = {name for analysis in analyses for name in named_by(analysis)}
    takers = [analysis for analysis in analyses if analysis.takes_all_features()]
    return Uses(
        roles,
        {key(analysis.target_columns[0]) for analysis in takers},
        {name for each in takers if each.fits_models for name in roles - named_by(each)},
        bool(takers),
    )


def survey(
    table: Table, folder: Path, annotations: Annotations, recipe: Recipe, registry: Registry
) -> Cohort:
    coarsest = {step.alias: step.plugin.coarsest_mpp() for step in recipe.segmenters}
    cohort = Survey(table, folder, Annotator(annotations, registry), coarsest).cohort()
    cohort.features = recipe.features()
    if taken := [name for name in cohort.rows.columns if name in cohort.features.index]:
        raise InputError(
            f"{table.name} already has features that would be measured: {listing(taken, 3)}. To "
            "use them as they are, give it as `table` in place of `manifest`."
        )
    cohort.annotation_rules = annotations.model_dump(mode="json", include={"exclude", "reader"})
    cohort.variants = recipe.variants
    cohort.refuse_if_empty()
    return cohort


def _place(loaded: Loaded[Spec], part: str, index: int, step: Step[Any]) -> str:
    document = loaded.document
    return document.describe(document.find((part, index, step.reference.name))) + ": "


def _check_columns(cohort: Cohort, columns: list[str], place: str, problems: Problems) -> None:
    for column in columns:
        with problems.gather(place):
            cohort.column(column)


def _in_order(analyses: list[Step[Analysis]]) -> list[Step[Analysis]]:
    """Each analysis comes after those that it builds on."""
    needs = {
        index: [
            n
            for n, other in enumerate(analyses)
            if other.plugin.name in analysis.plugin.builds_on
            or other.alias in analysis.plugin.needs()
        ]
        for index, analysis in enumerate(analyses)
    }
    try:
        return [analyses[index] for index in TopologicalSorter(needs).static_order()]
    except CycleError:
        raise PluginError("the analyses build on each other in a circle") from None
