"""Tasks on this machine's cores, through joblib."""

import os
import signal
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from typing import Any

import joblib
import psutil
from threadpoolctl import threadpool_limits

from glandwise.errors import GlandwiseError
from glandwise.scheduling.collecting import spare_garbage_collection
from glandwise.scheduling.memory import usable_bytes, workers_that_fit

Work = Callable[[Any], Any]
Numbered = tuple[int, Any]


def on_this_machine(
    jobs: int, work: Work, tasks: Sequence[Any], memory: Sequence[int]
) -> Generator[Numbered]:
    usable = usable_bytes()
    classes: dict[int, dict[int, Any]] = defaultdict(dict)
    # The largest go first, so that none of them is left to run alone at the end.
    for index in sorted(range(len(tasks)), key=lambda index: -memory[index]):
        classes[workers_that_fit(memory[index], usable, jobs)][index] = tasks[index]
    for count, pending in classes.items():
        if count > 1 and len(pending) > 1:
            yield from _surviving_kills(count, work, pending)
        else:
            with threadpool_limits(1):  # as in a worker: sums must not depend on `jobs`
                yield from (_numbered(work, *entry) for entry in pending.items())


def _surviving_kills(jobs: int, work: Work, pending: dict[int, Any]) -> Iterator[Numbered]:
    """After a kill, the tasks that may have been running are tried one at a time."""
    while pending:
        with suppress(BrokenProcessPool):
            for index, answer in _in_workers(jobs, work, dict(pending)):
                del pending[index]
                yield index, answer
        for index in list(pending)[:jobs]:
            task = pending.pop(index)
            try:
                yield from _in_workers(jobs, work, {index: task})
            except BrokenProcessPool as error:
                raise GlandwiseError(
                    f"a worker died on {str(task)[:200]}, even with nothing else running: it "
                    f"crashed or ran out of memory. What was finished is in the cache.\n{error}"
                ) from None


def _in_workers(jobs: int, work: Work, tasks: dict[int, Any]) -> Iterator[Numbered]:
    with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_follow_parent):
        # Arrays are sent, not memory-mapped: read-only ones would compile each kernel again.
        pool = joblib.Parallel(jobs, return_as="generator_unordered", max_nbytes=None)
        answers = pool(joblib.delayed(_numbered)(work, *entry) for entry in tasks.items())
    with warnings.catch_warnings(), closing(answers):
        warnings.filterwarnings("ignore", module="joblib")  # of the tasks that Ctrl-C cancels
        yield from answers


def _numbered(work: Work, index: int, task: Any) -> Numbered:
    return index, work(task)


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to the run, and ends if the run is killed."""
    parent = psutil.Process(os.getppid())

    def watch() -> None:
        while parent.is_running() and os.getppid() == parent.pid:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    spare_garbage_collection()
    threading.Thread(target=watch, daemon=True).start()
