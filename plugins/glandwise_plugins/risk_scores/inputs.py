"""The clinical columns that the risk scores read: checked, and counted where they are missing."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

from glandwise import Bools, Floats, Risk
from glandwise.messages import Problems, listing

if TYPE_CHECKING:
    from glandwise import Cohort

UnexaminedNodes = Annotated[
    Literal["missing", "negative"],
    Field(description="What an empty `lni` means: no score, or nodes free of cancer."),
]
CAPSULE = ("none", "invaded", "focal", "established")
LOWEST_MEDIAN_PSA = 1.0
STAGE = re.compile(r"c?t? ?([1-4][abc]?)")


class Inputs:
    """Reads one score's columns as numbers. Faults are gathered, and `risk` raises them all."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort
        self.patients = cohort.rows["patient"].to_numpy(str)
        self.problems = Problems()
        self.missing: dict[str, Bools] = {}
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def psa(self, most: float = np.inf) -> Floats:
        """In ng/mL, held at the model's limit: leaving out the highest would bias a study."""
        psa = self.number("psa", "the pre-operative PSA in ng/mL", lambda v: v >= 0)
        known = psa[~np.isnan(psa)]
        if len(known) and (median := np.median(known)) < LOWEST_MEDIAN_PSA:
            self.warnings.append(
                f"The median `psa` is {median:.2g}, which is typical after surgery. The risk "
                f"scores need the PSA before treatment, in ng/mL: name it with {_mapping('psa')}."
            )
        self.report(psa > most, f"A PSA above {most:g} is out of range, and is scored as {most:g}")
        return np.minimum(psa, most)

    def age(self) -> Floats:
        return self.number("age", "the age in years", lambda v: (v >= 18) & (v <= 120))

    def gleason(self, prefix: str = "") -> tuple[Floats, Floats]:
        """The primary and the secondary pattern."""
        primary, secondary = (
            self.number(
                f"{prefix}gleason_{rank}",
                "a Gleason pattern from 1 to 5",
                lambda v: np.isin(v, range(1, 6)),
            )
            for rank in ("primary", "secondary")
        )
        return primary, secondary

    def capsule(self) -> Floats:
        """The place in `CAPSULE`."""
        places = {name: float(place) for place, name in enumerate(CAPSULE)}
        return self._coded("capsule", f"one of {listing(CAPSULE)}", places.get)

    def ece(self) -> Floats:
        """Extracapsular extension. Cancer that invades the capsule has not passed it."""
        if self.cohort.has("ece") and not self.cohort.has("capsule"):
            return self.flag("ece")
        if not self.cohort.has("capsule"):
            self.problems.add(absence("capsule", f"one of {listing(CAPSULE)}; or `ece`, 0 or 1"))
            return self._nothing()
        return (self.capsule() >= CAPSULE.index("focal")).astype(float)

    def lni(self, unexamined: str) -> Floats:
        lni = self.flag("lni")
        if unexamined == "missing":
            if np.isnan(lni).any():
                self.notes.append("`unexamined_nodes: negative` would count an empty `lni` as 0.")
            return lni
        self.report(self.missing.pop("lni"), "An empty `lni` is counted as negative")
        return np.nan_to_num(lni)

    def stage_t3(self) -> Floats:
        """Whether the clinical stage is T3a or higher."""

        def beyond_t2(cell: str) -> float | None:
            stage = STAGE.fullmatch(cell)
            return float(stage[1] >= "3") if stage else np.nan if cell in ("tx", "ctx") else None

        t3 = self._coded("clinical_stage", "a clinical T stage such as T1c or cT2a", beyond_t2)
        if t3.any() and self.cohort.has("clinical_stage"):
            t3a = self.cohort.texts("clinical_stage").str.endswith("3a").to_numpy(bool)
            self.report((t3 == 1) & ~t3a, "A stage of T3, T3b or more is scored as T3a, the limit,")
        return t3

    def flag(self, name: str) -> Floats:
        return self._read(name, "0 or 1", lambda: np.array(self.cohort.flags(name)))

    def number(self, name: str, meaning: str, valid: Callable[[Floats], Bools]) -> Floats:
        values = self._read(name, meaning, lambda: np.array(self.cohort.numbers(name)))
        wrong = ~np.isnan(values) & ~valid(values)
        self._refuse(name, meaning, wrong, [f"{value:g}" for value in values[wrong]])
        return np.where(wrong, np.nan, values)

    def report(self, rows: Bools, what: str) -> None:
        if patients := sorted(set(self.patients[rows])):
            self.notes.append(f"{what} for {_counted(len(patients))}: {listing(patients, 5)}.")

    def risk(self, values: Floats, groups: Sequence[str] | None = None) -> Risk:
        """The score, without a value wherever an input was missing."""
        self.problems.raise_any()
        lacking = np.any([*self.missing.values(), np.isnan(values)], axis=0)
        counts = {name: self._patients_with_only(rows) for name, rows in self.missing.items()}
        notes = []
        if causes := [f"`{name}` for {count}" for name, count in counts.items() if count]:
            total = _counted(self._patients_with_only(lacking))
            notes.append(f"No score for {total}. Missing: {listing(causes)}.")
        return Risk(
            np.where(lacking, np.nan, values),
            None if groups is None else np.where(lacking, "", groups).tolist(),
            notes + self.notes,
            self.warnings,
        )

    def no_risk(self, why: str) -> Risk:
        """For a column that many cohorts never recorded: other scores should still run."""
        self.problems.raise_any()
        return Risk(self._nothing(), notes=[f"No patient has a score, as {why}"])

    def _coded(self, name: str, meaning: str, code: Callable[[str], float | None]) -> Floats:
        def decoded() -> Floats:
            cells = self.cohort.texts(name).to_numpy(str)
            codes = [code(cell) if cell else np.nan for cell in cells]
            wrong = np.array([found is None for found in codes])
            self._refuse(name, meaning, wrong, cells[wrong].tolist())
            return np.array(codes, float)

        return self._read(name, meaning, decoded)

    def _read(self, name: str, meaning: str, read: Callable[[], Floats]) -> Floats:
        values = self._nothing()
        if self.cohort.has(name):
            with self.problems.gather():
                values = read()
        else:
            self.problems.add(absence(name, meaning))
        self.missing[name] = np.isnan(values)
        return values

    def _refuse(self, name: str, meaning: str, rows: Bools, cells: list[str]) -> None:
        found = sorted(set(zip(self.patients[rows].tolist(), cells, strict=True)))
        if found:
            shown = listing((f"'{cell}' for {patient}" for patient, cell in found), 3)
            self.problems.add(
                f"the column '{name}' must be {meaning}, but is {shown}. Correct it, or name "
                f"another column with {_mapping(name)}."
            )

    def _patients_with_only(self, rows: Bools) -> int:
        return len(set(self.patients) - set(self.patients[~rows]))

    def _nothing(self) -> Floats:
        return np.full(len(self.patients), np.nan)


def absence(name: str, meaning: str) -> str:
    return (
        f"the cohort has no column '{name}' ({meaning}). If it has another header, "
        f"add {_mapping(name)}."
    )


def _mapping(name: str) -> str:
    return f"`columns: {{{name}: HEADER}}` under `cohort` or `cohort.clinical`"


def _counted(patients: int) -> str:
    return "1 patient" if patients == 1 else f"{patients} patients"
