"""The pictures as files, and in the report."""

import re
from collections.abc import Mapping

import pandas as pd

from glandwise import Exhibit, Result, Study, Variant
from glandwise.plugin import Picture
from glandwise_plugins.analyses.pictures.album import Print

MOST_IN_REPORT = 6  # regions; with several variants, fewer


def publish_prints(
    study: Study,
    printed: Mapping[tuple[str, Variant], list[Print]],
    groups: list[str],
    result: Result,
) -> None:
    """Every picture becomes a file, and those of a few regions are in the report too."""
    drawn = study.cohort.only(id for id, _ in printed)
    shown = drawn.spread(max(MOST_IN_REPORT // len(study.variants), 1), study.seed)
    if len(shown) < len(drawn.rows):
        result.notes.append(
            f"The report shows {len(shown)} of {len(drawn.rows)} regions. All are in files."
        )
    index = []
    for number, ((id, variant), prints) in enumerate(printed.items(), 1):
        about = {name: drawn.rows[name][id] for name in ("region", *groups)}
        # The number keeps apart variants, and names that differ only in what a file cannot hold.
        stem = f"{number:02}-" + re.sub(r"[^\w-]+", "_", id)[-60:]
        for each in prints:
            file = f"{stem}-" + re.sub(r"[^\w.-]+", "_", each.kind) + ".jpg"
            result.files[file] = each.file
            row = {"picture": each.kind, "file": file, "caption": each.caption}
            index.append(variant.names | about | row)
        if id in shown:
            title = study.about(variant, _write_title(about))
            pictures = [Picture(f"{id}: {each.caption}", each.preview) for each in prints]
            result.exhibits.append(Exhibit(title, f"Files: {stem}-*.jpg", [pictures]))
    if index:
        result.tables["index"] = pd.DataFrame(index)


def _write_title(cells: Mapping[str, str]) -> str:
    """A region, site or label speaks for itself. A value such as 1 needs its column's name."""
    parts = (
        cell if column in ("region", "site", "label") else f"{column} {cell}"
        for column, cell in cells.items()
        if cell
    )
    return " · ".join(parts)
