"""The keys of a spec."""

import difflib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, cast

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from glandwise.plugin.analysis import BY_FORM, FULL, SHORT, Analysis
from glandwise.plugin.base import OneOf, Settings
from glandwise.plugin.features import FeatureFamily
from glandwise.plugin.imaging import NUCLEI, OUTLINES, AnnotationReader, Normalizer, Segmenter
from glandwise.plugin.reference import OneOrMore, Reference, References, name_and_parameters

ROLES = ("image", "id", "patient", "site", "label", "mpp", "mpp_y", "annotation", "truth")
DEFAULT_FAMILIES = ["graph", "shape", "cga", "subgraph", "haralick", "nuclei", "epithelium", "lbp"]
IMAGE_KEYS = ("normalizers", "segmenters", "nuclei", "features")


class TableFile(Settings):
    """How a CSV, TSV or xlsx file is read."""

    sheet: str | None = Field(None, description="The sheet of a workbook; by default the first.")
    columns: dict[str, str] = Field(
        {}, description="Our name for a column, then the file's header, where they differ."
    )

    @field_validator("columns")
    @classmethod
    def _no_misspelt_roles(cls, columns: dict[str, str]) -> dict[str, str]:
        for name in {name.casefold() for name in columns} - set(ROLES):
            swapped = [role for role in ROLES if sorted(role) == sorted(name)]
            if near := swapped or difflib.get_close_matches(name, ROLES, n=1, cutoff=0.8):
                raise ValueError(f"'{name}' has no role. Did you mean '{near[0]}'?")
        return columns


class Clinical(TableFile):
    """A table with one row a patient, joined on `patient`."""

    file: Path = Field(description="A CSV, TSV or xlsx file.")


class Annotations(Settings):
    """How the files in the manifest's `annotation` column become regions."""

    labels: dict[str, str] = Field(
        {},
        description="A label for each class name or '#rrggbb' colour; others are left out. "
        "If empty, the class name is the label.",
    )
    label_from: Literal["annotation", "manifest"] | None = Field(
        None,
        description="Which gives a region's label where its class and its row's `label` disagree. "
        "By default such a row stops the run.",
    )
    exclude: OneOrMore[str] = Field(
        [], description="Classes or colours that are cut out of every region, such as ASAP's holes."
    )
    keep: Literal["all", "largest_per_image", "largest_per_patient"] = Field(
        "all", description="Which annotated regions of each label are measured."
    )
    reader: Reference[AnnotationReader] | None = Field(
        None, description="The reader for all files; by default the content tells."
    )


class Tiles(Settings):
    """Squares on a grid from the slide's top left corner."""

    size_um: float = Field(500, ge=50, le=100_000, description="The side of a tile.")
    min_tissue: float = Field(
        0.25, ge=0, le=1, description="A tile with a smaller share of usable tissue gives no row."
    )


class Pieces(Settings):
    """Biopsy fragments, or the cores of a microarray."""

    gap_um: float = Field(50, ge=0, le=5000, description="Closer fragments are one piece.")
    min_area_um2: float = Field(20_000, ge=0, description="A smaller piece gives no row.")
    map: Path | None = Field(
        None,
        description="A table of cores: `row`, `column`, `patient`, and any others such as `label`. "
        "With several slides it also needs `image`.",
    )


class Split(OneOf):
    """One of the two."""

    tiles: Tiles | None = Field(None, description="A region for each tile with tissue.")
    pieces: Pieces | None = Field(None, description="A region for each piece of tissue.")

    def without_map(self) -> dict[str, Any]:
        """Its keys that say how tissue is cut."""
        return self.model_dump(exclude={"pieces": {"map"}}, exclude_none=True)


AnySplit = Annotated[
    Annotated[Literal["none", "tiles", "pieces"], SHORT] | Annotated[Split, FULL],
    BY_FORM,
    BeforeValidator(Split.in_full),
]


class CohortSpec(TableFile):
    """The images or ready features, and what is known about them."""

    manifest: Path | None = Field(None, description="A table with one row an image.")
    table: Path | None = Field(None, description="A table of ready features, one row a region.")
    material: str = Field(
        "H&E-stained tissue", description="What the images show, for the methods paragraph."
    )
    annotations: Annotations = Field(Annotations(), description="How outlines become regions.")
    split: AnySplit = Field(
        "none", description="Makes many regions of each image or annotation: `tiles` or `pieces`."
    )
    clinical: Annotated[Annotated[Path, SHORT] | Annotated[Clinical, FULL], BY_FORM] | None = Field(
        None, description="A table with one row a patient."
    )
    patient_ids: Literal["global", "per_site", "none"] | None = Field(
        None,
        description="`global`: an id is one person at every site. `per_site`: each site numbers "
        "its own patients. `none`: no column names patients. It is needed only where the table "
        "is ambiguous.",
    )
    least_sharpness: float = Field(
        0.4,
        ge=0,
        description="A region whose `sharpness` is lower is excluded as too blurred.",
    )
    features: OneOrMore[str] = Field(
        [],
        description="Patterns of the `table` columns that are features. By default these are the "
        "columns named `family.feature`, or if there are none, the numeric ones without a role.",
    )
    ignore: OneOrMore[str] = Field(
        [], description="Patterns of columns that are neither features nor sites."
    )
    families: dict[str, OneOrMore[str]] = Field(
        {}, description="A family's name, then the patterns of its `table` columns."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.manifest is None) == (self.table is None):
            raise ValueError("give either `manifest` (images) or `table` (ready features)")
        if self.manifest and (self.features or self.families):
            raise ValueError(
                "`features` and `families` of a cohort go with `table`, not with `manifest`"
            )
        if self.table and (self.annotations != Annotations() or self.split != "none"):
            raise ValueError("`annotations` and `split` go with `manifest`, not with `table`")
        return self


class Output(Settings):
    """What a run writes besides its tables."""

    outlines: bool = Field(False, description="Write each region's glands as GeoJSON, for QuPath.")
    objects: bool = Field(
        False,
        description="Write a row for each object to `objects/LAYER.csv`, and the same measures "
        "as GeoJSON detections.",
    )
    overlays: int = Field(
        2,
        ge=0,
        description="Regions that the report shows for each site and label, up to 24 in all. "
        "With 0 it shows no tissue, unless an analysis asks for pictures.",
    )
    maps: OneOrMore[str] = Field(
        [],
        description="What to draw over each split slide: features, `glands`, columns of quality, "
        "or analyses for their held-out scores. By default the scores, or else `glands`.",
    )


class Methods(Settings):
    """How images become features."""

    seed: int = Field(0, ge=0, lt=2**32, description="Seeds everything that is random.")
    plugins: OneOrMore[Path] = Field([], description="Python files with plugins of your own.")
    normalizers: References[Normalizer] = Field(
        cast(Any, ["none"]), min_length=1, description="Each is tried with each segmenter."
    )
    segmenters: References[Segmenter] = Field(
        cast(Any, ["pretrained"]), min_length=1, description="The first variant is the baseline."
    )
    nuclei: Reference[Segmenter] = Field(
        cast(Any, "blobs"), description="Finds the nuclei, if a family needs them."
    )
    features: References[FeatureFamily] = Field(
        cast(Any, DEFAULT_FAMILIES),
        description="The feature families to measure. The default leaves out any whose layers a "
        "segmenter does not give.",
    )

    @field_validator("nuclei", mode="before")
    @classmethod
    def _say_that_they_are_nuclei(cls, written: Any, info: ValidationInfo) -> Any:
        name, given = name_and_parameters(written)
        for entry in (info.context or {})["registry"].entries(Segmenter.kind):
            keys = [field.alias or key for key, field in entry.plugin.model_fields.items()]
            if entry.plugin.name == name and OUTLINES in keys:
                return {name: {OUTLINES: NUCLEI} | given}
        return written

    @model_validator(mode="after")
    def _default_families_fit(self, info: ValidationInfo) -> Self:
        if "features" not in self.model_fields_set:
            build = (info.context or {})["registry"].build
            given = [{OUTLINES, NUCLEI, *build(each).layers()} for each in self.segmenters]
            vars(self)["features"] = [
                family
                for family in self.features
                if all(set(build(family).layers) <= layers for layers in given)
            ]
        return self


class Spec(Methods):
    """A glandwise experiment."""

    format: Literal[1] = Field(1, description="The version of the spec format.")
    name: str = Field("study", description="The report's title; by default the file's name.")
    cohort: CohortSpec = Field(description="The data.")
    analyses: References[Analysis] = Field([], description="Each runs on every variant.")
    output: Output = Field(Output(), description="What is written besides the tables.")

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.cohort.table and (given := [k for k in IMAGE_KEYS if k in self.model_fields_set]):
            raise ValueError(
                f"`{given[0]}` needs images, but the cohort is a `table`. To leave columns out, "
                "use `cohort.ignore`."
            )
        if self.output.maps and self.cohort.split == "none":
            raise ValueError("`output.maps` needs `cohort.split`, such as `split: tiles`")
        if taken := {"glands", "objects", "figures", "maps"} & {
            each.alias.casefold() for each in self.analyses
        }:
            raise ValueError(f"no analysis can be called '{min(taken)}': a run uses that folder")
        return self
