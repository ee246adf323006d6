"""Stability without a second site: disturb each region, and measure it again."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from pydantic import Field

from glandwise import Analysis, InputError, Perturbation, Result
from glandwise.messages import in_words
from glandwise.plugin import Namer, References
from glandwise_plugins.analyses.revisiting import eligible, require_images

if TYPE_CHECKING:
    from glandwise import Cohort, Study
    from glandwise.plugin import Reference
    from glandwise_plugins.analyses.robustness.scores import Experiment

FEWEST_REGIONS = 3  # an ICC needs as many


class Robustness(Analysis):
    """How much each feature changes when a region's pixels or glands are disturbed."""

    name = "robustness"
    perturbations: References[Perturbation] = Field(
        cast(Any, ["drop_glands", "stain_shift", "blur", "jpeg", "rotate"]),
        min_length=1,
        description="Each is applied alone, at each of its strengths.",
    )
    sample: int = Field(
        40,
        ge=FEWEST_REGIONS,
        description="How many random regions to use, spread over sites and labels.",
    )
    below: float = Field(0.25, gt=0, description="The report counts features under this as robust.")

    def methods(self, named: Namer) -> str:
        return (
            f"To test the features' robustness, up to {self.sample} randomly chosen regions were "
            "measured again after each of these disturbances: "
            f"{in_words(map(named, self.perturbations))}. A feature was called robust if its "
            "intraclass correlation with the undisturbed values, ICC(2,1), stayed over "
            f"{1 - self.below:g} at every strength of every disturbance; a region whose value "
            "appeared or disappeared counted as disagreement."
        )

    def check(self, cohort: Cohort) -> None:
        require_images(cohort, self)

    def run(self, study: Study) -> Result:
        from glandwise_plugins.analyses.robustness.report import describe
        from glandwise_plugins.analyses.robustness.scores import Instabilities
        from glandwise_plugins.analyses.robustness.tables import tabulate

        regions = sorted(eligible(study, self).spread(self.sample, study.seed))
        result = Result()
        experiments = [self._try(study, each, regions, result) for each in self.perturbations]
        result.tables = tabulate(study, regions, experiments)
        result.instability = Instabilities(study.variants, experiments)
        describe(result, study, experiments, self.below)
        return result

    def _try(
        self,
        study: Study,
        perturbation: Reference[Perturbation],
        regions: list[str],
        result: Result,
    ) -> Experiment:
        from glandwise_plugins.analyses.robustness.scores import Experiment
        from glandwise_plugins.analyses.robustness.trials import Disturbance

        visits = study.outputs(Disturbance(perturbation=perturbation), regions)
        failures = [f"{perturbation.alias}, {id}: {why}" for id, why in visits.failures.items()]
        if not visits.found:
            raise InputError(*failures or ["robustness has no region left to disturb"])
        result.failures += failures
        return Experiment.of(perturbation.alias, study.registry.build(perturbation), visits.found)
