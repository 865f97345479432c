import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from make_notebooks import KERNEL, SOURCES, notebooks_of
from nbformat.v4 import new_code_cell, new_notebook, new_output

from workbench.cli import main
from workbench.exercises.course import load_course
from workbench.lessons.catalogue import LESSONS

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
WANTED = {path: book for source in SOURCES for path, book in notebooks_of(source).items()}


def test_notebooks_and_solutions_are_in_step_with_their_source():
    assert set(WANTED) == {*NOTEBOOKS.glob("*.ipynb"), *NOTEBOOKS.glob("solutions/*.ipynb")}
    for path, wanted in WANTED.items():
        stored = nbformat.read(path, 4).cells
        assert [(cell.source, cell.metadata) for cell in stored] == [
            (cell.source, cell.metadata) for cell in wanted.cells
        ], f"Run notebooks/source/make_notebooks.py for {path.name}"
        # nbval compares nothing in a cell that was never run.
        assert all(cell.execution_count for cell in stored if cell.cell_type == "code")


@pytest.mark.parametrize("lesson", LESSONS.values(), ids=LESSONS)
def test_every_exercise_has_a_solution_that_is_marked_correct(lesson):
    name = f"{lesson.number:02}_{lesson.name}.ipynb"
    verdicts = {
        found[1]: cell.outputs[-1].data["text/plain"]
        for cell in nbformat.read(NOTEBOOKS / "solutions" / name, 4).cells
        if (found := re.search(r'sheet\.answer\(\s*"(.+?)"', cell.source))
    }
    assert list(verdicts) == [own.name for own in load_course().exercises_of(lesson.name)]
    assert all(verdict.startswith(("Correct.", "True")) for verdict in verdicts.values())
    assert "sheet.answer" not in (NOTEBOOKS / name).read_text(encoding="utf-8")


def test_copying_the_course_keeps_a_students_work(tmp_path, capsys):
    folder = tmp_path / "new" / "course"
    assert main(["notebooks", str(folder)]) == 0
    assert len(list(folder.iterdir())) == len(SOURCES)
    (folder / "01_first_look.ipynb").write_text("mine")
    (folder / "02_attenuation.ipynb").unlink()
    assert main(["notebooks", str(folder), "--solutions"]) == 0
    assert (folder / "01_first_look.ipynb").read_text() == "mine"
    assert len(list(folder.rglob("*.ipynb"))) == len(WANTED)
    assert "Kept your" in capsys.readouterr().err


SET_UP = """
import asyncio, holoviews as hv, panel as pn
hv.extension("bokeh")
def fail(*ignored):
    raise RuntimeError("planted")
async def fail_later(event):
    await asyncio.sleep(0.05)
    fail()
"""
# Each cell's code, its stored output, and whether it must fail.
PLANTED = [
    (SET_UP, "", False),
    ("print('γ3 =', 0.51, 'of', 300)", "γ3 = 0.52 of 300\n", False),
    ("print('γ3 =', 0.51)", "γ3 = 0.53\n", True),
    ("print(301, 'patients')", "300 patients\n", True),
    ("pn.Column(hv.Curve([1, 2]))", "", False),
    ("hv.Curve([1, 2]).opts(color='no-such-colour')", "", True),
    ("hv.Curve([1, 2]).opts(hooks=[fail])", "", True),
    (
        "pipe = hv.streams.Pipe(data=1)\n"
        "hv.DynamicMap(lambda data: hv.Curve([1 / data]), streams=[pipe])",
        "",
        False,
    ),
    ("pipe.send(0)", "", True),
    ("a = pn.widgets.IntSlider(); a.param.watch(fail_later, 'value'); a.value = 1", "", False),
    ("await asyncio.sleep(0.5)", "", True),  # The watcher above fails after its own cell.
    ("b = pn.widgets.IntSlider(); b.param.watch(fail, 'value_throttled'); b", "", False),
]


def test_the_checks_catch_what_plain_nbval_misses(tmp_path):
    shutil.copy(NOTEBOOKS / "conftest.py", tmp_path)
    shutil.copytree(NOTEBOOKS / "source", tmp_path / "source")
    cells = [
        new_code_cell(
            code, execution_count=1, outputs=[new_output("stream", text=text)] if text else []
        )
        for code, text, _ in PLANTED
    ]
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": KERNEL}), tmp_path / "a.ipynb")
    command = [sys.executable, "-m", "pytest", "-o", "pythonpath=source", "-rf", "a.ipynb"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    expected = [f"Cell {number}" for number, (*_, fails) in enumerate(PLANTED) if fails]
    assert re.findall(r"FAILED a.ipynb::(Cell \d+|Controls)", report) == [*expected, "Controls"], (
        report
    )
