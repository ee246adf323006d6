"""Time and memory, shared by all benchmarks."""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

COMMAND = Path(sys.executable).with_name("glandwise")


def seconds(work, repeats=3):
    """The best time of several on one thread. With one repeat, warm the code up beforehand."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    return min(times)


def command(line, **environment):
    """The seconds of a glandwise command, and the peak GB of all its processes together."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start, peak = time.perf_counter(), 0
    with psutil.Popen([COMMAND, *line.split()], env=os.environ | environment, **quiet) as run:
        while run.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in (run, *run.children(True))))
                run.wait(0.2)  # looking more often would take time from the workers
    assert not run.returncode, line
    return time.perf_counter() - start, peak / 1e9


@dataclass
class Race:
    work: str
    peer: str
    peer_seconds: float
    own: Callable[[], object]
    goal: float
    extrapolated: bool = False  # the peer ran on a part of the work

    def __str__(self):
        own = seconds(self.own, 5 if seconds(self.own, 1) < 1 else 2)
        tracemalloc.start()
        self.own()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        ratio, about = float(self.peer_seconds / own), "~" * self.extrapolated
        return (
            f"| {self.work} | {self.peer} | {about}{_rounded(self.peer_seconds)} | {_rounded(own)} "
            f"| {about}{_rounded(ratio)}x | {self.goal:,g}x{', **missed**' * (ratio < self.goal)} "
            f"| {peak:,.0f} |"
        )


def _rounded(number):
    return f"{float(f'{number:.2g}'):,g}"
