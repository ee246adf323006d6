import re
from itertools import permutations

import networkx
import numpy as np
import pytest
import shapely
from PIL import Image

import glandwise
from glandwise import Glands, Tissue
from glandwise_plugins.analyses.pictures.drawing import Scene, drawings, summed_cooccurrence
from glandwise_plugins.analyses.pictures.layout import CYCLE, NO_ANGLE, angle_colour
from glandwise_plugins.features.cga import Cga
from glandwise_plugins.features.graph import Graph
from glandwise_plugins.features.tessellation import Tessellation
from studies import QUIET, image_cohort, problems, scene

BLANK = Tissue.from_array(np.full((500, 500, 3), 255, np.uint8), 1)


def run(out=None, spec=None, **parameters):
    base = {"cohort": {"manifest": "regions.csv"}, "analyses": [{"pictures": parameters}]}
    return glandwise.run(base | {"features": ["subgraph"]} | (spec or {}), out, **QUIET)


def bar(x, y, degrees):
    turned = shapely.affinity.rotate(shapely.box(x - 30, y - 10, x + 30, y + 10), -degrees)
    return shapely.get_coordinates(turned)[:-1]


def test_the_matrix_counts_the_pairs_within_each_component():
    glands, expected = scene()[1], np.zeros((9, 9))
    for component in networkx.connected_components(glands.graph(70)):
        for pair in permutations(glands.orientations[list(component)], 2):
            expected[tuple(int(angle // 20) for angle in pair)] += 1
    assert 0 < expected.sum() < len(glands) * (len(glands) - 1)
    assert np.array_equal(summed_cooccurrence(Cga(link_um=70, bin_degrees=20), glands), expected)


def test_the_drawn_tree_is_the_measured_one():
    rgb, glands = scene()
    edges = Tessellation(glands.centroids).tree_edges()
    assert networkx.is_tree(networkx.Graph([tuple(map(tuple, edge)) for edge in edges]))
    measured = Graph().extract(Tissue.from_array(rgb, 2), glands)["mst_edge_mean"]
    assert np.linalg.norm(edges[:, 0] - edges[:, 1], axis=1).mean() == pytest.approx(measured)


def test_only_the_measured_cells_are_drawn():
    rgb, glands = scene()
    tissue = Tissue.from_array(rgb, 2, shapely.Point(256, 256).buffer(200))
    glands = glands.within(tissue.outline)
    measured = Graph().extract(tissue, glands)
    [caption] = [
        each.caption for each in drawings(tissue, glands, [], 400) if each.kind == "voronoi"
    ]
    drawn = int(re.search(r"\d+", caption)[0])
    assert drawn == round(measured["cells_per_area"] * measured["cell_area_total"])
    assert 0 < drawn < len(Tessellation(glands.centroids).cells())


def test_glands_have_the_colour_that_the_legend_gives_their_angle():
    outlines = [bar(100, 100, 45), bar(300, 100, 135), bar(100, 300, 45)]
    image = Scene(BLANK, Glands.from_outlines(outlines, [0, 0, 1]), 600).angles().image
    found = [image.getpixel(place) for place in [(100, 100), (300, 100), (100, 300)]]
    assert found == [tuple(CYCLE[1]), tuple(CYCLE[3]), NO_ANGLE]
    legend = [image.getpixel((40 + 420 * angle // 180, 542)) for angle in (45, 135)]
    np.testing.assert_allclose(legend, found[:2], atol=2)
    assert angle_colour(0) == angle_colour(180)


def test_only_glands_within_the_distance_are_linked():
    glands = Glands.from_outlines([bar(100, 100, 90), bar(200, 100, 90), bar(400, 100, 90)])
    image = Scene(BLANK, glands, 600).subgraphs(150).image
    assert image.getpixel((150, 100)) != image.getpixel((300, 100)) == (255, 255, 255)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_too_few_glands_still_give_every_picture(count):
    glands = Glands.from_outlines([bar(100, 100 + 90 * n, 0) for n in range(count)])
    captions = {each.kind: each.caption for each in drawings(BLANK, glands, [], 400)}
    assert len(captions) == 6
    assert captions["spanning_tree"].endswith(f": {max(count - 1, 0)}.")


def test_each_site_and_label_is_drawn_into_files(here):
    image_cohort(5)
    results = run("out", {"segmenters": ["kmeans", {"kmeans": {"as": "again"}}]})
    index = results["pictures/index"]
    assert index.groupby(["site", "label", "segmenter"]).size().tolist() == [6] * 8
    assert sorted(index["file"]) == sorted(file.name for file in here.glob("out/pictures/*.jpg"))
    with Image.open(here / "out" / "pictures" / index["file"][0]) as image:
        assert image.width >= 480
    assert "shows 3 of 4 regions" in results.notes[-1]


def test_named_regions_are_drawn_with_the_parameters_of_the_spec(here):
    image_cohort()
    families = [{"cga": {"link_um": 90, "bin_degrees": 30}}, {"subgraph": {"link_um": 120}}]
    index = run(spec={"features": families}, regions="2.png")["pictures/index"]
    assert set(index["region"]) == {"2.png"}
    kinds = ["subgraphs_90um", "subgraphs_120um", "cooccurrence_90um_30deg"]
    assert index["picture"][1:4].tolist() == kinds
    assert "no region has region '9.png'" in problems(run, regions="9.png")
    assert "does not meet `where`" in problems(run, regions="2.png", where={"site": "b"})
