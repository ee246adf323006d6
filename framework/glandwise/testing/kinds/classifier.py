"""What a classifier must do."""

import numpy as np

from glandwise.evaluation.fitting import Model, fit_model
from glandwise.evaluation.roc_area import auc
from glandwise.messages import listing
from glandwise.plugin.learning import Classifier, TrainingFold
from glandwise.testing.bench import SEED, Bench, TrainingTable
from glandwise.testing.verdicts import Outputs, require, skip

TRAINING = 80


def outputs(classifier: Classifier, bench: Bench) -> Outputs:
    return {
        "the scores": _fitted(classifier)
        .predict(TrainingTable.simulated().matrix[TRAINING:])
        .scores
    }


def check_learns_a_clear_signal(classifier: Classifier, bench: Bench) -> None:
    area = auc(
        TrainingTable.simulated().labels[TRAINING:], outputs(classifier, bench)["the scores"]
    )
    require(
        area > 0.7,
        f"Its AUC on an easy task is {area:.2f}. The estimator needs `decision_function` or "
        "`predict_proba`.",
    )


def check_can_be_saved_in_a_model_file(classifier: Classifier, bench: Bench) -> None:
    import skops.io

    held = skops.io.get_untrusted_types(data=skops.io.dumps(_fitted(classifier).estimator))
    untrusted = sorted(set(held) - set(classifier.trusted_types))
    require(
        not untrusted,
        f"`final` cannot save it unless `trusted_types` lists {listing(untrusted)}.",
    )


def _fitted(classifier: Classifier) -> Model:
    table = TrainingTable.simulated()
    labels, classes = table.labels[:TRAINING], 2
    if "two_classes" not in classifier.targets:
        if "time_to_event" not in classifier.targets:
            skip("it takes only several classes")
        times = np.random.default_rng(SEED).exponential(np.where(labels, 1, 20))
        labels, classes = np.column_stack([times, np.ones(TRAINING)]), 0
    fold = TrainingFold(table.patients[:TRAINING], table.sites[:TRAINING], np.full(5, "all"), SEED)
    model = fit_model(classifier, table.matrix[:TRAINING], labels, np.arange(5), fold, classes)
    require(model, "It cannot be fitted to ordinary features.")
    assert model is not None
    return model
