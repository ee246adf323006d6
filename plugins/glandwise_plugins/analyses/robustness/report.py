"""What the report says about robustness."""

from itertools import compress

import numpy as np
import pandas as pd

from glandwise import Exhibit, Result, Study, Variant
from glandwise.messages import in_words, listing
from glandwise_plugins.analyses.phrases import count_of, label_variants, span_variants
from glandwise_plugins.analyses.plotting import add_level, box_chart, group_values
from glandwise_plugins.analyses.robustness.figures import (
    PANELS,
    extreme_changes,
    family_curves,
    leo_figure,
)
from glandwise_plugins.analyses.robustness.scores import Experiment
from glandwise_plugins.perturbations.drop_glands import DropGlands

ENOUGH_REGIONS = 20
NO_SCORE = "No feature has a score for robustness: that takes three regions with different values."


def describe(result: Result, study: Study, experiments: list[Experiment], below: float) -> None:
    labels = {each.name: each.label for each in experiments}
    count = len(result.tables["regions"])
    _answer(result, study, in_words(labels.values()), below)
    for variant in study.variants:
        scores, changes = (study.rows_of(variant, result.tables[n]) for n in ("scores", "changes"))
        changes = changes.assign(perturbation=changes["perturbation"].map(labels))
        result.findings.append(study.about(variant, _state_counts(scores, changes, count, below)))
        result.notes += [study.about(variant, text) for text in _undefined(changes)]
        result.exhibits += _exhibits(study, variant, changes, experiments, below)
    result.warnings += [
        *_warn_of_failures(result.tables["failures"], labels),
        *_warn_of_outlines_from_files(study, experiments),
        *_warn_of_untested_features(study, experiments),
    ]
    if count < ENOUGH_REGIONS:
        result.warnings.append(
            f"Robustness rests on only {count_of(count, 'region')}, and is rough with under "
            f"{ENOUGH_REGIONS}."
        )


def _answer(result: Result, study: Study, disturbances: str, below: float) -> None:
    """Adds the answer and its figure."""
    parts = [study.rows_of(variant, result.tables["scores"]) for variant in study.variants]
    counts = [
        (values < below).sum() if values.notna().any() else np.nan
        for values in (part["instability"] for part in parts)
    ]
    if np.isnan(counts).all():
        result.answer = NO_SCORE
        return
    span = span_variants(study, counts, ",.0f", best_is_low=False)
    robust = f"{span.values} of {count_of(len(parts[0]), 'feature')}"
    result.answer = f"{robust} keep their values under {disturbances}{span.remark}."
    series = {
        name: group_values(part["instability"], part["family"])
        for name, part in zip(label_variants(study), parts, strict=True)
    }
    title = f"{robust} are robust (ICC over {1 - below:g})"
    figure, axes = box_chart(series, "family of features", "instability (1 - ICC)", title)
    add_level(axes, below)
    caption = (
        "Each dot is a feature under the disturbance that changes it most. Those under the dotted "
        f"line at {below:g} are robust."
    )
    result.exhibits.append(Exhibit("How much each feature is disturbed", caption, figure, True))


def _state_counts(scores: pd.DataFrame, changes: pd.DataFrame, regions: int, below: float) -> str:
    values = scores["instability"]
    if values.isna().all():
        return NO_SCORE
    text = (
        f"{(values < below).sum():,} of {count_of(len(values), 'feature')} are robust: in "
        f"{regions} regions, their ICC with the undisturbed values stays over {1 - below:g} under "
        "every disturbance."
    )
    if unscored := values.isna().sum():
        text += f" {count_of(unscored, 'feature')} could not be scored."
    unsettled = (
        changes[changes["instability"] >= below].groupby("perturbation")["feature"].nunique()
    )
    ranked = unsettled.sort_values(ascending=False, kind="stable")
    if causes := in_words(f"{count:,} under {name}" for name, count in ranked.items()):
        text += f" The number that fail is {causes}."
    return text


def _warn_of_failures(failures: pd.DataFrame, labels: dict[str, str]) -> list[str]:
    if failures.empty:
        return []
    names = in_words((labels[name] for name in failures["perturbation"].unique()), "or")
    return [
        f"{count_of(failures['region'].nunique(), 'region')} could not be measured under {names}, "
        f"which counts against every feature ({failures['reason'].iloc[0].rstrip('.')})."
    ]


def _warn_of_outlines_from_files(study: Study, experiments: list[Experiment]) -> list[str]:
    affected = [each for each in experiments if each.file_glands.any()]
    if not affected:
        return []
    from_file = np.any([each.file_glands for each in affected], axis=0)
    segmenters = dict.fromkeys(each.segmenter for each in compress(study.variants, from_file))
    return [
        f"Gland features look more robust to {in_words(each.label for each in affected)} than they "
        f"are: the outlines of {in_words(segmenters)} come from files, and what made those has not "
        "seen the disturbed pixels."
    ]


def _warn_of_untested_features(study: Study, experiments: list[Experiment]) -> list[str]:
    affected = [each for each in experiments if each.untested.any()]
    if not affected:
        return []
    untested = np.any([each.untested for each in affected], axis=0)
    families = listing(study.cohort.features["family"][untested].unique())
    return [
        f"The features of {families} are not tested under "
        f"{in_words((each.label for each in affected), 'or')}, as their files do not move with the "
        "tissue."
    ]


def _undefined(changes: pd.DataFrame) -> list[str]:
    worst = changes.groupby("feature", sort=False)["lost"].max()
    lost = worst[worst > 0].sort_values(ascending=False, kind="stable")
    if lost.empty:
        return []
    return [
        f"{len(lost)} features lose or gain a value in some disturbed regions, which counts "
        f"against them. It happens most to {lost.index[0]}, in up to {lost.iloc[0]:.0%} of regions."
    ]


def _exhibits(
    study: Study,
    variant: Variant,
    changes: pd.DataFrame,
    experiments: list[Experiment],
    below: float,
) -> list[Exhibit]:
    units = {each.label: each.unit for each in experiments}
    by_strength = changes.groupby(["perturbation", "strength", "family"], sort=False)
    medians = by_strength[list(PANELS)].median().reset_index()
    shown: list[tuple[str, str, object]] = [
        (
            "Robust features by family",
            f"The features whose ICC stays over {1 - below:g} at every strength. A region that "
            "loses its value counts as disagreement, and a constant feature has no score.",
            _by_family(changes, below),
        ),
        (
            "Agreement and change against strength",
            "The median over each family's features. The ICC compares disturbed regions with "
            "undisturbed ones. SD is the feature's standard deviation over undisturbed regions.",
            family_curves(medians, units),
        ),
        (
            "Agreement and change at each strength",
            "Each family's median ICC, and in brackets its median change in standard deviations.",
            _tabulate_medians(medians, units),
        ),
    ]
    for label in (label for label, unit in units.items() if unit == DropGlands.unit):
        own = changes[changes["perturbation"] == label]
        caption = (
            "As in Figure 1 of Leo et al.: the three features that change least (solid) and most "
            "(dashed), among those that change at all. Means over regions and draws, on a log "
            "scale. A feature whose values lie near 0 changes by a large percentage."
        )
        shown.append((f"Features under {label}", caption, leo_figure(own, DropGlands.unit)))
        if not (extremes := extreme_changes(own)[0]).empty:
            table = extremes.rename_axis(index=DropGlands.unit, columns=None).reset_index()
            shown.append((f"Change under {label}", "The same features' mean change, in %.", table))
    return [
        Exhibit(study.about(variant, title), text, content)
        for title, text, content in shown
        if not (isinstance(content, pd.DataFrame) and content.empty)
    ]


def _tabulate_medians(medians: pd.DataFrame, units: dict[str, str]) -> pd.DataFrame:
    rows: dict[tuple[str, float], dict[str, str]] = {}
    for row in medians.dropna(subset="icc").to_dict("records"):
        name, strength = row["perturbation"], row["strength"]
        setting = {"disturbance": name, "strength": f"{strength:g} ({units[name]})"}
        cells = rows.setdefault((name, strength), setting)
        cells[row["family"]] = f"{row['icc']:.2f} ({row['change_sd']:.2f})"
    return pd.DataFrame(list(rows.values()))


def _by_family(changes: pd.DataFrame, below: float) -> pd.DataFrame:
    worst = changes.pivot_table(
        "instability", "feature", "perturbation", "max", dropna=False, sort=False
    )
    families = changes.groupby("feature", sort=False)["family"].first()
    worst = worst.reindex(families.index).add_prefix("robust to ")
    overall = worst.max(axis=1)
    counts = pd.DataFrame({"features": np.ones(len(worst), int), "with a score": overall.notna()})
    counts = counts.join(worst < below)
    if worst.shape[1] > 1:
        counts["robust to all"] = overall < below
    return counts.groupby(families, sort=False).sum().reset_index()
