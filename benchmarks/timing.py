"""Side-by-side timing, shared by all benchmarks."""

import time
from dataclasses import dataclass

from threadpoolctl import threadpool_limits


def seconds(work, repeats=3):
    """The best time of several on one thread. With one repeat, warm the code up beforehand."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    return min(times)


@dataclass
class Race:
    work: str
    peer: str
    peer_seconds: float
    own_seconds: float
    goal: float
    extrapolated: bool = False  # the peer ran on a part of the work

    def __str__(self):
        ratio = self.peer_seconds / self.own_seconds
        about = "~" if self.extrapolated else ""
        verdict = "met" if ratio >= self.goal else "missed"
        return (
            f"| {self.work} | {self.peer} | {about}{self.peer_seconds:.3g} | "
            f"{self.own_seconds:.3g} | {about}{ratio:,.1f}x | {self.goal:,g}x, {verdict} |"
        )
