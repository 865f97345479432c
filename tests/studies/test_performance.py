import numpy as np
import pandas as pd
import pytest
from scipy import stats

import workbench as wb
from workbench.studies.performance import performance, trusted, zip_table
from workbench.studies.recovery import recovery_study


@pytest.fixture(scope="module")
def rows():
    """400 studies of 100 replicates of an estimator of 1 with a bias of 0.3 and an SE of 0.5."""
    mean = np.random.default_rng(0).normal(1.3, 0.5, 40_000)
    columns = {"mean": mean, "sd": 0.5, "lower": mean - 0.98, "upper": mean + 0.98}
    labels = {"method": np.arange(len(mean)) // 100, "parameter": "a", "truth": 1.0, "failure": ""}
    return pd.DataFrame(labels | columns)


def test_measures_and_their_errors_match_theory(rows):
    table = performance(rows)
    law = stats.norm(1.3, 0.5)
    expected = {
        "bias": 0.3,
        "empirical_se": 0.5,
        "coverage": law.cdf(1.98) - law.cdf(0.02),
        "power": law.sf(0.98) + law.cdf(-0.98),
    }
    for name, value in expected.items():
        assert table[name].mean() == pytest.approx(value, abs=0.008)
        assert table[f"{name}_mcse"].mean() == pytest.approx(table[name].std(), rel=0.12)


def test_a_few_successes_in_a_row_are_not_certainty(rows):
    summary = performance(rows[rows["mean"].between(1, 1.5)].head(3)).iloc[0]
    assert summary["coverage"] == 1
    assert summary["coverage_mcse"] > 0.2


def test_a_zip_plot_puts_the_misses_on_top(rows):
    ranked = zip_table(rows.head(100)).sort_values("centile")
    assert ranked["covers"].is_monotonic_decreasing
    assert not ranked["covers"].all()


def test_failed_replicates_are_counted_and_enter_no_measure():
    scenario = wb.Scenario(event_rate=0.027)
    rows = recovery_study(scenario, ["oracle"]).run(12, workers=1)
    failed = rows["failure"] != ""
    assert 0 < failed.sum() < 12
    summary = performance(rows).iloc[0]
    assert (summary["replicates"], summary["failed"]) == (12, failed.sum())
    assert summary["mean"] == pytest.approx(trusted(rows)["mean"].mean())
    assert performance(rows[failed]).iloc[0][["bias", "coverage", "power"]].isna().all()
