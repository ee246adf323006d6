"""What the report says about segmenters."""

from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure

from glandwise import Exhibit, Result, Study, Variant
from glandwise.plugin import Picture
from glandwise.report import with_intervals
from glandwise_plugins.analyses.plotting import box_chart, group_values

Pictures = dict[str, dict[Variant | str, Picture]]
TITLES = {
    "precision": "precision",
    "recall": "recall",
    "location_f1": "location F1",
    "pixel_dice": "pixel Dice",
    "detection_f1": "detection F1",
    "object_dice": "object Dice",
    "object_hausdorff_um": "object Hausdorff, um",
    "agreement": "agreement",
    "auc": "held-out AUC",
}
OF_OUTLINES = ("pixel_dice", "detection_f1", "object_dice", "object_hausdorff_um")
RANKING = (
    "Brackets hold 95% intervals: where they overlap, the order may be chance. "
    "Precision is the share of objects that lie at least half inside "
    "a true gland, recall the share of true glands of 1,000 um² or more that hold one, and "
    "location F1 their harmonic mean. Agreement is the share of objects that the other variants "
    "find too. The AUC is the median model's."
)


def shown_regions(
    study: Study, tables: dict[str, pd.DataFrame], regions: list[str], count: int
) -> dict[str, str]:
    """Regions to draw, each with the reason."""
    shown = {}
    if "regions" in tables:
        worst = tables["regions"].groupby("region")["location_f1"].mean().nsmallest(count // 2)
        shown = dict.fromkeys(map(str, worst.index), "among the worst")
    others = study.cohort.only(set(regions) - set(shown)).spread(count - len(shown), study.seed)
    return shown | dict.fromkeys(others, "at random")


def describe(result: Result, study: Study, shown: dict[str, str], pictures: Pictures) -> None:
    tables = result.tables
    summary = tables["summary"].merge(tables["time"], how="left")
    result.findings.append(_headline(summary, study))
    ranking = _ranking(summary, study)
    of_outlines = [title for title in ranking.columns if title in map(TITLES.get, OF_OUTLINES)]
    result.exhibits.append(Exhibit("Ranking", RANKING, ranking.drop(columns=of_outlines)))
    if of_outlines:
        caption = "The GlaS challenge's scores, for variants that outline what the truth outlines."
        scored = ranking[["variant", *of_outlines]].dropna(subset=of_outlines, how="all")
        result.exhibits.append(Exhibit("Outlines against the truth", caption, scored))
    counts = tables["counts"].assign(variant=_names(tables["counts"], study))
    counts = counts.pivot_table("glands_per_mm2", "variant", "site", sort=False).round(1)
    result.exhibits.append(Exhibit("Glands per mm², by site", "", counts.reset_index()))
    if "agreement" in tables:
        pairs = tables["agreement"]
        pairs = pd.DataFrame(
            {
                "variant": _names(pairs, study),
                "against": _names(pairs, study, "versus_"),
                "objects found by both": with_intervals(pairs, "paired"),
                "pixel Dice": with_intervals(pairs, "pixel_dice"),
            }
        )
        caption = "An object is found by both if they share at least half of the smaller outline."
        result.exhibits.append(Exhibit("Agreement", caption, pairs))
    if len(tables.get("feature_agreement", [])):
        result.exhibits += _feature_agreement(tables["feature_agreement"], study)
    if pictures:
        caption = "Each row is one region."
        result.exhibits.append(Exhibit("Side by side", caption, _rows(study, shown, pictures)))


def _headline(summary: pd.DataFrame, study: Study) -> str:
    by = summary["ranked_by"].iloc[0]
    if not by:
        return "Nothing ranks the variants: add a `truth` column or a `classification` analysis."
    names, values = _names(summary, study), with_intervals(summary, by)
    order = "; ".join(f"{name} {value}" for name, value in zip(names, values, strict=True))
    basis = {
        "auc": "There is no truth, so this says which is most useful, not which is right.",
        "agreement": "There is no truth, so this says which is most typical, not which is right.",
    }
    return f"By {TITLES[by]}: {order}. {basis.get(by, '')}".strip()


def _ranking(summary: pd.DataFrame, study: Study) -> pd.DataFrame:
    scores = {
        title: with_intervals(summary, name)
        for name, title in TITLES.items()
        if name in summary and summary[name].notna().any()
    }
    means = {
        name.replace("_", " ", 1): summary[name] for name in summary.filter(regex="^mean_").columns
    }
    identity = {"rank": summary["rank"], "variant": _names(summary, study)}
    speed = {"ms per mm²": (1000 * summary["seconds_per_mm2"]).round(1)}
    return pd.DataFrame(identity | {"outlines": summary["outlines"]} | scores | means | speed)


def _names(table: pd.DataFrame, study: Study, prefix: str = "") -> "pd.Series[str]":
    """With the normalizer only if there are several."""
    if len({variant.names["normalizer"] for variant in study.variants}) == 1:
        return table[f"{prefix}segmenter"]
    return table[f"{prefix}normalizer"] + " + " + table[f"{prefix}segmenter"]


def _name(study: Study, index: int) -> str:
    return _names(pd.DataFrame([study.variants[index].names]), study).iloc[0]


def _feature_agreement(agreement: pd.DataFrame, study: Study) -> list[Exhibit]:
    iccs = study.rows_of(study.variants[0], agreement).dropna(subset="icc")
    if iccs.empty:
        return []
    iccs = iccs.assign(variant=_names(iccs, study, "versus_"))
    by_family = iccs.groupby(["variant", "family"], sort=False)["icc"]
    table = by_family.agg(["count", "median", "min"]).set_axis(
        ["features", "median ICC", "lowest ICC"], axis=1
    )
    table["feature with the lowest"] = iccs["feature"][by_family.idxmin()].to_numpy()
    title = f"Agreement of features with {_name(study, 0)}"
    caption = (
        "Each dot is a feature's intraclass correlation (ICC). At 1, the two variants give the "
        "same values."
    )
    return [
        Exhibit(title, caption, _iccs(iccs, _name(study, 0))),
        Exhibit(f"{title}, by family", "", table.reset_index()),
    ]


def _iccs(iccs: pd.DataFrame, baseline: str) -> Figure:
    variants = iccs.groupby("variant", sort=False)
    series = {str(name): group_values(part["icc"], part["family"]) for name, part in variants}
    subject = "Each variant" if len(series) > 1 else next(iter(series))
    return box_chart(series, "family", "ICC", f"{subject} against {baseline}")[0]


def _rows(study: Study, shown: dict[str, str], pictures: Pictures) -> list[list[Picture]]:
    names: dict[Variant | str, str] = {v: _name(study, n) for n, v in enumerate(study.variants)}
    return [
        [
            replace(picture, caption=f"{names.get(view, view)} · {region}, {shown[region]}")
            for view, picture in views.items()
        ]
        for region, views in pictures.items()
    ]
