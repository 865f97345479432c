"""Real data that ship with the workbench. README.md beside this file has sources and licences."""

from importlib.resources import files

import numpy as np
import pandas as pd

from workbench.data.cohort import Cohort

DAYS_PER_YEAR = 365.25


def pbc_table() -> pd.DataFrame:
    """The Mayo Clinic trial in primary biliary cirrhosis: one row a visit, time in years.

    The marker is log bilirubin, the event is death (a transplant censors), and x is 1 for
    D-penicillamine.
    """
    raw = pd.read_csv(str(files(__name__) / "pbcseq.csv"), dtype={"id": str})
    return pd.DataFrame(
        {
            "id": raw["id"],
            "time": raw["day"] / DAYS_PER_YEAR,
            "marker": np.log(raw["bili"]),
            "followup": raw["futime"] / DAYS_PER_YEAR,
            "event": raw["status"] == 2,
            "x": raw["trt"].astype(float),
            "age": raw["age"],
            "sex": raw["sex"].astype("category"),
        }
    )


def pbc(covariates: tuple[str, ...] = ("x",)) -> Cohort:
    """`pbc_table` as a cohort of 312 subjects, with any of the covariates x, age and sex."""
    table = pbc_table()
    subjects = table.drop_duplicates("id").set_index("id")[["followup", "event", *covariates]]
    return Cohort(subjects, table[["id", "time", "marker"]], marker_name="log bilirubin")
