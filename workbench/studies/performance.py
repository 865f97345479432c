"""How well methods do over replicates, with the Monte Carlo error of every measure."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from workbench.analysis.second_step import TwoStepFit
from workbench.errors import InputError
from workbench.fitting.result import Fit

ESTIMATE_COLUMNS = ["mean", "sd", "lower", "upper"]
NOT_CONVERGED = "Not converged"


def estimate_rows(
    method: str,
    compute: Callable[[], Fit | TwoStepFit],
    truth: Mapping[str, float],
    summarise: Callable[[Fit | TwoStepFit], pd.DataFrame] = lambda result: result.summary(),
) -> pd.DataFrame:
    """Run one method, and give a row for each parameter in `truth`, also when the method fails.

    The columns are `method`, `parameter`, `truth`, `mean`, `sd`, `lower`, `upper` and `failure`,
    which is empty unless the fit was refused, did not converge or cannot identify the parameter.
    """
    names = list(truth)
    try:
        result = compute()
    except (InputError, np.linalg.LinAlgError) as error:
        estimates = pd.DataFrame(np.nan, names, ESTIMATE_COLUMNS)
        failures = [str(error)] * len(names)
    else:
        estimates = summarise(result).loc[names, ESTIMATE_COLUMNS]
        doubts = result.unidentified if result.converged else dict.fromkeys(names, NOT_CONVERGED)
        failures = [doubts.get(name, "") for name in names]
    labels = {"method": method, "parameter": names, "truth": [float(truth[n]) for n in names]}
    return pd.DataFrame(labels | estimates.to_dict("list") | {"failure": failures})


def trusted(rows: pd.DataFrame) -> pd.DataFrame:
    """`estimate_rows` for display: a row with a failure loses its numbers."""
    return rows.assign(
        **{name: rows[name].where(rows["failure"] == "") for name in ESTIMATE_COLUMNS}
    )


def interval_verdict(lower: float, upper: float, truth: float) -> str:
    """`covers`, `too low`, `too high`, or `no estimate` for limits that are missing."""
    if np.isnan(lower):
        return "no estimate"
    return "too low" if upper < truth else "too high" if lower > truth else "covers"


def performance(rows: pd.DataFrame, by: Sequence[str] = ("method", "parameter")) -> pd.DataFrame:
    """Summarise replicates' `estimate_rows`, one row for each value of the columns `by`.

    `replicates` counts all of them and `failed` those that the measures leave out. `mean`, `lower`
    and `upper` are averages, and `model_se` is the root mean square of the reported SEs. `bias`,
    `empirical_se`, `coverage` and `power` (the share of intervals without zero: at a true zero, the
    false-positive rate) each have a Monte Carlo standard error in `<measure>_mcse`.
    """
    groups = rows.groupby(list(by), sort=False)
    return pd.DataFrame(
        [dict(zip(by, key, strict=True)) | _measures(group) for key, group in groups]
    )


def _measures(rows: pd.DataFrame) -> dict[str, float]:
    good = rows[rows["failure"] == ""]
    count = len(good) if len(good) > 1 else np.nan
    error = good["mean"] - good["truth"]
    measures = {
        "replicates": len(rows),
        "failed": len(rows) - len(good),
        "truth": rows["truth"].iloc[0],
        **good[["mean", "lower", "upper"]].mean(),
        "bias": error.mean(),
        "bias_mcse": error.std() / np.sqrt(count),
        "empirical_se": error.std(),
        "empirical_se_mcse": error.std() / np.sqrt(2 * (count - 1)),
        "model_se": np.sqrt((good["sd"] ** 2).mean()),
    }
    for name, hits in (
        ("coverage", _contains(good, good["truth"])),
        ("power", ~_contains(good, 0)),
    ):
        measures[name], measures[f"{name}_mcse"] = hits.mean(), share_mcse(hits.mean(), count)
    return measures


def share_mcse[T: (float, pd.Series)](share: T, count: float) -> T:
    """The Monte Carlo standard error of a share of `count` replicates.

    None or all would give zero, however few the replicates, so those count as 1 in `count` + 2.
    """
    inside = np.clip(share, 1 / (count + 2), 1 - 1 / (count + 2))
    return np.sqrt(inside * (1 - inside) / (count or np.nan))


def zip_table(rows: pd.DataFrame, by: Sequence[str] = ("method", "parameter")) -> pd.DataFrame:
    """The successful replicates for a zip plot, with `covers` and `centile` added.

    `centile` ranks each interval, from 0 to 100, by how far the truth lies from the estimate in
    units of the interval's arm on that side. The intervals that miss are thus the highest.
    """
    good = rows[rows["failure"] == ""]
    error = good["truth"] - good["mean"]
    distance = error / (good["upper"].where(error > 0, good["lower"]) - good["mean"])
    centile = 100 * distance.groupby([good[name] for name in by]).rank(method="first", pct=True)
    return good.assign(covers=_contains(good, good["truth"]), centile=centile)


def _contains(rows: pd.DataFrame, value: pd.Series | float) -> pd.Series:
    return (rows["lower"] <= value) & (value <= rows["upper"])
