"""Lesson 5's tables as they are shown, beside the paper's."""

from collections.abc import Mapping

import pandas as pd

from workbench.analysis.comparison import Comparison
from workbench.lessons.framework import number
from workbench.model.names import label
from workbench.studies.published import published

_SYMBOLS = {
    "marker[x]": "β: treatment",
    "marker[time]": "β: time",
    "marker[time:x]": "β: treatment × time",
}
_VISITS = {
    "visits": "Visits",
    "without_event": "No glaucoma: simulated",
    "published_without_event": "No glaucoma: published",
    "with_event": "Glaucoma: simulated",
    "published_with_event": "Glaucoma: published",
}
_CRITERIA = {"mean_deviance": "D̄", "p_d": "pD", "dic": "DIC", "difference": "ΔDIC"}


def forest_rows(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(label=_analyses(rows), estimate=rows["mean"])


def visits(counts: pd.DataFrame) -> pd.DataFrame:
    return counts[list(_VISITS)].rename(columns=_VISITS)


def criteria(comparison: Comparison) -> pd.DataFrame:
    paper = published("table2").assign(difference=lambda rows: rows["dic"] - rows["dic"].min())
    theirs = paper[list(_CRITERIA)].map("{:.1f}".format).rename(columns=_CRITERIA)
    ours = comparison.display_table()[["Model", *_CRITERIA.values(), "ΔLOO"]]
    return ours.join(theirs.add_prefix("Published "))


def estimates(columns: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """From rows of `table3_column`, by their title."""
    cells = {
        f"{title}: {source}": _intervals(rows.set_index("parameter"), prefix)
        for title, rows in columns.items()
        for source, prefix in (("simulated", ""), ("published", "published_"))
    }
    table = pd.concat(cells, axis=1).rename(lambda name: _SYMBOLS.get(name, label(name).symbol))
    return table.reset_index(names="Parameter")


def other_priors(rows: pd.DataFrame) -> pd.DataFrame:
    cells = rows.assign(cell=rows["mean"].map(number).where(rows["failure"] == "", "no estimate"))
    table = cells.pivot_table("cell", "variant", "parameter", aggfunc="first", sort=False)
    return table.rename(columns=lambda name: label(name).symbol).reset_index(names="Priors")


def over_copies(summary: pd.DataFrame) -> pd.DataFrame:
    """From the `performance` of a `copies_study`."""
    return pd.DataFrame(
        {
            "Analysis": _analyses(summary),
            "Copies": summary["replicates"],
            "Failed": summary["failed"],
            "Average γ3": summary["mean"],
            "SD between copies": summary["empirical_se"],
            "Intervals that cover the truth": summary["coverage"].map(
                "{:.0%}".format, na_action="ignore"
            ),
        }
    )


def _analyses(rows: pd.DataFrame) -> list[str]:
    return [f"{row.method.capitalize()}, {row.min_visits}+ visits" for row in rows.itertuples()]


def _intervals(rows: pd.DataFrame, prefix: str) -> pd.Series:
    limits = rows[[prefix + part for part in ("mean", "lower", "upper")]]
    texts = ["{} ({}, {})".format(*map(number, row)) for row in limits.to_numpy()]
    return pd.Series(texts, rows.index).where(limits.notna().all(axis=1))
