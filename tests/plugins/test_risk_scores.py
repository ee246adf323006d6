import numpy as np
import pandas as pd
import pytest

from studies import DATA, needs_data, problems, run_table

pytestmark = pytest.mark.usefixtures("here")

COLUMNS = ["age", "psa", "gleason_primary", "gleason_secondary", "capsule", "margin", "svi", "lni"]
MEN = [
    (55, 4, 3, 3, "none", 0, 0, 0),
    (62, 7.5, 3, 4, "invaded", 0, 0, 0),
    (66, 12, 4, 3, "focal", 1, 0, 0),
    (70, 25, 4, 5, "established", 1, 1, 1),
]
FREE_OF_RECURRENCE = {
    "kattan": [0.983806, 0.861379, 0.283092, 0.0],
    "stephenson": [0.974303, 0.944208, 0.591754, 0.011416],
    "mskcc": [0.971207, 0.894261, 0.305164, 0.028077],
}
BIOPSY = {
    "biopsy_gleason_primary": 3,
    "biopsy_gleason_secondary": 3,
    "clinical_stage": "T1c",
    "positive_cores_percent": 10,
}


def men(**changes):
    table = pd.DataFrame(MEN, columns=COLUMNS)
    return table.assign(patient=list("abcd"), months=[4, 3, 2, 1], recurred=1, **changes)


def run(table, *scores, **options):
    survival = {"time": "months", "event": "recurred", "risk_scores": list(scores)}
    return run_table(table, {"survival": survival}, **options)


def risks(table, score, **options):
    found = run(table, score, **options)["survival/risks"].set_index("patient")
    return found["risk"].reindex(list("abcd")).to_numpy(float)


@pytest.mark.parametrize("name", FREE_OF_RECURRENCE)
def test_nomograms_give_the_worked_values(name):
    assert 1 - risks(men(), name) == pytest.approx(FREE_OF_RECURRENCE[name], abs=5e-7)


def test_capra_s_gives_the_worked_points_and_its_groups():
    found = run(men(), "capra_s")["survival/risks"]
    assert list(found["risk"]) == [0, 2, 7, 12]
    assert list(found["group"]) == ["low", "low", "high", "high"]
    edges = run(men(psa=[6, 10.1, 6.1, 20], margin=0, svi=[0, 0, 1, 0], lni=0), "capra_s")
    assert list(edges["survival/risks"]["risk"]) == [0, 3, 6, 6]
    assert list(edges["survival/risks"]["group"]) == ["low", "intermediate", "high", "high"]


@pytest.mark.parametrize(
    ("changes", "points"),
    [
        ({"psa": [6, 10, 20, 30]}, [0, 1, 2, 3]),
        ({"psa": [6.1, 10.1, 20.1, 30.1]}, [1, 2, 3, 4]),
        ({"age": [49.9, 50, 40, 80]}, [0, 1, 0, 1]),
        ({"positive_cores_percent": [33.3, 34, 0, 100]}, [0, 1, 0, 1]),
        ({"clinical_stage": ["cT2c", "T3A", "t3b", "TX"]}, [0, 1, 1, np.nan]),
        (
            {"biopsy_gleason_primary": [3, 4, 5, 2], "biopsy_gleason_secondary": [4, 3, 5, None]},
            [1, 3, 3, np.nan],
        ),
    ],
)
def test_capra_points_at_each_edge(changes, points):
    table = men(**BIOPSY | {"psa": 4, "age": 45} | changes)
    np.testing.assert_array_equal(risks(table, "capra"), points)


@pytest.mark.parametrize("name", [*FREE_OF_RECURRENCE, "capra_s"])
def test_each_missing_input_gives_a_missing_score(name):
    for column in COLUMNS if name == "mskcc" else COLUMNS[1:]:
        table = men()
        table[column] = table[column].where(table["patient"] != "b")
        results = run(table, name)
        assert list(results["survival/risks"]["patient"]) == ["a", "c", "d"]
        assert f"No score for 1 patient. Missing: `{column}` for 1." in " ".join(results.notes)


def test_unexamined_nodes_count_as_negative_on_request():
    score = {"kattan": {"unexamined_nodes": "negative"}}
    assert list(risks(men(lni=[None, None, 0, 1]), score)) == list(risks(men(), "kattan"))


@pytest.mark.parametrize(("name", "limit"), [("kattan", 100), ("mskcc", 75)])
def test_a_psa_out_of_range_is_held_at_the_limit_and_reported(name, limit):
    results = run(men(psa=[500, 5, 5, 5]), name)
    assert results["survival/risks"]["risk"][0] == risks(men(psa=limit), name)[0]
    assert f"scored as {limit} for 1 patient: a." in " ".join(results.notes)


def test_kattan_has_no_score_at_a_psa_of_zero():
    assert list(np.isnan(risks(men(psa=[0, 5, 5, 5]), "kattan"))) == [True, False, False, False]


def test_stephenson_reads_the_year_and_radiotherapy():
    table = men(year=[2003, 2015, 1993, 2003], adjuvant_radiotherapy=["no", "no", "no", "yes"])
    ratio = np.log1p(-risks(table, "stephenson")) / np.log1p(-risks(men(), "stephenson"))
    assert np.log(ratio) == pytest.approx([0, 0, 0.56105833, -1.4998377], abs=1e-9)


def test_a_score_that_nobody_has_does_not_stop_the_others():
    table = men(**BIOPSY, ece=[0, 0, 1, 1]).drop(columns=["capsule", "positive_cores_percent"])
    results = run(table, "kattan", "capra", "capra_s")
    assert list(results["survival/summary"]["n"]) == [0, 0, 4]
    assert list(results["survival/risks"]["risk"]) == [0, 2, 7, 12]
    notes = " ".join(results.notes)
    assert "no column 'positive_cores_percent'" in notes and "four levels of `capsule`" in notes


def test_absent_columns_are_named_at_once_with_the_mapping_that_fixes_them():
    table = men().rename(columns={"psa": "PreopPSA", "svi": "SV"})
    message = problems(run, table, "capra_s")
    assert "`columns: {psa: HEADER}`" in message and "`columns: {svi: HEADER}`" in message
    mapped = {"columns": {"psa": "PreopPSA", "svi": "SV"}}
    assert list(risks(table, "capra_s", cohort=mapped)) == [0, 2, 7, 12]


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [
        ("kattan", "gleason_primary", 7),
        ("kattan", "capsule", "yes"),
        ("capra_s", "psa", -1),
        ("capra_s", "margin", 2),
        ("mskcc", "age", -21000),
        ("stephenson", "year", 98),
        ("capra", "clinical_stage", "pT3a"),
        ("capra", "positive_cores_percent", 0.5),
    ],
)
def test_an_impossible_value_is_refused(name, column, value):
    assert f"'{column}'" in problems(run, men(**BIOPSY | {column: value}), name)


@needs_data
def test_the_nomograms_order_taylors_patients():
    table = pd.read_csv(DATA / "tables" / "taylor2010.csv")
    scores = ({name: {"unexamined_nodes": "negative"}} for name in ("kattan", "stephenson"))
    summary = run(table, *scores)["survival/summary"]
    assert list(summary["n"]) == [178, 178]
    assert list(summary["c_index"]) == pytest.approx([0.79, 0.83], abs=0.01)
