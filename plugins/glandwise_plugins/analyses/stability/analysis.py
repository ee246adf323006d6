"""Leo's stability study, and with several variants his third experiment."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from pydantic import Field

import glandwise
from glandwise import Analysis, Namer, References, Result, StabilityMetric, in_words
from glandwise_plugins.stability.li import LatentInstability
from glandwise_plugins.stability.pi import PreparationInstability
from glandwise_plugins.stability.pi_limits import size_warnings

if TYPE_CHECKING:
    from glandwise import Cohort, Instability, Study, Variant


NO_EVIDENCE = "never compares two sites, so it passes any feature as stable."


class Stability(Analysis):
    """How much each feature differs between sites, in regions that should be alike."""

    name = "stability"
    reference: str | None = Field(
        None,
        description="The label of the regions that are compared, such as benign. Without it, "
        "sites are compared within each class of the target.",
    )
    metrics: References[StabilityMetric] = Field(
        cast(Any, ["pi", "li"]), min_length=1, description="The report's figures show the first."
    )
    below: float = Field(0.25, gt=0, description="The report counts features under this as stable.")

    def methods(self, named: Namer) -> str:
        rows = f"on {self.reference} regions" if self.reference else "within each class"
        return (
            f"The stability of each feature across sites was measured {rows}, with one region a "
            f"patient, by {in_words(map(named, self.metrics))}."
        )

    def check(self, cohort: Cohort) -> None:
        glandwise.check_reference(cohort, self, self.reference)

    def run(self, study: Study) -> Result:
        from glandwise_plugins.analyses.stability.pairs import describe_pairs, pair_table
        from glandwise_plugins.analyses.stability.report import describe, score_table, with_change

        result = Result(warnings=self._warnings(study))
        found = [self._measure(study, variant, result.notes) for variant in study.variants]
        scores = [score_table(each, study.cohort.features) for each in found]
        result.tables["scores"] = study.tidy(with_change(scores))
        result.tables["pairs"] = study.tidy([pair_table(each, self.below) for each in found])
        describe(result, study, self.metrics[0].alias, self.below)
        describe_pairs(result, study, self.below)
        return result

    def _measure(self, study: Study, variant: Variant, notes: list[str]) -> dict[str, Instability]:
        from glandwise_plugins.analyses.stability.report import mostly_one_value

        samples = study.reference(self, variant, self.reference)
        found = {
            metric.alias: glandwise.instability(study.registry.build(metric), samples, study.seed)
            for metric in self.metrics
        }
        notes += [
            study.about(variant, f"{alias}: {' '.join(each.notes)}")
            for alias, each in found.items()
            if each.notes
        ]
        tied = mostly_one_value(samples.matrix) & (found[self.metrics[0].alias].values < self.below)
        if tied.any():
            names = glandwise.listing(study.cohort.features.index[tied], 3)
            text = f"{tied.sum()} features are stable largely because most rows share one value"
            notes.append(study.about(variant, f"{text}: {names}."))
        return found

    def _warnings(self, study: Study) -> list[str]:
        samples = study.reference(self, study.variants[0], self.reference)
        first = self.metrics[0]
        blind = isinstance(study.registry.build(first), LatentInstability)
        return [f"{first.alias} {NO_EVIDENCE} List pi or site_effect first."] * blind + [
            warning
            for metric in self.metrics
            if isinstance(plugin := study.registry.build(metric), PreparationInstability)
            for warning in size_warnings(plugin, metric.alias, samples, self.below)
        ]
