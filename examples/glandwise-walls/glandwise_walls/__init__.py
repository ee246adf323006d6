"""Two feature families and a segmenter. `pyproject.toml` names this module as the entry point."""

from glandwise import Plugin, hookimpl
from glandwise_walls.network import GlandNetwork
from glandwise_walls.otsu import OtsuLumens
from glandwise_walls.wall_nuclei import WallNuclei


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [WallNuclei, GlandNetwork, OtsuLumens]
