"""What an analysis is given."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from glandwise.cohort.cohort import Cohort, Variant
from glandwise.cohort.targets import read_classes, reference_rows, select_rows
from glandwise.cohort.text import key
from glandwise.errors import PluginError, blame
from glandwise.evaluation.samples import Samples
from glandwise.extraction.outputs import Outputs, Revisitor
from glandwise.extraction.overlays import Overlays, read_pictures
from glandwise.extraction.recipe import Recipe, Step
from glandwise.messages import listing
from glandwise.plugin.analysis import Analysis, Picture, Result
from glandwise.plugin.learning import Risk, RiskScore
from glandwise.plugin.reference import Reference
from glandwise.plugin.registry import Registry
from glandwise.plugin.tasks import RegionTask
from glandwise.workers import Workers


def risk_of(score: RiskScore, cohort: Cohort) -> Risk:
    with blame(culprit := f"risk score '{score.name}'"):
        risk = score.score(cohort)
    if not isinstance(risk, Risk) or np.shape(risk.values) != (len(cohort.rows),):
        raise PluginError(f"{culprit} must give a Risk with one value a row")
    return risk


def result_of(step: Step[Analysis], study: Study) -> Result:
    with blame(str(step.reference)):
        result = step.plugin.run(study.copy())
    if not isinstance(result, Result) or not all(
        isinstance(table, pd.DataFrame) for table in result.tables.values()
    ):
        raise PluginError(f"{step.reference} must give a Result, whose tables are DataFrames")
    if not all(re.fullmatch(r"\w[\w. -]*", name) for name in (*result.tables, *result.files)):
        raise PluginError(f"{step.reference} must name its files with plain words")
    return result


@dataclass
class Study:
    """A measured cohort, as `Analysis.run` gets it.

    A variant is one normalizer with one segmenter. All variants hold the same regions. An analysis
    usually takes the `samples` of each of the `variants`, computes a table from them, and joins the
    tables with `tidy`.
    """

    cohort: Cohort
    registry: Registry
    """Its `build` turns a `Reference` among the analysis's parameters into the plugin."""
    seed: int
    """The spec's seed, from which all random numbers must come."""
    workers: Workers
    revisitor: Revisitor = field(default_factory=Revisitor)
    finished: dict[str, tuple[Analysis, Result]] = field(default_factory=dict)
    """The analyses that have run, by their names in the spec."""
    shows_tissue: bool = False
    """Whether a report with pictures of the tissue is being written."""

    @property
    def variants(self) -> list[Variant]:
        """Each pair of a normalizer and a segmenter. The first is the baseline."""
        return self.cohort.variants

    def values(self, variant: Variant) -> pd.DataFrame:
        """A table of `area_um2`, `glands` and the features, with a row for each region."""
        return self.cohort.values[variant]

    def copy(self) -> Study:
        """A copy whose tables can be changed without harm to this one."""
        cohort = self.cohort.only(self.cohort.rows.index)
        cohort.features = cohort.features.copy(deep=False)
        return replace(self, cohort=cohort)

    def results_of(self, name: str) -> list[Result]:
        """The results of all analyses of the plugin `name`. List it in `builds_on`."""
        return [result for analysis, result in self.finished.values() if analysis.name == name]

    def result(self, alias: str) -> Result:
        """The result of the analysis that the spec calls `alias`. List it in `needs`."""
        return self.finished[alias][1]

    def outputs(self, task: RegionTask, regions: Iterable[str]) -> Outputs:
        """What a task gives for each region.

        Those in the analysis's `region_tasks` are done already. For others it runs now.
        """
        return self.revisitor.outputs(task, regions, self.workers)

    def pictures(
        self, regions: Iterable[str], overlays: Overlays | None = None
    ) -> dict[str, dict[Variant | str, Picture]]:
        """Pictures of `regions` with their outlines, by region and then by variant.

        Each caption is the region's site, label and name. If `overlays` names a column of true
        outlines, those are under "truth". A region whose slide cannot be read is left out.
        """
        found = self.outputs(overlays or Overlays(), dict.fromkeys(regions)).found
        rows = self.cohort.rows
        names = dict(zip(rows.index, rows[["site", "label", "region"]].to_numpy(str), strict=True))
        return {
            id: read_pictures(parts, " · ".join(filter(None, names[id])), self.variants)
            for id, parts in found.items()
        }

    def risk(self, score: Reference[RiskScore]) -> Risk:
        """Compute a risk score, with one value for each row of the cohort."""
        return risk_of(self.registry.build(score), self.cohort)

    def samples(
        self,
        analysis: Analysis,
        variant: Variant,
        classes: Sequence[str] | None = None,
        columns: Sequence[str] = (),
    ) -> Samples:
        """The rows that the analysis's `where`, `target` and `per_patient` give.

        Args:
            analysis: Usually `self`.
            variant: Whose features to take.
            classes: If given, only rows of these classes are kept.
            columns: Numeric columns of the cohort, which follow the features in the matrix.
        """
        samples = self.all_samples(analysis, variant, columns).take(
            select_rows(self.cohort, analysis)
        )
        if classes is not None:
            samples = samples.take(np.isin(samples.targets, [key(name) for name in classes]))
        return samples.per_patient(analysis.per_patient)

    def reference(
        self, analysis: Analysis, variant: Variant, label: str | None, columns: Sequence[str] = ()
    ) -> Samples:
        """The rows with `label` on which sites are compared, with one row for each patient.

        Without a label, all classes are kept. The other arguments are those of `samples`.
        """
        samples = self.all_samples(analysis, variant, columns)
        if label is None:
            samples = samples.take(select_rows(self.cohort, analysis))
        else:
            samples = replace(samples, targets=np.full(len(samples), key(label)))
            samples = samples.take(reference_rows(self.cohort, analysis, label))
        return samples.per_patient(
            "mean" if analysis.per_patient == "mean" or self.cohort.is_tiled else "largest"
        )

    def left_out(self, analysis: Analysis, classes: Sequence[str]) -> list[str]:
        """A note that counts the rows which meet `where` but have neither class."""
        found = read_classes(self.cohort, analysis)[select_rows(self.cohort, analysis)]
        counts = found[~found.isin([key(name) for name in classes])].value_counts().sort_index()
        others = listing(f"{count} {name or 'without a value'}" for name, count in counts.items())
        return [f"Regions of neither class are left out: {others}."] if others else []

    def tidy(self, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
        """Join one table for each variant, with `normalizer` and `segmenter` as first columns."""
        named = (
            table.assign(**variant.names)[[*variant.names, *table.columns]]
            for variant, table in zip(self.variants, tables, strict=True)
        )
        return pd.concat(named, ignore_index=True)

    def rows_of(self, variant: Variant, table: pd.DataFrame) -> pd.DataFrame:
        """One variant's part of a `tidy` table."""
        for column, name in variant.names.items():
            table = table[table[column] == name]
        return table

    def about(self, variant: Variant, text: str) -> str:
        """A title or sentence that names its variant, if there are several."""
        if len(self.variants) == 1:
            return text
        return f"With {self.cohort.name_variant(variant)}: {text}"

    @property
    def recipe(self) -> Recipe | None:
        """The methods that measured the regions, or None for a table of ready features."""
        return next((each.recipe for each in self.revisitor.specimens.values()), None)

    def all_samples(self, analysis: Analysis, variant: Variant, columns: Sequence[str]) -> Samples:
        """Like `samples`, but with every row of the cohort."""
        rows = self.cohort.rows
        features = self.values(variant)[self.cohort.features.index].to_numpy(float)
        return Samples(
            np.column_stack([features, *(self.cohort.numbers(column) for column in columns)]),
            rows["region"].to_numpy(str),
            rows["patient"].to_numpy(str),
            rows["site"].to_numpy(str),
            read_classes(self.cohort, analysis).to_numpy(str),
            self.values(variant)["area_um2"].to_numpy(float),
        )
