"""A starter manifest and spec for a folder of slides."""

import json
import math
import re
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pandas as pd

from glandwise.cohort.slides.opening import is_plausible_mpp, open_pyramid
from glandwise.errors import InputError, RegionError
from glandwise.messages import listing
from glandwise.paths import TEMPLATES
from glandwise.plugin.registry import Registry
from glandwise.results.folder import STATE
from glandwise.results.results import Results
from glandwise.results.tables import write_csv
from glandwise.workflows.spec_schema import write_editor_schema

MANIFEST, SPEC = "regions.csv", "study.yaml"
PICTURES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"}
SLIDES = {
    ".svs",
    ".ndpi",
    ".mrxs",
    ".scn",
    ".bif",
    ".vms",
    ".vmu",
    ".svslide",
    ".czi",
    ".dcm",
    ".btf",
    ".qptiff",
}
ANNOTATIONS = {".geojson", ".json", ".gz", ".xml", ".ndpa"}
MASK_ENDING = re.compile(r"[ _.-](mask|annotations?)$")
TRUTH_ENDING = re.compile(r"[ _.-]truth$")
LARGEST_PATCH_UM2 = 2.5e6
STARTER = TEMPLATES / "starter.yaml"


def init(folder: str | Path, *, mpp: float | None = None) -> Results:
    """Write `regions.csv` and `study.yaml` for the images in `folder`, into that folder.

    Annotations are paired with images by their file names.

    Args:
        folder: Where the images are.
        mpp: The pixel size in um of the images that do not state it.
    """
    if mpp is not None and not is_plausible_mpp((mpp, mpp)):
        raise InputError(f"{mpp:g} um per pixel is no pixel size of a slide")
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}")
    if taken := [name for name in (MANIFEST, SPEC) if (folder / name).exists()]:
        raise InputError(f"{folder} already has {' and '.join(taken)}. Move or rename first.")
    images, extras = sort_files(folder)
    if not images:
        raise InputError(
            f"{folder} holds no images or slides ({listing(sorted(PICTURES | SLIDES), 30)})"
        )
    notes: list[str] = []
    paired = {column: _paired(images, files, notes) for column, files in extras.items() if files}
    manifest = pd.DataFrame({"image": [image.as_posix() for image in images]})
    manifest[["patient", "site", "label", "mpp"]] = ""
    for column, pairs in paired.items():
        manifest[column] = [pairs[image].as_posix() if image in pairs else "" for image in images]
    failures, unsized, slides = _read_headers(folder, images, mpp)
    if mpp:
        manifest["mpp"] = [str(mpp) if image in unsized else "" for image in images]
    elif unsized:
        notes.append(
            f"Fill in `mpp` (um per pixel) for {len(unsized)} images that do not state it: "
            f"{listing(unsized, 5)}. Or delete {MANIFEST} and {SPEC}, and run `init` with --mpp."
        )
    starter = STARTER.read_text("utf-8")
    if slides > len(images) / 2 and not paired.get("annotation"):
        starter = re.sub(r"# (?=split:|pool:)", "", starter)
        notes.append("These are whole slides without annotations, so the spec uses tiles.")
    elif not paired.get("annotation"):
        notes.append(f"Each image is one region. For maps, remove the # before `split` in {SPEC}.")
    write_csv(manifest, folder / MANIFEST)
    name = json.dumps(folder.resolve().name, ensure_ascii=False)
    (folder / SPEC).write_text(starter.replace("NAME", name, 1), "utf-8")
    write_editor_schema(folder / SPEC, Registry())
    findings = [
        f"Wrote {folder / MANIFEST} (images: {len(images)}, with annotations: "
        f"{len(paired.get('annotation', {}))}) and {folder / SPEC}.",
        "Fill in patient, site and label, which only analyses need. "
        f"Then: glandwise validate {folder / SPEC}",
    ]
    return Results({"manifest": manifest}, findings, notes + failures, [], folder)


def sort_files(folder: Path) -> tuple[list[Path], dict[str, list[Path]]]:
    """The images under a folder, and the other files by their column in a manifest."""
    everything = sorted(folder.rglob("*"))
    # The insides of an MRXS slide, and results of earlier runs, are no inputs.
    skipped = {f.with_suffix("") for f in everything if f.suffix.lower() == ".mrxs"}
    skipped |= {f.parent for f in everything if f.name == STATE} - {folder}
    files = [
        f.relative_to(folder) for f in everything if f.is_file() and skipped.isdisjoint(f.parents)
    ]
    files = [file for file in files if not any(part.startswith(".") for part in file.parts)]
    pictures = [file for file in files if file.suffix.lower() in PICTURES]
    masks = [file for file in pictures if MASK_ENDING.search(file.stem.casefold())]
    truths = [file for file in pictures if TRUTH_ENDING.search(file.stem.casefold())]
    others = {*masks, *truths}
    images = [f for f in files if f.suffix.lower() in PICTURES | SLIDES and f not in others]
    drawn = [file for file in files if file.suffix.lower() in ANNOTATIONS]
    return images, {"annotation": drawn + masks, "truth": truths}


def _stem(file: Path) -> str:
    """`a` for a.svs, a.ome.tif, a.ndpi.ndpa and a_mask.png."""
    name = Path(file.name.casefold())
    while name.suffix in PICTURES | SLIDES | ANNOTATIONS | {".ome"}:
        name = name.with_suffix("")
    return TRUTH_ENDING.sub("", MASK_ENDING.sub("", name.name))


def _paired(images: list[Path], files: list[Path], notes: list[str]) -> dict[Path, Path]:
    """Each image's file of the same name. Where that is in doubt, none is chosen."""
    by_stem, namesakes = defaultdict(list), defaultdict(list)
    for file in files:
        by_stem[_stem(file)].append(file)
    for image in images:
        namesakes[_stem(image)].append(image)
    pairs = {}
    for image in images:
        candidates = by_stem[_stem(image)]
        beside = [file for file in candidates if file.parent == image.parent]
        candidates = beside if beside or len(namesakes[_stem(image)]) > 1 else candidates
        if len(candidates) == 1:
            pairs[image] = candidates[0]
        elif candidates:
            notes.append(
                f"{image} fits several files, so enter one yourself: {listing(candidates)}."
            )
    if unpaired := sorted(set(files) - set(pairs.values())):
        notes.append(f"Not paired with an image: {listing(unpaired)}.")
    return pairs


def _read_headers(
    folder: Path, images: list[Path], mpp: float | None
) -> tuple[list[str], list[Path], int]:
    """Why any images cannot be read, which state no pixel size, and how many are whole slides."""
    unsized, failures, slides = [], [], 0
    for image in images:
        try:
            with closing(open_pyramid(folder / image)) as pyramid:
                size = pyramid.stated_mpp
                if not (size and is_plausible_mpp(size)):
                    unsized.append(image)
                    size = (mpp, mpp) if mpp else None
                if size:
                    slides += math.prod((*pyramid.sizes[0], *size)) > LARGEST_PATCH_UM2
                else:
                    slides += len(pyramid.sizes) > 1
        except RegionError as error:
            failures.append(str(error))
    return failures, unsized, slides
