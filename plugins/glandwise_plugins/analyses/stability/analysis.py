"""Leo's stability study, and with several variants his third experiment."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, cast

from pydantic import Field

from glandwise import Result, StabilityMetric
from glandwise.messages import in_words, listing
from glandwise.plugin import Namer, References
from glandwise_plugins.analyses.phrases import WordedAnalysis, name_class
from glandwise_plugins.analyses.stability.naming import DISAGREEMENT, explain_metric, name_metric
from glandwise_plugins.stability.li import LatentInstability
from glandwise_plugins.stability.pi import PreparationInstability
from glandwise_plugins.stability.pi_limits import size_warnings

if TYPE_CHECKING:
    from glandwise import Cohort, Instability, Study, Variant
    from glandwise_plugins.analyses.stability.agreement import Pairing


class Stability(WordedAnalysis):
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
    same: str | None = Field(
        None,
        description="A column, such as patient, whose value is the same where one piece of tissue "
        "was scanned or stained at several sites. The score is then 1 - ICC, not `metrics`.",
    )

    def methods(self, named: Namer) -> str:
        if self.same:
            return (
                "The agreement of each feature between sites was measured on the same tissue "
                f"(matched by {self.same}), as the intraclass correlation ICC(2,1) of each pair "
                "of sites, averaged over the pairs. A feature was called stable if this was over "
                f"{1 - self.below:g}."
            )
        if not self._has_sites:
            return "Stability across sites could not be measured, as there was only one site."
        rows = "within each class"
        if self.reference:
            rows = f"in {name_class(self.reference, 'label')} regions"
        return (
            f"The stability of each feature across sites was measured {rows} by "
            f"{in_words(map(named, self.metrics))}, with each {self._case} counted once. A feature "
            f"was called stable if its {name_metric(self.metrics[0].alias)} was under "
            f"{self.below:g}."
        )

    def check(self, cohort: Cohort) -> None:
        from glandwise.cohort import check_reference

        check_reference(cohort, self, self.reference)
        if self.same:
            self._pair(cohort, self.same)

    def run(self, study: Study) -> Result:
        from glandwise_plugins.analyses.stability import agreement

        if not self.same:
            result = Result()
            self._add_cautions(result, study)
            found = [self._measure(study, variant, result.notes) for variant in study.variants]
            result.terms = {
                name_metric(each.alias): explain_metric(each.alias, study.registry.build(each))
                for each in self.metrics
            }
            self._describe(result, study, found)
            return result
        pairing, names = self._pair(study.cohort, self.same), study.cohort.features.index
        result = Result(notes=pairing.notes)
        found = [
            {DISAGREEMENT: agreement.measure_disagreement(pairing, study.values(each)[names])}
            for each in study.variants
        ]
        self._describe(result, study, found)
        agreement.describe_agreement(result, study, self.below)
        return result

    def _pair(self, cohort: Cohort, column: str) -> Pairing:
        from glandwise.cohort import select_rows
        from glandwise_plugins.analyses.stability.agreement import pair_regions

        chosen = select_rows(cohort, self)
        if self.reference:
            chosen &= cohort.matching("label", [self.reference])
        return pair_regions(cohort, column, chosen)

    def _describe(self, result: Result, study: Study, found: list[dict[str, Instability]]) -> None:
        from glandwise_plugins.analyses.stability.pairs import describe_pairs, pair_table
        from glandwise_plugins.analyses.stability.report import (
            Criterion,
            describe,
            score_table,
            with_change,
        )

        scores = [score_table(each, study.cohort.features) for each in found]
        result.tables["scores"] = study.tidy(with_change(scores))
        result.tables["pairs"] = study.tidy([pair_table(each, self.below) for each in found])
        describe(result, study, Criterion(next(iter(found[0])), self.below, self._across(study)))
        describe_pairs(result, study, self.below)

    def _across(self, study: Study) -> str:
        """What a stable feature keeps its values across."""
        if self.same:
            return "when the same tissue is measured at another site"
        across = "from site to site"
        if self._ignores_other_sites(study):
            across = "between random halves of one site"
        if self.reference:
            return f"{across} in {name_class(self.reference, 'label')} tissue"
        return across

    def _ignores_other_sites(self, study: Study) -> bool:
        return isinstance(study.registry.build(self.metrics[0]), LatentInstability)

    def _measure(self, study: Study, variant: Variant, notes: list[str]) -> dict[str, Instability]:
        from glandwise.evaluation import score_instability
        from glandwise_plugins.analyses.stability.report import mostly_one_value

        samples = study.reference(self, variant, self.reference)
        found = {
            metric.alias: score_instability(study.registry.build(metric), samples, study.seed)
            for metric in self.metrics
        }
        for alias, each in found.items():
            # A metric sees only rows, and takes each for a patient.
            if text := re.sub(r"\bpatient(?=s?\b)", self._case, " ".join(each.notes)):
                notes.append(study.about(variant, f"{name_metric(alias)}: {text}"))
        tied = mostly_one_value(samples.matrix) & (found[self.metrics[0].alias].values < self.below)
        if tied.any():
            names = listing(study.cohort.features.index[tied], 3)
            text = f"{tied.sum()} features are stable largely because most rows share one value"
            notes.append(study.about(variant, f"{text}: {names}."))
        return found

    def _add_cautions(self, result: Result, study: Study) -> None:
        """The answer rests on the first metric, so a doubt about another is only a note."""
        if self._ignores_other_sites(study):
            result.warnings.append(
                f"{name_metric(self.metrics[0].alias)} never compares two sites, so it passes any "
                "feature as stable. List pi or site_effect first under `metrics`."
            )
        samples = study.reference(self, study.variants[0], self.reference)
        for metric in self.metrics:
            if isinstance(plugin := study.registry.build(metric), PreparationInstability):
                said = result.warnings if metric is self.metrics[0] else result.notes
                said += size_warnings(plugin, name_metric(metric.alias), samples, self.below)
