"""A model laid over a cohort: the matrices that both engines and the equations share."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from workbench.arrays import Floats
from workbench.data.cohort import Cohort
from workbench.data.lines import subject_lines
from workbench.errors import InputError
from workbench.model.formulas import Encoder
from workbench.model.spec import Model
from workbench.model.splines import BASELINE_COEFFICIENTS

EXACT_LINE_SHARE = 1e-3


class Scales(NamedTuple):
    """The sizes of things in the data, which make priors and samplers free of units.

    Column statistics leave the intercept out.
    """

    marker_mean: float
    marker_sd: float
    marker_column_means: Floats
    marker_column_sds: Floats
    effect_scales: Floats
    """For each trajectory effect, the size at which it would explain all the marker's spread."""
    hazard_column_means: Floats
    hazard_column_sds: Floats
    followup_mean: float


@dataclass(frozen=True, eq=False)
class Design:
    """Design matrices. Each has the intercept as its first column."""

    model: Model
    cohort: Cohort
    marker_encoder: Encoder
    random_encoder: Encoder
    hazard_encoder: Encoder
    last_followup: float
    """Of the cohort that was fitted. The spline baseline's knots end here."""
    typical_variance: float
    """The fitted cohort's median residual variance."""

    @classmethod
    def learn(cls, model: Model, cohort: Cohort) -> Self:
        """Take factor levels and spline knots from `cohort`."""
        visits = _rows(cohort, cohort.visit_subject, cohort.time)
        subjects = cohort.subjects[list(cohort.covariates)]
        time_name, covariates = cohort.time_name, model.covariates
        design = cls(
            model,
            cohort,
            Encoder.learn(model.marker_formula, visits, time_name, covariates),
            Encoder.learn(model.random_formula, visits[["time"]], time_name),
            Encoder.learn(model.hazard_formula, subjects, time_name, covariates),
            float(cohort.followup.max()),
            subject_lines(cohort).typical_variance,
        )
        if "slope" in model.associations and "slope" not in design.trajectory_effects:
            raise InputError(
                f"The hazard of model {model.name} uses the random slope, "
                f"but the random formula {model.random_formula!r} has none."
            )
        return design

    def for_cohort(self, cohort: Cohort) -> Self:
        """The same levels and knots, over other subjects."""
        return replace(self, cohort=cohort)

    @cached_property
    def marker_matrix(self) -> Floats:
        """x at each visit: (visits, marker coefficients)."""
        return self.marker_encoder(_rows(self.cohort, self.cohort.visit_subject, self.cohort.time))

    @cached_property
    def random_matrix(self) -> Floats:
        """z at each visit: (visits, trajectory effects)."""
        return self.random_at(self.cohort.time)

    @cached_property
    def hazard_matrix(self) -> Floats:
        """w: (subjects, hazard coefficients)."""
        return self.hazard_encoder(self.cohort.subjects)

    def marker_at(self, times: Floats) -> Floats:
        """x at `times` (subjects, k): (subjects, k, marker coefficients)."""
        subject = np.repeat(np.arange(len(self.cohort)), times.shape[1])
        matrix = self.marker_encoder(_rows(self.cohort, subject, times.ravel()))
        return matrix.reshape(*times.shape, matrix.shape[1])

    def random_at(self, times: Floats) -> Floats:
        """z at `times`, of any shape: (..., trajectory effects)."""
        matrix = self.random_encoder(pd.DataFrame({"time": times.ravel()}))
        return matrix.reshape(*times.shape, matrix.shape[1])

    @cached_property
    def is_straight(self) -> bool:
        """Whether every subject's trajectory is a straight line."""
        return self.marker_encoder.is_straight and self.random_encoder.is_straight

    @cached_property
    def line_matrices(self) -> tuple[Floats, Floats]:
        """(level, trend), each (subjects, marker coefficients): x(t) = level + t × trend."""
        ends = self.marker_at(np.tile([0.0, 1.0], (len(self.cohort), 1)))
        return ends[:, 0], ends[:, 1] - ends[:, 0]

    @cached_property
    def effect_modifiers(self) -> tuple[Floats, Floats]:
        """Times β, what the covariates add to the intercept and slope that the hazard sees."""
        by_covariates = np.array(
            [name not in ("Intercept", "time") for name in self.marker_encoder.names]
        )
        level, trend = self.line_matrices
        used = by_covariates & self.model.modified_effects
        return level * used, trend * used

    @cached_property
    def exact_line_squares(self) -> Floats:
        """What is added to the residual sum of squares of readings exactly on a line: (subjects,).

        Such readings, all equal say, come from rounding. Taken at their word, they would make the
        posterior of σ_V² improper.
        """
        lines = subject_lines(self.cohort)
        variance = EXACT_LINE_SHARE * self.typical_variance * self.model.own_variance
        return variance * lines.freedom * lines.is_exact

    @cached_property
    def scales(self) -> Scales:
        cohort, columns, covariates = self.cohort, self.marker_matrix, self.hazard_matrix
        marker_sd = float(cohort.marker.std())
        return Scales(
            marker_mean=float(cohort.marker.mean()),
            marker_sd=marker_sd,
            marker_column_means=columns[:, 1:].mean(axis=0),
            marker_column_sds=columns[:, 1:].std(axis=0),
            effect_scales=marker_sd / np.sqrt((self.random_matrix**2).mean(axis=0)),
            hazard_column_means=covariates[:, 1:].mean(axis=0),
            hazard_column_sds=covariates[:, 1:].std(axis=0),
            followup_mean=float(cohort.followup.mean()),
        )

    @property
    def trajectory_effects(self) -> tuple[str, ...]:
        """Names of the random effects b: `intercept`, `slope`, or `curve1`, `curve2`, ..."""
        plain = {"Intercept": "intercept", "time": "slope"}
        columns = enumerate(self.random_encoder.names)
        return tuple(plain.get(name, f"curve{position}") for position, name in columns)

    @property
    def effects(self) -> tuple[str, ...]:
        """Names of all that varies between subjects."""
        return (*self.trajectory_effects, *(["log_variance"] if self.model.own_variance else []))

    @property
    def correlated_effects(self) -> tuple[str, ...]:
        by_kind = {"none": (), "trajectory": self.trajectory_effects, "all": self.effects}
        return by_kind[self.model.correlation]

    @property
    def marker_names(self) -> list[str]:
        return [f"marker[{name}]" for name in self.marker_encoder.names]

    @property
    def hazard_names(self) -> list[str]:
        names = self.hazard_encoder.names if self.model.has_survival else ()
        return [f"hazard[{name}]" for name in names]

    @property
    def baseline_names(self) -> list[str]:
        count = BASELINE_COEFFICIENTS if self.model.baseline == "spline" else 0
        return [f"baseline[{k}]" for k in range(1, count + 1)]

    @property
    def parameter_names(self) -> list[str]:
        """Every population parameter, in the order in which it is shown."""
        model = self.model
        return [
            *self.marker_names,
            *(f"{effect}_variance" for effect in self.trajectory_effects),
            *(
                ["log_variance_mean", "log_variance_variance"]
                if model.own_variance
                else ["residual_variance"]
            ),
            *(f"correlation[{a},{b}]" for a, b in combinations(self.correlated_effects, 2)),
            *(["weibull_shape"] if model.baseline == "weibull" else []),
            *self.hazard_names,
            *(f"association[{name}]" for name in model.associations),
            *self.baseline_names,
            *(["baseline_roughness"] if model.baseline == "spline" else []),
        ]


def _rows(cohort: Cohort, subject: np.ndarray, time: Floats) -> pd.DataFrame:
    covariates = cohort.subjects[list(cohort.covariates)]
    return covariates.reset_index(drop=True).take(subject).reset_index(drop=True).assign(time=time)
