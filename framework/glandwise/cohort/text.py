"""When two things that people typed are the same."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_WHOLE = re.compile(r"(-?\d+)[.,]0")
_NUMBER = re.compile(r"[+-]?\d*\.?\d*")


@lru_cache(maxsize=65_536)
def key(text: str) -> str:
    """Headers, labels and sites match whatever their case and spacing. 1.0 is 1; 007 is not 7."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def matches_pattern(name: str, pattern: str) -> bool:
    """Whether `name` matches `pattern`, whatever their case and spacing.

    `*` and `?` are wildcards. A header such as `area [um]` also matches itself.

    >>> matches_pattern("Shape.area_mean", "shape.*")
    True
    """
    return key(name) == key(pattern) or fnmatchcase(key(name), key(pattern))


def one_spelling(texts: Iterable[str]) -> list[str]:
    """Write texts that match in their commonest spelling."""
    texts = list(texts)
    spelling: dict[str, str] = {}
    for text, _ in sorted(Counter(texts).items(), key=lambda item: (item[1], item[0])):
        spelling[key(text)] = text
    return [spelling[key(text)] for text in texts]


def escape_formula(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    risky = text.startswith(FORMULA_STARTS) and not _NUMBER.fullmatch(text)
    return f"'{text}" if risky else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text


def words_of(header: str) -> set[str]:
    """`PatientID`, `patient_id` and `Patient ID` each give patient and id."""
    return {word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+", header)}
