"""What a learner waits for, in headless Chromium: a slider's result, and each lesson's opening.

python benchmarks/slider.py [--moves N] [--lessons NAME ...]
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from browser.driver import App, chromium, running_server, wait_until_idle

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
    """Until the controls are drawn, and until the result is."""
    start = time.perf_counter()
    app.page.goto(f"{app.url}/{lesson}")
    app.status.wait_for(state="attached")
    drawn = time.perf_counter() - start
    app.settle()
    return drawn, time.perf_counter() - start


def first_run(browser, folder):
    """From the command, with nothing compiled yet."""
    start = time.perf_counter()
    uncompiled = os.environ | {"NUMBA_CACHE_DIR": str(folder / "numba")}
    with running_server(folder / "first.log", env=uncompiled) as server:
        app = App(browser, server.url)
        app.page.goto(server.url)
        home = time.perf_counter() - start
        drawn, result = opening_seconds(app, "first_look")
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
        with running_server(folder / "server.log") as server:
            wait_until_idle(psutil.Process(server.pid))
            app = App(browser, server.url)
            seconds = sorted(slider_seconds(app, moves))
            median = statistics.median(seconds)
            print(f"|Slider released to joint result, median of {len(seconds)}|{median:.2f}|")
            print(f"|Slider released to joint result, slowest|{seconds[-1]:.2f}|")
            print("\n|Lesson, first visit|Controls, s|Result, s|\n|---|---|---|")
            for lesson in lessons:
                print(
                    "|{}|{:.1f}|{:.1f}|".format(lesson, *opening_seconds(app, lesson)), flush=True
                )
            assert not app.faults, app.faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moves", type=int, default=MOVES)
    parser.add_argument("--lessons", nargs="*", default=list(LESSONS), choices=LESSONS)
    measure(**vars(parser.parse_args()))
