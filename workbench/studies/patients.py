"""Single patients to follow visit by visit: taken from a cohort, changed, or made up."""

from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.data.cohort import Cohort
from workbench.errors import InputError
from workbench.simulation.scenario import Scenario


def one_patient(cohort: Cohort, patient: str | int) -> Cohort:
    """The subject with this id, as a cohort of one."""
    chosen = cohort.subjects.index == str(patient)
    if not chosen.any():
        raise InputError(f"There is no patient {patient} in this cohort.")
    return cohort.keep_subjects(chosen, f"Patient {patient}")


def with_reading(patient: Cohort, time: float, marker: float) -> Cohort:
    """A cohort of one with this reading, in place of any that it had at that time."""
    new = pd.DataFrame({"id": patient.subjects.index, "time": float(time), "marker": float(marker)})
    visits = pd.concat([patient.visits[patient.time != time], new])
    return replace(patient, visits=visits.sort_values("time", ignore_index=True))


def twins(scenario: Scenario, visits: int = 12) -> Cohort:
    """`steady` and `unsteady`: on the scenario's mean line, with half and twice the typical SD.

    Their errors run +, -, -, +, so after every fourth visit their least-squares lines are equal.
    """
    time = np.array(scenario.visit_times[:visits], dtype=float)
    line = scenario.marker_intercept + scenario.marker_slope * time
    errors = np.resize([1, -1, -1, 1], len(time)) * np.exp(scenario.log_variance_mean / 2)
    ids = pd.Index(["steady", "unsteady"], name="id")
    readings = np.concatenate([line + errors / 2, line + errors * 2])
    return Cohort(
        pd.DataFrame({"followup": time[-1], "event": False}, ids),
        pd.DataFrame({"id": ids.repeat(len(time)), "time": np.tile(time, 2), "marker": readings}),
    )
