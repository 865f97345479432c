"""However a table is saved, it gives the clean file's cohort or a message that names the cause."""

import csv
import io
import pickle

import pandas as pd
import pytest

from workbench.data import assemble, tables
from workbench.data.read import read_cohort
from workbench.data.roles import propose_roles
from workbench.data.tables import Upload, read_table
from workbench.errors import InputError

COVARIATES = ["x", "arm"]


def text(table, **options):
    return table.to_csv(index=False, **options)


def workbook(table, **options):
    content = io.BytesIO()
    table.to_excel(content, index=False, **options)
    return Upload("cohort.xlsx", content.getvalue())


def stata(table):
    content = io.BytesIO()
    table.astype({"id": float, "arm": "category"}).to_stata(content, write_index=False)
    return Upload("cohort.dta", content.getvalue())


VARIANTS = {
    "clean": text,
    "semicolons and decimal commas": lambda t: text(t, sep=";", decimal=","),
    "semicolons and decimal points": lambda t: text(t, sep=";"),
    "quoted decimal commas": lambda t: text(t, decimal=","),
    "tabs": lambda t: text(t, sep="\t"),
    "byte-order mark": lambda t: "\ufeff" + text(t),
    "windows line ends": lambda t: text(t, lineterminator="\r\n"),
    "empty rows": lambda t: "\n" + text(t).replace("\n", "\n\n,,,,,,\n \n"),
    "title": lambda t: "Blood pressure, all sites\nExported today\n\n" + text(t),
    "title in a spreadsheet": lambda t: "Blood pressure,2024,,,,,\n,,,,,,\n" + text(t),
    "capitals": lambda t: text(t.rename(columns=str.upper)),
    "spaces": lambda t: text(t.rename(columns={"followup": "Follow up"})).replace(",", " , "),
    "all quoted": lambda t: text(t, quoting=csv.QUOTE_ALL),
    "notes over two lines": lambda t: text(t.assign(note='said "no",\nthen left')),
    "row names": lambda t: t.to_csv(),
    "columns reversed": lambda t: text(t[t.columns[::-1]]),
    "booleans": lambda t: text(t.assign(event=t["event"].map({0: "FALSE", 1: "TRUE"}))),
    "status as decimals": lambda t: text(t.astype({"event": float})),
    "xlsx": workbook,
    "xlsx from row 3": lambda t: workbook(t, startrow=2, startcol=1),
    "stata": stata,
    "indexed frame": lambda t: t.set_index("id"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_gives_the_clean_cohort(variant, table, assert_same):
    source = VARIANTS[variant](table)
    cohort = read_cohort(
        source.encode() if isinstance(source, str) else source, covariates=COVARIATES
    )
    assert_same(cohort, read_cohort(table, covariates=COVARIATES))
    assert cohort.marker.tolist() == table["marker"].tolist()


def test_a_path_keeps_every_digit(tmp_path, table):
    table["marker"] /= 3
    table.to_csv(tmp_path / "cohort.csv")
    assert read_cohort(tmp_path / "cohort.csv").marker.tolist() == table["marker"].tolist()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "no columns"),
        (b"id time marker\n1 0 5\n", "commas, semicolons or tabs"),
        (b"id,time,marker\n", "no rows"),
        ("id,time,märker\n1,0,5\n".encode("latin-1"), "UTF-8"),
        ("id,time,marker\n1,0,5\n".encode("utf-16"), "UTF-8"),
        (b"id,time,marker\n1,0,5\n1,1,6\n1,2", "Expected 3 columns, got 2"),
        (b'id,time,marker,note\n1,0,5,"tall\n1,1,6,\n2,0,7,\n', "quotation mark in row 1"),
        (Upload("a.xlsx", b"id,time"), "Excel workbook"),
        (workbook(pd.DataFrame({"Read me": []})), "first sheet .* holds no table"),
        (b"id,time,marker,followup,event\n1,43538,5,43900,1\n", "a spreadsheet's dates"),
        (Upload("a.dta", b"id,time"), "Stata file"),
        (Upload("a.sav", b"id,time"), "Save it as"),
        ("no-such-file.csv", "Cannot open"),
        (b"id,time,marker,marker,followup,event\n1,0,5,6,2,1\n", "several columns called"),
    ],
)
def test_unreadable_files_name_the_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        read_cohort(source)


@pytest.mark.parametrize(
    ("separator", "value", "decimal", "expected"),
    [
        (";", "1.234", "comma", 1234),
        (";", "1.234", "point", 1.234),
        (",", '"1,234"', "point", 1234),
    ],
)
def test_a_mark_that_may_group_thousands_is_asked_about(separator, value, decimal, expected):
    rows = [["id", "time", "marker", "followup", "event"], ["1", "0", value, "5", "1"]]
    content = "\n".join(map(separator.join, rows)).encode()
    with pytest.raises(InputError, match="decimals or thousands"):
        read_cohort(content)
    assert read_cohort(content, decimal=decimal).marker[0] == expected


def test_mixed_decimal_marks_are_refused():
    content = b"id;time;marker;followup;event\n1;0,5;1,25;5;1\n1;1,5;2.5;5;1\n"
    with pytest.raises(InputError, match=r"must hold numbers.*'2\.5'"):
        read_cohort(content)


@pytest.mark.parametrize("form", [pd.DataFrame, workbook])
@pytest.mark.parametrize("options", [{}, {"decimal": "comma"}])
def test_cells_that_are_numbers_are_not_read_by_the_decimal_comma_of_text(form, options):
    cells = {"time": ["0", "0,5"], "marker": [1.234, 2], "x": 3.125, "followup": 5, "event": 1}
    cohort = read_cohort(form(pd.DataFrame({"id": 1} | cells)), covariates="x", **options)
    assert (cohort.time.tolist(), cohort.marker.tolist()) == ([0, 0.5], [1.234, 2])
    assert cohort.subjects["x"].item() == 3.125


def one_subject(**cells):
    usual = {"id": "1", "time": ["0", "1"], "marker": "5", "followup": "400", "event": "1"}
    return pd.DataFrame(usual | cells)


def test_a_long_id_that_is_stored_as_a_float_keeps_its_spelling():
    assert read_cohort(one_subject(id=19470312345.0)).subjects.index.item() == "19470312345"


@pytest.mark.parametrize(("cell", "code"), [("-99.0", -99), ("-99", -99.0), (-99.0, "-99.0")])
def test_a_code_for_missing_matches_with_or_without_decimals(cell, code):
    assert read_cohort(one_subject(marker=[cell, 5.0]), missing=code).marker.tolist() == [5]


def test_the_century_of_a_short_year_does_not_depend_on_today():
    table = one_subject(time=["13/01/1974", "13/01/75"])
    assert read_cohort(table, baseline_date="first-visit").time.tolist() == [0, 365]


def test_digits_of_another_script_are_named():
    with pytest.raises(InputError, match=r"must hold numbers.*'５'"):
        read_cohort(one_subject(marker=["５", "6"]))


def test_delayed_entry_is_seen_through_a_decimal_comma():
    with pytest.raises(InputError, match="'entry' is above zero"):
        read_cohort(one_subject(entry="0,5"))


def test_a_note_offers_its_remedy_apart_also_in_another_process():
    note = pickle.loads(pickle.dumps(read_cohort(one_subject(time=[1, 1])).notes[0]))
    assert note == f"{note.message} Count them once: --drop-copies, or drop_copies=True in Python."
    assert [remedy.option for remedy in note.remedies] == ["drop_copies"]


def test_further_sheets_are_mentioned(table):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as writer:
        for sheet in ("visits", "other"):
            table.to_excel(writer, sheet_name=sheet)
    assert "first sheet" in read_cohort(Upload("a.xlsx", content.getvalue())).notes[0]


@pytest.mark.parametrize(
    ("module", "limit", "form"),
    [
        (tables, "MAX_UPLOAD_BYTES", lambda t: text(t).encode()),
        (tables, "MAX_ROWS", lambda t: text(t).encode()),
        (tables, "MAX_ROWS", lambda t: t),
        (tables, "MAX_UNPACKED_WORKBOOK_BYTES", workbook),
        (assemble, "MAX_SUBJECTS", lambda t: t),
    ],
)
def test_past_a_limit_the_refusal_gives_it(module, limit, form, table, monkeypatch):
    monkeypatch.setattr(module, limit, 17)
    with pytest.raises(InputError, match="the limit is 17"):
        read_cohort(form(table))


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(tables.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="the limit is 1,000,000,000 bytes"):
        read_cohort(tmp_path / "huge.csv")


def test_roles_are_proposed_by_name_and_by_variation(table):
    names = {
        "id": "patient",
        "time": "obstime",
        "marker": "pro",
        "followup": "Time",
        "event": "death",
    }
    decoy = table["time"].gt(0.3).astype(int)
    assert propose_roles(read_table(table.rename(columns=names).assign(event=decoy))) == names


def test_roles_are_proposed_across_two_tables(table):
    visits = read_table(table[["marker", "id", "time"]])
    subjects = read_table(table[["id", "followup", "event"]].drop_duplicates())
    assert all(role == column for role, column in propose_roles(visits, subjects).items())
