"""Writes demo.jpg: simulated regions as in the demo, with the glands that are found."""

from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps

import glandwise
from glandwise.simulation.cohort import MPP, write_cohort

REGIONS = ["north-02-benign", "east-02-grade3", "south-02-grade4", "west-01-benign"]
SIDE = 320

with TemporaryDirectory() as name:
    folder = Path(name)
    write_cohort(folder, glandwise.workers.Workers(1), patients=2)
    glandwise.segment([folder / "images" / f"{r}.jpg" for r in REGIONS], folder / "out", mpp=MPP)
    strip = Image.new("RGB", (len(REGIONS) * (SIDE + 6) - 6, SIDE), "white")
    for place, region in enumerate(REGIONS):
        with Image.open(next((folder / "out").glob(f"{region}_overlay.*"))) as overlay:
            strip.paste(ImageOps.fit(overlay, (SIDE, SIDE)), (place * (SIDE + 6), 0))
    strip.save(Path(__file__).parent / "pictures" / "demo.jpg", quality=85)
