"""What a run gives back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd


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

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)

    def __repr__(self) -> str:
        return f"<Results: {', '.join(self.tables)}>"
