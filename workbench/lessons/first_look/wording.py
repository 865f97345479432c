"""Lesson 1's results in words. Each phrase states only what its table shows."""

import pandas as pd

from workbench.lessons.framework import number
from workbench.lessons.framework.verdicts import phrase
from workbench.model.names import GAMMA_3
from workbench.studies.head_to_head import HeadToHead
from workbench.studies.recovery import METHODS

NAMES = {"truth": "Truth", "oracle": "Oracle", "two-step": "Two-step", "joint": "Joint"}

TRAJECTORIES = "Light: steady. Dark: unsteady. ×: event."
SURVIVAL = "Thirds, from steady (light) to unsteady (dark)."
ESTIMATES = "▲ two-step, ● joint. Dashed: the truth."


def sentence(table: pd.DataFrame, variances_differ: bool) -> str:
    if not variances_differ:
        return (
            "With σ_V² = 0 all patients are equally steady, so γ3 is not identified: no method can "
            "tell what a difference in variability would do."
        )
    two_step, joint = (
        phrase(table.at[method, "verdict"], table.at[method, "estimate"])
        for method in ("two-step", "joint")
    )
    return (
        f"The true γ3 is {number(table.at['truth', 'estimate'])}. "
        f"The two-step fit {two_step}. The joint fit {joint}."
    )


def warnings(comparison: HeadToHead) -> list[str]:
    """Each doubt about the numbers shown, once. The other coefficients' are under Diagnostics."""
    doubts: dict[str, list[str]] = {}
    for method in METHODS:
        result = comparison.fits.get(method)
        if result is None:
            messages = comparison.refusals.get(method, "").splitlines()
        else:
            messages = [
                text for text in result.warnings if text not in result.unidentified.values()
            ]
            # Where variances are equal, the sentence has already said so.
            if GAMMA_3 in result.unidentified and comparison.variances_differ:
                messages.append(result.unidentified[GAMMA_3])
        for message in messages:
            doubts.setdefault(message, []).append(NAMES[method])
    return [f"{', '.join(names)}: {message}" for message, names in doubts.items()]


def forest_rows(table: pd.DataFrame) -> pd.DataFrame:
    rows = table.loc[list(METHODS)]
    return rows.assign(method=rows.index, label=rows.index.map(NAMES))


def number_rows(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Method": table.index.map(NAMES),
            "γ3 (95% interval)": [_estimate(row) for _, row in table.iterrows()],
            "Hazard ratio, SD\N{NO-BREAK SPACE}doubled": table["per_doubling"],
            "Hazard ratio per\N{NO-BREAK SPACE}σ_V": table["per_population_sd"],
            "Left out": table["left_out"].map("{:.0%}".format, na_action="ignore"),
            "Mean slope": table["slope"],
        }
    )


def _estimate(row: pd.Series) -> str:
    if pd.isna(row["estimate"]):
        return row["verdict"]
    if pd.isna(row["lower"]):
        return number(row["estimate"])
    text = f"{number(row['estimate'])} ({number(row['lower'])}, {number(row['upper'])})"
    return text.replace(" ", "\N{NO-BREAK SPACE}")
