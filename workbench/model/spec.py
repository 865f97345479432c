"""The specification of a joint model, and the named ones."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from workbench.errors import InputError

type Association = Literal[
    "intercept", "slope", "log_variance", "current_value", "current_slope", "area"
]
type Baseline = Literal["weibull", "exponential", "spline"]
type Correlation = Literal["none", "trajectory", "all"]

TRAJECTORY_ASSOCIATIONS = ("current_value", "current_slope", "area")


@dataclass(frozen=True)
class Model:
    """A joint model. The defaults are Model VII of Gao et al. (2011).

        y_i(t) = m_i(t) + e,   m_i(t) = x_i(t)'β + z(t)'b_i,   e ~ N(0, V_i)
        h_i(t) = h_0(t) exp(w_i'α + Σ_k γ_k f_k(i, t))

    where each association f_k is a random effect, log V_i (not centred), or a feature of m_i(t).
    The Weibull baseline is h_0(t) = ρ t^(ρ-1).

    Attributes:
        name: For display only.
        covariates: Columns that enter both sub-models, besides the formulas' terms.
        marker_formula: The fixed effects x(t).
        random_formula: The random effects z(t), a function of time alone.
        hazard_formula: The hazard's covariates w.
        own_variance: Whether log V_i ~ N(μ_V, σ_V²), or everybody shares one variance.
        correlation: Which random effects correlate: none, the trajectory's, or log V_i too.
        associations: What of the marker enters the hazard.
        baseline: The baseline hazard; None leaves the survival part out.
        modified_effects: Whether the intercept and slope in the hazard include what the
            covariates add to them (the paper's treatment-modified effects, equation 4).
    """

    name: str = "custom"
    covariates: tuple[str, ...] = ()
    marker_formula: str = "time"
    random_formula: str = "time"
    hazard_formula: str = "1"
    own_variance: bool = True
    correlation: Correlation = "none"
    associations: tuple[Association, ...] = ("intercept", "slope", "log_variance")
    baseline: Baseline | None = "weibull"
    modified_effects: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "covariates", tuple(self.covariates))
        object.__setattr__(self, "associations", tuple(self.associations))
        require_choice("correlation", self.correlation, get_args(Correlation.__value__))
        for association in self.associations:
            require_choice("association", association, get_args(Association.__value__))
        if self.baseline is not None:
            require_choice("baseline", self.baseline, get_args(Baseline.__value__))
        elif self.associations:
            raise InputError("A model without a survival part cannot have associations.")
        if "log_variance" in self.associations and not self.own_variance:
            raise InputError("Variability can predict the event only with own_variance=True.")

    @property
    def has_survival(self) -> bool:
        return self.baseline is not None

    @property
    def follows_trajectory(self) -> bool:
        """Whether the hazard changes with the marker's path over time."""
        return any(name in TRAJECTORY_ASSOCIATIONS for name in self.associations)

    @property
    def needs_quadrature(self) -> bool:
        """Whether a subject's cumulative hazard lacks the Weibull's closed form."""
        return self.follows_trajectory or self.baseline == "spline"

    def with_own_variance(self) -> "Model":
        """This model with subject-specific variance and, if it had none, its association."""
        if self.own_variance:
            return self
        added: tuple[Association, ...] = ("log_variance",) if self.associations else ()
        return replace(self, own_variance=True, associations=self.associations + added)


def require_choice(what: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise InputError(f"Unknown {what} {value!r}. Choose from: {', '.join(choices)}.")


def _talk_model(name: str, *associations: Association) -> Model:
    return Model(name, own_variance=False, correlation="trajectory", associations=associations)


MODELS = {
    model.name: model
    for model in (
        Model("I", random_formula="1", own_variance=False, associations=()),
        Model("II", own_variance=False, associations=()),
        Model("III", associations=()),
        Model("IV", associations=("intercept",)),
        Model("V", associations=("intercept", "slope")),
        Model("VI", associations=("intercept", "log_variance")),
        Model("VII"),
        Model("marker-only", associations=(), baseline=None),
        Model("correlated", correlation="all"),
        _talk_model("shared", "intercept", "slope"),
        _talk_model("current-value", "current_value"),
        _talk_model("value-slope", "current_value", "current_slope"),
        _talk_model("area", "area"),
    )
}
PAPER_MODELS = ("I", "II", "III", "IV", "V", "VI", "VII")


def named_model(name: str, **changes: Any) -> Model:
    """One of `MODELS`, with any of its fields changed: `named_model("VII", covariates=["x"])`."""
    require_choice("model", name, MODELS)
    return replace(MODELS[name], **changes)
