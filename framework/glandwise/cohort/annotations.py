"""From an annotation file's shapes to labelled outlines."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
import shapely

from glandwise.cohort.text import key
from glandwise.errors import InputError, RegionError, blame
from glandwise.messages import listing
from glandwise.plugin.base import required_keys
from glandwise.plugin.imaging import AnnotationReader, Shape
from glandwise.plugin.registry import Registry
from glandwise.spec.model import Annotations
from glandwise.tissue.outlines import areal, polygonal
from glandwise.tissue.slide import SlideInfo

HEAD_BYTES = 65_536
UNCLASSIFIED = "(unclassified)"
USED = "region"


@dataclass(frozen=True)
class Drawn:
    """A region of an annotation file. Its outline is in um."""

    label: str
    outline: shapely.Geometry
    name: str | None


@dataclass
class Annotator:
    """Reads a cohort's annotation files, and tallies what became of their shapes."""

    spec: Annotations
    registry: Registry
    tally: Counter[tuple[str, str, str, str]] = field(default_factory=Counter)
    _matched: set[str] = field(default_factory=set)

    def outlines(self, path: Path, slide: SlideInfo, label: str) -> list[Drawn]:
        """The regions of a file. `label` is the manifest row's."""
        shapes = self._read(path, slide)
        classified = any(
            shape.classes for shape in shapes if not (shape.detection or shape.left_out)
        )
        regions, holes, names = [], [], []
        for shape in shapes:
            outline = polygonal(areal(shape.geometry)) if not shape.detection else shapely.Polygon()
            use, given = self._use(shape, outline, None if classified else label)
            if use == USED and label and self.spec.label_from == "manifest":
                given = label
            names.append(shape.classes[0] if shape.classes else UNCLASSIFIED)
            self.tally[names[-1], shape.colour or "", use, given] += 1
            if use == USED:
                regions.append(Drawn(given, outline, shape.name))
            elif use == "cut out":
                holes.append(outline)
        if holes:
            cut_out = shapely.union_all(holes)
            regions = [
                replace(r, outline=polygonal(shapely.difference(r.outline, cut_out)))
                for r in regions
            ]
        if not (regions := [region for region in regions if not shapely.is_empty(region.outline)]):
            found = (
                f"Its classes are: {listing(dict.fromkeys(names))}." if shapes else "It is empty."
            )
            if reasons := sorted({shape.left_out for shape in shapes if shape.left_out}):
                found += f" Left out: {listing(reasons)}."
            raise RegionError(f"{path.name} has no outline with an area and a label. {found}")
        self._check_labels(path, label, [region.label for region in regions])
        return [
            replace(region, outline=shapely.transform(region.outline, lambda xy: xy * slide.mpp))
            for region in regions
        ]

    def classes(self) -> pd.DataFrame:
        rows = [(*kind, count) for kind, count in sorted(self.tally.items())]
        return pd.DataFrame(rows, columns=["class", "colour", "use", "label", "shapes"])

    def notes(self) -> list[str]:
        left_out: Counter[str] = Counter()
        for (_, _, use, _), count in self.tally.items():
            if use.startswith("left out: "):
                left_out[use.removeprefix("left out: ")] += count
        counts = listing(f"{count} {use}" for use, count in sorted(left_out.items()))
        idle = [n for n in (*self.spec.labels, *self.spec.exclude) if key(n) not in self._matched]
        notes = []
        if left_out:
            notes.append(f"Annotation shapes that gave no region: {counts}.")
        if idle:
            notes.append(f"No annotation has the class or colour: {listing(idle)}.")
        return notes

    def _check_labels(self, path: Path, label: str, given: list[str]) -> None:
        agreeing = [key(each) == key(label) for each in given]
        # Under `labels`, a slide that is called cancer can have benign regions beside its cancer.
        agreed = any(agreeing) if self.spec.labels else all(agreeing)
        if label and not (agreed or self.spec.label_from):
            raise InputError(
                f"{path.name} labels its regions {listing(dict.fromkeys(given))}, but its row in "
                f"the manifest has the label '{label}'. Say which is meant: under "
                "`cohort.annotations`, set `label_from: annotation` or `label_from: manifest`."
            )

    def _use(
        self, shape: Shape, outline: shapely.Geometry, fallback: str | None
    ) -> tuple[str, str]:
        names = [key(name) for name in (*shape.classes, shape.colour, shape.value) if name]
        self._matched.update(names)
        if shape.detection:
            return "left out: detections", ""
        if shapely.is_empty(outline):
            return "left out: without area", ""
        if set(names) & set(map(key, self.spec.exclude)):
            return "cut out", ""
        if shape.left_out:
            return f"left out: {shape.left_out}", ""
        labels = {key(name): label for name, label in self.spec.labels.items()}
        if mapped := [labels[name] for name in names if name in labels]:
            return USED, mapped[0]
        if shape.classes:
            return ("left out: not in `labels`", "") if labels else (USED, shape.classes[0])
        # A file without any class, such as a binary mask, outlines what its manifest row says.
        if fallback is not None and (fallback or not labels):
            return USED, fallback
        return "left out: unclassified", ""

    def _read(self, path: Path, slide: SlideInfo) -> list[Shape]:
        try:
            with path.open("rb") as file:
                head = file.read(HEAD_BYTES)
        except OSError as error:
            raise RegionError(f"{path} cannot be read: {error.strerror}") from None
        try:
            reader = self._reader(head)
            with blame(f"annotation reader '{reader.name}'"):
                return reader.expecting(list(self.spec.labels)).read(path, slide)
        except RegionError as error:
            raise RegionError(f"{path.name}: {error}") from None

    def _reader(self, head: bytes) -> AnnotationReader:
        if self.spec.reader:
            return self.registry.build(self.spec.reader)
        kinds = [entry.plugin for entry in self.registry.entries(AnnotationReader.kind)]
        readers = [kind() for kind in kinds if not required_keys(kind)]
        fitting = [r for r in readers if isinstance(r, AnnotationReader) and r.recognises(head)]
        if len(fitting) > 1:
            names = " and ".join(reader.name for reader in fitting)
            raise RegionError(f"both {names} read it. Choose with `cohort.annotations.reader`.")
        if not fitting:
            known = listing(reader.name for reader in readers)
            raise RegionError(
                f"it is in none of the annotation formats ({known})" if head else "it is empty"
            )
        return fitting[0]
