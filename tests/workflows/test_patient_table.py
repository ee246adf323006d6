import pandas as pd
import pytest

from glandwise.evaluation.study import Study
from glandwise.results.patients import patient_table
from glandwise.workers import Workers
from glandwise.workflows.planning import plan_study
from studies import feature_table

pytestmark = pytest.mark.usefixtures("here")


def describe(column, validation):
    """Twelve patients with two regions each. The first four are in one cohort, and older."""
    table = feature_table(sites="ab", patients=6)
    table.to_csv("table.csv", index=False)
    clinical = {"patient": table["patient"].unique(), "age": [70, 72, 74, 76, *range(50, 58)]}
    clinical |= {column: [*"BBBb", *"A" * 7, ""], "stage": ["pT3"] * 3 + ["pT2"] * 9}
    pd.DataFrame(clinical).to_csv("patients.csv", index=False)
    settings = {"classes": ["benign", "cancer"], "validation": validation, "classifiers": "lda"}
    cohort = {"table": "table.csv", "clinical": "patients.csv"}
    plan = plan_study({"cohort": cohort, "analyses": [{"classification": settings}]})
    result = plan.analyses[0].plugin.run(Study(plan.cohort, plan.registry, 0, Workers(1, False)))
    return patient_table(plan.cohort, [result]).set_index("")


@pytest.mark.parametrize(
    ("column", "validation"),
    [("cohort", "leave_one_site_out"), ("source", {"holdout": {"column": "Source", "test": "B"}})],
)
def test_patients_are_described_by_cohort_as_well_as_by_site(column, validation):
    table = describe(column, validation)
    counts = {"all patients": "12", "a": "6", "b": "6"}
    counts |= {f"{column} missing": "1", f"{column} A": "7", f"{column} B": "4"}
    assert table.loc["patients"].to_dict() == counts
    assert table[f"{column} B"]["age"] == "73 (71.5 to 74.5)"
    assert table[f"{column} B"]["stage: pT3"] == "3 (75%)"


def test_holding_out_a_site_adds_no_column():
    table = describe("source", {"holdout": {"column": "site", "test": "a"}})
    assert list(table) == ["all patients", "a", "b"]
