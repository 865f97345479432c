"""Dynamic prediction: π(u | t) = P(T > u | T > t, readings up to t), and the marker's path.

For each draw of the parameters, a subject's effects are drawn given their readings and their
survival to the landmark t (Rizopoulos 2011). Nothing after t is read, and no outcome.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from workbench.arrays import Floats
from workbench.data.cohort import Cohort
from workbench.data.parts import cohort_parts
from workbench.errors import InputError
from workbench.fitting.importance import integrate_subjects
from workbench.fitting.result import INTERVAL, Fit
from workbench.model import equations
from workbench.model.design import Design
from workbench.model.parameters import Effects, Parameters
from workbench.model.spec import require_choice
from workbench.threads import in_threads

type Method = Literal["monte-carlo", "plug-in"]
METHODS = ("monte-carlo", "plug-in")

DRAWS = 500
MAX_TIMES = 1000
POINTS = 16
"""Importance samples from which each draw of a subject's effects is picked."""
MIN_ESS_SHARE = 0.25
NOT_CONVERGED = "fit not converged"
_CURVE_POINTS_AT_ONCE = 400


class Forecast(NamedTuple):
    """What one fit knows of some subjects at a landmark. Arrays are (draws, subjects, ...)."""

    fit: Fit
    landmark: float
    design: Design
    parameters: Parameters
    effects: Effects
    log_likelihood: Floats
    ess_share: Floats

    @classmethod
    def of(
        cls, fit: Fit, known: Cohort, landmark: float, method: Method, draws: int, seed: int
    ) -> "Forecast":
        """`known` comes from `in_batches`."""
        require_choice("method", method, METHODS)
        if draws < 1 or seed < 0:
            raise InputError("Prediction needs at least one draw, and a seed of 0 or more.")
        design, plug_in = fit.design.for_cohort(known), method == "plug-in"
        parameters = fit.mean_parameters() if plug_in else fit.parameters(draws)
        rng = np.random.default_rng(seed)
        found = integrate_subjects(design, parameters, rng, POINTS, common=True)
        effects = found.modes if plug_in else found.effects
        return cls(
            fit, landmark, design, parameters, effects, found.log_likelihood, found.ess / POINTS
        )

    def survival(self, horizons: Floats) -> Floats:
        """S(u) / S(t) at ascending horizons."""
        if not self.fit.model.has_survival:
            raise InputError(f"Model {self.fit.model.name} has no survival part to predict from.")
        truth = self.design, self.parameters, self.effects
        return np.exp(-equations.cumulative_hazard(*truth, horizons, self.landmark))

    def log_evidence(self) -> Floats:
        """log p(readings up to t, T > t | model): (subjects,)."""
        return special.logsumexp(self.log_likelihood, axis=0) - np.log(self.parameters.draws)

    def doubts(self, times: Floats) -> dict[str, np.ndarray]:
        """Each note, with where it applies: masks that broadcast to (subjects, times)."""
        counts = self.design.cohort.visit_counts[:, None]
        reliable = self.ess_share.mean(axis=0)[:, None] >= MIN_ESS_SHARE
        return {
            NOT_CONVERGED: np.array(not self.fit.converged),
            "no readings: population prediction": counts == 0,
            "beyond the fitted follow-up": times > self.design.last_followup,
            "unreliable: readings far from the model": ~reliable,
        }


def predict(
    fit: Fit,
    cohort: Cohort,
    landmark: float,
    horizons: ArrayLike,
    *,
    method: Method = "monte-carlo",
    draws: int = DRAWS,
    seed: int = 0,
) -> pd.DataFrame:
    """Each subject's chance of being event-free at each horizon, if event-free at the landmark.

    Args:
        cohort: One patient or many, new or fitted. A prediction does not depend on the others.
        horizons: Times since baseline, from the landmark on.
        method: `plug-in` takes the posterior mean of the parameters and the mode of the subject's
            effects, and gives no interval.

    Returns:
        Rows of `id`, `landmark`, `horizon`, `survival`, its 95% interval from `lower` to `upper`,
        the number of `readings` used, and a `note` wherever there is a doubt.
    """
    horizons = checked_horizons(landmark, horizons)

    def table(known: Cohort) -> pd.DataFrame:
        forecast = Forecast.of(fit, known, landmark, method, draws, seed)
        columns = _summary(forecast.survival(horizons), "survival")
        return tabulate([forecast], "horizon", horizons, columns)

    return in_batches(table, cohort, landmark, len(horizons))


def predict_marker(
    fit: Fit,
    cohort: Cohort,
    landmark: float,
    times: ArrayLike,
    *,
    method: Method = "monte-carlo",
    draws: int = DRAWS,
    seed: int = 0,
) -> pd.DataFrame:
    """Each subject's true marker at `times`, past or future, as it looks at the landmark.

    Rows are as in `predict`, with `time` and `marker`. `lower` and `upper` bound the true marker,
    and `reading_lower` and `reading_upper` a new reading of it, noise included.
    """
    times = _checked_times(landmark, times)

    def table(known: Cohort) -> pd.DataFrame:
        forecast = Forecast.of(fit, known, landmark, method, draws, seed)
        parameters, effects = forecast.parameters, forecast.effects
        path = equations.trajectory(forecast.design, parameters, effects, times)
        levels = (np.arange(parameters.draws) + 0.5) / parameters.draws
        errors = special.ndtri(np.random.default_rng(seed).permutation(levels))
        readings = _summary(
            path + (errors[:, None] * np.exp(effects.log_variance / 2))[..., None], "marker"
        )
        columns = _summary(path, "marker") | {
            f"reading_{end}": readings[end] for end in ("lower", "upper")
        }
        return tabulate([forecast], "time", times, columns)

    return in_batches(table, cohort, landmark, len(times))


def checked_horizons(landmark: float, horizons: ArrayLike) -> Floats:
    """In ascending order, each once."""
    ascending = _checked_times(landmark, horizons)
    if ascending[0] < landmark:
        raise InputError(
            f"The horizon {ascending[0]:g} is before the landmark {landmark:g}. "
            "Horizons are times since baseline, not since the landmark."
        )
    return ascending


def _checked_times(landmark: float, times: ArrayLike) -> Floats:
    ascending = np.unique(np.asarray(times, dtype=float))
    if not 0 <= landmark < np.inf:
        raise InputError(f"The landmark must be a time from 0 on, but is {landmark}.")
    if not (0 < len(ascending) <= MAX_TIMES and np.isfinite(ascending).all()):
        raise InputError(f"Give from 1 to {MAX_TIMES:,} finite times to predict for.")
    return ascending


def in_batches(
    table: Callable[[Cohort], pd.DataFrame], cohort: Cohort, landmark: float, times: int
) -> pd.DataFrame:
    """`table` of the cohort as known at the landmark, in parts whose draws fit in memory."""
    if not len(cohort):
        raise InputError("There is nobody to predict for.")
    parts = cohort_parts(cohort.known_at(landmark), max(1, _CURVE_POINTS_AT_ONCE // times))
    return pd.concat(in_threads(table, list(parts.values())), ignore_index=True)


def tabulate(
    forecasts: list[Forecast], time_name: str, times: Floats, columns: dict[str, Floats]
) -> pd.DataFrame:
    """A row for each subject and time, from (subjects, times) arrays, with every doubt."""
    cohort = forecasts[0].design.cohort
    shape = (len(cohort), len(times))
    doubts = [forecast.doubts(times) for forecast in forecasts]
    notes = np.full(shape, "", dtype=object)
    for text in doubts[0]:
        applies = np.any([np.broadcast_to(masks[text], shape) for masks in doubts], axis=0)
        notes[applies] += f"; {text}"
    return pd.DataFrame(
        {
            "id": cohort.subjects.index.repeat(len(times)),
            "landmark": float(forecasts[0].landmark),
            time_name: np.tile(times, len(cohort)),
            **{name: values.ravel() for name, values in columns.items()},
            "readings": cohort.visit_counts.repeat(len(times)),
            "note": [note.removeprefix("; ") for note in notes.flat],
        }
    )


def _summary(draws: Floats, name: str) -> dict[str, Floats]:
    lower, upper = np.quantile(draws, INTERVAL, axis=0) * (1.0 if len(draws) > 1 else np.nan)
    return {name: draws.mean(axis=0), "lower": lower, "upper": upper}
