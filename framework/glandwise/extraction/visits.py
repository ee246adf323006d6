"""Lets an analysis go back to each region's pixels and glands."""

import io
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from glandwise.cohort.cohort import Cohort
from glandwise.errors import RegionError, blame
from glandwise.extraction.cache import digest
from glandwise.extraction.recipe import Step
from glandwise.extraction.sources import plugin_digest
from glandwise.extraction.specimen import TRUTH, TRUTH_READER, Source, Specimen
from glandwise.plugin.analysis import Analysis
from glandwise.plugin.reference import reference_to, references_in
from glandwise.workers import Workers

Arrays = dict[str, NDArray[Any]]
Work = Callable[[Specimen], Mapping[str, ArrayLike]]


@dataclass(frozen=True)
class Visits:
    found: dict[str, Arrays]
    """By region, in the order that was asked for."""
    failures: dict[str, str]
    """The regions for which the work raised `RegionError`, with its message."""


def visit(
    sources: Iterable[Source], cohort: Cohort, work: Work, workers: Workers, title: str
) -> Visits:
    analysis = getattr(work, "__self__", None)
    if not isinstance(analysis, Analysis):
        raise TypeError("the work must be a method of the analysis, whose parameters key the cache")
    tasks = _tasks(list(sources), cohort, analysis, work)
    answers = {task.key: task.run() for task in tasks if task.key in task.source.cache}
    pending = [task for task in tasks if task.key not in answers]
    fresh = workers.map(_Visit.run, pending, title, [task.source.region.memory for task in pending])
    answers |= {task.key: answer for task, answer in zip(pending, fresh, strict=True)}
    by_region = {task.source.region.id: answers[task.key] for task in tasks}
    return Visits(
        {id: answer for id, answer in by_region.items() if isinstance(answer, dict)},
        {id: str(answer) for id, answer in by_region.items() if isinstance(answer, RegionError)},
    )


@dataclass(frozen=True)
class _Visit:
    source: Source  # first: its registry loads the plugin files that `work` may come from
    work: Work
    name: str
    key: str

    def __str__(self) -> str:
        return str(self.source)

    def run(self) -> Arrays | RegionError:
        try:
            return dict(np.load(io.BytesIO(self.source.cache.fetch(self.key, self._compute))))
        except RegionError as error:
            return error

    def _compute(self) -> bytes:
        file = io.BytesIO()
        with self.source.open() as specimen, blame(f"analysis '{self.name}'"):
            np.savez(file, allow_pickle=False, **self.work(specimen))
        return file.getvalue()


def _tasks(sources: list[Source], cohort: Cohort, analysis: Analysis, work: Work) -> list[_Visit]:
    if not sources:
        return []
    registry, content = sources[0].recipe.registry, sources[0].cache.file_digest
    inner = [Step(each, registry.build(each)) for each in references_in(analysis, registry)]
    truths, reader = cohort.paths(TRUTH), reference_to("segmenter", TRUTH_READER, registry)
    code = digest(
        Step(reader, registry.build(reader)).fingerprint,
        plugin_digest(type(analysis)),
        work.__name__,
        analysis.model_dump(exclude=set(Analysis.model_fields)),
        [step.fingerprint for step in inner],
    )
    names = {*analysis.columns(), *(name for step in inner for name in step.plugin.columns())}
    cells = {name: cohort.rows[cohort.column(name)] for name in sorted(names)}
    tasks = []
    for source in sources:
        id = source.region.id
        row = {name: column[id] for name, column in cells.items()}
        files = [
            *(source.folder / file for file in analysis.files(row)),
            *(file for step in inner for file in step.files(row, source.folder)),
            *([truths[id]] if id in truths else []),
        ]
        contents = [content(file) if file.exists() else None for file in files]
        key = digest(code, list(source.keys.values()), row, contents)
        row = source.row | row | {TRUTH: str(truths.get(id, ""))}
        tasks.append(_Visit(replace(source, row=row), work, analysis.name, key))
    return tasks
