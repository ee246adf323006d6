"""What a run gives back."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(eq=False)
class Results(Mapping[str, pd.DataFrame]):
    """A run's tables, by file name without `.csv`: `results["classification/summary"]`."""

    tables: dict[str, pd.DataFrame]
    findings: list[str]
    notes: list[str]
    failures: list[str]
    """Why inputs gave no result, where that was not the spec's choice."""
    folder: Path | None = None
    warnings: list[str] = field(default_factory=list)
    """Reasons to distrust the findings."""
    answers: list[str] = field(default_factory=list)
    """What a run found, in the few sentences that open its report."""
    terms: dict[str, str] = field(default_factory=dict)
    """A sentence that explains each technical term."""
    figures: dict[str, Figure] = field(default_factory=dict)
    """The analyses' matplotlib figures, by `ANALYSIS/TITLE`. The first shows the answer."""

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)

    def _repr_html_(self) -> str:
        """For notebooks: what was found, and each table under a heading that opens it."""
        said = {
            "What was found": self.answers or self.findings,
            "What threatens it": self.warnings,
            "Failures": self.failures,
            "Notes": self.notes,
        }
        parts = [
            f"<b>{title}</b><ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>"
            for title, lines in said.items()
            if lines
        ]
        for title, figure in list(self.figures.items())[:1]:
            from glandwise.results.figure_files import encode_png

            png = base64.b64encode(encode_png(figure)).decode()
            parts.insert(1, f'<img alt="{escape(title)}" src="data:image/png;base64,{png}"><br>')
        parts += [
            f"<details><summary><code>{escape(name)}</code> ({len(table):,} rows)</summary>"
            f"{table.to_html(max_rows=12, max_cols=14, index=False)}</details>"
            for name, table in self.tables.items()
        ]
        return "".join(parts)

    def __repr__(self) -> str:
        return f"<Results: {', '.join(self.tables)}>"
