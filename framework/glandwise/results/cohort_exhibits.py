"""The report's description of the regions, the patients and the features."""

from collections.abc import Iterable

import pandas as pd
from matplotlib.figure import Figure

from glandwise.cohort.cohort import VARIANT, Cohort
from glandwise.plugin.analysis import Exhibit, Result
from glandwise.plugin.imaging import LUMENS
from glandwise.report import add_boxes, chart
from glandwise.results.patients import patient_table
from glandwise.results.quality import quality_by_group
from glandwise.results.results import Results
from glandwise.results.tables import gland_counts

CHANNELS = ("red", "green", "blue")


def describe_cohort(results: Results, cohort: Cohort, analyses: Iterable[Result]) -> list[Exhibit]:
    features = results["features"]
    exhibits = [Exhibit("Regions by site and label", "", cohort.counts())]
    if cohort.clinical_columns:
        caption = "Medians with their quartiles, or counts."
        exhibits.append(Exhibit("Patients", caption, patient_table(cohort, analyses)))
    if features["glands"].notna().any():
        by = [name for name in VARIANT if name in features and features[name].nunique() > 1]
        caption = "A region with too few glands stays in the table, with NaN where it must."
        if cohort.counted == LUMENS:
            caption += " Each lumen counts as a gland, here and in the saved tables."
        exhibits.append(Exhibit("Glands", caption, gland_counts(features, [*by, "site", "label"])))
    if len(cohort.annotation_classes):
        exhibits.append(Exhibit("Annotation classes", "", cohort.annotation_classes))
    if "quality" in results:
        caption = (
            "Means over regions. Glass is a share of what was given, and ink and folds were left "
            "out. Tissue in focus has a sharpness of about 1. quality.csv has every region."
        )
        exhibits.append(Exhibit("Quality of the tissue", caption, quality_by_group(cohort)))
    if "colour" in results:
        caption = "The mean of each region, lumens included, on a scale from 0 to 255."
        exhibits.append(Exhibit("Colour by site", caption, _colour_boxes(results["colour"])))
    if len(results["excluded"]):
        exhibits.append(
            Exhibit(
                "Excluded",
                "Inputs without a result.",
                results["excluded"][["image", "region", "reason"]],
            )
        )
    return exhibits


def _colour_boxes(colours: pd.DataFrame) -> Figure:
    figure, axes = chart("", "mean intensity")
    series = {
        str(normalizer): {
            f"{channel}, {site}".removesuffix(", "): own[channel]
            for channel in CHANNELS
            for site, own in part.groupby("site")
        }
        for normalizer, part in colours.groupby("normalizer", sort=False)
    }
    add_boxes(axes, series)
    return figure


def describe_features(cohort: Cohort) -> list[Exhibit]:
    table = cohort.features.reset_index(names="feature")[
        ["feature", "meaning", "description", "unit"]
    ]
    if not table["description"].any():
        return []
    return [
        Exhibit("What each feature means", "", table.rename(columns={"description": "definition"}))
    ]
