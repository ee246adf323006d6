"""Which class is the worse outcome. It is read from the spec, and never from scores."""

import re
from dataclasses import dataclass

import numpy as np

from glandwise import Bools, Floats, InputError
from glandwise.plugin import Event, Outcome

EVENT, NO_EVENT = {"1", "yes", "true"}, {"0", "no", "false"}
GOOD_NEWS = re.compile(r"free|alive|surviv|cured|remission|^(no|non|not|without)[\W_]")


@dataclass(frozen=True)
class Direction:
    target: str | Outcome
    classes: list[list[str]]
    worse: str | None
    ordered: bool

    def worse_is_last(self, event: str | Event | None) -> bool:
        """Raises `InputError` where the spec does not tell. A target that is the `event` does."""
        first, *between, last = ({name.strip().casefold() for name in own} for own in self.classes)
        if between and not self.ordered:
            raise InputError("several classes give one score only if they are `ordered`")
        if self.worse is not None:
            if (worse := self.worse.strip().casefold()) in first | last:
                return worse in last
        elif event is not None and self._is_column_of(event):
            marks = EVENT if isinstance(event, str) else {each.casefold() for each in event.value}
            if (first <= marks) != (last <= marks):
                return last <= marks
        elif isinstance(self.target, Outcome) or not GOOD_NEWS.search(self.target.casefold()):
            if first <= NO_EVENT and last <= EVENT:
                return True
            if first <= EVENT and last <= NO_EVENT:
                return False
        raise InputError(f"risk needs a direction. {self._question}")

    def check(self, name: str, positive: Bools, scores: Floats) -> None:
        """A 1 was taken for the worse outcome. Ask if a published score clearly says otherwise."""
        if self.worse is not None or isinstance(self.target, Outcome):
            return
        from scipy.stats import mannwhitneyu

        higher, lower = (scores[side & ~np.isnan(scores)] for side in (positive, ~positive))
        if len(higher) and len(lower) and mannwhitneyu(higher, lower, True, "less").pvalue < 0.05:
            raise InputError(
                f"{name} gives less risk to the class of '{self.target}' that reads as the event. "
                + self._question
            )

    def _is_column_of(self, event: str | Event) -> bool:
        column = event if isinstance(event, str) else event.column
        return isinstance(self.target, str) and self.target.casefold() == column.casefold()

    @property
    def _question(self) -> str:
        return (
            f"Say which class is the worse outcome: add `worse: {self.classes[0][0]}` or "
            f"`worse: {self.classes[-1][0]}` to the classification."
        )
