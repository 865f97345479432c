"""Several models on one cohort, ranked by every criterion."""

import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from workbench.analysis.criteria import CRITERIA, Criteria, criteria
from workbench.data.cohort import Cohort
from workbench.errors import InputError, require_workers
from workbench.fitting import integrated
from workbench.fitting.engine import Progress, no_progress
from workbench.fitting.result import Fit
from workbench.fitting.run import fit
from workbench.model.estimable import estimable_design
from workbench.model.priors import Priors
from workbench.model.spec import PAPER_MODELS, Model, named_model, require_choice
from workbench.threads import CORES, in_threads

TIE, DECISIVE = 5, 10
"""The paper's rule of thumb for a difference in DIC."""


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Fits and their criteria, by model name."""

    fits: dict[str, Fit]
    criteria: dict[str, Criteria]

    @property
    def converged(self) -> bool:
        return all(fit.converged for fit in self.fits.values())

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(
            f"Model {name}: {warning}"
            for name, fit in self.fits.items()
            for warning in (*fit.warnings, *self.criteria[name].warnings)
        )

    def ranking(self, criterion: str = "dic") -> pd.DataFrame:
        """By model: the criterion's `value`, its `difference` from the best, and a `verdict`.

        Each has its Monte Carlo error. The verdict is `best`, `tie` (a difference under 5, or under
        two Monte Carlo errors), `substantial` (5 to 10), `decisive` (over 10) or `not converged`.
        A fit that has not converged is never the best.
        """
        require_choice("criterion", criterion, CRITERIA)
        value = pd.Series({name: own.values[criterion] for name, own in self.criteria.items()})
        batches = pd.DataFrame(
            {name: own.batches[criterion] for name, own in self.criteria.items()}
        )
        converged = pd.Series({name: fit.converged for name, fit in self.fits.items()})
        best = value.where(converged, np.inf).idxmin()
        difference = (value - value[best]).where(converged)
        error = batches.sub(batches[best], axis=0).sem()
        verdicts = {
            "not converged": ~converged,
            "best": value.index == best,
            "tie": difference < np.maximum(TIE, 2 * error),
            "substantial": difference <= DECISIVE,
        }
        table = {
            "value": value,
            "mcse": batches.sem(),
            "difference": difference,
            "difference_mcse": error.where(converged),
            "verdict": np.select(list(verdicts.values()), list(verdicts), "decisive"),
        }
        return pd.DataFrame(table).rename_axis("model")

    def table(self) -> pd.DataFrame:
        """One row a model: all of `Criteria.values`, and each criterion's `ranking`.

        `elpd_loo` is `loo` ÷ -2. `loo_difference_se` is not Monte Carlo error: it is how much the
        difference would vary between cohorts.
        """
        table = pd.DataFrame({name: own.values for name, own in self.criteria.items()}).T
        table["mean_deviance_mcse"] = [own.mcse["mean_deviance"] for own in self.criteria.values()]
        for criterion in CRITERIA:
            table = table.join(
                self.ranking(criterion).drop(columns="value").add_prefix(f"{criterion}_")
            )
        held_out = pd.DataFrame({n: own.subjects["elpd_loo"] for n, own in self.criteria.items()})
        best = table["loo_difference"].fillna(np.inf).idxmin()
        table["loo_difference_se"] = 2 * held_out.sub(held_out[best], axis=0).sem() * len(held_out)
        table["elpd_loo"] = held_out.sum()
        table["converged"] = [fit.converged for fit in self.fits.values()]
        table["warnings"] = [
            " ".join((*fit.warnings, *self.criteria[name].warnings))
            for name, fit in self.fits.items()
        ]
        return table.rename_axis("model").reset_index()

    def display_table(self) -> pd.DataFrame:
        """The main figures as text, each Δ with its Monte Carlo error."""
        table = self.table()
        shown = {"Model": table["model"]}
        for title, column in (("D̄", "mean_deviance"), ("pD", "p_d"), ("DIC", "dic")):
            shown[title] = table[column].map("{:.1f}".format)
        titles = ("ΔDIC", "Δ marginal DIC", "ΔWAIC", "ΔLOO")
        for title, criterion in zip(titles, CRITERIA, strict=True):
            shown[title] = [
                row.verdict
                if row.verdict in ("best", "not converged")
                else f"{row.difference:.1f} ± {row.difference_mcse:.1f} {row.verdict}"
                for row in self.ranking(criterion).itertuples()
            ]
        return pd.DataFrame(shown)

    def __repr__(self) -> str:
        text = self.display_table().to_string(index=False)
        return "\n".join([text, *(f"Warning: {warning}" for warning in self.warnings)])


def compare(
    cohort: Cohort,
    models: Sequence[Model | str] = PAPER_MODELS,
    *,
    priors: Priors | str = "default",
    engine: str | None = None,
    seed: int = 0,
    draws: int | None = None,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """Fit each model, by default I to VII, and compute its `criteria` from `draws` draws.

    Up to `workers` models are fitted at once, by default one a core, with the same results. The
    other arguments are those of `fit`.
    """
    specified = [
        named_model(model, covariates=cohort.covariates) if isinstance(model, str) else model
        for model in models
    ]
    if not specified or len({model.name for model in specified}) < len(specified):
        raise InputError("Give at least one model to compare, and each a name of its own.")
    if len({model.has_survival for model in specified}) > 1:
        raise InputError(
            "A model without a survival part describes other data, so it cannot be compared with "
            "a joint model. Model III is the same model with an unrelated survival part."
        )

    require_workers(workers)
    designs = [estimable_design(model, cohort) for model in specified]
    shares, abandoned = np.zeros((len(specified), 2)), threading.Event()

    def report(position: int, stage: int, share: float) -> None:
        if abandoned.is_set():
            raise CancelledError
        shares[position, stage] = share
        progress(float(shares.mean()))

    def assess(position: int) -> tuple[Fit, Criteria]:
        fitting, scoring = (partial(report, position, stage) for stage in (0, 1))
        model = specified[position]
        result = fit(cohort, model, priors=priors, engine=engine, seed=seed, progress=fitting)
        fitting(1.0)
        return result, criteria(result, draws, scoring)

    if engine == "nuts" or not all(map(integrated.supports, designs)):
        workers = 1  # Its chains already take a thread each.
    try:  # The last models are the slowest, so they start first.
        results = list(in_threads(assess, range(len(specified))[::-1], workers or CORES))[::-1]
    finally:
        abandoned.set()
    return Comparison(
        {result.model.name: result for result, _ in results},
        {result.model.name: found for result, found in results},
    )
