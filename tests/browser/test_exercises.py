import json
import os
import subprocess
import sys
from pathlib import Path

from browser.driver import SERVE, App, running_server
from playwright.sync_api import expect

from workbench.exercises.course import load_course
from workbench.exercises.progress import Record

COURSE = Path(__file__).parents[1] / "exercises" / "course.toml"
ADA = "Ada <b>L</b>"


def given(student, exercise):
    return load_course().exercises[exercise].pose(Record(student).seed).given


def scroll_to_exercises(page):
    page.locator("footer").scroll_into_view_if_needed()
    expect(page.get_by_role("heading", name="Exercises")).to_be_visible()


def start(page, student):
    page.get_by_label("Name or student number").fill(student)
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.get_by_text(f"{student}: 0 of")).to_be_visible()


def answer(page, exercise, text):
    card = page.locator(f".exercise-{exercise}")
    card.get_by_label("Your answer").fill(str(text))
    card.get_by_label("Your answer").press("Enter")
    return card.locator(".feedback")


def restore(page, content):
    file = {"name": "p.json", "mimeType": "application/json", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)


def test_progress_survives_a_reload_travels_in_a_file_and_stays_with_its_student(new_app):
    app = new_app().open("first_look")
    page, gamma3 = app.page, given(ADA, "doubling")["gamma3"]
    scroll_to_exercises(page)
    start(page, ADA)
    expect(answer(page, "doubling", "1,5")).to_contain_text("Type one number")
    expect(answer(page, "doubling", 2**gamma3)).to_contain_text("That doubles the variance")
    expect(answer(page, "doubling", round(4**gamma3, 2))).to_contain_text("Correct.")
    app.open("first_look")
    scroll_to_exercises(page)
    expect(page.get_by_text(f"{ADA}: 1 of 5 solved")).to_be_visible()
    with page.expect_download() as download:
        app.press("Download my progress")
    content = download.value.path().read_bytes()
    assert len(json.loads(content)["attempts"]) == 2

    other = new_app().open("first_look").page
    scroll_to_exercises(other)
    start(other, "Bo")
    restore(other, b"id,time\n1,2")
    expect(other.get_by_text("This is not a progress file")).to_be_visible()
    restore(other, content)
    expect(other.get_by_text(f"{ADA}: 1 of 5 solved")).to_be_visible()
    other.get_by_role("button", name="Not you?").click()
    expect(other.locator(".exercise-doubling")).to_have_count(0)
    other.get_by_label("Name or student number").fill(ADA.upper())
    other.get_by_role("button", name="Start", exact=True).click()
    expect(other.get_by_text("1 of 5 solved")).to_be_visible()


def test_two_tabs_keep_each_others_answers_and_an_exercise_sets_the_lesson_up(app):
    first = app.open("first_look").page
    scroll_to_exercises(first)
    start(first, "Cy")
    app.page = second = first.context.new_page()
    app.open("first_look")
    scroll_to_exercises(second)
    unsteady = given("Cy", "unsteady-patient")["unsteady"]
    second.locator(".exercise-unsteady-patient").get_by_role("button", name=unsteady).click()
    expect(first.get_by_text("Cy: 1 of 5 solved")).to_be_visible()

    app.page = first
    first.bring_to_front()
    with app.recomputing():
        first.locator(".exercise-two-step-error").get_by_role("button", name="Set the").click()
    expect(app.sentence).to_be_in_viewport()
    own = given("Cy", "two-step-error")
    expect(app.sentence).to_contain_text(f"{own['estimate']:.2f}".replace("-", "−"))
    answer(first, "two-step-error", own["estimate"] - own["gamma3"])
    expect(second.get_by_text("Cy: 2 of 5 solved")).to_be_visible()


def test_a_lecturers_exercise_and_preset_are_served(browser, tmp_path):
    with running_server(tmp_path / "log.txt", [*SERVE, "--course", str(COURSE)]) as server:
        app = App(browser, server.url).open("first_look", dropout=0.2)
        with app.recomputing():
            app.press("A small trial")
        expect(app.sentence).to_contain_text("The true γ₃ is 0.80")
        expect(app.slider("Dropout strength")).to_have_value("0")
        scroll_to_exercises(app.page)
        start(app.page, "Di")
        expect(app.page.get_by_role("heading", name="Our own clinic")).to_be_visible()
        assert not app.faults
        app.close()


def test_the_first_notebook_is_live_in_jupyterlab(browser, tmp_path):
    folder = tmp_path / "course"
    subprocess.run([sys.executable, "-m", "workbench", "notebooks", folder], check=True)
    jupyter = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        *("--IdentityProvider.token=test", "--LabApp.news_url=None", "--expose-app-in-browser"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    private = dict.fromkeys(("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"), str(tmp_path))
    with running_server(tmp_path / "log", jupyter, cwd=folder, env=os.environ | private) as server:
        lab = App(browser, server.url, {"width": 1600, "height": 1200})
        page = lab.page
        page.goto(f"{server.url}/lab/tree/01_first_look.ipynb?token=test")
        page.get_by_text("| Idle").wait_for()
        page.locator(".jp-CodeCell .cm-content").first.press("Control+Enter")
        lab.settle()
        lab.slide("Effect of variability", 1)
        expect(lab.sentence).to_contain_text("The true γ₃ is 1.00")

        page.evaluate("jupyterapp.commands.execute('notebook:run-all-below')")
        start(page, "Eve")
        gamma3 = given("Eve", "doubling")["gamma3"]
        expect(answer(page, "doubling", 4**gamma3)).to_contain_text("Correct.")
        expect(page.get_by_text("Traceback")).to_have_count(0)
        assert not lab.faults
        lab.close()
    assert len(json.loads((folder / Record("Eve").filename).read_text())["attempts"]) == 1
