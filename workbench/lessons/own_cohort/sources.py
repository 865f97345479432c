"""The tables on the page: a learner's uploads, or an example."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.resources import files
from typing import Any

import numpy as np
import panel as pn
import panel.ui as ui

from workbench.data.examples import DAYS_PER_YEAR
from workbench.data.options import ReadOptions
from workbench.data.roles import propose_roles
from workbench.data.tables import MAX_UPLOAD_BYTES, MEGABYTE, Table, Upload, read_table
from workbench.errors import InputError
from workbench.lessons.framework.parts import COMPACT, Text, button, side_by_side, stack
from workbench.simulation.simulate import simulate

OWN_FILES = "My own files"
_LIMIT = f"{MAX_UPLOAD_BYTES // MEGABYTE} MB"
_TOO_LARGE = f"That file was not taken: the limit is {_LIMIT}. The command line takes larger ones."
_PRIVACY = (
    f"One table, or readings and subjects apart: CSV, .xlsx or Stata, up to {_LIMIT}. They go "
    "to the computer that serves this page (on Binder or a class server, that is not your own), "
    "and stay in its memory, for you alone."
)


@dataclass(frozen=True, eq=False)
class Files:
    """One table or two, parsed once however often their columns' roles change."""

    visits: Upload | None = field(repr=False)
    subjects: Upload | None = field(default=None, repr=False)
    preset: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def tables(self) -> list[Table]:
        if self.visits is None:
            raise InputError("Upload the table of readings: one row a visit, or one a subject.")
        return [read_table(upload) for upload in (self.visits, self.subjects) if upload]

    def proposal(self) -> ReadOptions:
        proposed = propose_roles(*self.tables)
        roles: dict[str, Any] = {role: column or "" for role, column in proposed.items()}
        return ReadOptions(**roles | self.preset)


def pbc_export() -> Files:
    content = (files("workbench.data.examples") / "pbcseq.csv").read_bytes()
    preset = {"event_value": "2", "covariates": ("trt", "age"), "log_marker": True}
    return Files(Upload("pbcseq.csv", content), preset=preset | {"time_divisor": DAYS_PER_YEAR})


def untidy_export() -> Files:
    """Simulated blood pressures in two tables, with the faults that real exports have."""
    cohort = simulate("lesson", seed=1, subjects=600).cohort
    visits = cohort.visits.assign(marker=np.round(20 + 5 * cohort.marker))
    visits.loc[100, "marker"] = 13080
    visits.loc[[200, 900], "time"] += 9
    subjects = cohort.subjects.assign(
        event=np.where(cohort.event, "stroke", "none"), x=np.round(62 + 8 * cohort.subjects["x"])
    )
    subjects.loc[["17", "240"], "x"] = np.nan
    visits.columns = ["Patient", "Years", "SBP"]
    subjects = subjects.reset_index().set_axis(["Patient", "Follow-up", "Outcome", "Age"], axis=1)
    uploads = (
        Upload(name, table.to_csv(index=False, sep=";", decimal=",", float_format="%.6g").encode())
        for name, table in (("visits.csv", visits), ("patients.csv", subjects))
    )
    return Files(next(uploads), next(uploads), {"covariates": "Age"})


EXAMPLES = {
    "Example: bilirubin in PBC (real)": pbc_export,
    "Example: untidy (simulated)": untidy_export,
}


class SourcePicker(pn.viewable.Viewer):
    """Calls `on_pick` with new `Files` at each upload or choice of an example."""

    def __init__(self, on_pick: Callable[[Files], object]) -> None:
        super().__init__()
        self._on_pick = on_pick
        self._uploads: dict[str, Upload | None] = {"visits": None, "subjects": None}
        self._choice = ui.Select(label="Data", options=[*EXAMPLES, OWN_FILES], **COMPACT)
        self._choice.param.watch(self._choose, "value")
        self._refusal = Text(kind="warning")
        remove = partial(self._receive, "subjects", None)
        self._one_table = button("Remove the subjects' table", remove, visible=False)
        inputs = side_by_side(*map(self._input, ("visits", "subjects"), ("Readings", "Subjects")))
        privacy = Text(_PRIVACY, kind="note")
        parts = self._choice, inputs, self._one_table, self._refusal, privacy
        self._layout = stack(*parts, gap=0.5, css="padding-top: 0.4rem;")

    def __panel__(self) -> pn.Column:
        return self._layout

    def _input(self, part: str, label: str) -> ui.FileInput:
        widget = ui.FileInput(
            label=label,
            uploaded_label=label,
            variant="outlined",
            max_file_size=MAX_UPLOAD_BYTES,
            css_classes=[f"upload-{part}"],
            sx={"whiteSpace": "nowrap", "px": 0.5},
            **COMPACT,
        )

        def arrive(event: Any) -> None:
            if widget.value is not None:
                upload = Upload(widget.filename, widget.value)
                widget.clear()  # So that the same file, mended or not, can be sent again.
                self._receive(part, upload)

        def tell_of_refusal(message: Any) -> None:
            # The widget alone would show a small icon, above the previous file's results.
            if message.data["status"] == "error":
                self._receive(part, None)
                self._refusal.text = _TOO_LARGE

        widget.on_msg(tell_of_refusal)
        widget.param.watch(arrive, "value")
        return widget

    def _receive(self, part: str, upload: Upload | None) -> None:
        self._uploads[part] = upload
        if self._choice.value == OWN_FILES:
            self._choose()
        else:
            self._choice.value = OWN_FILES

    def _choose(self, event: object = None) -> None:
        own = self._choice.value == OWN_FILES
        self._refusal.text = ""
        self._one_table.visible = own and self._uploads["subjects"] is not None
        visits, subjects = self._uploads.values()
        self._on_pick(Files(visits, subjects) if own else EXAMPLES[self._choice.value]())
