"""Why a model decides as it does: its features, their values, and the tissue that shows them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from glandwise import Exhibit, Result, Study, Variant
from glandwise.evaluation import MODEL, Modelling
from glandwise.plugin import Picture
from glandwise.report import add_boxes, style_axes
from glandwise_plugins.analyses.model_answer import choose_model, word_classes
from glandwise_plugins.analyses.model_errors import find_worst_errors
from glandwise_plugins.analyses.model_tables import model_names
from glandwise_plugins.analyses.phrases import find_meanings
from glandwise_plugins.analyses.plotting import add_legend, group_values, shorten_label, wrap_label

MOST_LISTED, MOST_DRAWN, MOST_SITES = 15, 5, 5
LOW, HIGH = 0.1, 0.9  # quantiles: the very extremes are mostly artefacts


def explain_model(result: Result, study: Study, settings: Modelling) -> Iterator[Exhibit]:
    """For the one model that the answer speaks of."""
    variant, model = choose_model(result, study)
    tables = result.validated[variant].tables
    if model.empty or tables["predictions"].empty:
        return
    name = model_names(model, tables["summary"])[0]
    which = f"This is the model '{name}'. " if len(tables["summary"]) > 1 else ""
    tested = tables.get("tile_predictions", tables["predictions"]).merge(model[MODEL])
    exhibits, classes, values = [], word_classes(result, settings), result.validated[variant].values
    is_averaged = settings.per_patient == "mean" or (
        settings.per_patient == "largest" and study.cohort.lacks_areas
    )
    if len(tables["importance"]):
        top = tables["importance"].merge(model[MODEL]).head(MOST_LISTED)
        top["meaning"] = find_meanings(study.cohort.features, top["feature"])
        top["towards"] = top["towards"].replace(classes)
        exhibits.append(_list_features(top, which))
        # Features of one meaning, such as a mean and a median, would show the same tissue.
        drawn = top[top["importance"] > 0].drop_duplicates("meaning").head(MOST_DRAWN)
        if len(drawn):
            groups = _group_rows(study, tested, classes)
            dot = "a patient's mean" if is_averaged else "a region"
            exhibits += _show_values(
                drawn, values.loc[groups.index], groups, study.cohort.features, dot
            )
            seen = drawn[drawn["feature"].isin(study.cohort.features.index)]
            exhibits += _show_extremes(study, variant, seen, groups) if study.shows_tissue else []
    errors = find_worst_errors(tested, classes, is_pooled="tile_predictions" in tables)
    exhibits += [_show_errors(study, variant, errors, is_averaged)] if errors else []
    yield from (replace(each, title=study.about(variant, each.title)) for each in exhibits)


def _list_features(top: pd.DataFrame, which: str) -> Exhibit:
    table = pd.DataFrame(
        {
            "what it measures": top["meaning"],
            "direction": top["direction"] + " values point to " + top["towards"],
            "importance": top["importance"].round(3),
            "feature": top["feature"],
        }
    )
    if top["meaning"].equals(top["feature"]):
        table = table[["feature", "direction", "importance"]]
    caption = (
        f"{which}Importance is a feature's part of the correlation between the score and the "
        "outcome, in regions that the model never saw. importance.csv has every feature."
    )
    return Exhibit("What the model relies on", caption, table)


def _group_rows(study: Study, tested: pd.DataFrame, words: dict[str, str]) -> pd.DataFrame:
    """The `site` and `class` of each tested region. Small sites are joined."""
    tested = tested.drop_duplicates("region").set_index("region")
    if "event" in tested:
        labels, words = tested["event"].astype(str), {"0": "no event", "1": "event"}
    else:
        labels = tested["label"]
    classes = labels.map(words).astype(pd.CategoricalDtype(list(words.values())))
    sites = study.cohort.rows["site"].loc[tested.index].replace("", "all")
    if sites.nunique() > MOST_SITES:
        largest = sites.value_counts(sort=False).nlargest(MOST_SITES - 1).index
        sites = sites.where(sites.isin(largest), "other sites")
    return pd.DataFrame({"site": sites, "class": classes}).sort_values(["site", "class"])


def _show_values(
    drawn: pd.DataFrame,
    values: pd.DataFrame,
    groups: pd.DataFrame,
    features: pd.DataFrame,
    dot: str,
) -> list[Exhibit]:
    figure = Figure((6, 0.3 + 1.7 * len(drawn)), layout="constrained")
    panels = figure.subplots(len(drawn), squeeze=False)[:, 0]
    for axes, feature, meaning in zip(panels, drawn["feature"], drawn["meaning"], strict=True):
        style_axes(axes, y_title=_write_unit(features, feature))
        series = {
            str(name): group_values(values.loc[part.index, feature], part["site"])
            for name, part in groups.groupby("class")
        }
        add_boxes(axes, series)
        sites = dict.fromkeys(site for boxes in series.values() for site in boxes)
        axes.set_xticks(
            range(len(sites)), [shorten_label(site, 12) for site in sites], rotation=0, ha="center"
        )
        title = feature if meaning == feature else f"{_capitalise(meaning)} ({feature})"
        axes.set_title(wrap_label(title, 70), fontsize="medium", loc="left")
        if legend := axes.get_legend():
            legend.remove()
    if legend:
        add_legend(figure, [key for key in legend.legend_handles if key], list(series))
    by_group = values.groupby([groups["site"], groups["class"]])
    each = {feature: by_group[feature].median().unstack() for feature in drawn["feature"]}
    medians = pd.concat(each, names=["feature"]).rename(columns=str)
    medians = medians.map(_write_value, na_action="ignore").rename_axis(columns=None)
    caption = f"Each dot is {dot}. Look whether the classes differ the same way at every site."
    return [
        Exhibit("The leading features by class and site", caption, figure),
        Exhibit("Their medians", "", medians.reset_index(allow_duplicates=True)),
    ]


def _show_extremes(
    study: Study, variant: Variant, drawn: pd.DataFrame, groups: pd.DataFrame
) -> list[Exhibit]:
    """Each pair comes from one site, so that it differs in the feature and not in the stain."""
    sizes = groups["site"].value_counts(sort=False).drop("other sites", errors="ignore")
    sites = sizes[sizes >= sizes.max() / 3].sort_values(ascending=False, kind="stable").index
    pairs = {}
    for number, feature in enumerate(drawn["feature"]):
        own = study.values(variant).loc[groups.index[groups["site"] == sites[number % len(sites)]]]
        values = own[feature][own["area_um2"] >= own["area_um2"].median() / 2].dropna()
        if values.nunique() > 1:
            places = np.rint(np.array([LOW, HIGH]) * (len(values) - 1)).astype(int)
            pairs[feature] = values.sort_values(kind="stable").iloc[places]
    found = study.pictures(region for pair in pairs.values() for region in pair.index)
    about, pictures = drawn.set_index("feature"), list[list[Picture]]()
    for feature, pair in pairs.items():
        meaning, direction, towards = about.loc[feature, ["meaning", "direction", "towards"]]
        pictures.append([])
        for side, region, value in zip(("lower", "higher"), pair.index, pair, strict=True):
            shown = f"{_write_value(value)} {_write_unit(study.cohort.features, feature)}".strip()
            points = f", which points to {towards}" if side == direction else ""
            text = f"{_capitalise(meaning.rstrip('.'))}: {side[:-2]} ({shown}){points}."
            if picture := found.get(region, {}).get(variant):
                pictures[-1].append(replace(picture, caption=f"{text} {picture.caption}"))
    caption = "Each row shows two regions of one site, at the 10th and the 90th percentile."
    return [Exhibit("What low and high values look like", caption, pictures)] if found else []


def _show_errors(
    study: Study, variant: Variant, errors: dict[str, str], is_averaged: bool
) -> Exhibit:
    title = "The model's worst errors"
    caption = (
        "Check the label, the tissue and the outlines."
        if study.shows_tissue
        else "Check their labels."
    )
    if is_averaged:
        caption += " Each score is of a patient's mean, for which one of the regions stands here."
    if not study.shows_tissue:
        table = study.cohort.rows.loc[list(errors), ["region", "site"]]
        return Exhibit(title, caption, table.assign(error=list(errors.values())))
    pictures = [
        replace(views[variant], caption=f"{errors[region]} {views[variant].caption}")
        for region, views in study.pictures(errors).items()
    ]
    return Exhibit(title, caption, [pictures[n : n + 3] for n in range(0, len(pictures), 3)])


def _write_value(value: float) -> str:
    if not 1e-4 < abs(value) < 1e9:
        return f"{value:.3g}"
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def _write_unit(features: pd.DataFrame, feature: str) -> str:
    unit = str(features["unit"].get(feature, ""))
    unit = "" if unit in ("1", "count") else unit
    return unit.replace("um", "µm").replace("^2", "²").replace("1/", "per ")


def _capitalise(text: str) -> str:
    return text[:1].upper() + text[1:]
