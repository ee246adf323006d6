"""Which segmenter does best, in words and as a figure."""

import numpy as np
import pandas as pd

from glandwise import Exhibit
from glandwise.messages import in_words
from glandwise.report import chart, with_intervals
from glandwise_plugins.analyses.compare_segmenters.naming import TITLES
from glandwise_plugins.analyses.phrases import count_of
from glandwise_plugins.analyses.plotting import wrap_label

WITHOUT_TRUTH = {
    "auc": "There are no true outlines to rank by, so this says which segmenter is most useful, "
    "not which is right.",
    "agreement": "There are no true outlines to rank by, so this says which segmenter is most "
    "like the others, not which is right.",
}


def state_verdict(summary: pd.DataFrame) -> str:
    """`summary` is in the order of rank, and has each variant's `name`."""
    ranked = summary.dropna(subset="rank")
    if ranked.empty:
        return _explain_no_ranking(summary)
    by, best = ranked["ranked_by"].iloc[0], ranked.iloc[0]
    leaders, others = ranked[ranked["rank"] == 1], ranked[ranked["rank"] > 1]
    score = f"{'an' if TITLES[by][0] in 'ao' else 'a'} {TITLES[by]} of {best[by]:.2f}"
    if len(leaders) == len(summary) > 2:
        text = f"{len(leaders)} segmenters all tie, with {score}"
    elif len(leaders) > 1:
        text = f"segmenters {in_words(leaders['name'])} tie for first place, with {score}"
    elif others.empty:
        text = f"segmenter {best['name']} has {score}"
    else:
        text = f"segmenter {best['name']} does best, with {score}"
    if by in WITHOUT_TRUTH:
        sentences = [f"The {text}."]
    else:
        regions = count_of(int(best["regions_with_truth"]), "region")
        sentences = [f"Against the true outlines of {regions}, the {text}."]
    if len(others):
        sentences.append(_name_runner_up(best, others[others["rank"] == others["rank"].min()], by))
    if by in WITHOUT_TRUTH:
        sentences.append(WITHOUT_TRUTH[by])
    return " ".join(sentences)


def _name_runner_up(best: "pd.Series[float]", following: pd.DataFrame, by: str) -> str:
    verb = "come" if len(following) > 1 else "comes"
    text = f"Next {verb} {in_words(following['name'])}, with {following[by].iloc[0]:.2f}"
    if f"{by}_high" in following and following[f"{by}_high"].max() >= best[f"{by}_low"]:
        return f"{text}, but the order may be chance."
    return f"{text}."


def _explain_no_ranking(summary: pd.DataFrame) -> str:
    if summary["is_truth"].all():
        return "Nothing is ranked, as every segmenter only reads the true outlines."
    advice = "add true outlines in a `truth` column, or a `classification` analysis."
    if len(summary) == 2 and pd.notna(share := summary["agreement"].iloc[0]):
        return (
            f"The segmenters {in_words(summary['name'])} agree on {share:.0%} of their objects. "
            f"Nothing says which is better: {advice}"
        )
    return f"Nothing ranks the segmenters: {advice}"


def state_order(summary: pd.DataFrame) -> list[str]:
    """Every ranked variant's score, and why any other has no rank."""
    findings = []
    if len(ranked := summary.dropna(subset="rank")):
        by = ranked["ranked_by"].iloc[0]
        scores = zip(with_intervals(ranked, by), ranked["name"], strict=True)
        text = f"The {TITLES[by]} is {in_words(f'{score} for {name}' for score, name in scores)}."
        if ranked.filter([f"{by}_low"]).notna().any(axis=None):
            text += " The 95% interval is in brackets."
        findings.append(text)
    if len(copies := summary["name"][summary["is_truth"]]):
        findings.append(f"The true outlines themselves ({in_words(copies)}) are given no rank.")
    return findings


def draw_ranking(summary: pd.DataFrame) -> list[Exhibit]:
    """A dot for each ranked variant, with its interval and its numbers."""
    if (ranked := summary.dropna(subset="rank")).empty:
        return []
    by, rows = ranked["ranked_by"].iloc[0], np.arange(len(ranked))
    figure, axes = chart(TITLES[by], "", size=(5.5, 0.9 + 0.55 * len(ranked)))
    bounds = ranked.reindex(columns=[f"{by}_low", f"{by}_high"]).to_numpy(float)
    [dots] = axes.plot(ranked[by], rows, "o", clip_on=False)
    axes.hlines(rows, bounds[:, 0], bounds[:, 1], dots.get_color())
    for row, name, score in zip(rows, ranked["name"], with_intervals(ranked, by), strict=True):
        axes.text(0.01, row - 0.18, wrap_label(f"{name}: {score}", 66), va="bottom")
    axes.set(xlim=(0, 1), ylim=(len(ranked) - 0.6, -0.8), yticks=[])
    caption = "Higher is better."
    if not np.isnan(bounds).all():
        caption += " Lines are 95% intervals: where they overlap, the order may be chance."
    return [Exhibit(f"Segmenters by {TITLES[by]}", caption, figure, shows_answer=True)]
