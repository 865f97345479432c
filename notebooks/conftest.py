"""nbval, made to compare numbers as numbers and to see the failures that leave a cell green.

An error in an async watcher, a later frame of a DynamicMap or a plot hook is only printed, and may
arrive after its cell has ended. A bare plot that fails shows its error as HTML. A callback that
nobody triggers never fails, so a last, added cell works every control.
"""

import re
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from make_notebooks import text_outputs
from nbformat.v4 import new_code_cell
from nbval.kernel import CURRENT_ENV_KERNEL_NAME, RunningKernel
from nbval.plugin import IPyNbCell, IPyNbFile

_DECIMAL = re.compile(r"([-−]?\d+\.\d+)")
# The event loop's own log, with the errors of async watchers, would go to the terminal alone.
_LOG_TO_THE_CELL = "import logging; logging.getLogger().addHandler(logging.lastResort)"
_CONTROLS = Path(__file__).with_name("source") / "work_the_controls.py"


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path, parent):
    collectors = yield
    if file_path.suffix == ".ipynb":
        return [Notebook.from_parent(parent, path=file_path)]
    return collectors


class Notebook(IPyNbFile):
    def setup(self):
        # An empty folder, so that nobody's progress file is read or written.
        self.folder, self.faults = TemporaryDirectory(), []
        self.kernel = RunningKernel(CURRENT_ENV_KERNEL_NAME, cwd=self.folder.name)
        self.kernel.await_reply(self.kernel.execute_cell_input(_LOG_TO_THE_CELL))

    def teardown(self):
        super().teardown()
        self.folder.cleanup()

    def collect(self):
        cells = [item.cell for item in super().collect()]
        names = [f"Cell {number}" for number in range(len(cells))]
        cells.append(new_code_cell(f"{_CONTROLS.read_text()}\nawait work_the_controls()"))
        for number, name in enumerate([*names, "Controls"]):
            options = defaultdict(bool, check=True)
            yield Cell.from_parent(
                self, name=name, cell_num=number, cell=cells[number], options=options
            )

    def get_kernel_message(self, timeout=None, stream="iopub"):
        """nbval drops the messages of cells that have ended, so they are looked at here."""
        message = super().get_kernel_message(timeout, stream)
        content = message["content"]
        if message["msg_type"] == "stream" and content["name"] == "stderr":
            self.faults.append(content["text"])
        elif message["msg_type"] in ("display_data", "execute_result"):
            markup = content["data"].get("text/html", "")
            if "hv-jupyter-exc" in markup:
                self.faults.append(markup)
        return message


class Cell(IPyNbCell):
    def runtest(self):
        faults = self.parent.faults
        faults.clear()
        super().runtest()
        if faults:
            self.raise_cell_error("A callback or a plot failed, or warned", "".join(faults))

    def compare_outputs(self, test, ref, skip_compare=None):
        new, stored = _text(test), _text(ref)
        self.comparison_traceback = ["Stored:", stored, "Now:", new]
        return agree(stored, new, self.cell.metadata.get("tolerance", 0))


def _text(outputs):
    return "\n".join(
        output.get("text") or output.data["text/plain"]
        for output in text_outputs(outputs)
        if output.get("name") != "stderr"
    )


def agree(stored, new, tolerance):
    """Words and whole numbers must be equal. Decimals may differ by one in their last digit."""
    old_parts, new_parts = _DECIMAL.split(stored), _DECIMAL.split(new)
    if [words.split() for words in old_parts[::2]] != [words.split() for words in new_parts[::2]]:
        return False
    return all(
        abs(float(old.replace("−", "-")) - float(now.replace("−", "-")))
        <= 1.001 * max(tolerance, 10.0 ** -len(old.partition(".")[2]))
        for old, now in zip(old_parts[1::2], new_parts[1::2], strict=True)
    )
