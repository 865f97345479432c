"""A quick simulation-based calibration. benchmarks/calibration.py is the long one."""

import pandas as pd

import workbench as wb
from workbench.studies import ranks


def test_the_truths_ranks_are_uniform_and_the_check_can_fail():
    model = wb.named_model("correlated", covariates=["x"])
    table = pd.DataFrame([ranks.truth_ranks(model, "integrated", seed) for seed in range(60)])
    assert table["converged"].all()
    p_values = ranks.uniformity(table)
    assert p_values.min() > 0.01 / len(p_values)

    too_high = table.assign(weibull_shape=table["weibull_shape"] ** 3)
    assert ranks.uniformity(too_high).min() < 0.01 / len(p_values)
