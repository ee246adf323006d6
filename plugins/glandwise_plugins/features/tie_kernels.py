"""Choosing between equal candidates by geometry, never by their order in memory."""

from glandwise import Floats
from glandwise.compiled import kernel


@kernel
def outranks(first: Floats, second: Floats, noise: float) -> bool:
    """Whether `first` is the larger, at the first place where they differ by more than noise."""
    for index in range(len(first)):
        if abs(first[index] - second[index]) > noise:
            return bool(first[index] > second[index])
    return False
