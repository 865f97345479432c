"""The settings of a simulated study, and the paper's presets."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

from workbench.errors import InputError
from workbench.model.spec import Model, named_model, require_choice

MAX_SUBJECTS = 1_000_000


@dataclass(frozen=True)
class Scenario:
    """Every parameter of the paper's model, on the hazard scale, and the study's design.

    Attributes:
        visit_times: The schedule, in time since baseline.
        covariate: `normal` gives x ~ N(0, 1); `group` gives x = 0 or 1, half each.
        marker_covariate_slope: What x adds to the slope.
        modified_effects: Whether x acts on the hazard through the intercept and slope alone.
        marker_time_zero: The time since baseline from which the marker's time is counted.
        event_rate: The expected share of subjects with an observed event. The hazard intercept
            is solved for, unless `hazard_intercept` is given.
        censoring: Follow-up ends at a uniform time in this range.
        early_leavers: The share whose follow-up instead ends at a uniform time before the range.
        dropout: κ. A subject keeps the first visit and the next Binomial(J - 1, p) of J, where
            p = min(1, exp(-κ (4 + z_I + z_S + z_V))). Follow-up for the event goes on.
        error_df: If given, errors are Student's t, still with variance V, and no model is right.
        curvature: Adds curvature × time² to every trajectory, which a straight line misses.
    """

    subjects: int = 300
    visit_times: tuple[float, ...] = (0, 0.25, 0.5, 1, 3, 5, 7)
    covariate: Literal["normal", "group", "none"] = "normal"
    marker_intercept: float = 24.0
    marker_slope: float = -0.5
    marker_covariate: float = 1.0
    marker_covariate_slope: float = 0.0
    intercept_variance: float = 5.0
    slope_variance: float = 0.25
    log_variance_mean: float = 1.5
    log_variance_variance: float = 0.5
    weibull_shape: float = 2.0
    hazard_covariate: float = 0.5
    intercept_association: float = 0.2
    slope_association: float = 1.0
    log_variance_association: float = 0.5
    modified_effects: bool = False
    marker_time_zero: float = 0.0
    event_rate: float = 0.5
    hazard_intercept: float | None = None
    censoring: tuple[float, float] = (0.0, 8.0)
    early_leavers: float = 0.0
    dropout: float = 0.0
    error_df: float | None = None
    curvature: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "visit_times", tuple(sorted(self.visit_times)))
        object.__setattr__(self, "censoring", tuple(self.censoring))
        require_choice("covariate", self.covariate, ("normal", "group", "none"))
        rules = {
            name: (math.isfinite(value), "a finite number")
            for name, value in vars(self).items()
            if isinstance(value, float)
        }
        for name in ("intercept_variance", "slope_variance", "log_variance_variance", "dropout"):
            rules[name] = (0 <= getattr(self, name) < math.inf, "0 or more")
        first, last = self.censoring
        rules |= {
            "subjects": (2 <= self.subjects <= MAX_SUBJECTS, f"from 2 to {MAX_SUBJECTS:,}"),
            "visit_times": (len(self.visit_times) > 0, "at least one time"),
            "weibull_shape": (0 < self.weibull_shape < math.inf, "above 0"),
            "event_rate": (0 < self.event_rate < 1, "between 0 and 1"),
            "censoring": (0 <= first <= last < math.inf and last > 0, "a range of positive times"),
            "early_leavers": (0 <= self.early_leavers < 1, "at least 0 and below 1"),
            "error_df": (self.error_df is None or self.error_df > 2, "above 2"),
        }
        for name, (holds, requirement) in rules.items():
            if not holds:
                raise InputError(f"{name} must be {requirement}, but is {getattr(self, name)}.")

    def model(self, name: str = "VII") -> Model:
        """The named model, with this scenario's covariate in the places where it acts."""
        if self.covariate == "none":
            return named_model(name)
        return named_model(
            name,
            marker_formula="time * x" if self.marker_covariate_slope else "time + x",
            hazard_formula="1" if self.modified_effects else "x",
            modified_effects=self.modified_effects,
        )


# Table 4 prints hazard coefficients ÷ ρ, so those of its scenarios are twice the printed values.
_TABLE_4 = Scenario(hazard_covariate=1.0, intercept_association=0.4, slope_association=2.0)

# Section 4.2 has readings only: the event is made too rare to happen.
_SECTION_4_2 = Scenario(
    visit_times=(0, 1, 2, 3, 4, 5),
    covariate="none",
    marker_intercept=2.0,
    marker_slope=1.0,
    intercept_variance=1.0,
    slope_variance=1.0,
    log_variance_mean=1.0,
    log_variance_variance=1.0,
    intercept_association=0.0,
    slope_association=0.0,
    log_variance_association=0.0,
    hazard_intercept=-100.0,
    censoring=(5.0, 5.0),
)

SCENARIOS = {
    "lesson": Scenario(),
    "paper-a": replace(_TABLE_4, log_variance_association=0.0, hazard_intercept=-3.0),
    "paper-b": replace(_TABLE_4, log_variance_association=1.0, hazard_intercept=-4.0),
    "variability-a": replace(_SECTION_4_2, log_variance_variance=0.0),
    "variability-b": _SECTION_4_2,
    "variability-c": replace(_SECTION_4_2, dropout=0.15),
    "ohts": Scenario(
        subjects=1618,
        visit_times=tuple(half_years / 2 for half_years in range(1, 17)),
        covariate="group",
        marker_intercept=24.13,
        marker_slope=-0.20,
        marker_covariate=-4.48,
        marker_covariate_slope=-0.05,
        intercept_variance=5.29,
        slope_variance=0.11,
        log_variance_mean=1.44,
        log_variance_variance=0.53,
        weibull_shape=1.73,
        hazard_covariate=0.0,
        intercept_association=0.18,
        slope_association=1.05,
        log_variance_association=0.54,
        modified_effects=True,
        marker_time_zero=1.0,
        hazard_intercept=-6.32,
        censoring=(5.6, 8.1),
        early_leavers=0.15,
    ),
}


def named_scenario(name: str, **changes: Any) -> Scenario:
    """One of `SCENARIOS`, with any field changed. A new `event_rate` replaces its intercept."""
    require_choice("scenario", name, SCENARIOS)
    for field in changes:
        require_choice("setting", field, vars(SCENARIOS[name]))
    if "event_rate" in changes:
        changes.setdefault("hazard_intercept", None)
    return replace(SCENARIOS[name], **changes)
