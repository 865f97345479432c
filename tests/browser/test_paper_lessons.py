"""Lessons 2 to 6, as a student uses them."""

import re

from browser.driver import PATIENCE
from playwright.sync_api import expect


def figure(cell):
    return float(re.search(r"−?[\d.]+", cell)[0].replace("−", "-"))


def open_tab(app, name):
    app.page.get_by_role("tab", name=name).click()


def wait_for(app, text):
    expect(app.page.get_by_text(text).first).to_be_visible(timeout=PATIENCE)


def test_the_ladder_shows_a_false_effect_from_shortened_histories(app):
    app.open("attenuation", subjects=2000)
    expect(app.sentence).to_contain_text("Noise moves that by −0.")
    open_tab(app, "Noise and reliability")
    wait_for(app, "Fewer visits, weaker effect")
    app.slide("Effect of variability", 0)
    open_tab(app, "In numbers")
    wait_for(app, "The ladder's rungs")
    rungs = {name.strip("+ "): figure(cells[0]) for name, cells in app.table().items()}
    assert len(rungs) == 7
    assert rungs["The event ends the visits"] < -0.1 < rungs["Noise"]


def test_estimators_follow_the_scenario_and_the_choice(app):
    app.open("estimators", subjects=500)
    assert app.table()["Residual SD"][2] == "28%"
    with app.recomputing():
        app.press("Scenario A")
    expect(app.sentence).to_contain_text("All patients have the same true SD")
    _, bias, published, *_ = app.table()["Residual SD"]
    assert published == "16%"
    assert 11 <= figure(bias) <= 21
    app.page.get_by_role("combobox", name="Estimator to look at").click()
    app.page.get_by_role("option", name="Sample SD").click()
    expect(app.sentence).to_contain_text(re.compile(r"Sample SD is on average [\d.]+% too large"))
    for tab, title in (("Bias and shrinkage", "Shrunken"), ("In a survival model", "Each measure")):
        open_tab(app, tab)
        wait_for(app, title)


def test_models_can_be_stepped_through_and_made_true(app, server_log):
    app.open("model_selection", subjects=150)
    wait_for(app, "exp(α₀ + γ₁ I + γ₂ S + γ₃ log V)")
    app.page.locator(".shown").get_by_role("button", name="II", exact=True).click()
    wait_for(app, "Model II. Adds each patient's own slope")
    with app.recomputing():
        app.page.locator(".truth").get_by_role("button", name="IV", exact=True).click()
    expect(app.sentence).to_contain_text("Model IV made the data")
    table = app.table()
    assert list(table) == ["I", "II", "III", "IV (true)", "V", "VI", "VII"]
    assert all(cell.endswith("decisive") for cell in table["I"][3:])
    open_tab(app, "How often is it found?")
    app.press("Repeat 40 times")
    wait_for(app, "of 40 cohorts")
    app.press("Cancel")
    wait_for(app, "Cancelled: incomplete")
    assert "reference already known" not in server_log.read_text()


def test_axis_text_grows_on_a_projector_in_pixels_that_bokeh_can_measure(new_app):
    app = new_app(viewport={"width": 1920, "height": 1080}).open("studies", subjects=150)
    app.page.locator(".bk-Figure:visible").first.wait_for()
    size = app.page.evaluate(
        """() => [...Bokeh.index.all_views()]
            .find(view => view.model.type == "LinearAxis" && view.el.isConnected)
            .visuals.axis_label_text.values().font_size"""
    )
    assert float(size.removesuffix("px")) > 18


def test_the_glaucoma_trial_is_labelled_and_refitted(app):
    app.open("glaucoma")
    wait_for(app, "Simulated participants, not the trial's data.")
    expect(app.sentence).to_contain_text(re.compile(r"fit, \d\.\d\d with 3 visits, now gives"))
    app.slide("Minimum of visits", 3)
    expect(app.sentence).to_contain_text("A minimum of 3 visits keeps")
    open_tab(app, "Who attended")
    wait_for(app, "participants by number of visits")
    assert app.table()["Total"][1::2] == ["1470", "148"]
    open_tab(app, "All estimates")
    wait_for(app, "Model VII and the separate analyses")
    joint, joint_published, separate, separate_published = app.table()["γ₃"]
    assert (joint_published, separate_published) == ("0.52 (0.23, 0.83)", "−0.16 (−0.35, 0.02)")
    assert figure(joint) > figure(separate)
    app.press("Fit Model V too")
    wait_for(app, "1.09 (0.10, 2.13)")
    open_tab(app, "Other priors")
    app.press("Try the paper's other priors")
    wait_for(app, "The same, ρ fixed at 1")


def test_a_study_fills_in_can_be_cancelled_and_is_hidden_when_stale(app):
    app.open("studies", subjects=150)
    app.press("Repeat 200 times")
    wait_for(app, "Over all cohorts so far")
    cohorts = app.page.locator(".table:visible tbody tr").first.locator("td").first
    expect(cohorts).not_to_have_text(cohorts.inner_text(), timeout=PATIENCE)
    app.press("Cancel")
    wait_for(app, "Cancelled: incomplete")
    table = app.table()
    assert list(table) == ["Oracle", "Two-step", "Joint"]
    assert 1 < int(table["Joint"][0]) < 200
    app.choose("The world", "A curved trend")
    expect(app.page.get_by_text("Over all cohorts so far")).to_be_hidden()
