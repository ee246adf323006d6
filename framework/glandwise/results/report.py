"""`report.html`: one file that opens offline."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from glandwise.cohort.cohort import Cohort
from glandwise.errors import PluginError
from glandwise.plugin.analysis import Exhibit, Result
from glandwise.results.figure_files import save_figure
from glandwise.results.opening import Opening
from glandwise.results.page_pictures import PagePictures
from glandwise.results.terms import Glossary, gather_terms
from glandwise.spec.model import Spec

KINDS = {"table": pd.DataFrame, "pictures": list, "figure": Figure}
MOST_CELLS = 12_000  # of one table; the results folder has the rest


@dataclass(frozen=True)
class _Shown:
    """An exhibit as the template takes it."""

    exhibit: Exhibit
    kind: str
    stem: str
    """For the files that it is saved as."""
    content: Any
    omitted: int = 0
    """Rows or pictures for which there was no room."""


def write_report(
    folder: Path,
    spec: Spec,
    cohort: Cohort,
    opening: Opening,
    sections: Mapping[str, Result],
    methods: list[str],
    notes: list[str],
) -> None:
    """Also writes `methods.txt`, and each figure into `figures`."""
    album, figures = PagePictures(), list[str]()
    shown = {
        name: [_prepare(exhibit, name, folder, album, figures) for exhibit in result.exhibits]
        for name, result in sections.items()
        if result.exhibits or result.findings
    }
    answering = (
        (name, each)
        for name, own in shown.items()
        for each in own
        if each.exhibit.shows_answer and each.kind == "figure" and sections[name].answer
    )
    home, first = next(answering, ("", None))
    if first:
        shown[home] = [each for each in shown[home] if each is not first]
    page = _load_template().render(
        spec=spec,
        version=version("glandwise"),
        cohort=cohort,
        opening=opening,
        first=first,
        home=home,
        sections=sections,
        shown=shown,
        album=album,
        explain=Glossary(gather_terms(sections.values())).explain,
        methods=methods,
        notes=notes,
    )
    (folder / "report.html").write_text(page, "utf-8")
    (folder / "methods.txt").write_text("\n\n".join(methods) + "\n", "utf-8")


def _prepare(
    exhibit: Exhibit, section: str, folder: Path, album: PagePictures, figures: list[str]
) -> _Shown:
    kind, content = exhibit_kind(exhibit), exhibit.content
    stem = "-".join(re.findall(r"[a-z0-9]+", f"{section} {exhibit.title}".casefold()))[:80]
    if kind == "figure":
        figures.append(stem := f"{len(figures) + 1:02}-{stem}")
        svg, pdf = save_figure(content, folder / "figures" / stem)
        return _Shown(exhibit, kind, stem, (Markup(svg), pdf))
    if kind == "pictures":
        rows = album.place(content)
        return _Shown(exhibit, kind, stem, rows, sum(map(len, content)) - sum(map(len, rows)))
    head = content.head(MOST_CELLS // max(content.shape[1], 1))
    return _Shown(exhibit, kind, stem, head, len(content) - len(head))


def _load_template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("glandwise.results", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "cell": _format_cell,
        "base64": lambda data: base64.b64encode(data).decode(),
        "heading": lambda name: name[:1].upper() + name[1:].replace("_", " "),
    }
    return environment.get_template("report.html.jinja")


def exhibit_kind(exhibit: Exhibit) -> str:
    for kind, form in KINDS.items():
        if isinstance(exhibit.content, form):
            return kind
    raise PluginError(
        f"the exhibit '{exhibit.title}' must hold a DataFrame, a matplotlib Figure or Pictures"
    )


def _format_cell(value: Any) -> str:
    if pd.isna(value):
        return "\u2013"
    if isinstance(value, float) and 0 < abs(value) < 0.001:
        return f"{value:.1e}"  # a small p must not read as 0
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3f}".rstrip("0").rstrip(".")
    return str(value)
