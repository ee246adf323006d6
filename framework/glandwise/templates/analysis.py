"""An analysis for glandwise."""

import pandas as pd

from glandwise import Analysis, Exhibit, Plugin, Result, Study, Variant, hookimpl


class MyPlugin(Analysis):
    """Each feature's median at each site."""

    name = "my_plugin"

    def run(self, study: Study) -> Result:
        medians = study.tidy([self._medians(study, variant) for variant in study.variants])
        return Result(
            tables={"medians": medians},
            findings=[f"Medians were taken at {medians['site'].nunique()} sites."],
            exhibits=[Exhibit("Medians by site", "", medians)],
        )

    def _medians(self, study: Study, variant: Variant) -> pd.DataFrame:
        samples = study.samples(self, variant)  # follows `where` and `per_patient`
        values = pd.DataFrame(samples.matrix, columns=study.cohort.features.index)
        by_site = values.groupby(samples.sites).median().reset_index(names="site")
        return by_site.melt("site", var_name="feature", value_name="median")


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [MyPlugin]
