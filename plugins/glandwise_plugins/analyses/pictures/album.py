"""All the pictures of one region in one variant, as a worker draws them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from shapely import Geometry

from glandwise import FeatureFamily, RegionError
from glandwise_plugins.analyses.pictures.colouring import Scale
from glandwise_plugins.analyses.pictures.drawing import Drawing, Scene
from glandwise_plugins.analyses.pictures.plate import encode_file, encode_preview, render_figure
from glandwise_plugins.analyses.pictures.views import View
from glandwise_plugins.features.cga import Cga
from glandwise_plugins.features.subgraph import Subgraph


class Print(NamedTuple):
    kind: str
    caption: str
    file: bytes
    preview: bytes


@dataclass(frozen=True)
class Contents:
    """What is the same for every region."""

    kinds: Sequence[str]
    links_um: Sequence[float]
    angle_bins: Sequence[tuple[float, float]]
    """The link distance and the bin width of each `cga`."""
    scales: Mapping[str, Scale]
    removed_percent: float
    side: int
    seed: int


def find_parameters(
    families: Sequence[FeatureFamily],
) -> tuple[list[float], list[tuple[float, float]]]:
    """`links_um` and `angle_bins` from the spec's families, or else from their defaults."""
    cgas = [family for family in families if isinstance(family, Cga)] or [Cga()]
    linking = [family for family in families if isinstance(family, Cga | Subgraph)] or [Subgraph()]
    bins = dict.fromkeys((family.link_um, family.bin_degrees) for family in cgas)
    return sorted({family.link_um for family in linking}), list(bins)


@dataclass(frozen=True)
class Album:
    name: str
    view: View
    contents: Contents
    drawn: Geometry
    """The region's annotation or tile, or else its tissue."""
    on_slide: Mapping[str, list[Geometry]]
    """The like for all regions of its slide, by class."""

    def __str__(self) -> str:
        return f"the pictures of '{self.name}'"

    def print_all(self) -> list[Print] | RegionError:
        """A region with more links than the limit is an answer, and costs only its pictures."""
        prints = []
        try:
            for kind, caption, figure in self.draw_all():
                image = render_figure(figure, self.contents.side)
                prints.append(Print(kind, caption, encode_file(image), encode_preview(image)))
        except RegionError as error:
            return error
        return prints

    def draw_all(self) -> Iterator[Drawing]:
        scene = Scene(self.name, self.view)
        for kind in self.contents.kinds:
            yield from self._draw_kind(scene, kind)
        for name in self.view.colourings:
            yield scene.draw_colouring(name, self.contents.scales[name])

    def _draw_kind(self, scene: Scene, kind: str) -> Iterator[Drawing]:
        contents = self.contents
        match kind:
            case "slide":
                yield scene.draw_slide(self.drawn, self.on_slide)
            case "outlines":
                yield scene.draw_outlines()
            case "angles":
                yield scene.draw_angles()
            case "subgraphs":
                yield from map(scene.draw_subgraphs, contents.links_um)
            case "cooccurrence":
                for link_um, degrees in contents.angle_bins:
                    yield scene.draw_cooccurrence(Cga(link_um=link_um, bin_degrees=degrees))
            case "voronoi":
                yield scene.draw_voronoi()
            case "delaunay":
                yield scene.draw_delaunay()
            case "spanning_tree":
                yield scene.draw_spanning_tree()
            case "removal":
                link_um = contents.links_um[0]
                yield from scene.draw_removal(contents.removed_percent, link_um, contents.seed)
