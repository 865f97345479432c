"""Results as tables for a reader. They hold the user's names and ids: show them as text."""

import pandas as pd

from workbench.analysis.every_method import MethodComparison
from workbench.data.cohort import Cohort
from workbench.data.tables import Table
from workbench.fitting.result import Fit
from workbench.model.names import label
from workbench.studies.model_checks import ModelChecks
from workbench.studies.my_cohort import DesignResults

SHOWN_OUTLIERS = 10


def signed(value: float, layout: str = ".2f") -> str:
    """With a true minus sign; empty if missing."""
    text = "" if pd.isna(value) else format(value, f"z{layout}").removesuffix(".")
    return text.replace("-", "−")


def ratio_text(row: pd.Series, scale: str) -> str:
    """`1.52 (1.10 to 2.31)`, from a row of `MethodComparison.table()`."""
    values = [row[scale + end] for end in ("", "_lower", "_upper")]
    ratio, lower, upper = (signed(value, ".2f" if 0.1 < value < 100 else ".2g") for value in values)
    return _unbroken(f"{ratio} ({lower} to {upper})") if ratio else "no answer"


def _unbroken(text: str) -> str:
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def opening_rows(table: Table) -> pd.DataFrame:
    """The top left corner of a user's table, with long values cut short."""
    return table.frame.iloc[:5, :30].astype("str").map(lambda text: text[:30], na_action="ignore")


def flow_table(cohort: Cohort) -> pd.DataFrame:
    steps = [*cohort.flow, ("Analysed", len(cohort), len(cohort.visits))]
    rows = [(step, f"{subjects:,}", f"{readings:,}") for step, subjects, readings in steps]
    return pd.DataFrame(rows, columns=["Step", "Subjects", "Readings"])


def method_table(comparison: MethodComparison) -> pd.DataFrame:
    def cells(row: pd.Series) -> dict[str, str]:
        ran = pd.notna(row["subjects"])
        return {
            "Method": row["method"],
            "HR per doubling": ratio_text(row, "per_doubling"),
            "HR per SD": ratio_text(row, "per_sd"),
            "Subjects": f"{row['subjects']:,}" if ran else "",
            "Events": f"{row['events']:,}" if ran else "",
            "Left out": row["why_left_out"] or "nobody" if ran else "",
            "Looks into the future": ("yes" if row["looks_ahead"] else "no") if ran else "",
        }

    return pd.DataFrame([cells(row) for _, row in comparison.table().iterrows()])


def parameter_table(fit: Fit) -> pd.DataFrame:
    def cells(name: str, row: pd.Series) -> dict[str, str]:
        mean, lower, upper = (signed(row[key], "#.3g") for key in ("mean", "lower", "upper"))
        known = name not in fit.unidentified
        return {
            "Parameter": label(name).symbol,
            "Meaning": label(name).meaning,
            "Mean": mean if known else "not identified",
            "95% interval": f"{lower} to {upper}" if known else "",
            "ESS": signed(row["ess"], ",.0f"),
            "R-hat": signed(row["rhat"], ".3f"),
        }

    return pd.DataFrame([cells(str(name), row) for name, row in fit.summary().iterrows()])


def outlier_table(checks: ModelChecks) -> pd.DataFrame:
    rows = [
        (subject, *(signed(value, ".4g") for value in values), f"{probability:.0e}")
        for subject, *values, probability in checks.outliers[:SHOWN_OUTLIERS].itertuples(False)
    ]
    return pd.DataFrame(rows, columns=["Subject", "Time", "Reading", "Expected", "Probability"])


def design_table(results: DesignResults) -> pd.DataFrame:
    """Shares with their 95% intervals, and biases with their Monte Carlo standard errors."""
    table = results.table()

    def share(measure: str) -> list[str]:
        rows = 100 * table[[measure, f"{measure}_lower", f"{measure}_upper"]].to_numpy()
        text = "{:.0f}% ({:.0f} to {:.0f})"
        return [_unbroken(text.format(*row)) if pd.notna(row[0]) else "" for row in rows]

    def bias(measure: str) -> list[str]:
        return [
            _unbroken(signed(value) + (f" ± {error:.2f}" if pd.notna(error) else ""))
            for value, error in zip(table[measure], table[f"{measure}_mcse"], strict=True)
        ]

    at = f"at γ3 = {signed(results.gamma3, 'g')}"
    return pd.DataFrame(
        {
            "Method": table["method"],
            "False positives at γ3 = 0": share("false_positives"),
            "Bias at γ3 = 0": bias("null_bias"),
            f"Bias {at}": bias("bias"),
            f"Coverage {at}": share("coverage"),
            f"Power {at}": share("power"),
            "Wrong sign": [signed(wrong, ".0%") for wrong in table["wrong_sign"]],
            "Fits without an answer": [f"{n} of {2 * results.replicates}" for n in table["failed"]],
        }
    )
