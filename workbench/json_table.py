"""Tables on their way to JSON."""

import pandas as pd


def json_ready(table: pd.DataFrame) -> pd.DataFrame:
    """With None for each missing value, since JSON has no NaN."""
    return table.astype(object).where(table.notna(), None)
