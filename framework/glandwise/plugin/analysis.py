"""The kind of plugin that turns a study's features into tables and figures."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from glandwise.plugin.base import Plugin, Settings
from glandwise.plugin.reference import OneOrMore, Reference

if TYPE_CHECKING:
    from pandas import DataFrame

    from glandwise.arrays import Floats, Texts
    from glandwise.cohort.cohort import Cohort, Variant
    from glandwise.evaluation.study import Study
    from glandwise.evaluation.validation import Validated
    from glandwise.plugin.tasks import RegionTask

Namer = Callable[[Reference[Plugin]], str]
"""Gives a plugin's name as a manuscript would write it, with any parameters that the spec sets."""
SHORT, FULL = Tag("(short)"), Tag("(full)")
BY_FORM = Discriminator(lambda value: FULL.tag if isinstance(value, dict | Settings) else SHORT.tag)
"""For a key that takes one value or a mapping: errors then speak of the form that was written."""


class Event(Settings):
    """A column of events that is not coded 0/1, yes/no or true/false."""

    column: str = Field(description="The column.")
    value: OneOrMore[str] = Field(alias="is", min_length=1, description="What marks an event.")
    none: OneOrMore[str] = Field(
        [],
        description="What marks no event. It is needed where the column has several other values, "
        "and any that neither key lists is then unknown.",
    )


class Range(Settings):
    """Bounds on a number. A row without a value meets none."""

    below: float | None = Field(None, description="Less than this.")
    at_most: float | None = Field(None, description="This or less.")
    at_least: float | None = Field(None, description="This or more.")
    above: float | None = Field(None, description="More than this.")

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError("give `below`, `at_most`, `at_least` or `above`")
        return self

    def __str__(self) -> str:
        bounds = self.model_dump(exclude_none=True).items()
        return " and ".join(f"{name.replace('_', ' ')} {bound:g}" for name, bound in bounds)


Condition = Annotated[Annotated[OneOrMore[str], SHORT] | Annotated[Range, FULL], BY_FORM]


EventColumn = Annotated[
    Annotated[str, SHORT] | Annotated[Event, FULL],
    BY_FORM,
    Field(description="The column that says whether the event happened.", examples=["recurred"]),
]
"""The type of a field that names a column of events, with their coding if it is unusual."""


class Outcome(Settings):
    """Class 1 is an event by the horizon, and 0 none. Patients censored earlier are left out."""

    event: EventColumn
    time: str = Field(description="The column with the time to the event or to censoring.")
    horizon: float = Field(gt=0, description="In the unit of `time`.")

    @property
    def event_column(self) -> str:
        """The name of the column of events."""
        return self.event if isinstance(self.event, str) else self.event.column


def _two_classes(classes: list[str]) -> list[str]:
    if len(classes) != 2 or classes[0].strip().casefold() == classes[1].strip().casefold():
        raise ValueError("give two different classes: [negative, positive]")
    return classes


Classes = Annotated[
    list[str],
    AfterValidator(_two_classes),
    Field(
        description="The negative and the positive value of the target.",
        examples=[["benign", "cancer"]],
    ),
]
"""The type of a field that holds two different classes."""


@dataclass(frozen=True)
class Picture:
    """A picture for an `Exhibit`. `Overlays` makes those of a region with its outlines."""

    caption: str
    """It should name the region."""
    jpeg: bytes
    mpp: float | None = None
    """The picture's pixel size in um. With it, the report draws a scale bar."""
    outlines: Mapping[str, str] = field(default_factory=dict)
    """SVG path data in half pixels, by layer. The reader can switch each layer on and off."""


@dataclass(frozen=True)
class Exhibit:
    """A table, a figure or pictures for the report."""

    title: str
    caption: str
    content: Any
    """A DataFrame, a matplotlib `Figure`, or a list of rows of `Picture`s."""
    shows_answer: bool = False
    """Whether this figure shows the result's `answer`, and so may open the report."""


@dataclass
class Result:
    """What an analysis gives. All parts are optional."""

    tables: dict[str, DataFrame] = field(default_factory=dict)
    """Each is written as `NAME.csv` in the analysis's folder."""
    findings: list[str] = field(default_factory=list)
    """Sentences that open the analysis's part of the report."""
    notes: list[str] = field(default_factory=list)
    """What was left out or could not be computed, and why."""
    exhibits: list[Exhibit] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Reasons to distrust the study. They follow the answers at the top of the report."""
    failures: list[str] = field(default_factory=list)
    """Inputs that could not be read. The command then ends with exit code 3."""
    files: dict[str, bytes] = field(default_factory=dict)
    """Other files for the analysis's folder, by name."""
    validated: dict[Variant, Validated] = field(default_factory=dict)
    """What `validate_models` found: each model's predictions for the rows that it never saw."""
    instability: Callable[[Variant, Texts], Floats] | None = None
    """Lets the analysis serve as a stability filter: one value a feature (higher is worse), from
    the given regions and no others."""
    answer: str = ""
    """What was found, in one to three plain sentences for someone who has not seen the spec. It
    opens the report, and the terminal prints it. Without it, the `findings` take its place."""
    terms: dict[str, str] = field(default_factory=dict)
    """A sentence that explains each technical term. It follows the term's first use."""


class Analysis(Plugin):
    """Answers one question about a study. It sees all variants."""

    kind = "analysis"
    builds_on: ClassVar[tuple[str, ...]] = ()
    """Analyses that run first if the spec lists them: see `Study.results_of`."""
    leads: ClassVar[bool] = False
    """Whether it sums up the others, and so stands before them in the report."""

    fits_models: ClassVar[bool] = False
    """Whether it learns from several features at once, so that one more or less changes all."""

    where: dict[str, Condition] = Field(
        {},
        description="Use only rows that meet a condition on each of these columns: one of some "
        "values, or a range such as `{below: 0.2}`.",
    )
    target: Annotated[Annotated[str, SHORT] | Annotated[Outcome, FULL], BY_FORM] = Field(
        "label", description="The column that holds the classes, or an outcome at a horizon."
    )
    per_patient: Literal["all", "largest", "mean"] = Field(
        "all", description="Which of a patient's regions of one class and site stand for them."
    )

    @property
    def target_columns(self) -> list[str]:
        """The columns that hold the outcome."""
        target = self.target
        return [target] if isinstance(target, str) else [target.event_column, target.time]

    def takes_all_features(self) -> bool:
        """Whether it uses a table's features without naming them."""
        return True

    def needs(self) -> list[str]:
        """The analyses that it cannot do without, by their names in the spec: `Study.result`."""
        return []

    def methods(self, named: Namer) -> str:
        """Sentences for the methods paragraph. `named` puts a plugin in words."""
        return f"The analysis '{self.name}' was run. {self.summary()}"

    def region_tasks(self, cohort: Cohort, seed: int) -> list[tuple[RegionTask, list[str]]]:
        """Work for extraction to do while slides are open, each with its regions' names."""
        return []

    def adapted_to(self, cohort: Cohort) -> Self:
        """Itself, or a copy whose defaults suit this cohort."""
        return self

    def check(self, cohort: Cohort) -> None:
        """Raise `InputError` if the cohort does not fit. This runs before any image is read."""

    @abstractmethod
    def run(self, study: Study) -> Result:
        """Compute the tables, figures and sentences. An error that is no `InputError` is a bug."""
