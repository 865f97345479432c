import numpy as np
import pandas as pd
from bokeh.models import ColumnDataSource, Span

from workbench.plots.forest import Forest
from workbench.plots.style import METHOD_COLOURS, typeset


def test_an_update_leaves_nothing_of_the_last_and_a_missing_estimate_keeps_its_row():
    table = pd.DataFrame(
        {"label": ["A", "B"], "method": ["joint", "two-step"], "estimate": [0.5, np.nan]}
    ).assign(lower=[0.1, np.nan], upper=[0.9, np.nan])
    forest = Forest("γ3").update(pd.concat([table, table]), truth=0.7).update(table)
    (rows,) = (s.data for s in forest.figure.select(ColumnDataSource) if "label" in s.data)
    assert rows["label"] == ["A", "B"]
    assert rows["colour"] == [METHOD_COLOURS["joint"], METHOD_COLOURS["two-step"]]
    np.testing.assert_array_equal(rows["estimate"], [0.5, np.nan])
    assert {line.location for line in forest.figure.select(Span)} == {0, None}


def test_only_symbols_are_typeset():
    assert typeset("γ3, σ_V² and β0 at 30 visits of x_V") == "γ₃, σᵥ² and β₀ at 30 visits of x_V"
