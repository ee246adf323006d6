"""What the report says about robustness."""

import numpy as np
import pandas as pd

from glandwise import Exhibit, Result, Study, Variant
from glandwise.messages import listing
from glandwise_plugins.analyses.robustness.figures import family_curves, leo_figure
from glandwise_plugins.analyses.robustness.scores import Experiment
from glandwise_plugins.perturbations.drop_glands import DropGlands

ENOUGH_REGIONS = 20


def describe(result: Result, study: Study, experiments: list[Experiment], below: float) -> None:
    count = len(result.tables["regions"])
    if count < ENOUGH_REGIONS:
        result.notes.append(
            f"An ICC needs 3 regions, and is rough under {ENOUGH_REGIONS}: there are {count}."
        )
    for number, variant in enumerate(study.variants):
        scores, changes, failures = (
            study.rows_of(variant, result.tables[name])
            for name in ("scores", "changes", "failures")
        )
        result.findings.append(study.about(variant, _headline(scores, changes, count, below)))
        warnings = _failed(failures) + _from_files(experiments, number)
        result.warnings += [study.about(variant, text) for text in warnings]
        result.notes += [study.about(variant, text) for text in _undefined(changes)]
        result.exhibits += _exhibits(study, variant, changes, experiments, below)
    for each in experiments:
        if families := listing(study.cohort.features["family"][each.untested].unique()):
            result.warnings.append(
                f"{each.name} is not tested on {families}: their files do not move with the tissue."
            )


def _headline(scores: pd.DataFrame, changes: pd.DataFrame, regions: int, below: float) -> str:
    values = scores["instability"]
    if values.isna().all():
        return "No feature has a score: that takes three regions with different values."
    text = (
        f"{(values < below).sum()} of {len(values)} features are robust to every perturbation "
        f"(instability < {below:g}, on {regions} regions)"
    )
    if unscored := values.isna().sum():
        text += f", and {unscored} have no score"
    unsettled = (
        changes[changes["instability"] >= below].groupby("perturbation")["feature"].nunique()
    )
    ranked = unsettled.sort_values(ascending=False, kind="stable")
    causes = listing(f"{count} under {name}" for name, count in ranked.items())
    return f"{text}. Not robust: {causes}." if causes else f"{text}."


def _failed(failures: pd.DataFrame) -> list[str]:
    return [
        f"Under {name}, {part['region'].nunique()} of the regions failed at least once, which "
        f"counts against every feature. The first in failures.csv: {part['reason'].iloc[0]}"
        for name, part in failures.groupby("perturbation", sort=False)
    ]


def _from_files(experiments: list[Experiment], variant: int) -> list[str]:
    names = listing(each.name for each in experiments if each.file_glands[variant])
    text = (
        "The glands rest on files, and what made those has not seen the disturbed pixels. Under "
        f"{names}, gland features therefore look more robust than they are."
    )
    return [text] * bool(names)


def _undefined(changes: pd.DataFrame) -> list[str]:
    worst = changes.groupby("feature", sort=False)["lost"].max()
    lost = worst[worst > 0].sort_values(ascending=False, kind="stable")
    if lost.empty:
        return []
    return [
        f"{len(lost)} features lose or gain a value in some disturbed regions, which counts "
        f"against them. Most often: {lost.index[0]}, in up to {100 * lost.iloc[0]:.0f} % of them."
    ]


def _exhibits(
    study: Study,
    variant: Variant,
    changes: pd.DataFrame,
    experiments: list[Experiment],
    below: float,
) -> list[Exhibit]:
    units = {each.name: each.unit for each in experiments}
    shown = [
        (
            "Robust features by family",
            f"The features whose instability stays under {below:g} at every strength. Instability "
            "is 1 - ICC, raised where regions lose their value. A constant feature is not scored.",
            _by_family(changes, below),
        ),
        (
            "Agreement and change against strength",
            "The median over each family's features. ICC compares disturbed regions with "
            "undisturbed ones. Change is in units of the feature's sd over undisturbed regions.",
            family_curves(changes, units),
        ),
    ]
    shown += [
        (
            f"Features under {name}",
            "Figure 1 of Leo et al.: the three features that change least (solid) and most "
            "(dashed), among those that change at all. Means over regions and draws, on a "
            "log scale. A feature whose values lie near 0 changes by a large percentage.",
            leo_figure(changes[changes["perturbation"] == name], unit),
        )
        for name, unit in units.items()
        if unit == DropGlands.unit
    ]
    return [Exhibit(study.about(variant, title), text, content) for title, text, content in shown]


def _by_family(changes: pd.DataFrame, below: float) -> pd.DataFrame:
    worst = changes.pivot_table(
        "instability", "feature", "perturbation", "max", dropna=False, sort=False
    )
    families = changes.groupby("feature", sort=False)["family"].first()
    worst = worst.reindex(families.index).add_prefix("under ")
    overall = worst.max(axis=1)
    counts = pd.DataFrame({"features": np.ones(len(worst), int), "scored": overall.notna()})
    counts = counts.join(worst < below).assign(robust=overall < below)
    return counts.groupby(families, sort=False).sum().reset_index()
