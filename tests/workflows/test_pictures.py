import io
import pickle
import re
from itertools import permutations

import networkx
import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.colors import to_rgb
from PIL import Image

import glandwise
from glandwise import Glands, Tissue
from glandwise_plugins.analyses.pictures.album import Album, Contents
from glandwise_plugins.analyses.pictures.colouring import (
    PIXELS,
    Colouring,
    Scale,
    fit_scale,
    measure_subgraphs,
)
from glandwise_plugins.analyses.pictures.drawing import (
    AMOUNTS,
    BLUE,
    CYCLE,
    NO_VALUE,
    ORANGE,
    RED,
    Scene,
    sum_cooccurrence,
    trace_axes,
)
from glandwise_plugins.analyses.pictures.plate import render_figure
from glandwise_plugins.analyses.pictures.views import Photo, View
from glandwise_plugins.features import cga, haralick
from glandwise_plugins.features.cga import Cga
from glandwise_plugins.features.graph import Graph
from glandwise_plugins.features.tessellation import Tessellation
from studies import QUIET, image_cohort, picture, problems, save, save_geojson, scene

SMALL = {"segmenters": ["kmeans"], "features": ["size"]}


def run(out=None, spec=None, cohort=None, **parameters):
    base = {"cohort": {"manifest": "regions.csv"} | (cohort or {})} | SMALL
    analyses = [{"pictures": {"side": 400} | parameters}]
    return glandwise.run(base | {"analyses": analyses} | (spec or {}), out, **QUIET)


def bar(x, y, degrees):
    turned = shapely.affinity.rotate(shapely.box(x - 30, y - 15, x + 30, y + 15), -degrees)
    return shapely.get_coordinates(turned)[:-1]


def blank_view(glands, outline=None, **colourings):
    Image.new("RGB", (8, 8), "white").save(file := io.BytesIO(), "JPEG")
    photo, outline = (
        Photo(file.getvalue(), (0, 0, 500, 500)),
        outline or shapely.box(0, 0, 500, 500),
    )
    return View(photo, outline, glands, {}, colourings, photo)


def colours_at(drawing, *places, axes=0, side=400):
    """What is rendered at some points of one of its axes."""
    image = render_figure(drawing.figure, side)
    pixels = drawing.figure.axes[axes].transData.transform(places)
    return np.array([image.getpixel((x, image.height - y)) for x, y in pixels.tolist()]) / 255


def assert_colours(found, expected):
    np.testing.assert_allclose(found, [to_rgb(colour) for colour in expected], atol=0.04)


@pytest.fixture
def albums(monkeypatch):
    """Those that a run draws."""
    seen, draw_all = [], Album.draw_all
    monkeypatch.setattr(Album, "draw_all", lambda self: seen.append(self) or draw_all(self))
    return seen


def test_the_matrix_counts_the_pairs_within_each_component():
    glands, expected = scene()[1], np.zeros((9, 9))
    for component in networkx.connected_components(glands.graph(70)):
        for pair in permutations(glands.orientations[list(component)], 2):
            expected[tuple(int(angle // 20) for angle in pair)] += 1
    assert 0 < expected.sum() < len(glands) * (len(glands) - 1)
    assert np.array_equal(sum_cooccurrence(Cga(link_um=70, bin_degrees=20), glands), expected)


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
    caption = Scene("a", blank_view(glands, tissue.outline)).draw_voronoi().caption
    drawn = int(re.search(r"\d+", caption)[0])
    assert drawn == round(measured["cells_per_area"] * measured["cell_area_total"])
    assert 0 < drawn < len(Tessellation(glands.centroids).cells())


def test_glands_have_the_colour_that_the_legend_gives_their_angle():
    outlines = [bar(100, 100, 45), bar(300, 100, 135), bar(100, 300, 45)]
    glands = Glands.from_outlines(outlines, [0, 0, 1])
    drawing = Scene("a", blank_view(glands)).draw_angles()
    found = colours_at(drawing, (106, 106), (306, 94), (100, 300))
    assert_colours(found, [CYCLE[1], CYCLE[3], NO_VALUE])
    assert_colours(colours_at(drawing, (45, 0.5), (135, 0.5), axes=1), found[:2])
    assert shapely.covers(glands.polygons[:2], shapely.linestrings(trace_axes(glands.whole))).all()


def test_only_glands_within_the_distance_are_linked():
    glands = Glands.from_outlines([bar(100, 100, 90), bar(200, 100, 90), bar(400, 100, 90)])
    drawing = Scene("a", blank_view(glands)).draw_subgraphs(150)
    assert_colours(colours_at(drawing, (150, 100), (300, 100), side=1000), [BLUE, "white"])


def test_a_picture_has_the_regions_name_and_a_scale_bar_of_the_stated_length():
    drawing = Scene("a$1$.svs#3 東", blank_view(Glands.from_outlines([]))).draw_outlines()
    assert drawing.figure.texts[0].get_text() == r"a\$1\$.svs#3 東"
    [label] = drawing.figure.axes[0].texts
    level = label.get_position()[1]
    assert label.get_text() == "100 µm"
    assert_colours(colours_at(drawing, (3, level), (97, level), (103, level)), "kkw")


@pytest.mark.parametrize("is_logarithmic", [False, True])
def test_objects_have_the_colour_that_the_bar_gives_their_value(is_logarithmic):
    ring = shapely.box(20, 20, 180, 180) - shapely.box(70, 70, 130, 130)
    boxes = shapely.box(250, 50, 350, 150), shapely.box(50, 250, 150, 350)
    glands = Glands.from_polygons([ring, *boxes], holes=True)
    found = Colouring("glands", "um^2", "a gland's area", np.array([3, 60, np.nan]))
    scale = Scale(1, 100, is_logarithmic=is_logarithmic)
    drawing = Scene("a", blank_view(glands, area=found)).draw_colouring("area", scale)
    shares = np.log10([3, 60]) / 2 if is_logarithmic else np.array([2, 59]) / 99
    colours = colours_at(drawing, (40, 40), (300, 100), (100, 300), (100, 100))
    assert_colours(colours, [*AMOUNTS(shares), NO_VALUE, "white"])
    assert_colours(colours_at(drawing, (3, 0.5), (60, 0.5), axes=1), colours[:2])
    assert drawing.figure.axes[1].get_xlabel() == "area (µm²)"


@pytest.mark.parametrize("ends", [(2.5, 70, True), (1e-4, 1e5, True), (-1.2e-4, 3e-4, False)])
def test_the_numbers_of_a_colour_bar_do_not_touch(ends):
    view = blank_view(Glands.from_outlines([]), x=Colouring("glands", "1", "", np.empty(0)))
    figure = Scene("a", view).draw_colouring("x", Scale(*ends[:2], is_logarithmic=ends[2])).figure
    render_figure(figure, 400)
    labels = [each for each in figure.axes[1].get_xticklabels(which="both") if each.get_text()]
    boxes = [e.get_window_extent() for e in labels if ends[0] <= e.get_position()[0] <= ends[1]]
    assert len(boxes) >= 2 and all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_a_map_lies_on_its_pixels_and_leaves_the_outside_clear():
    values = np.array([[0, 1], [np.nan, 0.5]])
    found = Colouring(PIXELS, "1", "texture", values, bounds=(100, 100, 300, 300))
    view = blank_view(Glands.from_outlines([]), texture=found)
    drawing = Scene("a", view).draw_colouring("texture", Scale(0, 1))
    colours = colours_at(drawing, (150, 150), (250, 150), (250, 250), (150, 250), (350, 350))
    assert_colours(colours, [*AMOUNTS([0, 1, 0.5]), "white", "white"])


def test_the_texture_map_holds_each_pixels_own_window_and_averages_to_the_features():
    tissue = Tissue.from_array(picture(), 2, shapely.Point(256, 256).buffer(100))
    grey = haralick.grey_levels(tissue.pixels(8), 256)
    measured = haralick.Haralick().extract(tissue, None)
    for number, measure in enumerate(haralick.MEASURES):
        values = haralick.map_statistic(grey, number)
        assert np.isnan(values[grey < 0]).all()
        assert np.nanmean(values) == pytest.approx(measured[f"{measure.name}_mean"])
    spot = np.pad(np.array([[10]], np.int16), ((2, 4), (4, 2)))
    expected = np.zeros((7, 7))
    expected[1:4, 3:6] = np.array([[3, 5, 3], [5, 8, 5], [3, 5, 3]]) * 10**2 / 20  # of 20 pairs
    np.testing.assert_allclose(haralick.map_statistic(spot, 0), expected)


def test_each_subgraph_has_its_own_statistic():
    places = [(100, 100, 15), (160, 100, 35), (100, 400, 95), (160, 400, 175), (400, 250, 5)]
    glands = Glands.from_outlines([bar(*place) for place in places])
    [average] = (each for each in cga.MEASURES if each.name == "intensity_average")
    values = measure_subgraphs(Cga(link_um=100), average, None, glands)
    np.testing.assert_allclose(values, [2, 2, 13, 13, np.nan])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([[1, 2], [np.nan, 5]], Scale(1, 5)),
        ([range(200), [1e9]], Scale(2, 198, True, True)),
        ([[1, 2, 3, 4, 100]], Scale(1, 100, is_logarithmic=True)),
        ([[10, 10]], Scale(9, 11)),
        ([[np.nan], []], Scale(0, 1)),
    ],
)
def test_one_scale_serves_all_regions(values, expected):
    assert fit_scale(Colouring("", "", "", np.array(own, float)) for own in values) == expected


def test_the_links_of_removed_glands_are_marked():
    glands = Glands.from_outlines([bar(50 + 100 * n, 100, 90) for n in range(5)])
    outlines, links = Scene("a", blank_view(glands)).draw_removal(20, 150, seed=0)
    edges = colours_at(outlines, *np.add(glands.centroids, [15, 0]), side=1000)
    [gone] = np.flatnonzero(edges[:, 2] > edges[:, 0])
    lost = [n in (gone - 1, gone) for n in range(4)]
    between = colours_at(links, *np.add(glands.centroids[:4], [50, 0]), side=1000)
    assert_colours(between, np.where(lost, BLUE, ORANGE))
    assert f"lost: {sum(lost)} of 4" in links.caption
    assert f"1 before and {sum(lost)} after" in links.caption


@pytest.mark.parametrize("count", [0, 1, 2])
def test_too_few_glands_still_give_every_picture(count):
    glands = Glands.from_outlines([bar(100, 100 + 90 * n, 0) for n in range(count)])
    view = blank_view(glands, x=Colouring("sub-graphs", "", "", np.full(count, np.nan), 200))
    kinds = "outlines angles subgraphs cooccurrence voronoi delaunay spanning_tree removal"
    contents = Contents(kinds.split(), [200], [(200, 10)], {"x": Scale(0, 1)}, 10, 50, 0)
    sent = pickle.dumps(Album("a", view, contents, view.outline, {}))  # as to a worker
    prints = pickle.loads(sent).print_all()
    captions = {each.kind: each.caption for each in prints}
    assert len(captions) == 10
    assert captions["spanning_tree"].endswith(f": {max(count - 1, 0)}.")


def test_each_site_and_label_is_drawn_into_files(here):
    image_cohort(5)
    spec = {"segmenters": ["kmeans", {"kmeans": {"as": "again"}}]}
    results = run("out", spec, show="spanning_tree")
    index = results["pictures/index"]
    assert index.groupby(["site", "label", "segmenter"]).size().tolist() == [1] * 8
    assert sorted(index["file"]) == sorted(file.name for file in here.glob("out/pictures/*.jpg"))
    with Image.open(here / "out" / "pictures" / index["file"][0]) as image:
        assert image.width >= 400
    assert "shows 3 of 4 regions" in results.notes[-1]


def test_a_region_of_each_class_of_the_target_is_drawn(here):
    image_cohort().assign(recurred=[0, 1, 1, 1], site="a", label="cancer").to_csv(
        "regions.csv", index=False
    )
    index = run(target="recurred", show="outlines")["pictures/index"]
    assert index["recurred"].tolist() == ["0", "1"] and index["region"][0] == "0.png"


def test_named_regions_are_drawn_with_the_parameters_of_the_spec(here):
    image_cohort()
    families = [{"cga": {"link_um": 90, "bin_degrees": 30}}, {"subgraph": {"link_um": 120}}]
    results = run(spec={"features": families}, regions="2.png", colour_by="subgraph.degree")
    index = results["pictures/index"]
    assert set(index["region"]) == {"2.png"}
    kinds = ["subgraphs_90um", "subgraphs_120um", "cooccurrence_90um_30deg"]
    assert index["picture"][1:4].tolist() == kinds
    assert "'subgraph.degree' has no value for each object" in results.failures[0]
    assert "no region has region '9.png'" in problems(run, regions="9.png")
    assert "does not meet `where`" in problems(run, regions="2.png", where={"site": "b"})
    assert "Did you mean 'size.area'?" in problems(run, colour_by="size.area_mean")
    assert "nothing to draw" in problems(run, show=[])


def test_a_tile_is_drawn_with_the_objects_that_were_measured_in_it(here, albums):
    pd.DataFrame({"image": [save("a.png", picture())], "mpp": 2}).to_csv("regions.csv", index=False)
    cohort, spec = {"split": {"tiles": {"size_um": 256}}}, {"output": {"objects": True}}
    sampled = run(None, spec, cohort, show=[], colour_by="size.area")
    tile = sampled["features"]["region"].iloc[-1]
    results = run(
        None, spec, cohort, regions=[tile, "a.png#x"], show="slide", colour_by="size.area"
    )
    assert set(results["pictures/index"]["region"]) == {tile}
    own, view = results["objects/lumens"].query("region == @tile"), albums[-1].view
    assert view.glands.ids.tolist() == own["id"].tolist() and own["id"].max() > len(own)
    np.testing.assert_allclose(view.colourings["size.area"].values, own["size.area"], 1e-4)
    assert "no region 'a.png#x'" in results.failures[0]
    assert "'a.png' is split" in problems(run, cohort=cohort, regions="a.png")
    assert "no region has region 'b.png'" in problems(run, cohort=cohort, regions="b.png#1")


def test_the_slide_shows_its_annotations_by_label(here, albums):
    boxes = shapely.box(10, 10, 120, 200), shapely.box(140, 30, 250, 250)
    save_geojson("a.geojson", *zip(["benign", "cancer"], boxes, strict=True))
    row = {"image": [save("a.png", picture())], "annotation": "a.geojson", "mpp": 2}
    pd.DataFrame(row).to_csv("regions.csv", index=False)
    labels = {"annotations": {"labels": {"benign": "benign", "cancer": "cancer"}}}
    run(cohort=labels, where={"label": "benign"}, show="slide")
    [drawing] = albums[0].draw_all()
    assert_colours(colours_at(drawing, (20, 200), (280, 200), side=1000), [BLUE, RED])
    key = [text.get_text() for text in drawing.figure.legends[0].get_texts()]
    assert key == ["benign", "cancer", "this region"]


def test_a_cached_picture_follows_its_familys_new_name(here, albums):
    image_cohort(1)
    for first, second in ("ab", "ba"):
        families = [{"haralick": {"as": first}}, {"haralick": {"mpp": 16, "as": second}}]
        run(spec={"features": families}, show=[], colour_by="a.entropy")
    assert [len(each.view.colourings["a.entropy"].values) for each in albums] == [32, 16]


def test_a_region_with_too_many_links_costs_only_its_pictures(here, monkeypatch):
    image_cohort(1)
    monkeypatch.setattr("glandwise_plugins.analyses.pictures.drawing.MOST_LINKS", 1)
    results = run(show="subgraphs")
    assert "Lower `link_um`" in results.failures[0] and len(results["features"]) == 1
