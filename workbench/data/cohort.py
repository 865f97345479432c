"""A cohort: who was followed for how long, and what was measured when."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from workbench.arrays import Booleans, Floats, Integers
from workbench.data.options import ReadOptions

OUTCOME_COLUMNS = ("followup", "event")


class FlowStep(NamedTuple):
    """One row of the flow table: how many subjects and readings remain after a step."""

    step: str
    subjects: int
    readings: int


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """Checked data in the workbench's own column names. Build one with `read_cohort`.

    Attributes:
        subjects: One row a subject, indexed by `id` (text): `followup`, `event` (boolean) and
            the baseline covariates (floats or categoricals).
        visits: One row a reading: `id`, `time`, `marker`, in the order of `subjects` and then of
            time. A subject may have none.
        time_name: What the user calls the time column. Formulas may use either name.
        marker_name: What the user calls the marker.
        flow: Every step that left a subject or a reading out.
        notes: What the user should know about how the data were read.
        options: How the tables were read, so that a file to predict for can be read alike.
    """

    subjects: pd.DataFrame
    visits: pd.DataFrame
    time_name: str = "time"
    marker_name: str = "marker"
    flow: tuple[FlowStep, ...] = ()
    notes: tuple[str, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)

    def __len__(self) -> int:
        return len(self.subjects)

    def __repr__(self) -> str:
        return f"Cohort({len(self)} subjects, {len(self.visits)} visits, {self.events} events)"

    @property
    def covariates(self) -> tuple[str, ...]:
        return tuple(name for name in self.subjects if name not in OUTCOME_COLUMNS)

    @property
    def events(self) -> int:
        return int(self.event.sum())

    @cached_property
    def followup(self) -> Floats:
        return self.subjects["followup"].to_numpy(float)

    @cached_property
    def event(self) -> Booleans:
        return self.subjects["event"].to_numpy(bool)

    @cached_property
    def time(self) -> Floats:
        return self.visits["time"].to_numpy(float)

    @cached_property
    def marker(self) -> Floats:
        return self.visits["marker"].to_numpy(float)

    @cached_property
    def visit_subject(self) -> Integers:
        """For each visit, its subject's row in `subjects`."""
        return self.subjects.index.get_indexer(self.visits["id"])

    @cached_property
    def visit_counts(self) -> Integers:
        return np.bincount(self.visit_subject, minlength=len(self))

    def sum_by_subject(self, values: Floats) -> Floats:
        """Add up one number per visit into one per subject."""
        return np.bincount(self.visit_subject, values, len(self)).astype(float)

    def keep_subjects(self, keep: Booleans, step: str) -> Self:
        """The subjects where `keep` holds, with `step` added to the flow table."""
        return self._after(step, self.subjects[keep], self.visits[keep[self.visit_subject]])

    def keep_visits(self, keep: Booleans, step: str) -> Self:
        """The readings where `keep` holds, with `step` added to the flow table."""
        return self._after(step, self.subjects, self.visits[keep])

    def known_at(self, landmark: float) -> Self:
        """The cohort as seen at `landmark`: readings until then, and everybody event-free."""
        known = self.keep_visits(self.time <= landmark, f"Readings up to time {landmark:g}")
        return replace(known, subjects=self.subjects.assign(followup=float(landmark), event=False))

    def to_frame(self) -> pd.DataFrame:
        """One long table. A subject without readings has one row, with no time or marker."""
        subjects = self.subjects.astype({"event": int}).reset_index()
        columns = ["id", "time", "marker", *self.covariates, *OUTCOME_COLUMNS]
        return subjects.merge(self.visits, on="id", how="left")[columns]

    def _after(self, step: str, subjects: pd.DataFrame, visits: pd.DataFrame) -> Self:
        flow = (*self.flow, FlowStep(step, len(subjects), len(visits)))
        return replace(self, subjects=subjects, visits=visits.reset_index(drop=True), flow=flow)
