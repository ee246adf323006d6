from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import glandwise
from glandwise.cohort.table_reading import read_table
from glandwise.spec.model import TableFile
from studies import DATA, QUIET, feature_table, needs_data, problems, run_table, write

pytestmark = pytest.mark.usefixtures("here")
CLEAN = "patient,site,label,psa\n007,NA,0,1.5\n7,Köln,1,\n8,NA,1,1200.25\n"


def read(text, **settings):
    return read_table(Path(write("t.csv", text)), TableFile(**settings))


def workbook(rows, name="t.xlsx"):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(name)
    return Path(name)


AS_SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "quoted thousands": CLEAN.replace("1200.25", '"1,200.25"'),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "title": "Cohort, second batch\n\n" + CLEAN,
    "padded title": "Cohort,,,\n" + CLEAN,
    "headers": CLEAN.replace("patient,site", " Patient , SITE "),
    "spaces": CLEAN.replace(",", " , "),
    "separator at line ends": CLEAN.replace("\n", ",\n"),
    "not available": CLEAN.replace("1,\n", "1,[Not Available]\n"),
    "NA": CLEAN.replace("1,\n", "1,NA\n"),
}


def assert_clean(table):
    assert list(table.columns) == ["patient", "site", "label", "psa"]
    assert table.columns["patient"] == ["007", "7", "8"]
    assert table.columns["site"] == ["NA", "Köln", "NA"]
    assert table.columns["label"] == ["0", "1", "1"]
    np.testing.assert_array_equal(table.numbers("psa"), [1.5, np.nan, 1200.25])


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(form):
    assert_clean(read(AS_SAVED[form]))


def test_a_workbook_reads_like_a_clean_table():
    rows = [
        ["Cohort"],
        [],
        ["Patient", "site", "label", "psa"],
        ["007", "NA", 0, 1.5],
        [7, "Köln", 1],
    ]
    table = read_table(workbook([*rows, [], [8, "NA ", 1.0, 1200.25]]), TableFile())
    assert_clean(table)
    assert table.lines == [4, 5, 7]
    assert "Did you mean 'Sheet'" in problems(read_table, Path("t.xlsx"), TableFile(sheet="Sheet1"))


def test_a_cell_that_is_merged_downwards_holds_for_each_of_its_rows():
    book = openpyxl.load_workbook(workbook([["Cohort"], ["patient", "label"], [1, "a"], [2], [3]]))
    book.active.merge_cells("A1:B1"), book.active.merge_cells("B3:B4"), book.save("t.xlsx")
    assert read_table(Path("t.xlsx"), TableFile()).columns["label"] == ["a", "a", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "9,a,1,2,5\n", "line 5 has 5"),
        (CLEAN + "9,a,1\n", "line 5 has 3"),
        (CLEAN + "9,a,b,1,\n", "line 5 has 5"),
        (CLEAN.replace("Köln", '"Köln'), "line 3: a quote is not closed"),
        (CLEAN.replace("label", "Site"), "the header 'site' is repeated"),
        (CLEAN + CLEAN, "line 5: the header is repeated"),
        ("patient,site\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_a_broken_table_is_refused_with_its_line(text, message):
    assert message in problems(read, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_named(encoding):
    Path("t.csv").write_bytes(CLEAN.encode(encoding))
    assert "not UTF-8" in problems(read_table, Path("t.csv"), TableFile())


@pytest.mark.parametrize("cell", ["<0.1", "inf", "1_000", "1e999", "12 ng"])
def test_text_in_a_numeric_column_is_an_error_with_row_and_column(cell):
    write("t.csv", f"patient,a,b\n1,2,3\n2,{cell},4\n3,4,5\n")
    message = problems(glandwise.validate, {"cohort": {"table": "t.csv"}})
    assert f"t.csv, line 3, column 'a': '{cell}'" in message


def test_an_ambiguous_number_is_not_guessed():
    assert "could be 1234 or 1.234" in problems(read('a,b\n"1,234",2.5\n').numbers, "a")
    assert "could be 1234 or 1,234" in problems(read("a;b\n1.234;2,5\n").numbers, "a")
    assert read("a;b\n1,234;2,5\n").numbers("a") == [1.234]
    assert read("a;b\n1.234;2.5\n").numbers("a") == [1.234]
    assert read('a,gleason,c\n1.234,"3,4",2.5\n').numbers("a") == [1.234]


def test_labels_and_sites_match_in_any_case():
    table = feature_table()
    clean = run_table(table, {"stability": {"reference": "benign"}})
    table.loc[::5, "label"] = " " + table["label"].str.upper()
    table.loc[::7, "site"] = table["site"].str.upper()
    messy = run_table(table, {"stability": {"reference": "Benign"}})
    for name in ("features", "stability/scores"):
        pd.testing.assert_frame_equal(messy[name], clean[name])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\na,1\nb,2\na,3\n", "lines 2, 4: id 'a' is repeated"),
        ("patient,x\na,1\nb,2\na,1\n", "lines 2, 4: the row of 'a' is repeated"),
        ("patient,x\na,1\n,2\n", "line 3: `patient` is empty"),
        ("patient,x\np1,1\nP1,2\n", "is patient 'P1' the 'p1' of line 2?"),
        ("patient,x\na,b\n", "no numeric column"),
    ],
)
def test_rows_that_cannot_be_told_apart_are_refused(text, message):
    assert message in problems(glandwise.validate, {"cohort": {"table": write("t.csv", text)}})


def test_columns_with_a_role_are_no_features():
    table = feature_table().rename(columns={"site": "Hospital"}).assign(age=1.5, batch=2, note="x")
    table["sick"] = (table["label"] == "cancer").astype(int)
    cohort = {"columns": {"site": "hospital"}, "ignore": ["ag?"], "families": {"noise": "noise*"}}
    analysis = {"discriminability": {"target": "sick", "classes": [0, 1], "where": {"batch": 2}}}
    scores = run_table(table, analysis, cohort=cohort)["discriminability/scores"]
    assert scores["feature"].tolist() == ["signal", "shifted", *(f"noise{n}" for n in range(6))]
    assert scores["family"].tolist() == ["other"] * 2 + ["noise"] * 6
    assert scores["sites"].eq(4).all()


def joined(clinical, *analyses):
    write("t.csv", "patient,site,x\n001,a,1\n002,a,2\n003,a,3\n004,a,4\n005,a,5\n")
    source = {"file": write("c.csv", clinical), "columns": {"patient": "MRN"}}
    return glandwise.run(
        {"cohort": {"table": "t.csv", "clinical": source}, "analyses": analyses}, **QUIET
    )


def test_a_clinical_table_is_joined_by_patient_and_strays_are_reported():
    results = joined("MRN,psa\n003,30\n001,10\n2,20\n")
    assert results["features"]["psa"].tolist() == ["10", "", "30", "", ""]
    assert results["feature_descriptions"]["feature"].tolist() == ["x"]
    notes = " ".join(results.notes)
    assert "without a row in c.csv: 002, 004, 005. Some differ only in leading zeros" in notes
    assert "in c.csv without a region: 2." in notes


@pytest.mark.parametrize(
    ("clinical", "message"),
    [
        ("MRN,psa\n001,1\n002,2\n001,3\n", "lines 2, 4: patient '001' is repeated"),
        ("MRN,psa\n1,1\n", "shares no patient"),
        ("MRN,site\n001,b\n", "line 2: site is 'b', but the cohort has 'a'"),
        ("ID,psa\n001,1\n", "has no column 'MRN'"),
    ],
)
def test_a_doubtful_join_is_refused(clinical, message):
    assert message in problems(joined, clinical)


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("Yes", "no"), ("TRUE", "FALSE"), ("2", "1")])
def test_events_at_a_horizon(yes, no):
    clinical = (
        f"MRN,status,months\n001,{no},80\n002,{yes},70\n003,{yes},20\n004,{no},30\n005,{yes},60\n"
    )

    def run(event):
        target = {"event": event, "time": "months", "horizon": 60}
        return joined(
            clinical, {"discriminability": {"target": target, "classes": [0, 1], "folds": 2}}
        )

    if yes == "2":
        assert "event: {column: status, is: VALUE}" in problems(run, "status")
    results = run({"column": "status", "is": 2} if yes == "2" else "status")
    assert results["discriminability/scores"]["auc"].tolist() == [1]
    assert "1 censored before the horizon" in " ".join(results.notes)


@needs_data
def test_real_tables_are_read_or_refused_for_their_reason():
    def real(name):
        return read_table(DATA / "tables" / name, TableFile())

    for name in ("abide.csv", "taylor2010.csv"):
        table, expected = (
            real(name),
            pd.read_csv(DATA / "tables" / name),
        )
        numeric = [column for column in table.columns if table.is_numeric(column)]
        assert numeric == list(expected.select_dtypes("number"))
        np.testing.assert_array_equal(
            np.column_stack([table.numbers(c) for c in numeric]), expected[numeric]
        )
    assert problems(real, "taylor2010_as_published.csv").count("has 38") == 2
    tcga = real("tcga_prad_as_published.tsv")
    assert (len(tcga), tcga.numbers("gleason_score")[0]) == (500, 6)
    assert "further header rows, and skipped: line 2, 3" in tcga.notes[0]
