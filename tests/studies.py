"""Small simulated pictures, tables and specs."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import glandwise
from glandwise.simulation.layout import lay_out
from glandwise.simulation.staining import Laboratory, paint_tissue

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data is not at hand")
QUIET = {"jobs": 1, "progress": False}
RISK = """
from glandwise import Risk, RiskScore, hookimpl
class Psa(RiskScore):
    name = "psa_alone"
    def score(self, cohort):
        return Risk(cohort.numbers("psa").to_numpy())
@hookimpl
def glandwise_plugins():
    return [Psa]
"""


@cache
def scene(seed=0, side=256, mpp=2.0, severity=1.0):
    """A picture, and its true glands."""
    rng = np.random.default_rng(seed)
    glands = lay_out(severity, side * mpp, rng)
    rgb = paint_tissue(glands, side, mpp, Laboratory(), rng)
    rgb.flags.writeable = False
    return rgb, glandwise.Glands.from_outlines(gland.lumen for gland in glands)


def picture(*arguments, **options):
    return scene(*arguments, **options)[0]


def save(name, rgb, **options):
    Image.fromarray(rgb).save(name, **options)
    return name


def halved(rgb):
    height, width = rgb.shape[0] // 2, rgb.shape[1] // 2
    blocks = rgb[: 2 * height, : 2 * width].reshape(height, 2, width, 2, -1)
    return np.floor(blocks.mean(axis=(1, 3)) + 0.5).astype(np.uint8)


def save_pyramid(name, rgb, mpp, kind="generic", levels=3):
    """As a generic tiled TIFF, an OME-TIFF or an Aperio slide."""
    options = {"tile": (64, 64), "photometric": "rgb", "compression": "zlib"}
    with tifffile.TiffWriter(name, ome=kind == "ome") as file:
        for level in range(levels):
            size = mpp * 2**level
            if kind == "ome":
                scale = {"PhysicalSizeX": mpp, "PhysicalSizeY": mpp}
                own = {"subfiletype": 1} if level else {"subifds": levels - 1, "metadata": scale}
            elif kind == "aperio":
                own = {
                    "description": f"Aperio Image Library\nsimulated|MPP = {mpp}",
                    "metadata": None,
                }
            else:
                own = {"resolution": (1e4 / size,) * 2, "resolutionunit": "CENTIMETER"}
                own |= {"subfiletype": int(level > 0), "metadata": None}
            file.write(rgb, **options, **own)
            rgb = halved(rgb)
    return name


def save_geojson(name, *shapes):
    """Each shape is a class name (or None) and a shapely geometry."""
    features = [
        {
            "type": "Feature",
            "geometry": geometry.__geo_interface__,
            "properties": {"classification": {"name": label}} if label else {},
        }
        for label, geometry in shapes
    ]
    Path(name).write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return name


def write(name, text):
    Path(name).write_bytes(text.encode())
    return name


def image_cohort(count=4):
    rows = [
        (
            save(f"{n}.png", picture(n, 128)),
            f"p{n}",
            "ab"[n % 2],
            ["benign", "cancer"][n // 2 % 2],
            2,
        )
        for n in range(count)
    ]
    manifest = pd.DataFrame(rows, columns=["image", "patient", "site", "label", "mpp"])
    manifest.to_csv("regions.csv", index=False)
    return manifest


def feature_table(seed=0, sites="abcd", patients=16, noise=6, effect=1.5):
    """`signal` tells the label; so does `shifted`, which moves with the site; the rest is noise."""
    rng = np.random.default_rng(seed)
    rows = [
        (f"{site}{n}-{label}", f"{site}{n}", site, label)
        for site in sites
        for n in range(patients)
        for label in ("benign", "cancer")
    ]
    table = pd.DataFrame(rows, columns=["id", "patient", "site", "label"])
    sick = effect * (table["label"] == "cancer")
    table["signal"] = sick + rng.normal(size=len(table))
    table["shifted"] = 3 * sick + 3 * table["site"].map(sites.index) + rng.normal(size=len(table))
    names = [f"noise{n}" for n in range(noise)]
    return table.join(pd.DataFrame(rng.normal(size=(len(table), noise)), columns=names))


def run_table(table, *analyses, cohort=None, **options):
    table.to_csv("table.csv", index=False)
    spec = {"cohort": {"table": "table.csv", **(cohort or {})}, "analyses": list(analyses)}
    return glandwise.run(spec, **QUIET | options)


def features_of(image, **options):
    return glandwise.extract(image, **QUIET, **options)["features"]


def numbers(features):
    return features.loc[:, "area_um2":].to_numpy(float)


def problems(function, *arguments, **options):
    with pytest.raises(glandwise.InputError) as caught:
        function(*arguments, **options)
    return str(caught.value)
