"""Columns that may be other than they seem: record numbers, outcomes, patients and sites."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from glandwise.arrays import Floats
from glandwise.cohort.text import words_of

LEAST_DISTINCT = 10
NAMING = {"id", "no", "nr", "number", "index", "mrn", "accession", "record", "barcode", "key"}
PEOPLE = {"patient", "patients", "subject", "subj", "case", "participant", "donor", "person"}
PEOPLE |= {"individual", "pt", "pat", "pid", "patientid", "subjectid", "caseid", "mrn", "submitter"}
PLACES = {"site", "hospital", "centre", "center", "institution", "institute", "clinic"}
OUTCOME = re.compile(
    r"(day|week|month|year|event|outcome|label|target)s?|mo|yrs?|time|date|status|class|dead|died"
    r"|death|alive|vital|fu|os|pfs|pfi|dfs|dfi|dss|rfs|mfs|css|ttr|tte|bcr|mets|diagnosis|response"
    r"|(recur|relaps|surviv|surv|censor|follow|progress|metasta)\w*"
)


def why_no_feature(header: str, values: Floats, targets: Sequence[Sequence[str]]) -> str | None:
    """What a numeric column looks like, if not like a measurement. `values` are in file order."""
    words, known = words_of(header), values[~np.isnan(values)]
    if "age" not in words and any(map(OUTCOME.fullmatch, words)):
        return "an outcome or a follow-up time"
    if not len(known) or np.any(known % 1):
        return None
    named = words & (NAMING | PEOPLE) and len(set(known)) >= min(LEAST_DISTINCT, len(known))
    if (named and "of" not in words) or is_counter(known):
        return "a record number"
    if any(_recodes(values, classes) for classes in targets):
        return "the class, in other words"
    return None


def is_counter(numbers: Floats) -> bool:
    """Whole numbers that were handed out in turn. A measurement heaps up round its mean."""
    distinct, counts = np.unique(numbers, return_counts=True)
    if len(distinct) < LEAST_DISTINCT:
        return False
    rising = np.mean(np.diff(numbers) >= 0)
    dense = np.median(np.diff(distinct)) == 1
    even = np.mean(counts == np.median(counts)) >= 0.9
    return bool(max(rising, np.mean(np.diff(numbers) <= 0)) >= 0.95 or (dense and even))


def may_name_patients(header: str, cells: Sequence[str], numbers: Floats | None) -> bool:
    """Whether rows repeat in it as a patient's would. `numbers` is None for a column of text."""
    distinct = len(set(cells) - {""})
    if not 1 < distinct < sum(map(bool, cells)) or (
        numbers is not None and np.any(numbers % 1 > 0)
    ):
        return False
    words = words_of(header)
    if words & PEOPLE and (words <= PEOPLE | NAMING | {"name", "code"} or words & NAMING):
        return distinct > 2
    if distinct < LEAST_DISTINCT or not all(cells) or words & PLACES:
        return False
    return numbers is None or bool(words & NAMING and "of" not in words) or is_counter(numbers)


def may_name_sites(header: str, cells: Sequence[str]) -> bool:
    words = words_of(header)
    fits = bool(words & PLACES) and words <= PLACES | NAMING | {"name", "code", "source", "tissue"}
    return fits and 1 < len(set(cells)) <= len(cells) / 2


def _recodes(values: Floats, classes: Sequence[str]) -> bool:
    """A few values, each of which always goes with one class, in too many rows for chance."""
    pairs = Counter((v, c) for v, c in zip(values.tolist(), classes, strict=True) if c and v == v)
    sizes = Counter(name for _, name in pairs.elements())
    levels = {value for value, _ in pairs}
    enough = len(sizes) > 1 and sorted(sizes.values())[-2] >= LEAST_DISTINCT
    return enough and len(pairs) == len(levels) < LEAST_DISTINCT
