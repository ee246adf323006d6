"""Perturbations after which the tissue lies elsewhere."""

from abc import abstractmethod

from glandwise import Floats, Perturbation, Tissue


class Movement(Perturbation):
    """Moves the tissue. Glands that were outlined in a file have to be moved with it."""

    @abstractmethod
    def move(self, points: Floats, tissue: Tissue, strength: float) -> Floats:
        """Where points of the undisturbed tissue, (x, y) in um, lie in the disturbed one."""
