"""Time and memory, shared by all benchmarks of speed."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

import psutil
from threadpoolctl import threadpool_limits

QUIET = {"jobs": 1, "progress": False}
MOST_REPEATS, ENOUGH_SECONDS = 25, 1.0


@dataclass(frozen=True)
class Options:
    """What each part's function is given."""

    data: Path | None = None
    histoqc: Path | None = None
    quick: bool = False

    def sizes(self, *sizes):
        """A quick check takes only the first, which is the smallest."""
        return sizes[:1] if self.quick else sizes


def time_once(work):
    """The CPU seconds of one call on one thread, and what it returned."""
    with threadpool_limits(1):
        return _time_call(work, time.process_time)


def time_best(work, clock=time.process_time):
    """The best time of several calls. Slow work gets two, since the first may compile."""
    with threadpool_limits(1):
        times = [_time_call(work, clock)[0]]
        while len(times) < MOST_REPEATS and sum(times[1:]) < ENOUGH_SECONDS:
            times.append(_time_call(work, clock)[0])
    return min(times)


def _time_call(work, clock):
    start = clock()
    result = work()
    return clock() - start, result


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float
    """The peak of all its processes together."""


def time_command(line):
    """Run a glandwise command in a new process."""
    before, start = os.times(), time.perf_counter()
    arguments = [sys.executable, "-m", "glandwise", *line.split()]
    with psutil.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as run:
        sizes, ended = [0], Event()
        Thread(target=_watch_memory, args=(run, sizes, ended)).start()
        try:
            printed = run.communicate()[0]
        finally:
            ended.set()
    seconds, after = time.perf_counter() - start, os.times()
    if run.returncode:
        raise RuntimeError(f"glandwise {line} failed:\n{printed.decode()}")
    cpu_seconds = sum(after[2:4]) - sum(before[2:4])  # the user and system time of children
    return Usage(seconds, cpu_seconds, max(sizes) / 1e9)


def _watch_memory(process, sizes, ended):
    while not ended.wait(0.1):  # looking more often would take time from the workers
        with suppress(psutil.Error):
            sizes.append(sum(p.memory_info().rss for p in (process, *process.children(True))))


def compare_times(work, peer, theirs, ours, scaled=False):
    """A row of a table of peers. `scaled` says that the peer ran on a part of the work."""
    about = "~" if scaled else ""
    return [work, peer, about + rounded(theirs), rounded(ours), f"{about}{rounded(theirs / ours)}x"]


def leave_out(work, peer, reason):
    """The row of a comparison that cannot be made here."""
    return [work, peer, reason, "", ""]


def rounded(number):
    """To two significant digits."""
    return f"{float(f'{number:.2g}'):,g}"
