"""Cards that show whether a fit's draws can be trusted."""

import pandas as pd
import panel as pn

from workbench.fitting.engine import MAX_RHAT, MIN_ESS
from workbench.fitting.result import Fit
from workbench.lessons.catalogue import load_module
from workbench.lessons.framework.parts import Table, Text, card, number, row
from workbench.model.names import GAMMA_3, label

_TRACED = (GAMMA_3, "log_variance_variance", "weibull_shape")
_TRACES = (
    "The joint fit draws plausible values of its parameters, in four separate chains. If they can "
    "be trusted, the chains overlap in a level band."
)


def diagnostics(fit: Fit) -> list[pn.viewable.Viewable]:
    """The traces of a few parameters, and every parameter's R-hat and ESS."""
    verdict = (
        f"{'Converged' if fit.converged else 'NOT converged'}, after {fit.cpu_seconds:.2f} s of "
        f"computing. R-hat compares the chains, and must be at most {MAX_RHAT}. ESS is how many "
        f"independent draws they are worth, and must be at least {MIN_ESS}."
    )
    table = Table().update(pd.DataFrame(_row(fit, *item) for item in fit.summary().iterrows()))
    doubts = Text("\n".join(fit.warnings), kind="note")
    return [
        Text(_TRACES, kind="note"),
        row(*(card(f"Draws of {label(n).symbol}", _trace(fit, n), height=10) for n in _TRACED)),
        card("Every parameter", table, doubts, note=verdict),
    ]


def _trace(fit: Fit, name: str) -> pn.pane.HoloViews:
    traces = load_module("workbench.plots.traces")  # Only this tab waits for HoloViews to load.
    return pn.pane.HoloViews(traces.trace_plot(fit.draws[name]), linked_axes=False)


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
