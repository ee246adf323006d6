"""Which regions are drawn, and what else lies on their slides."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from glandwise import InputError, Result
from glandwise.messages import listing

if TYPE_CHECKING:
    from pandas import Series
    from shapely import Geometry

    from glandwise import Bools, Cohort


def check_names(cohort: Cohort, names: Sequence[str], meets_where: Bools) -> None:
    """Tiles and pieces are yet to be found, so only the slide in `SLIDE#PART` can be checked."""
    if cohort.split and not any(region.whole for region in cohort.regions):
        if slides := [name for name in names if cohort.matching("region", [name]).any()]:
            raise InputError(
                f"'{slides[0]}' is split. Name its tiles or pieces as the column `region` of "
                f"features.csv does: '{slides[0]}#' and the part's name."
            )
        names = [name.rpartition("#")[0] or name for name in names]
    cohort.require("region", names)
    if (outside := cohort.matching("region", names) & ~meets_where).any():
        raise InputError(f"the region '{cohort.rows.index[outside][0]}' does not meet `where`")


def sample_regions(cohort: Cohort, columns: list[str], count: int, seed: int) -> list[str]:
    """Random regions, `count` from each group that has the same values in these columns."""
    shuffled = cohort.rows.loc[cohort.spread(len(cohort.rows), seed)]
    return shuffled.groupby(columns).head(count).index.tolist()


def explain_absence(cohort: Cohort, names: Sequence[str]) -> Result:
    """A note for each named region that was excluded, and a failure for a part that never was."""
    result, excluded = Result(), {each.region.casefold() for each in cohort.excluded}
    for name in (name for name in names if not cohort.matching("region", [name]).any()):
        slide = name.rpartition("#")[0].casefold()
        parts = [r.part for r in cohort.regions if r.whole and r.whole.id.casefold() == slide]
        if parts and name.casefold() not in excluded:
            result.failures.append(
                f"there is no region '{name}'. The parts of its slide are {listing(parts, 6)}."
            )
        else:
            result.notes.append(f"The region '{name}' was excluded, so it is not drawn.")
    return result


def group_neighbours(cohort: Cohort, id: str, classes: Series[str]) -> dict[str, list[Geometry]]:
    """The annotations, tiles or pieces of a region's slide. Each of `classes` has an entry."""
    [image] = (region.files[0] for region in cohort.regions if region.id == id)
    groups: dict[str, list[Geometry]] = {name: [] for name in sorted(set(classes))}
    for region in cohort.regions:
        if region.files[0] == image and region.drawn is not None:
            groups[classes[region.id]].append(region.drawn)
    return groups
