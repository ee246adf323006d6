"""Which columns of a table are features."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from glandwise.cohort.cohort import IDENTITY, SIZES, VARIANT
from glandwise.cohort.suspects import why_no_feature
from glandwise.cohort.table import Table
from glandwise.cohort.text import key, matches_pattern
from glandwise.errors import InputError
from glandwise.messages import Problems, listing, suggestion
from glandwise.spec.model import ROLES, CohortSpec

DOTTED = re.compile(r"[^\W\d][\w +-]*\.[^\s.].*")
SMALL_FAMILY = 3  # R writes `OS.time` and `OS.event`


@dataclass
class Uses:
    """What a spec's analyses do with columns. Headers are matching keys."""

    roles: set[str] = field(default_factory=set)
    """The columns that any of them names, as a target, time, event or condition."""
    targets: set[str] = field(default_factory=set)
    unnamed_by_a_model: set[str] = field(default_factory=set)
    """Those roles that an analysis which learns from all features does not name itself."""
    all_features: bool = False
    """Whether any takes the features without naming them."""


def feature_columns(table: Table, spec: CohortSpec, uses: Uses) -> list[str]:
    """Raises for a column that could be a feature or something else, until the spec says which."""
    headers = list(table.columns)
    check_patterns("ignore", spec.ignore, headers, table)
    check_patterns("features", spec.features, headers, table)
    reserved = {*ROLES, "region", *SIZES, *VARIANT}
    free = [h for h in headers if key(h) not in reserved and not _matches(h, spec.ignore)]
    listed = {key(p) for p in (*spec.features, *(p for own in spec.families.values() for p in own))}
    if both := [header for header in free if key(header) in listed & uses.roles]:
        raise InputError(f"'{both[0]}' is listed as a feature, but an analysis gives it a role")
    targets = [cells for header, cells in table.columns.items() if key(header) in uses.targets]
    candidates = _candidates(table, spec, free, uses)
    sizes = Counter(header.partition(".")[0] for header in candidates)
    features, problems = [], Problems()
    for header in candidates:
        doubt = None
        if key(header) not in listed and sizes[header.partition(".")[0]] <= SMALL_FAMILY:
            with problems.gather():
                doubt = why_no_feature(header, table.numbers(header), targets)
        if key(header) not in uses.roles and not doubt:
            features.append(header)
        elif key(header) not in uses.roles and uses.all_features:
            problems.add(
                f"{table.name}: the column '{header}' looks like {doubt}, which no model should "
                f"learn from. Under `cohort`, write `ignore: [{header}]`. If it is a feature, list "
                f'it by name: `features: ["*", {header}]`.'
            )
        elif key(header) in uses.unnamed_by_a_model and not doubt:
            problems.add(
                f"{table.name}: one analysis gives the column '{header}' a role, and another would "
                f"otherwise learn from it. Under `cohort`, write `ignore: [{header}]`."
            )
    problems.raise_any()
    if not features and not any(table.is_numeric(h) for h in headers if key(h) not in ROLES):
        raise InputError(
            f"{table.name} has no numeric column to use as a feature. It has: {listing(headers)}"
        )
    return features


def check_patterns(where: str, patterns: Iterable[str], headers: list[str], table: Table) -> None:
    if idle := [
        pattern for pattern in patterns if not any(matches_pattern(h, pattern) for h in headers)
    ]:
        raise InputError(
            *(
                f"cohort.{where}: '{pattern}' matches no column of {table.name}. "
                f"{suggestion(pattern, headers)}"
                for pattern in idle
            )
        )


def _candidates(table: Table, spec: CohortSpec, free: list[str], uses: Uses) -> list[str]:
    headers = list(table.columns)
    ours = {"region", *SIZES} <= set(headers)
    numeric = [h for h in free if table.is_numeric(h) or (ours and not any(table.columns[h]))]
    if spec.features:
        named = set(map(key, spec.features))
        return [h for h in free if key(h) in named or (h in numeric and _matches(h, spec.features))]
    if ours and [header for header in headers if header in IDENTITY] == IDENTITY:
        # In a features.csv as it was written, columns that were only carried along come first.
        start = headers.index("glands")
        if headers.index("label") < start == headers.index("area_um2") + 1:
            numeric = [header for header in numeric if headers.index(header) > start]
    dotted = [header for header in numeric if DOTTED.fullmatch(header)]
    plain = {header for header in numeric if key(header) not in uses.roles} - set(dotted)
    sizes = Counter(header.partition(".")[0] for header in dotted)
    if not dotted or (
        max(sizes.values()) <= SMALL_FAMILY and len(dotted) < len(plain) and not ours
    ):
        return numeric
    grouped = [pattern for patterns in spec.families.values() for pattern in patterns]
    return [header for header in numeric if DOTTED.fullmatch(header) or _matches(header, grouped)]


def _matches(header: str, patterns: Iterable[str]) -> bool:
    return any(matches_pattern(header, pattern) for pattern in patterns)
