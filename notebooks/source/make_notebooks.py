"""Write the students' notebooks and the solutions from the Markdown files here, and run them.

    python notebooks/source/make_notebooks.py [NUMBER ...]

A source is prose with fenced Python, and each `##` heading starts a cell. What stands above
`## Solutions` becomes the students' notebook. Below it, each `### exercise-name` is one worked
solution. A fence that opens with `python tolerance=0.05` lets the tests accept that much
difference in the numbers that it prints.
"""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from workbench.exercises.course import load_course
from workbench.lessons.catalogue import LESSONS

HERE = Path(__file__).parent
SOURCES = sorted(HERE.glob("[0-9][0-9]_*.md"))
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}

_FENCE = re.compile(r"^```python(?: tolerance=([\d.]+))?\n(.*?)\n```$", re.MULTILINE | re.DOTALL)
_EXERCISES = """## Exercises

Your name decides your numbers. Your answers are saved beside this notebook, in a file
`progress-….json` that serves all the lessons: that is the file to hand in."""
_SOLUTIONS = """# Solutions {number}. {title}

These are the questions of a student called Example. Put in another name, and the same code answers
that student's."""


def notebooks_of(source):
    """Each notebook that a source gives, without outputs, by its path."""
    teaching, _, worked = source.read_text(encoding="utf-8").partition("\n## Solutions\n")
    name, lesson = f"{source.stem}.ipynb", LESSONS.get(source.stem[3:])
    cells = {HERE.parent / name: _cells(teaching)}
    if lesson:
        cells[HERE.parent / name] += [
            new_markdown_cell(_EXERCISES),
            new_code_cell(f'wb.worksheet("{lesson.name}")'),
            new_code_cell("# Room for your working."),
        ]
        cells[HERE.parent / "solutions" / name] = _solution_cells(lesson, worked)
    return {path: _notebook(own) for path, own in cells.items()}


def _solution_cells(lesson, worked):
    imports, *sections = re.split(r"^### (.+)$", worked, flags=re.MULTILINE)
    cells = [
        new_markdown_cell(_SOLUTIONS.format(number=lesson.number, title=lesson.title)),
        *_cells(imports),
        new_code_cell(f'sheet = wb.worksheet("{lesson.name}", "Example", folder=None)'),
    ]
    for name, working in zip(sections[::2], sections[1::2], strict=True):
        exercise = load_course().exercises[name]
        lines = [f'question = sheet.question("{name}")', f'given = sheet.given("{name}")']
        lines += ["print(question.text)"]
        lines += ["question.table"] * bool(exercise.table)
        lines += ["question.figure.chart()"] * bool(exercise.figure)
        cells += [new_markdown_cell(f"## {exercise.title}"), new_code_cell("\n".join(lines))]
        cells += _cells(working)
    return cells


def _cells(text):
    cells, start = [], 0
    for fence in _FENCE.finditer(text):
        tolerance, code = fence.groups()
        metadata = {"tolerance": float(tolerance)} if tolerance else {}
        cells += [*_prose(text[start : fence.start()]), new_code_cell(code, metadata=metadata)]
        start = fence.end()
    return cells + _prose(text[start:])


def _prose(text):
    parts = re.split(r"^(?=## )", text, flags=re.MULTILINE)
    return [new_markdown_cell(part.strip()) for part in parts if part.strip()]


def _notebook(cells):
    for position, cell in enumerate(cells):
        cell.id = f"cell-{position}"  # Random ids would change every file at every run.
    return new_notebook(cells=cells, metadata={"kernelspec": KERNEL})


def text_outputs(outputs):
    """What is stored and compared. Widgets and plots are large, and dead without a kernel."""
    return [
        output
        for output in outputs
        if output.output_type == "stream"
        or (
            output.output_type == "execute_result"
            and set(output.data) <= {"text/plain", "text/html"}
        )
    ]


def main(numbers):
    for source in SOURCES:
        if numbers and int(source.name[:2]) not in numbers:
            continue
        for path, notebook in notebooks_of(source).items():
            with TemporaryDirectory() as empty:
                client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
                client.execute(cwd=empty)
            notebook.metadata = {"kernelspec": KERNEL}
            for cell in notebook.cells:
                if cell.cell_type == "code":
                    cell.outputs = text_outputs(cell.outputs)
            nbformat.write(notebook, path)
            print(path.relative_to(HERE.parent))


if __name__ == "__main__":
    main([int(number) for number in sys.argv[1:]])
