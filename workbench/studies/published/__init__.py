"""The figures printed in Gao et al. (2011), to stand beside our own.

"A joint-modeling approach to assess the impact of biomarker variability on the risk of developing
clinical outcome". Parameters carry the workbench's names, with x for the covariate or the group.
"""

from importlib.resources import files

import pandas as pd

from workbench.model.spec import require_choice

TABLES = ("table1", "table2", "table3", "table4", "variability")


def published(table: str) -> pd.DataFrame:
    """One of the paper's `TABLES`. `variability` holds the biases in the text of section 4.2."""
    require_choice("table", table, TABLES)
    return pd.read_csv(str(files(__name__) / f"{table}.csv"), comment="#")
