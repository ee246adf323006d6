"""Runs tasks on several cores, with a progress bar on standard error."""

from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import TypeVar

from glandwise.errors import GlandwiseError, InputError

Task = TypeVar("Task")
Answer = TypeVar("Answer")

MOST_BY_DEFAULT = 8  # each worker holds a region's pixels


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise InputError(f"jobs must be 1 or more, or -1 for all cores, not {self.jobs}")

    @property
    def count(self) -> int:
        import joblib

        cores: int = joblib.cpu_count()
        return cores if self.jobs == -1 else self.jobs or min(cores, MOST_BY_DEFAULT)

    def threads_each(self, tasks: int) -> int:
        """With fewer tasks than workers, each task can use the idle cores."""
        return max(self.count // max(tasks, 1), 1)

    def map(
        self, work: Callable[[Task], Answer], tasks: Sequence[Task], title: str
    ) -> list[Answer]:
        """The answers, in the order of the tasks."""
        import joblib
        from rich.console import Console
        from rich.progress import track

        if not tasks:
            return []
        jobs = self.count if len(tasks) > 1 else 1
        # Arrays are sent, not memory-mapped: read-only ones would compile each kernel again.
        pool = joblib.Parallel(jobs, return_as="generator", max_nbytes=None)
        answers = pool(joblib.delayed(work)(task) for task in tasks)
        console = Console(stderr=True)
        try:
            return list(
                track(answers, title, len(tasks), console=console, disable=not self.progress)
            )
        except BrokenProcessPool as error:
            raise GlandwiseError(
                "a worker was killed, most likely for lack of memory. Run again with fewer jobs: "
                f"what was finished is in the cache.\n{error}"
            ) from None
