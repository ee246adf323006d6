"""The tables and figures of `survival`, for one variant."""

from collections.abc import Mapping

import pandas as pd

from glandwise import Exhibit
from glandwise_plugins.analyses.phrases import write_p
from glandwise_plugins.analyses.survival.figure import choose_times, count_at_risk, curves_figure
from glandwise_plugins.analyses.survival.predictors import BY_CLASS, PUBLISHED_GROUPS, Predictor
from glandwise_plugins.analyses.survival.sentences import Row, write_estimate

SUMMARY = (
    "In brackets are 95% intervals. A C-index of 0.5 is chance, and under it a higher value means "
    "less risk. SD is the predictor's standard deviation. The log-rank test is over all groups, "
    "and is not adjusted for the number of predictors."
)
ADDED_VALUE = (
    "A Cox model of the published score, without and with the predictor. The p is that of the "
    "likelihood-ratio test, adjusted by Holm's method. The change in C-index is measured on the "
    "cases that the Cox model was fitted to, so it is a little optimistic."
)
COMPARISONS = "The first predictor's C-index less the second's. Holm's method adjusts the p."
AT_RISK = "How many of each group were still followed, and without the event, at each time."


def show_tables(tables: Mapping[str, pd.DataFrame], case: str) -> list[Exhibit]:
    """`case` is what the tables count, such as "patient"."""
    summary = [
        {
            "predictor": row["predictor"],
            f"{case}s": row["n"],
            "events": row["events"],
            "C-index": write_estimate(row, "c_index"),
            "hazard ratio per SD": write_estimate(row, "hazard_ratio_per_sd"),
            "groups": row["contrast"],
            "hazard ratio between groups": write_estimate(row, "hazard_ratio"),
            "log-rank p": _write_p_cell(row, "logrank_p"),
        }
        for row in tables["summary"].to_dict("records")
    ]
    added = [
        {
            "predictor": row["predictor"],
            "added to": row["added_to"],
            "hazard ratio per SD": write_estimate(row, "hazard_ratio_per_sd"),
            "C-index without it": row["c_index_without"],
            "change in C-index": write_estimate(row, "c_index_change", "+.3f"),
            "adjusted p": _write_p_cell(row, "p"),
        }
        for row in tables["added_value"].to_dict("records")
    ]
    differences = [
        {
            "predictor": row["predictor"],
            "against": row["versus"],
            "difference in C-index": write_estimate(row, "c_index_difference", "+.3f"),
            "adjusted p": _write_p_cell(row, "p"),
        }
        for row in tables["comparisons"].to_dict("records")
    ]
    return [
        Exhibit(title, caption, pd.DataFrame(rows).dropna(axis=1, how="all"))
        for title, caption, rows in (
            ("Predictors", SUMMARY, summary),
            ("What a predictor adds to a published score", ADDED_VALUE, added),
            ("Differences in C-index", COMPARISONS, differences),
        )
        if rows
    ]


def show_curves(
    predictor: Predictor, tables: Mapping[str, pd.DataFrame], time: str, heading: str
) -> Exhibit:
    """`heading` stands in the figure, so that it cannot be parted from its name and its p."""
    summary = tables["summary"]
    [row] = summary[summary["predictor"] == predictor.name].to_dict("records")
    groups = {
        BY_CLASS: "The groups are the predicted classes.",
        PUBLISHED_GROUPS: "The groups are the published ones.",
    }.get(predictor.cut_off, f"The group named {predictor.cut_off}.")
    caption = f"{groups} Bands are 95% intervals, and a tick marks where a follow-up ended."
    curves = _curves_of(predictor, tables["curves"])
    statistics = _write_statistics(row, curves["group"].nunique())
    figure = curves_figure(curves, f"time ({time})", heading, statistics)
    return Exhibit(f"Kaplan-Meier curves: {predictor.name}", caption, figure)


def show_numbers_at_risk(predictors: list[Predictor], curves: pd.DataFrame, time: str) -> Exhibit:
    times, rows = choose_times(curves["time"].max() or 1.0), []
    for predictor in predictors:
        for group, curve in _curves_of(predictor, curves).groupby("group", sort=False):
            rows.append((predictor.name, group, *count_at_risk(curve, times)))
    columns = ["predictor", "group", *(f"at {each:g} {time}" for each in times)]
    return Exhibit("Numbers at risk", AT_RISK, pd.DataFrame(rows, columns=columns))


def _curves_of(predictor: Predictor, curves: pd.DataFrame) -> pd.DataFrame:
    own = curves[curves["predictor"] == predictor.name]
    if predictor.cut_off != BY_CLASS:
        return own
    better, worse = predictor.order
    names = {better: f"low risk (class {better})", worse: f"high risk (class {worse})"}
    return own.assign(group=own["group"].map(names))


def _write_statistics(row: Row, groups: int) -> list[str]:
    ratio = "hazard ratio" if groups == 2 else "highest to lowest: hazard ratio"
    lines = [
        f"{name} {value}"
        for name, column in (("C-index", "c_index"), (ratio, "hazard_ratio"))
        if (value := write_estimate(row, column))
    ]
    if pd.notna(row["logrank_p"]):
        lines.append(write_p(row["logrank_p"], "log-rank p"))
    elif row["descriptive"]:
        lines.append("no p for cross-validated scores")
    return lines


def _write_p_cell(row: Row, name: str) -> str | None:
    return None if pd.isna(row[name]) else write_p(row[name], "")
