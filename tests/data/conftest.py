import pandas as pd
import pytest

import workbench as wb


@pytest.fixture(scope="session")
def _clean_table():
    table = wb.simulate("lesson", seed=3, subjects=40).cohort.to_frame().round(3)
    table["followup"] += 0.001
    return table.assign(arm=table["id"].astype(int).mod(3).map({0: "a", 1: "b", 2: "c"}))


@pytest.fixture
def table(_clean_table):
    """One long table: id, time, marker, x, followup, event and arm."""
    return _clean_table.copy()


@pytest.fixture
def assert_same():
    def check(cohort, expected):
        pd.testing.assert_frame_equal(cohort.subjects, expected.subjects)
        pd.testing.assert_frame_equal(cohort.visits, expected.visits)

    return check
