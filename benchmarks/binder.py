"""Replay Binder's steps in a fresh environment, then use the app and a notebook on one core.

    python benchmarks/binder.py [--environment DIR]

Building takes several minutes. An environment that is named is kept for the next run.
Linux only. No image is built: this checks our files, not Binder.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
import venv
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
import psutil

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from browser.driver import App, chromium, running_server  # noqa: E402

PREFIX = "/user/student/"
CELL = 'import workbench as wb\n\nwb.lesson("first_look")'


@contextmanager
def timed(step):
    start = time.perf_counter()
    yield
    print(f"|{step}|{time.perf_counter() - start:.1f} s|", flush=True)


@contextmanager
def peak_memory(process, during):
    """Of Jupyter, its kernel, the app and its worker together, with shared pages counted once."""
    samples, stop = [], threading.Event()

    def watch():
        while not stop.wait(0.5):
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                samples.append(sum(member.memory_full_info().pss for member in family))

    threading.Thread(target=watch, daemon=True).start()
    yield
    stop.set()
    print(f"|Peak memory, {during}|{max(samples) / 2**20:.0f} MB|", flush=True)


def build(environment, variables):
    options = {"cwd": ROOT, "env": variables, "check": True, "stdout": sys.stderr}
    with timed("Install binder/requirements.txt"):
        venv.create(environment, with_pip=True)
        subprocess.run(["pip", "install", "-q", "-r", "binder/requirements.txt"], **options)
    with timed("binder/postBuild"):
        subprocess.run(["binder/postBuild"], **options)


def move_slider(app):
    app.slide("Effect of variability", 1)
    assert "The true γ₃ is 1.00" in app.sentence.inner_text()


def use(browser, url):
    app = App(browser, f"{url}{PREFIX}workbench")
    with timed("App: home page"):
        app.page.goto(f"{app.url}/?token=replay")
    with timed("App: lesson 1"):
        app.page.get_by_role("link", name="Start with lesson 1").click()
        app.settle()
    with timed("App: a slider"):
        move_slider(app)
    with timed("App: every other lesson"):
        for link in app.page.locator("nav .step").evaluate_all("all => all.map(a => a.href)")[1:]:
            app.open(link.rpartition("/")[2])
            assert app.status.get_attribute("data-state") == "done", link

    notebook = App(browser, url, {"width": 1600, "height": 1200})
    with timed("Notebook: open and run"):
        notebook.page.goto(f"{url}{PREFIX}lab/tree/lesson.ipynb?token=replay")
        notebook.page.get_by_text("| Idle").wait_for()
        notebook.page.locator(".jp-Cell .cm-content").first.press("Control+Enter")
        notebook.settle()
    with timed("Notebook: a slider"):
        move_slider(notebook)
    return app, notebook


def refit(app):
    app.open("time_dependent_cox")
    with timed("App: a new sample in lesson 7"), app.recomputing():
        app.press("New sample")
    assert app.status.get_attribute("data-state") == "done"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--environment", type=Path)
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        environment = (parser.parse_args().environment or home / "environment").resolve()
        variables = os.environ | {"PATH": f"{environment / 'bin'}:{os.environ['PATH']}"}
        variables["XDG_CACHE_HOME"] = str(environment / "cache")
        variables |= {"JUPYTER_CONFIG_DIR": name, "JUPYTER_DATA_DIR": name}
        print("|Step|Cost|\n|---|---|")
        build(environment, variables)
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        cells = [nbformat.v4.new_code_cell(CELL)]
        nbformat.write(
            nbformat.v4.new_notebook(cells=cells, metadata=kernel), home / "lesson.ipynb"
        )
        jupyter = [
            *("taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))),
            *("jupyter", "lab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
            *(f"--ServerApp.base_url={PREFIX}", "--IdentityProvider.token=replay"),
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        ]
        variables["JUPYTERHUB_SERVICE_PREFIX"] = PREFIX
        with (
            running_server(home / "jupyter.log", jupyter, cwd=home, env=variables) as server,
            chromium() as browser,
        ):
            with peak_memory(psutil.Process(server.pid), "every lesson and a notebook"):
                app, notebook = use(browser, server.url)
            with peak_memory(psutil.Process(server.pid), "a PyMC fit besides"):
                refit(app)
            assert not (faults := app.faults + notebook.faults), faults


if __name__ == "__main__":
    main()
