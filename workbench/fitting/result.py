"""The result of a fit, the same from either engine."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workbench.arrays import Floats, Integers
from workbench.data.cohort import Cohort
from workbench.fitting.doubts import convergence_warnings, unidentified_parameters
from workbench.fitting.engine import Sample
from workbench.json_table import json_ready
from workbench.model.design import Design
from workbench.model.parameters import Effects, Parameters
from workbench.model.priors import Priors
from workbench.model.spec import Model

if TYPE_CHECKING:
    import pymc
    import xarray

INTERVAL = (0.025, 0.975)
_EFFECTS_AT_ONCE = 4_000_000


def evenly_spaced(total: int, count: int | None) -> Integers:
    """`count` positions spread over `total`, or all of them."""
    count = total if count is None else min(count, total)
    return np.arange(count) * total // count


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A model's posterior, with everything needed to judge it, repeat it and predict from it."""

    design: Design
    priors: Priors
    engine: str
    seed: int
    sample: Sample
    _subject_effects: dict[int, pd.DataFrame] = field(default_factory=dict, init=False)

    @property
    def model(self) -> Model:
        return self.design.model

    @property
    def cohort(self) -> Cohort:
        return self.design.cohort

    @property
    def draws(self) -> dict[str, Floats]:
        """Each population parameter's (chain, draw) array."""
        return self.sample.draws

    @property
    def total_draws(self) -> int:
        return self.draws["marker[Intercept]"].size

    @property
    def cpu_seconds(self) -> float:
        return self.sample.cpu_seconds

    @property
    def converged(self) -> bool:
        """R-hat ≤ 1.01 and bulk ESS ≥ 400 for every parameter, and no fault in the engine."""
        return self.sample.diagnostics.converged and not self.sample.faults

    @cached_property
    def unidentified(self) -> dict[str, str]:
        """The parameters that these data cannot determine, each with the reason."""
        return unidentified_parameters(self.design, self.draws)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Everything that should be shown with the numbers."""
        return (*convergence_warnings(self.sample), *dict.fromkeys(self.unidentified.values()))

    def summary(self) -> pd.DataFrame:
        """Mean, SD, 95% equal-tailed interval, bulk ESS and R-hat of each parameter."""
        flat = np.array([values.ravel() for values in self.draws.values()])
        lower, upper = np.quantile(flat, INTERVAL, axis=1)
        rhat, ess = self.sample.diagnostics
        moments = {"mean": flat.mean(axis=1), "sd": flat.std(axis=1, ddof=1)}
        return pd.DataFrame(
            moments | {"lower": lower, "upper": upper, "ess": ess, "rhat": rhat},
            index=pd.Index(list(self.draws), name="parameter"),
        )

    @cached_property
    def tree(self) -> "xarray.DataTree":
        """The chains, for ArviZ."""
        from arviz_base import from_dict

        return from_dict({"posterior": self.draws})

    def parameters(self, draws: int | None = None) -> Parameters:
        """Evenly spaced posterior draws, chain after chain; all of them by default."""
        return self._parameters_at(evenly_spaced(self.total_draws, draws))

    def mean_parameters(self) -> Parameters:
        """The posterior means, as a single draw."""
        means = {name: values.mean() for name, values in self.draws.items()}
        return Parameters.from_named(means, self.design)

    def joint_draws(self, draws: int = 1000) -> tuple[Parameters, Effects]:
        """Up to `draws` posterior draws of the parameters, each with every subject's effects."""
        stored = self.sample.effects
        if stored is None:
            parameters = self.parameters(draws)
            return parameters, self._draw_effects(parameters, np.random.default_rng(self.seed))
        kept = evenly_spaced(len(stored.log_variance), draws)
        positions = evenly_spaced(self.total_draws, len(stored.log_variance))[kept]
        return self._parameters_at(positions), Effects(*(values[kept] for values in stored))

    def subject_effects(self, draws: int = 400) -> pd.DataFrame:
        """Posterior mean and SD (`slope`, `slope_sd`, ...) of each subject's effects, by id."""
        if draws not in self._subject_effects:
            self._subject_effects[draws] = self._summarise_effects(draws)
        return self._subject_effects[draws].copy()

    def pymc_model(self) -> "pymc.Model":
        """The same model, priors and data in PyMC, to read or to change."""
        from workbench.fitting.nuts import build_model

        return build_model(self.design, self.priors)

    def to_dict(self) -> dict[str, Any]:
        """What `workbench fit --json` prints."""
        return {
            "model": self.model.name,
            "priors": self.priors.name,
            "engine": self.engine,
            "seed": self.seed,
            "subjects": len(self.cohort),
            "visits": len(self.cohort.visits),
            "events": self.cohort.events,
            "converged": self.converged,
            "cpu_seconds": self.cpu_seconds,
            "warnings": list(self.warnings),
            "unidentified": list(self.unidentified),
            "parameters": json_ready(self.summary()).to_dict("index"),
        }

    def __repr__(self) -> str:
        cohort = self.cohort
        heading = (
            f"Model {self.model.name}, {self.priors.name} priors, {self.engine} engine: "
            f"{'converged' if self.converged else 'NOT CONVERGED'}\n"
            f"{len(cohort)} subjects, {len(cohort.visits)} visits, {cohort.events} events\n"
        )
        table = self.summary().rename_axis(None)
        if self.unidentified:
            table[""] = [
                "not identified" if name in self.unidentified else "" for name in self.draws
            ]
        formats = {"ess": "{:.0f}".format, "rhat": "{:.3f}".format}
        text = table.to_string(float_format="{:#.4g}".format, formatters=formats)
        return "\n".join([heading, text, *(f"Warning: {warning}" for warning in self.warnings)])

    def _parameters_at(self, positions: Integers) -> Parameters:
        named = {name: values.ravel()[positions] for name, values in self.draws.items()}
        return Parameters.from_named(named, self.design)

    def _summarise_effects(self, draws: int) -> pd.DataFrame:
        names = (*self.design.trajectory_effects, "log_variance")
        count, sums = 0, np.zeros((2, len(self.cohort), len(names)))
        for effects in self._effects_in_blocks(draws):
            values = effects.stacked
            count += len(values)
            sums += [values.sum(axis=0), (values**2).sum(axis=0)]
        means = sums[0] / count
        sds = np.sqrt(np.maximum(sums[1] - count * means**2, 0) / (count - 1))
        table = {}
        for name, mean, sd in zip(names, means.T, sds.T, strict=True):
            table[name], table[f"{name}_sd"] = mean, sd
        return pd.DataFrame(table, index=self.cohort.subjects.index)

    def _effects_in_blocks(self, draws: int) -> Iterator[Effects]:
        """The effects of `joint_draws`, a few draws at a time if the cohort is large."""
        size = max(_EFFECTS_AT_ONCE // len(self.cohort), 1)
        if self.sample.effects is not None or size >= draws:
            yield self.joint_draws(draws)[1]
            return
        parameters, rng = self.parameters(draws), np.random.default_rng(self.seed)
        for start in range(0, parameters.draws, size):
            yield self._draw_effects(parameters.take(slice(start, start + size)), rng)

    def _draw_effects(self, parameters: Parameters, rng: np.random.Generator) -> Effects:
        from workbench.fitting.subjects import draw_effects  # It loads numba.

        return draw_effects(self.design, parameters, rng)
