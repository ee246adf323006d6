"""Who is who, what is a feature and what is the outcome: right by default, or a named stop."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

import glandwise
from studies import QUIET, feature_table, image_cohort, picture, problems, run_table, save, write

pytestmark = pytest.mark.usefixtures("here")
CLASSIFY = {"classification": {"classes": ["benign", "cancer"], "classifiers": "lda"}}
CHOSEN = ["signal", "shifted", *(f"noise{n}" for n in range(6))]


def features(table, *analyses, **cohort):
    return list(run_table(table, *analyses, cohort=cohort)["feature_descriptions"]["feature"])


def follow_up(**columns):
    rng, table = np.random.default_rng(0), feature_table().query("label == 'cancer'")
    return table.assign(months=rng.exponential(40, len(table)), **columns)


def survival(event, **more):
    return {"survival": {"time": "months", "event": event, "columns": "signal", **more}}


@pytest.mark.parametrize("header", ["Patient ID", "subject", "PatientID", "Fall"])
@pytest.mark.parametrize("numbered", [False, True])
def test_patients_under_another_header_stop_the_run(header, numbered):
    table = feature_table().rename(columns={"patient": header})
    if numbered:
        table[header] = pd.factorize(table[header])[0] + 1
    assert f"'{header}' may name patients" in problems(run_table, table, CLASSIFY)
    named = run_table(table, CLASSIFY, cohort={"columns": {"patient": header}})
    assert named["features"]["patient"].nunique() == 64
    none = run_table(table, CLASSIFY, cohort={"patient_ids": "none", "ignore": header}, out="out")
    assert none["features"]["patient"].nunique() == 128
    assert "patient" not in Path("out/methods.txt").read_text().split(".")[0]
    assert "Patients: not known" in Path("out/report.html").read_text("utf-8")


def test_a_manifest_with_patients_or_sites_under_other_headers_stops_too():
    manifest = image_cohort(8).assign(patient=list("aabbccdd"))
    manifest.rename(columns={"patient": "Subject", "site": "Hospital"}).to_csv("m.csv", index=False)
    message = problems(glandwise.validate, {"cohort": {"manifest": "m.csv"}, "analyses": CLASSIFY})
    assert "{patient: Subject}" in message and "{site: Hospital}" in message


def test_the_spec_says_whether_ids_at_several_sites_are_the_same_people():
    table = feature_table()
    table.loc[0, "patient"] = "b0"  # one person at two sites is no puzzle
    assert run_table(table, CLASSIFY)["features"]["patient"].nunique() == 64
    table["patient"] = table["patient"].str[1:]
    assert "patient_ids: per_site" in problems(run_table, table, CLASSIFY)
    clinical = table[["site", "patient"]].drop_duplicates()
    clinical.assign(psa=range(64)).to_csv("patients.csv", index=False)
    found = run_table(table, cohort={"patient_ids": "per_site", "clinical": "patients.csv"})
    assert found["features"]["patient"].nunique() == found["features"]["psa"].nunique() == 64
    assert run_table(table, cohort={"patient_ids": "global"})["features"]["patient"].nunique() == 16


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("x", np.arange(128) * 7 + 1000),
        ("x", np.random.default_rng(0).permutation(128)),
        ("x", np.repeat(np.random.default_rng(0).permutation(64), 2)),
        ("MRN", np.random.default_rng(0).integers(10**6, 10**7, 128)),
        ("x", np.arange(128) % 2 * 3 + 6),  # the label again
        ("FollowUp", np.random.default_rng(0).exponential(40, 128)),
        ("OS.time", np.random.default_rng(0).exponential(40, 128)),
        ("recurred", np.random.default_rng(0).integers(0, 2, 128)),
    ],
)
def test_a_counter_or_an_outcome_is_no_feature_until_the_spec_lists_it(header, values):
    table = feature_table().assign(**{header: values})
    assert f"the column '{header}' looks like" in problems(run_table, table, CLASSIFY)
    assert features(table, CLASSIFY, ignore=header) == CHOSEN
    assert features(table, features=["*", header]) == [*CHOSEN, header]
    named = {"classification": CLASSIFY["classification"] | {"feature_sets": {"a": "signal"}}}
    assert header not in run_table(table, named)["classification/selected"]["feature"].tolist()


@pytest.mark.parametrize("seed", range(5))
def test_whole_numbers_that_are_measured_are_features(seed):
    rng = np.random.default_rng(seed)
    counts = {"age_years": rng.integers(45, 80, 128), "number_of_cores": rng.poisson(14, 128)}
    counts |= {"volume": rng.normal(9e3, 900, 128).round(), "margin": rng.integers(0, 2, 128)}
    table = feature_table().drop(columns="patient").assign(**counts)
    assert features(table, CLASSIFY) == [*CHOSEN, *counts]


def test_one_analysis_never_changes_the_features_of_another():
    table = follow_up(gone=np.arange(64) % 3 == 0, label=["benign", "cancer"] * 32)
    table = table.astype({"gone": int}).rename(columns={"months": "t"})
    both = CLASSIFY, survival("gone", time="t")
    assert "gives the column 't' a role" in problems(run_table, table, *both)
    assert features(table, *both, ignore=["t", "gone"]) == CHOSEN


def test_only_family_columns_are_features_in_whatever_order():
    image_cohort(2).assign(psa=[4.5, 9.1]).to_csv("regions.csv", index=False)
    spec = {"cohort": {"manifest": "regions.csv"}, "features": ["cga", "size"]}
    table = glandwise.run(spec, **QUIET)["features"]
    dotted = list(table.filter(like=".").columns)
    assert features(table[sorted(table.columns)]) == sorted(dotted)
    assert features(table.assign(added=[1.5, 2.5])) == dotted
    assert features(table[["label", "psa", *dotted]]) == dotted


@pytest.mark.parametrize("sick", [1, 20])
def test_a_cell_that_reads_patient_is_no_header(sick):
    groups = ["control"] * 3 + ["patient"] * sick + ["control"] * 3
    table = pd.DataFrame({"group": groups, "x": np.sqrt(np.arange(len(groups)) + 0.5)})
    assert len(run_table(table)["features"]) == len(table)


def test_an_unknown_status_is_not_taken_for_no_event():
    table = follow_up(status=["Recurred", "Free", "Free", "Unknown"] * 16)
    event = {"column": "status", "is": "Recurred"}
    assert "holds free, unknown" in problems(run_table, table, survival(event))
    patients = run_table(table, survival(event | {"none": "Free"}))["survival/patients"]
    assert (patients["event"].count(), patients["event"].sum()) == (48, 16)
    table = table.replace({"status": {"Free": "Recurred"}})
    assert "holds unknown" in problems(run_table, table, survival(event))


@pytest.mark.parametrize("header", ["censorship", "Censored", "is_alive", "bcr_free"])
def test_a_column_named_for_the_absence_of_events_must_be_spelled_out(header):
    table = follow_up(**{header: [0, 0, 0, 1] * 16})
    assert "may mean no event" in problems(run_table, table, survival(header))
    patients = run_table(table, survival({"column": header, "is": 0}))["survival/patients"]
    assert patients["event"].sum() == 48


@pytest.mark.parametrize("lacking", [0, 1])
def test_times_that_are_missing_by_outcome_are_named(lacking):
    table = follow_up(recurred=[0, 1] * 32)
    table.loc[table["recurred"] == lacking, "months"] = np.nan
    assert f"missing for {lacking:.0%} of the rows with an event" in problems(
        run_table, table, survival("recurred")
    )


@pytest.mark.parametrize(
    ("cell", "column", "message"),
    [
        ("#REF!", 2, "#REF!' is a spreadsheet"),
        ("=1+2", 2, "without a stored value"),
        ("#REF!", 0, "#REF!"),
    ],
)
@pytest.mark.parametrize("rows", [slice(1, 2), slice(1, None)])
def test_errors_and_uncomputed_formulas_in_a_workbook_are_named(cell, column, message, rows):
    book, cells = openpyxl.Workbook(), [["patient", "a", "b"], ["p", 1.5, 2.5], ["q", 3.5, 1.5]]
    for row in cells[rows]:
        row[column] = cell
    for row in cells:
        book.active.append(row)
    book.save("t.xlsx")
    found = problems(glandwise.validate, {"cohort": {"table": "t.xlsx"}})
    assert message in found and "line 2" in found


def test_data_on_a_later_sheet_says_how_to_name_it():
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"Read me": ["Exported today"]}).to_excel(
            book, sheet_name="Notes", index=False
        )
        feature_table().to_excel(book, sheet_name="Data", index=False)
    assert "`sheet: Data`" in problems(glandwise.validate, {"cohort": {"table": "t.xlsx"}})


def test_where_takes_ranges():
    table = feature_table()
    where = {"signal": {"above": -1, "at_most": 2}, "site": ["a", "b", "c"]}
    results = run_table(
        table, {"classification": CLASSIFY["classification"] | {"where": where}}, out="o"
    )
    expected = table.query("-1 < signal <= 2 and site != 'd'")["id"]
    assert set(results["classification/predictions"]["region"]) == set(expected)
    assert "signal at most 2 and above -1" in Path("o/methods.txt").read_text()
    assert "signal" in results["feature_descriptions"]["feature"].tolist()


@pytest.mark.parametrize("copy", ["b.tif", "b.jpg", "turned.png", "small.png"])
def test_one_picture_under_two_patients_makes_them_one(copy):
    image = Image.fromarray(picture(0))
    forms = {"turned.png": image.rotate(90), "small.png": image.resize((200, 200), Image.LANCZOS)}
    forms.get(copy, image).save(copy), save("a.png", picture(0)), save("c.png", picture(1))
    write("m.csv", f"image,patient,mpp\na.png,P1,2\n{copy},P2,2\nc.png,P3,2\n")
    results = glandwise.run({"cohort": {"manifest": "m.csv"}, "features": "size"}, **QUIET)
    assert sorted(results["features"]["patient"]) == ["P1", "P1", "P3"]
    assert any(f"a.png = {copy}." in note for note in results.notes)
