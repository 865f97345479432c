"""Lessons 7 to 9, as a student uses them."""

import re

from browser.driver import PATIENCE
from playwright.sync_api import expect

COMPILING = 5 * PATIENCE


def chances(app):
    return [int(percent) for percent in re.findall(r": (\d+)%", app.sentence.inner_text())]


def test_the_cox_model_comes_first_and_the_joint_model_follows(app):
    app.page.goto(f"{app.url}/time_dependent_cox")
    expect(app.sentence).to_contain_text("its whole interval is too low", timeout=PATIENCE)
    expect(app.sentence).to_contain_text("The joint model gives", timeout=COMPILING)
    cox, joint = map(float, re.findall(r"gives (\d\.\d+)", app.sentence.inner_text()))
    assert cox < 0.8 < joint < 1.3

    app.press("New sample")
    app.press("Cancel")
    expect(app.status).to_contain_text("Cancelled")


def test_a_patient_is_followed_and_given_new_readings(app):
    app.open("patient")
    with app.recomputing():
        app.press("Next visit")
    expect(app.sentence).to_contain_text("Patient 2, at year 4.9")
    before = chances(app)

    app.press("Set reading")
    expect(app.warnings).to_contain_text("number")
    app.page.get_by_label("Year", exact=True).fill("5")
    app.page.get_by_label("Reading", exact=True).fill("3")
    app.page.keyboard.press("Tab")
    with app.recomputing():
        app.press("Set reading")
    edited = chances(app)
    assert edited[0] < before[0]
    assert edited[1] == before[1]

    with app.recomputing():
        app.page.locator(".bk-events").nth(1).click(position={"x": 160, "y": 20})
    assert chances(app)[1] < before[1]
    shown = app.sentence.inner_text()
    app.page.reload()
    app.settle()
    expect(app.sentence).to_have_text(shown)

    app.choose("Patients", "Same mean, different variability")
    expect(app.page.get_by_text("The unsteady twin, visit 5 of 12")).to_be_visible()
    steady, unsteady = chances(app)
    assert steady > unsteady


def test_structures_are_shown_before_the_slow_ones_arrive(app):
    app.page.goto(f"{app.url}/association?patient=2")
    expect(app.sentence).to_contain_text(
        "Patient 2's chance of living from year 5 to 8", timeout=PATIENCE
    )
    expect(
        app.page.get_by_role("rowheader", name="Shared + variability", exact=True)
    ).to_be_visible(timeout=PATIENCE)
    _, deaths, auc, brier, null_brier = app.table()["Shared effects"]
    assert deaths == "28 / 202"
    assert float(auc) > 0.75
    assert float(brier) < float(null_brier)

    app.press("Where the models differ most")
    expect(app.sentence).not_to_contain_text("Patient 2's", timeout=PATIENCE)
