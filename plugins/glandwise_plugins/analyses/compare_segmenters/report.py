"""What the report says about segmenters."""

import pandas as pd

from glandwise import Exhibit, Result, Study
from glandwise.report import with_intervals
from glandwise_plugins.analyses.compare_segmenters.naming import (
    TERMS,
    TITLES,
    name_rows,
    name_variant,
)
from glandwise_plugins.analyses.compare_segmenters.tables import SAME_OUTLINES_ONLY
from glandwise_plugins.analyses.compare_segmenters.verdict import (
    draw_ranking,
    state_order,
    state_verdict,
)
from glandwise_plugins.analyses.phrases import count_of
from glandwise_plugins.analyses.plotting import box_chart, group_values
from glandwise_plugins.analyses.stability.naming import name_metric

FEW_REGIONS = 10
AGAINST_TRUTH = ("precision", "recall", "location_f1")
HITS_ON_GLANDS = (
    "Precision is the share of objects that lie at least half inside a true outline, and recall "
    "the share of true outlines of 1,000 µm² or more that hold one."
)
HITS_ON_NUCLEI = (
    "A true nucleus is found if the centre of an object lies in it. Precision is the share of "
    "objects that find one, and recall the share of true nuclei that are found."
)
EXPLANATIONS = {
    "agreement": "Agreement is the share of objects that the other segmenters find too.",
    "auc": "The AUC is that of the middle one of the classification's models.",
}


def describe(result: Result, study: Study, truth_outlines: str) -> None:
    tables = result.tables
    summary = tables["summary"].merge(tables["time"], how="left")
    summary = summary.assign(name=name_rows(study, summary))
    result.answer, result.terms = state_verdict(summary), dict(TERMS)
    result.findings += state_order(summary) or [result.answer]
    if 0 < (regions := len(tables.get("regions", [])) // len(summary)) < FEW_REGIONS:
        result.warnings.append(
            f"The true outlines cover only {count_of(regions, 'region')}, so the segmenters' "
            "scores are uncertain."
        )
    result.exhibits += [
        *draw_ranking(summary),
        _show_ranking(summary, truth_outlines),
        *_show_outline_scores(summary),
        _show_densities(study, tables["counts"]),
    ]
    if "agreement" in tables:
        result.exhibits.append(_show_agreement(study, tables["agreement"]))
    if len(tables.get("feature_agreement", [])):
        result.exhibits += _show_feature_agreement(study, tables["feature_agreement"])


def _write_scores(summary: pd.DataFrame, names: tuple[str, ...]) -> dict[str, list[str | None]]:
    return {
        TITLES[name]: with_intervals(summary, name)
        for name in names
        if name in summary and summary[name].notna().any()
    }


def _show_ranking(summary: pd.DataFrame, truth_outlines: str) -> Exhibit:
    ranks = summary["rank"]
    tied = ranks.duplicated(keep=False)
    places = [
        None if pd.isna(rank) else f"{rank} (tie)" if is_tied else str(rank)
        for rank, is_tied in zip(ranks, tied, strict=True)
    ]
    # The truth's scores against itself say nothing.
    accuracy = _write_scores(summary.where(~summary["is_truth"], axis=0), AGAINST_TRUTH)
    others = _write_scores(summary, tuple(EXPLANATIONS))
    means = {
        f"mean instability ({name_metric(name.removeprefix('mean_'))})": summary[name]
        for name in summary.filter(regex="^mean_").columns
    }
    names = summary["name"].mask(summary["is_truth"], summary["name"] + " (the true outlines)")
    identity = {"rank": places, "segmenter": names, "what it outlines": summary["outlines"]}
    speed = {"time (ms per mm²)": (1000 * summary["seconds_per_mm2"]).round(1)}
    table = pd.DataFrame(identity | accuracy | others | means | speed).dropna(axis=1, how="all")
    sentences = ["In brackets are 95% intervals."] if accuracy or "auc" in summary else []
    if accuracy:
        sentences.append(HITS_ON_NUCLEI if truth_outlines == "nuclei" else HITS_ON_GLANDS)
    sentences += [text for name, text in EXPLANATIONS.items() if TITLES[name] in others]
    return Exhibit("Ranking", " ".join(sentences), table)


def _show_outline_scores(summary: pd.DataFrame) -> list[Exhibit]:
    summary = summary[~summary["is_truth"]]
    if not (scores := _write_scores(summary, SAME_OUTLINES_ONLY)):
        return []
    table = pd.DataFrame({"segmenter": summary["name"]} | scores)
    caption = (
        "The GlaS challenge's scores, for the segmenters that outline the same things as the "
        "truth. For all but the Hausdorff distance, higher is better."
    )
    scored = table.dropna(subset=list(scores), how="all")
    return [Exhibit("Outlines against the truth", caption, scored)]


def _show_densities(study: Study, counts: pd.DataFrame) -> Exhibit:
    sites = counts["site"].map(lambda site: f"at {site}" if site else "without a site")
    named = counts.assign(segmenter=name_rows(study, counts), site=sites)
    table = named.pivot_table("glands_per_mm2", "segmenter", "site", sort=False).round(1)
    return Exhibit("Glands per mm², by site", "", table.rename_axis(columns=None).reset_index())


def _show_agreement(study: Study, pairs: pd.DataFrame) -> Exhibit:
    table = {
        "segmenter": name_rows(study, pairs),
        "against": name_rows(study, pairs, "versus_"),
        "share of objects found by both": with_intervals(pairs, "paired"),
        "pixel Dice": with_intervals(pairs, "pixel_dice"),
    }
    caption = "An object is found by both if they share at least half of the smaller outline."
    return Exhibit("Agreement", caption, pd.DataFrame(table))


def _show_feature_agreement(study: Study, agreement: pd.DataFrame) -> list[Exhibit]:
    iccs = study.rows_of(study.variants[0], agreement).dropna(subset="icc")
    if iccs.empty:
        return []
    iccs = iccs.assign(segmenter=name_rows(study, iccs, "versus_"))
    by_family = iccs.groupby(["segmenter", "family"], sort=False)["icc"]
    table = by_family.agg(["count", "median", "min"]).set_axis(
        ["features", "median ICC", "lowest ICC"], axis=1
    )
    table["feature with the lowest"] = iccs["feature"][by_family.idxmin()].to_numpy()
    parts = iccs.groupby("segmenter", sort=False)
    series = {
        f"{name}: median ICC {part['icc'].median():.2f}": group_values(part["icc"], part["family"])
        for name, part in parts
    }
    baseline = name_variant(study, study.variants[0])
    heading = f"Against {baseline}"
    if len(series) == 1:  # it has no legend
        heading += f", {next(iter(series))}"
    figure, _ = box_chart(series, "family of features", "ICC", heading)
    title = f"Agreement of features with {baseline}"
    caption = "Each dot is a feature's ICC. At 1, the two segmenters give it the same values."
    medians = ", ".join(
        f"{median:.2f} for {name}" for name, median in parts["icc"].median().items()
    )
    return [
        Exhibit(title, caption, figure),
        Exhibit(
            f"{title}, by family",
            f"Over all families, the median is {medians}.",
            table.reset_index(),
        ),
    ]
