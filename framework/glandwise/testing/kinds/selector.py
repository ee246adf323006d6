"""What a selector must do."""

from dataclasses import replace

from glandwise.errors import blame
from glandwise.evaluation.ranking import top_features
from glandwise.plugin.learning import Selector
from glandwise.testing.bench import SEED, SIGNAL, Bench, TrainingTable
from glandwise.testing.verdicts import Outputs, require, require_same


def outputs(selector: Selector, bench: Bench, table: TrainingTable | None = None) -> Outputs:
    table = table or TrainingTable.simulated()
    ranked = top_features(selector, table.matrix, table.labels, table.patients, 3, SEED)
    return {"the ranking": ranked}


def check_ranks_a_clear_signal_first(selector: Selector, bench: Bench) -> None:
    ranked = outputs(selector, bench)["the ranking"].tolist()
    require(
        ranked[:1] == [SIGNAL], f"Column {SIGNAL} tells the classes apart, but it gave {ranked}."
    )


def check_missing_values(selector: Selector, bench: Bench) -> None:
    ranked = outputs(selector, bench, TrainingTable.simulated(gaps=True))["the ranking"]
    require(SIGNAL in ranked, "It misses a clear signal when a tenth of the values are missing.")


def check_one_feature_and_twins(selector: Selector, bench: Bench) -> None:
    table = TrainingTable.simulated()
    for columns in ([SIGNAL], [SIGNAL, SIGNAL, 0]):
        outputs(selector, bench, replace(table, matrix=table.matrix[:, columns]))


def check_inputs_stay_unchanged(selector: Selector, bench: Bench) -> None:
    table = TrainingTable.simulated()
    with blame(f"selector '{selector.name}'"):
        selector.rank(table.matrix, table.labels, table.patients, 3, SEED)
    require_same(vars(TrainingTable.simulated()), vars(table), "Change a copy.")
