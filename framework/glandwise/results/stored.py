"""A results folder, read again."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from glandwise.cohort.cohort import IDENTITY, VARIANT
from glandwise.cohort.text import escape_formula, unescape_formula
from glandwise.errors import InputError
from glandwise.messages import listing
from glandwise.results.record import FORMAT
from glandwise.results.results import Results

SAID = ("findings", "notes", "failures", "warnings", "answers")
ALWAYS_TEXT = (*IDENTITY, *VARIANT, "feature_set", "prediction", "unit")


def describe_results(results: Results) -> dict[str, Any]:
    """What `load` needs from run.json. A CSV file cannot tell the patient 007 from the number 7."""
    texts = {
        name: [str(column) for column, values in table.items() if _is_text(values)]
        for name, table in results.items()
    }
    return {part: getattr(results, part) for part in SAID} | {"text_columns": texts}


def load(folder: str | Path) -> Results:
    """The `Results` of the run that wrote a results `folder`, of this or any earlier version.

    It has the tables and the sentences. The figures are files in the folder's `figures`.
    """
    folder = Path(folder)
    try:
        record = json.loads((folder / "run.json").read_bytes())
        version = record["format"]
    except OSError:
        raise InputError(f"{folder} is no results folder: it has no run.json") from None
    except ValueError, KeyError, TypeError:
        raise InputError(f"{folder / 'run.json'} is damaged, or is not from glandwise") from None
    if version != FORMAT:
        raise InputError(f"{folder} has the format {version}, not {FORMAT}: update glandwise")
    found = (file.relative_to(folder).with_suffix("") for file in sorted(folder.rglob("*.csv")))
    texts = record.get("text_columns") or {
        name.as_posix(): ALWAYS_TEXT for name in found if not name.parts[0].startswith(".")
    }
    files = {name: folder / f"{name}.csv" for name in texts}
    tables = {name: _read_table(file, texts[name]) for name, file in files.items() if file.exists()}
    results = Results(tables, folder=folder, **{part: record.get(part, []) for part in SAID})
    if gone := [name for name in texts if name not in tables]:
        results.notes.append(f"These tables are no longer in the folder: {listing(gone)}.")
    return results


def _is_text(values: "pd.Series[Any]") -> bool:
    return pd.api.types.infer_dtype(values) == "string"


def _read_table(file: Path, text_columns: Iterable[str]) -> pd.DataFrame:
    try:
        if file.stat().st_size <= 1:
            return pd.DataFrame()
        texts = dict.fromkeys(map(escape_formula, text_columns), unescape_formula)
        table = pd.read_csv(
            file,
            converters=texts,
            keep_default_na=False,
            na_values=[""],
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{file} cannot be read: {error}") from None
    table = table.assign(**{n: table[n].astype("str").fillna("") for n in texts if n in table})
    return table.rename(columns=unescape_formula)
