"""Runs analyses' tasks on regions, through the cache."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from glandwise.digests import digest
from glandwise.errors import RegionError, blame
from glandwise.extraction.packing import Arrays
from glandwise.extraction.recipe import Step
from glandwise.extraction.region_cache import NotCached
from glandwise.extraction.specimen import Specimen
from glandwise.plugin.base import Plugin
from glandwise.plugin.code import code_of
from glandwise.plugin.reference import references_in
from glandwise.plugin.tasks import RegionTask
from glandwise.workers import Workers

type Work[Kind, Answer] = Callable[[Kind], Answer]


@dataclass(frozen=True)
class Outputs:
    """What a `RegionTask` gave."""

    found: dict[str, Arrays]
    """By region, in the order that was asked for."""
    failures: dict[str, str]
    """The regions for which it raised `RegionError`, with its message."""


@dataclass
class Revisitor:
    """Holds what tasks gave during extraction, and goes back to the regions for anything else."""

    specimens: Mapping[str, Specimen] = field(default_factory=dict)
    known: dict[tuple[str, str], Arrays | RegionError] = field(default_factory=dict)
    """By `task_key` and region."""

    def outputs(self, task: RegionTask, regions: Iterable[str], workers: Workers) -> Outputs:
        key, regions = task_key(task), list(regions)
        lacking = [id for id in regions if (key, id) not in self.known]
        specimens = (self.specimens[id] for id in lacking)
        work = [
            (s.alone() if task.uses_families else s, partial(run_task, task)) for s in specimens
        ]
        fresh = dict(zip(lacking, on_regions(work, workers, task.title)[0], strict=True))
        answers = {id: fresh[id] if id in fresh else self.known[key, id] for id in regions}
        return Outputs(
            {id: answer for id, answer in answers.items() if isinstance(answer, dict)},
            {id: str(answer) for id, answer in answers.items() if isinstance(answer, RegionError)},
        )


def on_regions[Kind: Specimen, Answer](
    work: Sequence[tuple[Kind, Work[Kind, Answer]]], workers: Workers, title: str
) -> tuple[list[Answer | RegionError], int]:
    """Each answer, and how many the cache gave whole. Only the others start workers."""
    answers: dict[int, Answer | RegionError] = {}
    for index, (specimen, function) in enumerate(work):
        try:
            answers[index] = _Visit(specimen, function, 1, cached_only=True).run()
        except NotCached:
            continue
    pending = [index for index in range(len(work)) if index not in answers]
    visits = [_Visit(*work[index], workers.threads_each(len(pending))) for index in pending]
    memory = [
        visit.specimen.region.memory(visit.specimen.recipe.bytes_per_mm2()) for visit in visits
    ]
    answers |= dict(zip(pending, workers.map(_Visit.run, visits, title, memory), strict=True))
    return [answers[index] for index in range(len(work))], len(work) - len(pending)


@dataclass(frozen=True)
class _Visit[Kind: Specimen, Answer]:
    specimen: Kind  # first: its registry loads the plugin files that `work` may come from
    work: Work[Kind, Answer]
    threads: int
    cached_only: bool = False

    def __str__(self) -> str:
        return str(self.specimen)

    def run(self) -> Answer | RegionError:
        """A bad slide is an answer. A plugin's bug or a full disk is raised."""
        try:
            with self.specimen.opened(self.threads, self.cached_only) as specimen:
                return self.work(specimen)
        except RegionError as error:
            return error


def task_key(task: RegionTask) -> str:
    return digest(type(task).__name__, code_of(type(task)).digest, task.model_dump())


def run_task(task: RegionTask, specimen: Specimen) -> Arrays:
    recipe, registry = specimen.recipe, specimen.registry
    inner = [Step.of(each, registry) for each in references_in(task, registry)]
    steps: list[Step[Plugin]] = [*recipe.normalizers, *recipe.segmenters, recipe.nuclei, *inner]
    steps += recipe.families if task.uses_families else []
    steps += filter(None, map(specimen.truth_reader, task.file_columns()))

    def compute() -> Mapping[str, ArrayLike]:
        with blame(f"the task '{type(task).__name__}'"), ExitStack() as running:
            for step in inner:
                running.enter_context(specimen.store.running(step))
            return {name: np.array(values) for name, values in task.run(specimen).items()}

    run = registry.token if registry.classes else ""  # the task may be a notebook's too
    return specimen.store.fetch((task_key(task), recipe.own_nuclei, run), steps, compute)
