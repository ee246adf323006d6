"""Leo's stability study, and with several variants his third experiment."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from pydantic import Field

import glandwise
from glandwise import Analysis, References, Result, StabilityMetric

if TYPE_CHECKING:
    from pandas import DataFrame

    from glandwise import Cohort, Study, Variant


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

    def check(self, cohort: Cohort) -> None:
        glandwise.check_reference(cohort, self, self.reference)

    def run(self, study: Study) -> Result:
        from glandwise_plugins.analyses.stability_report import describe, with_change

        result = Result()
        scores = [self._scores(study, variant, result.notes) for variant in study.variants]
        result.tables["scores"] = study.tidy(with_change(scores))
        describe(result, study, self.metrics[0].alias, self.below)
        return result

    def _scores(self, study: Study, variant: Variant, notes: list[str]) -> DataFrame:
        import pandas as pd

        samples, features = study.reference(self, variant, self.reference), study.cohort.features
        tables = []
        for metric in self.metrics:
            found = glandwise.instability(study.registry.build(metric), samples, study.seed)
            if found.notes:
                notes.append(study.about(variant, f"{metric.alias}: {' '.join(found.notes)}"))
            columns = {
                "feature": features.index,
                "family": features["family"].to_numpy(),
                "metric": metric.alias,
                "value": found.values,
                "worst_site": "" if found.worst_sites is None else found.worst_sites,
            }
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables, ignore_index=True)
