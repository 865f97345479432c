"""What a learner waits for, in headless Chromium: each lesson's opening, sliders and exercises.

python benchmarks/slider.py [--moves N] [--lessons NAME ...]
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from playwright.sync_api import expect

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser.driver import PATIENCE, App, chromium, running_server, wait_until_idle

from workbench.lessons.catalogue import LESSONS

MOVES = 15
SLIDERS = {
    "Effect of variability": (-1, 1.5),
    "Spread of variability": (0.1, 1.5),
    "Dropout strength": (0, 0.3),
}

# Timed inside the page, from letting go to the frame after the one that shows the final result.
STOPWATCH = """status => {
    const holder = status.getRootNode(), before = status.dataset.request
    window.elapsed = new Promise(resolve => addEventListener("pointerup", release => {
        const look = () => {
            const now = holder.querySelector(".status").dataset
            const done = now.request != before && now.state == "done"
            const stop = () => resolve((performance.now() - release.timeStamp) / 1000)
            requestAnimationFrame(done ? stop : look)
        }
        look()
    }, {once: true, capture: true}))
}"""


def slider_seconds(app, moves):
    """Each move is on a new sample, so that no result comes from the cache."""
    for move in range(moves):
        label, (low, high) = list(SLIDERS.items())[move % len(SLIDERS)]
        app.open("first_look", seed=1000 + move)
        slider = app.slider(label)
        target = low + (high - low) * (move + 0.5) / moves
        step = float(slider.get_attribute("step"))
        if abs(target - float(slider.input_value())) < step:
            target += 2 * step
        app.drag(label, target)
        app.page.wait_for_timeout(500)  # A hand rests before it lets go.
        app.status.evaluate(STOPWATCH)
        app.page.mouse.up()
        yield app.page.evaluate("window.elapsed")


def opening_seconds(app, lesson):
    """Until the controls are drawn, until a first result is, and until all of it is."""
    start = time.perf_counter()
    app.page.goto(f"{app.url}/{lesson}")
    app.status.wait_for(state="attached")
    drawn = time.perf_counter() - start
    expect(app.sentence).not_to_be_empty(timeout=PATIENCE)
    begun = time.perf_counter() - start
    app.settle()
    return drawn, begun, time.perf_counter() - start


def step_seconds(app):
    """From one step of the open lesson's first slider to a first result, and to all of it."""
    app.page.get_by_role("slider").first.focus()
    before, start = app.sentence.inner_text(), time.perf_counter()
    with app.recomputing():
        app.page.keyboard.press("ArrowRight")
        while app.sentence.inner_text() == before and time.perf_counter() < start + 20:
            app.page.wait_for_timeout(20)
        begun = time.perf_counter() - start
    return begun, time.perf_counter() - start


def exercise_seconds(app):
    """From a student's name to their questions of lesson 1, and from an answer to its feedback."""
    page = app.open("first_look").page
    page.locator("footer").scroll_into_view_if_needed()
    page.get_by_label("Name or student number").fill("Student 1")
    start = time.perf_counter()
    page.get_by_role("button", name="Start", exact=True).click()
    card = page.locator(".exercise-joint-ratio")
    card.get_by_label("Your answer").fill("99")
    posed = time.perf_counter()
    card.get_by_label("Your answer").press("Enter")
    card.get_by_text("Not yet").wait_for()
    return posed - start, time.perf_counter() - posed


@contextmanager
def uploading():
    """Yields the steps of lesson 10 for a cohort's table, as `features.py` times them."""

    def steps(cohort, table, folder):
        app.open("own_cohort")

        def upload():
            with app.recomputing():
                app.page.locator(".upload-visits input[type=file]").set_input_files(table)

        def analyse():
            app.press("Confirm the columns")
            app.page.get_by_role("tab", name="Model checks").wait_for()

        return {"upload and check": upload, "every method and model checks": analyse}

    with (
        tempfile.TemporaryDirectory() as name,
        chromium() as browser,
        running_server(Path(name, "server.log")) as server,
    ):
        wait_until_idle(psutil.Process(server.pid))
        app = App(browser, server.url)
        app.page.set_default_timeout(5 * PATIENCE)
        yield steps


def first_run(browser, folder):
    """From the command, with nothing compiled yet."""
    start = time.perf_counter()
    uncompiled = os.environ | {"NUMBA_CACHE_DIR": str(folder / "numba")}
    with running_server(folder / "first.log", env=uncompiled) as server:
        app = App(browser, server.url)
        app.page.goto(server.url)
        home = time.perf_counter() - start
        drawn, _, result = opening_seconds(app, "first_look")
        app.close()
    return home, home + drawn, home + result


def measure(moves=MOVES, lessons=LESSONS):
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        home, drawn, result = first_run(browser, folder)
        print("|Wait|Seconds|\n|---|---|")
        print(f"|First run, from `workbench serve` to the home page|{home:.1f}|")
        print(f"|First run, to lesson 1's controls|{drawn:.1f}|")
        print(f"|First run, to its joint result, compiling included|{result:.1f}|")
        no_stored_fits = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
        with running_server(folder / "server.log", env=no_stored_fits) as server:
            wait_until_idle(psutil.Process(server.pid))
            app = App(browser, server.url)
            seconds = sorted(slider_seconds(app, moves))
            median = statistics.median(seconds)
            print(f"|Slider released to joint result, median of {len(seconds)}|{median:.2f}|")
            print(f"|Slider released to joint result, slowest|{seconds[-1]:.2f}|")
            posed, marked = exercise_seconds(app)
            print(f"|A student's name to their exercises|{posed:.2f}|")
            print(f"|An answer to its feedback|{marked:.2f}|")
            print("\n|Lesson|Opening: controls|First result|All|Slider step: first result|All|")
            print("|---" * 6 + "|")
            for lesson in lessons:
                waits = [*opening_seconds(app, lesson)]
                if app.page.get_by_role("slider").count():
                    waits += step_seconds(app)
                print(f"|{lesson}|{'|'.join(f'{wait:.1f}' for wait in waits)}|", flush=True)
            assert not app.faults, app.faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moves", type=int, default=MOVES)
    parser.add_argument("--lessons", nargs="*", default=list(LESSONS), choices=LESSONS)
    measure(**vars(parser.parse_args()))
