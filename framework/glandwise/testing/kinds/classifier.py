"""What a classifier must do."""

import numpy as np

from glandwise.errors import listing
from glandwise.evaluation.auc import auc
from glandwise.evaluation.fitting import Model, fit_model
from glandwise.plugin.learning import Classifier
from glandwise.testing.bench import SEED, Bench, Table
from glandwise.testing.verdicts import Outputs, require

TRAINING = 80


def outputs(classifier: Classifier, bench: Bench) -> Outputs:
    return {"the scores": _fitted(classifier).predict(Table.simulated().matrix[TRAINING:]).scores}


def check_learns_a_clear_signal(classifier: Classifier, bench: Bench) -> None:
    area = auc(Table.simulated().labels[TRAINING:], outputs(classifier, bench)["the scores"])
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
    table = Table.simulated()
    matrix, labels = table.matrix[:TRAINING], table.labels[:TRAINING]
    model = fit_model(classifier, matrix, labels, np.arange(5), SEED)
    require(model, "It cannot be fitted to ordinary features.")
    assert model is not None
    return model
