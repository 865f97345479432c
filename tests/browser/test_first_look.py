import pytest
from playwright.sync_api import expect

from workbench.lessons.first_look import FirstLook
from workbench.lessons.framework import number

EFFECT, SPREAD, DROPOUT = "Effect of variability", "Spread of variability", "Dropout strength"


def assert_shows(app, **settings):
    """The page's table is the one that the same settings give in Python."""
    expected = FirstLook(**settings).result.table
    for name, (estimate, doubling, _, left_out, slope) in app.table().items():
        row = expected.loc[name.lower()]
        assert estimate.startswith(number(row["estimate"]))
        assert (doubling, slope) == (number(row["per_doubling"]), number(row["slope"]))
        assert name == "Truth" or left_out == f"{row['left_out']:.0%}"
    assert len(app.table()) == 4


def test_each_control_changes_what_is_shown_and_the_link_reproduces_it(app, new_app):
    app.open("first_look")
    assert_shows(app)
    settings = {}
    for label, name, value in [
        (EFFECT, "log_variance_association", 1.0),
        (SPREAD, "log_variance_variance", 1.2),
        (DROPOUT, "dropout", 0.3),
    ]:
        app.slide(label, value)
        settings[name] = value
        assert_shows(app, **settings)
    with app.recomputing():
        app.page.get_by_label("Visits continue after the event").click()
    assert_shows(app, **settings, visits_continue=True)
    before = app.table()
    with app.recomputing():
        app.press("New sample")
    assert app.table()["Oracle"] != before["Oracle"]

    app.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    app.press("Copy link")
    expect(app.page.get_by_role("button", name="Copied")).to_be_visible()
    other = new_app()
    other.page.goto(app.page.evaluate("navigator.clipboard.readText()"))
    other.settle()
    assert other.table() == app.table()
    expect(other.slider(SPREAD)).to_have_value("1.2")


def test_a_held_slider_greys_the_result_and_the_last_of_many_keys_wins(app):
    app.open("first_look")
    app.drag(EFFECT, -1)
    expect(app.status).to_have_text("Release to update")
    app.page.mouse.up()
    for _ in range(4):
        app.slider(EFFECT).press("ArrowRight")
    app.page.get_by_text("The true γ₃ is −0.80").wait_for()
    app.settle()
    assert_shows(app, log_variance_association=-0.8)


def test_extremes_and_bad_links_are_explained(app):
    app.open("first_look", log_variance_variance=0, dropout=7)
    expect(app.warnings.first).to_contain_text("“dropout” cannot be used")
    expect(app.sentence).to_contain_text("not identified")
    assert app.table()["Joint"][:3] == ["not identified", "", ""]
    app.press("More settings")
    app.choose("Scheduled visits", "2")
    expect(app.warnings.first).to_contain_text("Fewer than 3 readings")


def test_the_guess_is_answered_and_diagnostics_are_one_click_away(app):
    app.open("first_look")
    app.press("about right")
    app.page.get_by_text("The answer: smaller than it is").wait_for()
    app.page.get_by_role("tab", name="Diagnostics").click()
    app.page.get_by_text("Draws of γ₃").wait_for()
    assert all(float(rhat) <= 1.01 for *_, rhat, ess in app.table().values())
    app.page.get_by_role("tab", name="Result").click()
    app.slide(EFFECT, 0)
    assert_shows(app, log_variance_association=0)


@pytest.mark.parametrize(("width", "height"), [(1366, 768), (1920, 1080)])
def test_the_whole_result_fits_the_screen(new_app, width, height):
    page = new_app(viewport={"width": width, "height": height}).open("first_look").page
    figures = page.locator(".bk-Figure")
    expect(figures).to_have_count(4)
    for item in [*figures.all(), page.get_by_role("button", name="More settings")]:
        expect(item).to_be_in_viewport(ratio=0.99)
