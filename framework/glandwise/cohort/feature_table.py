"""A cohort from a table of ready features."""

from collections import Counter

import numpy as np
import pandas as pd

from glandwise.arrays import Floats
from glandwise.cohort.cohort import SIZES, VARIANT, Cohort, Variant
from glandwise.cohort.feature_columns import DOTTED, Uses, check_patterns, feature_columns
from glandwise.cohort.rows import build_cohort, check_identities, set_aside_reserved
from glandwise.cohort.table import Table
from glandwise.cohort.text import key, matches_pattern
from glandwise.messages import Problems, listing
from glandwise.spec.model import ROLES, CohortSpec


def table_cohort(table: Table, spec: CohortSpec, uses: Uses) -> Cohort:
    ours = {"region", *SIZES} <= set(table.columns)
    regions = table.columns.get("region", [])
    names_regions = ours or (len(set(regions) - {""}) == len(table) and "id" not in table.columns)
    reserved = [*SIZES, *VARIANT, "region"] if names_regions else [*SIZES, *VARIANT]
    table = set_aside_reserved(table, reserved)
    features = feature_columns(table, spec, uses)
    problems, numbers = Problems(), {}
    for column in (*SIZES, *features):
        with problems.gather():
            numbers[column] = (
                table.numbers(column) if column in table.columns else np.full(len(table), np.nan)
            )
    with problems.gather():
        check_identities(table)
    problems.raise_any()

    named = [name for name in VARIANT if table.filled(name)]
    variants = [tuple(table.columns[name][row] for name in named) for row in range(len(table))]
    ids = _region_ids(table, variants, np.column_stack(list(numbers.values()))[:, len(SIZES) :])
    first_rows = {region: row for row, region in reversed(list(enumerate(ids)))}
    known = {"region": list(first_rows)}
    if table.filled("patient") is None:
        images = table.filled("image") or ids
        known["patient"] = [images[row] for row in first_rows.values()]
    skipped = {*features, *SIZES, *VARIANT, "id"}
    cohort = build_cohort(
        table, list(first_rows.values()), known, (c for c in table.columns if c not in skipped)
    )
    roles = {*ROLES, "region", *uses.roles}
    if others := [c for c in cohort.rows.columns if key(c) not in roles and table.is_numeric(c)]:
        cohort.notes.append(f"Numeric columns that are no features: {listing(others, 50)}.")
    if texts := [c for c in cohort.rows.columns if key(c) not in roles and c not in others]:
        cohort.notes += [] if ours else [f"Not numeric, so no features: {listing(texts, 50)}."]
    values = pd.DataFrame(numbers, index=ids)
    for variant in dict.fromkeys(variants):
        own = values[[other == variant for other in variants]].reindex(cohort.rows.index)
        cohort.values[Variant(**dict(zip(named, variant, strict=True)))] = own
    cohort.variants = list(cohort.values)
    cohort.features = pd.DataFrame(
        {"family": _families(features, spec, table), "unit": "", "description": ""},
        index=features,
    )
    return cohort


def _region_ids(table: Table, variants: list[tuple[str, ...]], matrix: Floats) -> list[str]:
    """From an id column; or else from the content, so that the rows' order does not matter."""
    for column in ("region", "id"):
        if ids := table.filled(column):
            table.refuse_repeats(column, zip(ids, variants, strict=True), ids)
            return ids
    stems = table.filled("image") or table.filled("patient") or ["row"] * len(table)
    texts = [table.columns[name] for name in ("site", "label") if name in table.columns]
    contents = [
        (stems[row], *(key(cells[row]) for cells in texts), matrix[row].tobytes())
        for row in range(len(table))
    ]
    # Without names, rows of a few features can be alike by chance.
    if set(stems) != {"row"} or matrix.shape[1] >= 10:
        table.refuse_repeats("the row of", zip(contents, variants, strict=True), stems)
    total = Counter(zip(stems, variants, strict=True))
    seen: Counter[object] = Counter()
    ids = list(stems)
    for row in sorted(range(len(table)), key=contents.__getitem__):
        if total[group := (stems[row], variants[row])] > 1:
            seen[group] += 1
            ids[row] += f"#{seen[group]}"
    return ids


def _families(features: list[str], spec: CohortSpec, table: Table) -> list[str]:
    check_patterns(
        "families", [p for patterns in spec.families.values() for p in patterns], features, table
    )
    return [
        next(
            (
                name
                for name, patterns in spec.families.items()
                if any(matches_pattern(feature, p) for p in patterns)
            ),
            feature.partition(".")[0] if DOTTED.fullmatch(feature) else "other",
        )
        for feature in features
    ]
