"""The wording that the built-in analyses share. Their reader has not seen the spec."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pydantic import PrivateAttr

from glandwise import Analysis, InputError

if TYPE_CHECKING:
    import pandas as pd
    from pandas import DataFrame

    from glandwise import Cohort, Study

VARIANT_HEADINGS = {"normalizer": "colour normalisation", "segmenter": "segmenter"}
SMALLEST_P = 0.0001


class WordedAnalysis(Analysis):
    """An analysis whose `methods` name patients and sites only if the cohort has them."""

    _case: str = PrivateAttr("patient")
    _has_sites: bool = PrivateAttr(True)

    def adapted_to(self, cohort: Cohort) -> Self:
        from glandwise.cohort import select_rows

        sites = cohort.rows["site"]
        with suppress(InputError):  # a wrong `where` is reported when the spec is checked
            sites = sites[select_rows(cohort, self)]
        adapted = self.model_copy()
        adapted._case, adapted._has_sites = name_case(cohort), sites.nunique() > 1
        return adapted


def name_case(cohort: Cohort) -> str:
    """What counts as one independent case: "patient", or else "image" or "row"."""
    if cohort.knows_patients:
        return "patient"
    return "image" if cohort.regions else "row"


def name_class(name: str, column: str) -> str:
    """A class that its value alone would not explain gets its column, as in "grade 4"."""
    return name if column == "label" and name[:1].isalpha() else f"{column} {name}"


def name_contrast(analysis: Analysis, classes: Sequence[str]) -> str:
    """What follows "to tell", as in "cancer from benign"."""
    if isinstance(target := analysis.target, str):
        return f"{name_class(classes[1], target)} from {name_class(classes[0], target)}"
    from glandwise.evaluation import word_horizon

    event = f"the event ({target.event_column}) by {word_horizon(target)}"
    return f"cases with {event} from those without"


def count_of(number: int, noun: str) -> str:
    """As in "1 event" and "2 events"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def write_p(p: float, name: str = "p") -> str:
    """As in "p = 0.03" and "p < 0.0001". Without a name, as a table's cell."""
    if p < SMALLEST_P:
        return f"{name} < {SMALLEST_P}".strip()
    return f"{name} = {p:.2g}" if name else f"{p:.2g}"


class Span(NamedTuple):
    """One number for each variant, in the words of one sentence."""

    values: str
    """As in "31", or "31 to 80"."""
    remark: str
    """As in " (80 with the segmenter kmeans)". It is empty if there is only one variant."""


def span_variants(study: Study, values: Sequence[float], form: str, best_is_low: bool) -> Span:
    """The range of the values, and the variant with the best. At least one must not be NaN."""
    known = {
        study.cohort.name_variant(variant): value
        for variant, value in zip(study.variants, values, strict=True)
        if not math.isnan(value)
    }
    low, high = format(min(known.values()), form), format(max(known.values()), form)
    best = low if best_is_low else high
    leaders = " or with ".join(name for name, own in known.items() if format(own, form) == best)
    if low != high:
        return Span(f"{low} to {high}", f" ({best} with {leaders})")
    if len(known) < len(study.variants):
        return Span(low, f" (with {leaders})")
    varied = " and ".join(_varied_headings(study).values())
    return Span(low, f", whatever the {varied}" if varied else "")


def label_variants(study: Study) -> list[str]:
    """For a figure's legend."""
    return [study.cohort.name_variant(variant).removeprefix("the ") for variant in study.variants]


def head_in_words(study: Study, table: DataFrame, headings: Mapping[str, str]) -> DataFrame:
    """These columns of a `tidy` table under these headings, after those that name the variant."""
    shown = {**_varied_headings(study), **headings}
    return table[list(shown)].rename(columns=shown)


def _varied_headings(study: Study) -> dict[str, str]:
    return {
        column: heading
        for column, heading in VARIANT_HEADINGS.items()
        if len({getattr(variant, column) for variant in study.variants}) > 1
    }


def write_interval(row: Any, measure: str) -> str:
    """As in "(95% interval 0.75 to 0.86)", from a table's row."""
    low, high = row[f"{measure}_low"], row[f"{measure}_high"]
    return "(with no interval)" if math.isnan(low) else f"(95% interval {low:.2f} to {high:.2f})"


def find_meanings(features: pd.DataFrame, names: pd.Series[str]) -> list[str]:
    """The plainest words there are for each of these features, or else its name."""
    texts = features.reindex(index=names, columns=["meaning", "description"], fill_value="")
    return [plain or exact or name for name, plain, exact in texts.itertuples()]
