"""How many workers fit into memory."""

import os
from pathlib import Path

import psutil

from glandwise.errors import InputError

LIMIT_VARIABLE = "GLANDWISE_MEMORY_GB"
IDLE_WORKER_BYTES = 400_000_000


def usable_bytes() -> float:
    if stated := os.environ.get(LIMIT_VARIABLE):
        try:
            return float(stated) * 1e9
        except ValueError:
            raise InputError(f"{LIMIT_VARIABLE} must be a number, not '{stated}'") from None
    return min([psutil.virtual_memory().available, *_group_limits()])


def workers_that_fit(task_bytes: int, usable: float, most: int) -> int:
    """`most`, halved until they fit, so that a cohort falls into few classes of size."""
    while most > 1 and most * (IDLE_WORKER_BYTES + task_bytes) > usable:
        most //= 2
    return most


def _group_limits() -> list[int]:
    """Containers and SLURM limit memory by control groups, which psutil does not see."""
    membership = Path("/proc/self/cgroup")
    if not membership.exists():
        return []
    own = Path(membership.read_text().splitlines()[-1].rpartition(":/")[2])
    files = (Path("/sys/fs/cgroup", group, "memory.max") for group in (own, *own.parents))
    limits = (file.read_text().strip() for file in files if file.exists())
    return [int(limit) for limit in limits if limit.isdigit()]
