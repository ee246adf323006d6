"""The tables of the robustness analysis."""

import numpy as np
import pandas as pd

from glandwise import Study
from glandwise_plugins.analyses.robustness.scores import Experiment


def tabulate(
    study: Study, regions: list[str], experiments: list[Experiment]
) -> dict[str, pd.DataFrame]:
    features, variants = study.cohort.features, range(len(study.variants))
    changes = [pd.concat(_changes(each, n, features) for each in experiments) for n in variants]
    failures = [pd.concat(_failures(each, n) for each in experiments) for n in variants]
    sampled = study.cohort.rows.loc[regions, ["region", "patient", "site", "label"]]
    return {
        "scores": study.tidy([_at_worst(table) for table in changes]),
        "changes": study.tidy(changes),
        "failures": study.tidy(failures),
        "regions": sampled.reset_index(drop=True),
    }


def _changes(experiment: Experiment, variant: int, features: pd.DataFrame) -> pd.DataFrame:
    count = len(experiment.strengths)
    names = {
        "perturbation": experiment.name,
        "strength": np.repeat(experiment.strengths, len(features)),
        "feature": np.tile(features.index, count),
        "family": np.tile(features["family"], count),
    }
    scores = experiment.scores(variant)
    return pd.DataFrame(names | {name: values.ravel() for name, values in scores.items()})


def _at_worst(changes: pd.DataFrame) -> pd.DataFrame:
    """Each feature's highest instability, and where it has it."""
    ranked = changes.sort_values("instability", ascending=False, kind="stable")
    worst = ranked.drop_duplicates("feature").set_index("feature").loc[changes["feature"].unique()]
    causes = worst[["perturbation", "strength"]].where(worst["instability"] > 0, axis=0)
    return pd.DataFrame(
        worst[["family", "instability"]].join(causes.add_prefix("worst_"))
    ).reset_index()


def _failures(experiment: Experiment, variant: int) -> pd.DataFrame:
    errors = experiment.errors[:, variant]
    region, draw, strength = np.nonzero(errors != "")
    return pd.DataFrame(
        {
            "perturbation": experiment.name,
            "strength": np.array(experiment.strengths)[strength],
            "draw": draw + 1,
            "region": experiment.regions[region],
            "reason": errors[region, draw, strength],
        }
    )
