"""The tables that every run has, and how tables are written."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from glandwise.cohort.cohort import Cohort, Exclusion
from glandwise.cohort.text import escape_formula
from glandwise.digests import sha256
from glandwise.results.folder import replacing

FEW_GLANDS = 3  # a triangle needs three


def feature_table(cohort: Cohort) -> pd.DataFrame:
    """Carried columns stand before `area_um2`, so that all after `glands` are features."""
    rows = cohort.rows.drop(columns=(boxes := cohort.boxes()).columns, errors="ignore").join(boxes)
    parts = [
        pd.concat([pd.DataFrame(variant.names, rows.index), rows, values], axis=1)
        for variant, values in cohort.values.items()
    ]
    table = pd.concat(parts, ignore_index=True)
    whole = table["glands"].dropna().mod(1).eq(0).all() and table["glands"].notna().all()
    return table.assign(glands=table["glands"].astype(int)) if whole else table


def excluded_table(cohort: Cohort) -> pd.DataFrame:
    return pd.DataFrame(sorted(cohort.excluded), columns=list(Exclusion._fields))


def gland_counts(features: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    few = f"with under {FEW_GLANDS} glands"
    table = features[[*by, "glands", "area_um2"]].assign(few=features["glands"] < FEW_GLANDS)
    summary = table.groupby(by, sort=False).agg(
        **{
            "regions": ("glands", "size"),
            "median area, mm²": ("area_um2", lambda areas: areas.median() / 1e6),
            "median glands": ("glands", "median"),
            few: ("few", "sum"),
        }
    )
    return summary.sort_index(level=["site", "label"], sort_remaining=False).reset_index()


@contextmanager
def csv_output(out: str | Path | None) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Gives the function that writes a table to `out`, if there is one.

    It replaces no file but a table exactly as a command wrote it, which a hidden file beside it
    tells. That is checked before any work is done.
    """
    if out is None:
        yield lambda _: None
        return
    path = Path(out)

    with replacing(path, is_own_table, "table") as file:

        def write(table: pd.DataFrame) -> None:
            write_csv(table, file)
            if file != path:  # with both digests, a kill before the move leaves no orphan
                tables = [file, *([path] if is_own_table(path) else [])]
                _receipt_of(path).write_text("\n".join(map(sha256, tables)))

        yield write


def is_own_table(file: Path) -> bool:
    """Whether it is exactly as `csv_output` wrote it."""
    receipt = _receipt_of(file)
    return file.is_file() and receipt.is_file() and sha256(file) in receipt.read_text().split()


def _receipt_of(file: Path) -> Path:
    return file.with_name(f".{file.name}.glandwise")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """UTF-8, with true and false in lower case, and no cell that a spreadsheet would run."""
    safe = table.copy(deep=False)
    for column, dtype in table.dtypes.items():
        if pd.api.types.is_bool_dtype(dtype):
            safe[column] = table[column].map({True: "true", False: "false"})
        elif not pd.api.types.is_numeric_dtype(dtype):
            cells = table[column].astype(object)
            changed = {
                c: escape_formula(c)
                for c in cells.unique()
                if isinstance(c, str) and escape_formula(c) != c
            }
            safe[column] = cells.replace(changed) if changed else cells
    path.parent.mkdir(parents=True, exist_ok=True)
    safe.to_csv(
        path,
        index=False,
        header=[escape_formula(str(name)) for name in table.columns],
        lineterminator="\n",
    )
