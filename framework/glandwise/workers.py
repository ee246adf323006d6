"""Runs tasks on several cores or on a Dask cluster, with a progress bar on standard error."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

from glandwise.errors import InputError


@dataclass(frozen=True)
class Workers:
    """Runs tasks on several cores or on a Dask cluster. An analysis has `study.workers`.

    >>> Workers(jobs=1, progress=False).map(abs, [-1, 2], "Taking sizes")
    [1, 2]
    """

    jobs: int | None = None
    """The number of processes. By default there is one for each usable core."""
    progress: bool = True
    """Whether to show a progress bar on standard error."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then do the work."""

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise InputError(f"jobs must be 1 or more, or -1 for all cores, not {self.jobs}")

    @property
    def count(self) -> int:
        """The number of processes on this machine."""
        import joblib

        return int(joblib.cpu_count()) if self.jobs in (None, -1) else int(self.jobs or 1)

    def threads_each(self, tasks: int) -> int:
        """How many threads each of this many `tasks` may use, so that no core is idle."""
        return 1 if self.scheduler else max(self.count // max(tasks, 1), 1)

    def map[Task, Answer](
        self,
        work: Callable[[Task], Answer],
        tasks: Sequence[Task],
        title: str,
        memory: Sequence[int] = (),
    ) -> list[Answer]:
        """Call `work` on each task, and return the answers in the order of the tasks.

        Args:
            work: A function of one task. It may run twice, if its worker is killed.
            tasks: Values that can be pickled.
            title: The text beside the progress bar.
            memory: The bytes that each task needs. Fewer large tasks run at once.
        """
        from rich.console import Console
        from rich.progress import track

        from glandwise.scheduling.cluster import on_cluster
        from glandwise.scheduling.local import on_this_machine

        if not tasks:
            return []
        if self.scheduler:
            coming = on_cluster(self.scheduler, work, tasks)
        else:
            coming = on_this_machine(self.count, work, tasks, memory or [0] * len(tasks))
        console, quiet = Console(stderr=True, force_jupyter=False), not self.progress
        with closing(coming):
            answers = dict(track(coming, title, len(tasks), console=console, disable=quiet))
        return [answers[index] for index in range(len(tasks))]
