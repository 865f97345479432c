import sys
from pathlib import Path

from browser.driver import App, running_server
from playwright.sync_api import expect

from workbench.lessons.catalogue import LESSONS

APPS = sorted(str(path) for path in (Path(__file__).parents[2] / "apps").glob("*.py"))


def test_the_keyboard_leads_from_the_home_page_into_the_first_lesson(app):
    page = app.page
    page.goto(app.url)
    expect(page.locator(".cards strong")).to_have_text([entry.title for entry in LESSONS.values()])
    expect(page.locator(".glossary")).to_contain_text("log hazard ratio per unit of log variance")
    for key in ("Tab", "Enter", "Tab", "Enter"):  # Skip the navigation, then start.
        page.keyboard.press(key)
    app.settle()
    expect(page).to_have_title("A first look · Joint model workbench")


def test_going_back_leaves_no_address_that_disagrees_with_the_screen(app):
    app.page.goto(app.url)
    app.open("first_look")
    app.slide("Effect of variability", 1)
    app.page.go_back()
    expect(app.page.locator(".hero")).to_be_visible()


def test_a_slider_that_a_button_moved_can_be_put_back(app):
    app.open("estimators")
    before = app.sentence.inner_text()
    with app.recomputing():
        app.press("Scenario B")
    app.slide("Dropout strength", 0.15)
    expect(app.sentence).to_have_text(before)


def test_panel_serve_offers_the_same_pages_and_a_lost_server_is_announced(browser, tmp_path):
    log = tmp_path / "log.txt"
    command = [sys.executable, "-m", "panel", "serve", *APPS, "--address", "127.0.0.1"]
    with running_server(log, command) as server:
        app = App(browser, server.url.replace("127.0.0.1", "localhost"))
        app.page.goto(f"{app.url}/home")
        app.page.get_by_role("link", name="Start with lesson 1").click()
        app.settle()
        app.slide("Effect of variability", 1)
        expect(app.sentence).to_contain_text("The true γ₃ is 1.00")
        assert not app.faults
    expect(app.page.locator("#disconnected")).to_be_visible()
    app.close()
    assert "Traceback" not in log.read_text()
