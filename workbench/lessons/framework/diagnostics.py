"""Cards that show whether a fit's draws can be trusted."""

import pandas as pd
import panel as pn

from workbench.fitting.diagnostics import MAX_RHAT, MIN_ESS
from workbench.fitting.result import Fit
from workbench.lessons.catalogue import load_module
from workbench.lessons.framework.parts import Table, Text, card, number, row
from workbench.model.names import label


def diagnostics(fit: Fit, traced: tuple[str, ...]) -> list[pn.viewable.Viewable]:
    """The traces of a few parameters, and every parameter's R-hat and ESS. Slow: make on demand."""
    trace_plot = load_module("workbench.plots.traces").trace_plot
    traces = [
        card(
            f"Trace of {label(name).symbol}",
            pn.pane.HoloViews(trace_plot(name, fit.draws[name]), linked_axes=False),
            height=10,
        )
        for name in traced
    ]
    verdict = (
        f"{'Converged' if fit.converged else 'NOT converged'}, after {fit.cpu_seconds:.2f} s of "
        f"computing. Every R-hat must be at most {MAX_RHAT}, and every ESS at least {MIN_ESS}."
    )
    table = Table().update(pd.DataFrame(_row(fit, *item) for item in fit.summary().iterrows()))
    doubts = Text("\n".join(fit.warnings), kind="note")
    return [row(*traces), card("Every parameter", Text(verdict, kind="note"), table, doubts)]


def _row(fit: Fit, name: str, summary: pd.Series) -> dict[str, str]:
    reliable = fit.converged and name not in fit.unidentified
    doubt = "not identified" if fit.converged else "not converged"
    interval = f"{number(summary['lower'])} to {number(summary['upper'])}"
    return {
        "Parameter": ": ".join(label(name)),
        "Mean": number(summary["mean"]) if reliable else "",
        "95% interval": interval if reliable else doubt,
        "R-hat": number(summary["rhat"], 3),
        "ESS": number(summary["ess"], 0),
    }
