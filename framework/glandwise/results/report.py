"""`report.html`: one file that opens offline."""

import base64
import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from glandwise.cohort.cohort import VARIANT, Cohort
from glandwise.errors import PluginError
from glandwise.plugin.analysis import Exhibit, Result
from glandwise.report import add_boxes, chart
from glandwise.results.figure_files import save_figure
from glandwise.results.gallery import Overlay
from glandwise.results.patients import patient_table
from glandwise.results.quality import quality_by_group
from glandwise.results.results import Results
from glandwise.results.tables import gland_counts
from glandwise.spec.model import Spec

KINDS = {"table": pd.DataFrame, "pictures": list, "figure": Figure}
MOST_ROWS = 200
GLOSSARY = "all features"
CHANNELS = ("red", "green", "blue")


def write_report(
    folder: Path,
    spec: Spec,
    methods: str,
    results: Results,
    analyses: Mapping[str, Result],
    cohort: Cohort,
    overlays: list[Overlay],
) -> None:
    """Also writes `methods.txt`, and each figure into `figures`."""
    sections = [("cohort", _cohort_exhibits(results, cohort))]
    sections += [(name, result.exhibits) for name, result in analyses.items() if result.exhibits]
    if cohort.features["description"].any():
        columns = cohort.features.reset_index(names="feature")[["feature", "unit", "description"]]
        sections.append((GLOSSARY, [Exhibit("What each feature means", "", columns)]))
    answers = [
        f"{name}: {text}"
        for name, result in analyses.items()
        if result.validated
        for text in result.findings
    ]
    page = _template().render(
        spec=spec,
        methods=methods,
        version=version("glandwise"),
        results=results,
        rows=cohort.rows,
        knows_patients=cohort.knows_patients,
        sections=sections,
        files=_save_figures(folder, sections),
        overlays=overlays,
        variants=len(cohort.variants),
        usual_rows=MOST_ROWS,
        glossary=GLOSSARY,
        answers=answers,
        others=[text for text in results.findings if text not in answers],
    )
    (folder / "report.html").write_text(page, "utf-8")
    (folder / "methods.txt").write_text(methods + "\n", "utf-8")


def _save_figures(
    folder: Path, sections: list[tuple[str, list[Exhibit]]]
) -> dict[tuple[int, int], tuple[str, Markup]]:
    """Gives each figure's file stem and drawing, by the place of its section and exhibit."""
    saved: dict[tuple[int, int], tuple[str, Markup]] = {}
    for section, (name, exhibits) in enumerate(sections):
        for place, exhibit in enumerate(exhibits):
            if exhibit_kind(exhibit) == "figure":
                words = re.findall(r"[a-z0-9]+", f"{name} {exhibit.title}".casefold())
                stem = f"figures/{len(saved) + 1:02}-{'-'.join(words)[:80]}"
                saved[section, place] = stem, Markup(save_figure(exhibit.content, folder / stem))
    return saved


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("glandwise.results", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": _cell, "base64": lambda data: base64.b64encode(data).decode()}
    environment.filters["kind"] = exhibit_kind
    return environment.get_template("report.html.jinja")


def exhibit_kind(exhibit: Exhibit) -> str:
    for kind, form in KINDS.items():
        if isinstance(exhibit.content, form):
            return kind
    raise PluginError(
        f"the exhibit '{exhibit.title}' must hold a DataFrame, a matplotlib Figure or Pictures"
    )


def _cohort_exhibits(results: Results, cohort: Cohort) -> list[Exhibit]:
    features = results["features"]
    exhibits = [Exhibit("Regions by site and label", "", cohort.counts())]
    if cohort.clinical_columns:
        caption = "Medians with their quartiles, or counts."
        exhibits.append(Exhibit("Patients", caption, patient_table(cohort)))
    if features["glands"].notna().any():
        by = [name for name in VARIANT if name in features and features[name].nunique() > 1]
        caption = "A region with too few glands stays in the table, with NaN where it must."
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


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "\u2013"
    if isinstance(value, float) and 0 < abs(value) < 0.001:
        return f"{value:.1e}"  # a small p must not read as 0
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3f}".rstrip("0").rstrip(".")
    return str(value)
