"""Finding the usable tissue of real slides, beside HistoQC's default pipeline.

Usage: python benchmarks/usable_tissue.py DATA_FOLDER HISTOQC_PYTHON [--pictures FOLDER]

Both start from the file, and are timed in CPU seconds without their start-up. HistoQC's check for
blur can drop all of a thin biopsy, so its mask is also compared before that step. The pictures
show the masks then: green is tissue for glandwise alone, and red for HistoQC alone.
"""

import argparse
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import shapely
import tifffile
from PIL import Image

from glandwise.cohort.slides.opening import open_slide
from glandwise.usable.finding import find_usable
from timing import compare_times, rounded, time_best

SLIDES = {"aperio.svs": 0.499, "prostate_biopsy.tiff": 0.4862}  # those with a known pixel size
MPP_AT_1X = 10


def convert_to_pyramid(source, folder):
    """HistoQC reads only what OpenSlide does."""
    image, path = Image.open(source).convert("RGB"), folder / f"{source.stem}.tiff"
    with tifffile.TiffWriter(path) as tiff:
        for level in range(3):
            rgb = np.asarray(image.reduce(4**level))
            tiff.write(rgb, tile=(256, 256), compression="jpeg", subfiletype=min(level, 1))
    return path


def list_slides(data, folder, biopsies=None):
    """Each slide's path, with its pixel size."""
    slides = {data / "slides" / name: mpp for name, mpp in SLIDES.items()}
    for row in pd.read_csv(data / "biopsies" / "manifest.csv", nrows=biopsies).itertuples():
        slides[convert_to_pyramid(data / "biopsies" / row.image, folder)] = row.mpp
    return slides


def time_histoqc(python, slides, folder):
    arguments = [str(each) for path, mpp in slides.items() for each in (path, MPP_AT_1X / mpp)]
    command = [python, "-W", "ignore", Path(__file__).resolve().with_name("histoqc_peer.py")]
    printed = subprocess.check_output([*command, *arguments], cwd=folder, text=True)
    return [float(word) for word in printed.splitlines()[-1].split()]


def find_outline(path, mpp):
    """The outline in um, and the slide's size in um."""
    with open_slide(path, (mpp, mpp)) as slide:
        return find_usable(slide, None, path.name).outline, slide.bounds[2:]


def race(options):
    slides = list_slides(options.data, Path.cwd(), 1 if options.quick else None)
    ours = time_best(lambda: [find_outline(*slide) for slide in slides.items()])
    work = f"Usable tissue and its quality, {len(slides)} slides"
    if options.histoqc:
        theirs = sum(time_histoqc(options.histoqc, slides, Path.cwd()))
        yield compare_times(work, "HistoQC", theirs, ours)
    else:
        yield [work, "HistoQC", "not installed", rounded(ours), ""]


def draw_mask(outline, size_um, shape):
    y, x = np.indices(shape) + 0.5
    return shapely.contains_xy(outline, x * size_um[0] / shape[1], y * size_um[1] / shape[0])


def measure_dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def save_picture(thumbnail, ours, theirs, path):
    rgb = np.asarray(Image.open(thumbnail).convert("RGB"))
    marked = rgb.copy()
    marked[ours & ~theirs] = rgb[ours & ~theirs] // 2 + (0, 127, 0)
    marked[theirs & ~ours] = rgb[theirs & ~ours] // 2 + (127, 0, 0)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.hstack([rgb, marked])).save(path)


def compare(data, python, folder, pictures):
    slides = list_slides(data, folder)
    peer_times = time_histoqc(python, slides, folder)
    print("| Slide | HistoQC, s | glandwise, s | Ratio | Dice | Dice before the check for blur |")
    print("|---|---|---|---|---|---|")
    for (path, mpp), peer_seconds in zip(slides.items(), peer_times, strict=True):
        seconds = time_best(partial(find_outline, path, mpp))
        outline, size_um = find_outline(path, mpp)
        final = np.asarray(Image.open(folder / f"{path.name}_mask_use.png")) > 0
        theirs = np.load(folder / f"{path.name}_before_blur.npy")
        ours = draw_mask(outline, size_um, theirs.shape)
        print(
            f"| {path.name} | {peer_seconds:.2f} | {seconds:.3f} | {peer_seconds / seconds:.1f}x "
            f"| {measure_dice(ours, final):.2f} | {measure_dice(ours, theirs):.2f} |"
        )
        if pictures:
            thumbnail = folder / f"{path.name}_thumb.png"
            save_picture(thumbnail, ours, theirs, pictures / f"{path.stem}.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("python", type=Path, help="the interpreter that has HistoQC")
    parser.add_argument("--pictures", type=Path)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        compare(options.data.resolve(), options.python.absolute(), Path(folder), options.pictures)
