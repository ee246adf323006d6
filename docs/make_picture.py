"""Writes the manual's pictures, all of simulated tissue as in the demo."""

from pathlib import Path
from tempfile import TemporaryDirectory

import shapely
from PIL import Image, ImageDraw, ImageFont, ImageOps

import glandwise
from glandwise.simulation.cohort import MPP, write_cohort
from glandwise.workers import Workers

PICTURES = Path(__file__).with_name("pictures")
REGIONS = ["north-02-benign", "east-02-grade3", "south-02-grade4", "west-01-benign"]
SIDE, GAP = 320, 6


def save_strip(name, panels, titles=()):
    panels = [ImageOps.contain(panel, (SIDE, 2 * SIDE)) for panel in panels]
    size = len(panels) * (SIDE + GAP) - GAP, max(panel.height for panel in panels)
    strip = Image.new("RGB", size, "white")
    for place, panel in enumerate(panels):
        strip.paste(panel, (place * (SIDE + GAP), 0))
    pen, font = ImageDraw.Draw(strip), ImageFont.load_default(16)
    for place, title in enumerate(titles):
        corner = place * (SIDE + GAP) + 8, 6
        left, top, right, bottom = pen.textbbox(corner, title, font)
        pen.rectangle((left - 4, top - 4, right + 4, bottom + 4), "white")
        pen.text(corner, title, "black", font)
    strip.save(PICTURES / name, quality=82)


def draw_overlays(folder):
    glandwise.segment([folder / "images" / f"{r}.jpg" for r in REGIONS], folder / "out", mpp=MPP)
    overlays = [next((folder / "out").glob(f"{region}_overlay.*")) for region in REGIONS]
    without_keys = [each.crop((0, 0, each.width, each.width)) for each in map(Image.open, overlays)]
    save_strip("demo.jpg", without_keys)


def draw_layers(folder):
    image = folder / "images" / f"{REGIONS[1]}.jpg"
    box, zoom = (150, 150, 310, 310), 4
    tissue = Image.open(image).crop(box).resize((160 * zoom,) * 2, Image.Resampling.BICUBIC)
    segmenters = {
        "glands": {"pretrained": {"outlines": "glands"}},
        "lumens": "pretrained",
        "nuclei": "blobs",
    }
    panels = [tissue]
    for layer, segmenter in segmenters.items():
        glandwise.segment([image], folder / layer, mpp=MPP, segmenter=segmenter)
        panel = Image.blend(tissue, Image.new("RGB", tissue.size, "white"), 0.45)
        for outline in read_outlines(next((folder / layer).glob("*.geojson"))):
            points = [((x - box[0]) * zoom, (y - box[1]) * zoom) for x, y in outline]
            ImageDraw.Draw(panel).line(points, "#00704f", 4, "curve")
        panels.append(panel)
    save_strip("layers.jpg", panels, ["region", *segmenters])


def read_outlines(path):
    shapes = shapely.get_parts(shapely.from_geojson(path.read_text("utf-8")))
    return [shapely.get_coordinates(shape.exterior) for shape in shapely.get_parts(shapes)]


def draw_graphs(folder):
    pictures = {"show": ["angles", "subgraphs"], "colour_by": ["size.area"], "side": 500}
    spec = {
        "cohort": {"manifest": folder / "regions.csv"},
        "features": [{"cga": {"link_um": 110}}, "size"],
        "analyses": [{"pictures": {"regions": [f"images/{REGIONS[1]}.jpg"], **pictures}}],
    }
    files = glandwise.run(spec, folder / "drawn")["pictures/index"]["file"]
    save_strip("graphs.jpg", [Image.open(folder / "drawn" / "pictures" / file) for file in files])


def draw_map(folder):
    pooled = {"classes": ["benign", "cancer"], "pool": {"by": "image", "how": "top"}}
    spec = {
        "cohort": {"manifest": folder / "slides.csv", "split": {"tiles": {"size_um": 300}}},
        "analyses": [{"classification": pooled}],
    }
    glandwise.run(spec, folder / "mapped")
    drawn = Image.open(next((folder / "mapped" / "maps").glob("*north-02*.png"))).convert("RGB")
    ImageOps.contain(drawn, (560, 560)).save(PICTURES / "map.jpg", quality=85)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        write_cohort(Path(name), Workers(1), patients=6)
        for draw in (draw_overlays, draw_layers, draw_graphs, draw_map):
            draw(Path(name))
