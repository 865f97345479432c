import csv
import re
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from browser.driver import PATIENCE
from playwright.sync_api import expect

import workbench as wb
from workbench.data.tables import MAX_UPLOAD_BYTES

MARKUP = "<img src=x onerror=window.ran=1></script><script>window.ran=1</script>"
MARKER = f"$$sbp$$ {MARKUP}"
COVARIATE = '=SUM(A1) """ ![a](b) {{ 7*7 }} <b id=bold>arm</b>'


@pytest.fixture
def awkward_file(tmp_path):
    table = wb.simulate("lesson", seed=4, log_variance_variance=1.0).cohort.to_frame()
    table[COVARIATE] = (table.pop("x") > 0).map({True: "=1+1", False: f"@{MARKUP}"})
    table["id"] = "=HYPERLINK(" + table["id"] + f")'\\{MARKUP}"
    table = pd.concat([table.assign(test=MARKUP), table.head(9).assign(test="other")])
    path = tmp_path / "<i id=italic>secret.csv"
    table.rename(columns={"marker": MARKER}).to_csv(path, index=False)
    return path


def upload(app, part, path):
    with app.recomputing():
        app.page.locator(f".upload-{part} input[type=file]").set_input_files(path)


def tick(app, label, option):
    """Add an item to a list that takes several."""
    with app.recomputing():
        app.page.get_by_role("combobox", name=label).first.click()
        app.page.get_by_role("option", name=option).click()
    app.page.keyboard.press("Escape")


def analyse(app):
    app.press("Confirm the columns")
    expect(app.sentence).to_contain_text("In the joint model", timeout=PATIENCE)


def open_tab(app, name):
    app.page.get_by_role("tab", name=name).click()


def assert_only_text(page):
    assert page.evaluate("window.ran") is None
    assert page.locator("img[src=x], img[src=b], #bold, #italic").count() == 0


def test_awkward_names_stay_text_everywhere(new_app, awkward_file, tmp_path, server_log):
    app = new_app().open("own_cohort")
    upload(app, "visits", awkward_file)
    with app.recomputing():
        app.press("Use only '<img src=x")
    tick(app, "Covariates", COVARIATE)
    expect(app.sentence).to_contain_text("300 subjects")
    expect(app.sentence).to_contain_text(MARKER)
    analyse(app)
    shown = app.table()["Joint model"][0].split()[0]
    for name in ("Model checks", "Parameters"):
        open_tab(app, name)
    expect(app.page.get_by_role("rowheader", name=f"α[{COVARIATE}")).to_be_visible()
    open_tab(app, "Export")
    with app.page.expect_download() as download:
        app.press("Download the report")
    assert_only_text(app.page)
    assert "?" not in app.page.url
    assert "secret" not in server_log.read_text()
    expect(new_app().open("own_cohort").sentence).to_contain_text("312 subjects")

    folder = tmp_path / "report"
    zipfile.ZipFile(download.value.path()).extractall(folder)
    cells = [
        cell
        for path in folder.glob("tables/*.csv")
        for row in csv.reader(path.read_text().splitlines())
        for cell in row
    ]
    assert any(cell.startswith("'=HYPERLINK(") for cell in cells)
    assert not any(re.match(r"[=+@]|-(?!\d)", cell) for cell in cells)

    for arguments in ([], [awkward_file]):
        command = [sys.executable, folder / "reproduce.py", *arguments]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert lines.partition("\nJoint model")[2].split()[0] == shown

    app.page.goto((folder / "report.html").as_uri())
    expect(app.page.locator("h1")).to_contain_text(MARKER)
    expect(app.page.locator("figure:has(svg text)")).to_have_count(7)
    assert_only_text(app.page)


def test_faults_are_listed_at_once_and_mended_on_the_page(app):
    app.open("own_cohort").choose("Data", "Example: untidy (simulated)")
    expect(app.warnings).to_have_count(4)
    expect(app.page.get_by_role("button", name="Confirm the columns")).to_be_hidden()
    for remedy in ("Leave them out", "Leave these visits out", "Keep only readings"):
        with app.recomputing():
            app.press(remedy)
    tick(app, "Event is", "stroke")
    assert app.table()["Analysed"][0] == "598"
    analyse(app)
    assert len(app.table()) == 9

    open_tab(app, "Simulation")
    app.press("Simulate my cohort")
    expect(app.page.get_by_text("of simulated cohorts, the joint")).to_be_visible(timeout=PATIENCE)
    with app.recomputing():
        app.page.get_by_text("Logarithm of the marker").click()
    expect(app.sentence).to_contain_text("log SBP")
    expect(app.page.get_by_role("tab", name="Simulation")).to_be_hidden()


def test_two_tables_are_joined_and_an_oversized_one_is_refused(app, tmp_path):
    cohort = wb.simulate("lesson", seed=1, subjects=50).cohort
    pd.concat([cohort.visits, cohort.visits.head(1)]).to_csv(tmp_path / "visits.csv", index=False)
    cohort.subjects.to_excel(tmp_path / "subjects.xlsx")
    (tmp_path / "huge.csv").write_bytes(bytes(MAX_UPLOAD_BYTES + 1))
    app.open("own_cohort")
    expect(app.page.get_by_text("that is not your own")).to_be_visible()
    upload(app, "visits", tmp_path / "visits.csv")
    expect(app.warnings).to_contain_text("second table")
    upload(app, "subjects", tmp_path / "subjects.xlsx")
    expect(app.page.get_by_text("Copied rows")).not_to_contain_text("--drop-copies")
    with app.recomputing():
        app.press("Count them once")
    expect(app.sentence).to_contain_text(f"50 subjects, {len(cohort.visits)} readings")
    upload(app, "visits", tmp_path / "huge.csv")
    expect(app.page.get_by_text("the limit is 25 MB")).to_be_visible()
    expect(app.sentence).to_be_hidden()
    app.faults[:] = [fault for fault in app.faults if not fault.startswith("Upload error")]
