"""The answer and the findings of `survival`."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from glandwise.messages import in_words
from glandwise_plugins.analyses.phrases import write_interval, write_p

MOST_NAMED = 3  # of one kind of predictor: of more, the answer gives the range
ALPHA = 0.05
Row = Mapping[Any, Any]


def write_estimate(row: Row, name: str, form: str = ".2f") -> str | None:
    """As in "0.81 (0.75 to 0.86)"."""
    value, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
    if pd.isna(value):
        return None
    if pd.isna(low):
        return f"{value:{form}}"
    return f"{value:{form}} ({low:{form}} to {high:{form}})"


def start_sentence(label: str) -> str:
    """A name from the spec keeps its case."""
    return f"T{label[1:]}" if label.startswith("the ") else label


def answer(cases: str, summary: pd.DataFrame, added: pd.DataFrame) -> str:
    """The study's own predictors come first, and are never averaged with the published scores.

    `cases` is like "150 patients with 41 events". `summary` has each predictor's C-index, its
    `label`, the `group` of like predictors that it is in, and whether it is `published`.
    """
    own, scores = summary[~summary["published"]], summary[summary["published"]]
    first, *others = (part for part in (own, scores) if len(part))
    sentences = [f"In {cases}, the C-index is {_list_c_indices(first, len(first) == 1)}."]
    sentences += [f"It is {_list_c_indices(part, False)}." for part in others]
    if len(own) == 1 and len(scores):
        best = max(scores.to_dict("records"), key=lambda row: row["c_index"])
        tests = added[added["added_to"] == best["predictor"]].dropna(subset="p")
        if len(tests) == 1:
            to = best["label"] if len(scores) == 1 else "the best of these"
            sentences.append(_judge_addition(tests.iloc[0].to_dict(), own["label"].iloc[0], to))
    return " ".join(sentences)


def _list_c_indices(predictors: pd.DataFrame, with_interval: bool) -> str:
    parts = []
    for group, members in predictors.groupby("group", sort=False):
        if len(members) > MOST_NAMED:
            ends = members["c_index"].agg(["min", "max"])
            span = " to ".join(dict.fromkeys(f"{value:.2f}" for value in ends))
            parts.append(f"{span} for the {len(members)} {group}")
            continue
        for row in members.to_dict("records"):
            text = f"{row['c_index']:.2f} for {row['label']}"
            if with_interval and pd.notna(row["c_index_low"]):
                text += f" {write_interval(row, 'c_index')}"
            parts.append(text)
    return in_words(parts)


def _judge_addition(test: Row, label: str, to: str) -> str:
    subject, p = start_sentence(label), write_p(test["p"], "adjusted p")
    if test["p"] >= ALPHA:
        return f"{subject} is not shown to add to {to} ({p})."
    if test["hazard_ratio_per_sd"] < 1:
        return f"{subject} adds to {to} ({p}), with a higher value meaning less risk."
    return f"{subject} adds to {to} ({p})."


def state_c_indices(cases: str, summary: pd.DataFrame) -> str:
    """For one variant. Of a large group of the study's own predictors, only the best is named."""
    parts, cautions = [], []
    for group, members in summary.groupby("group", sort=False):
        rows = members.to_dict("records")
        if len(rows) > MOST_NAMED and not rows[0]["published"]:
            best = max(rows, key=lambda row: row["c_index"])
            cautions.append(
                f"The value for {best['label']} is the best of the {len(rows)} {group}, so it is "
                "optimistic."
            )
            rows = [best]
        parts += [f"{write_estimate(row, 'c_index')} for {row['label']}" for row in rows]
    text = f"In {cases}, the C-index is {in_words(parts)}."
    if summary["c_index_low"].notna().any():
        text += " The 95% interval is in brackets."
    return " ".join([text, *cautions])


def state_additions(summary: pd.DataFrame, added: pd.DataFrame) -> list[str]:
    """For one variant: what the best of the study's own predictors adds to each published score."""
    own, added = summary[~summary["published"]], added.dropna(subset="c_index_change")
    if own.empty:
        return []
    best = max(own.to_dict("records"), key=lambda row: row["c_index"])
    rows = added[added["predictor"] == best["predictor"]].to_dict("records")
    if not rows:
        return []
    changes = []
    for row in rows:
        test = "" if pd.isna(row["p"]) else f" ({write_p(row['p'], 'adjusted p')})"
        changes.append(f"{row['c_index_change']:+.3f} for {row['added_to']}{test}")
    text = f"Adding {best['label']} changes the C-index by {in_words(changes)}."
    if against := [row["added_to"] for row in rows if row["hazard_ratio_per_sd"] < 1]:
        text += f" Beside {in_words(against, 'or')}, a higher value of it means less risk."
    if best["descriptive"]:
        text += " A test of what it adds needs a holdout."
    return [text]
