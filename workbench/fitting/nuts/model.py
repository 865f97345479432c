"""The joint model in PyMC.

Every free variable is standardised, so that zero is a fair start and one a fair step whatever the
units. The parameters in the user's units are the deterministic `parameters`.
"""

from itertools import combinations

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from workbench.fitting.nuts import whitening
from workbench.fitting.nuts.data import model_data
from workbench.fitting.nuts.whitening import Tensor
from workbench.model import priors as prior_sets
from workbench.model import splines
from workbench.model.design import Design, Scales
from workbench.model.equations import NODES, WEIGHTS
from workbench.model.priors import LKJ_CONCENTRATION, Priors, association_unit, effect_scale
from workbench.model.spec import TRAJECTORY_ASSOCIATIONS


def build_model(design: Design, priors: Priors) -> pm.Model:
    """The model, with the deterministics `parameters`, `trajectory_effects` and `log_variance`."""
    with pm.Model(coords={"parameter": design.parameter_names}, check_bounds=False) as model:
        builder = _Builder(design, priors)
        builder.add_marker()
        if design.model.has_survival:
            builder.add_survival()
        pm.Deterministic("trajectory_effects", builder.given.effects(builder.noise))
        shown = pt.concatenate([pt.atleast_1d(part) for part in builder.shown])
        pm.Deterministic("parameters", shown, dims="parameter")
    return model


class _Builder:
    """Adds the sub-models in turn. `shown` collects `design.parameter_names` in their order."""

    def __init__(self, design: Design, priors: Priors) -> None:
        self.design, self.model, self.priors = design, design.model, priors
        self.data = {name: pm.Data(name, values) for name, values in model_data(design).items()}
        self.scales = Scales(*(self.data[name] for name in Scales._fields))
        self.shown: list[Tensor] = []

    def add_marker(self) -> None:
        """y_ij ~ N(x_ij'β + z_ij'b_i, V_i), with (log V_i, b_i) jointly normal."""
        design, data, scales, priors = self.design, self.data, self.scales, self.priors
        self.marker = self._marker_coefficients()
        self.sds = {
            effect: _spread(
                effect, priors.effect_spread(effect, scales), effect_scale(effect, scales) / 2
            )
            for effect in design.effects
        }
        self.log_variance_mean = _normal(
            "log_variance_mean", priors.log_variance_mean(scales), data["rough_log_variance"], 0.2
        )
        self.shown += [self.marker, *(self.sds[name] ** 2 for name in design.trajectory_effects)]

        if self.model.own_variance:
            sd = self.sds["log_variance"]
            standard = whitening.standard_log_variance(data, self.log_variance_mean, sd)
            log_variance = self.log_variance_mean + sd * standard
            self.shown += [self.log_variance_mean, sd**2]
        else:
            log_variance = self.log_variance_mean
            self.shown.append(pt.exp(log_variance))

        count = len(design.trajectory_effects)
        known = [standard] if len(design.correlated_effects) > count else []
        sds = pt.stack([self.sds[name] for name in design.trajectory_effects])
        loadings = sds[:, None] * self._correlation_factor()[-count:]
        self.log_variance = pm.Deterministic(
            "log_variance", log_variance + pt.zeros_like(data["visits"])
        )
        self.given = whitening.given_readings(
            data, self.marker, log_variance, loadings, known, count
        )
        self.noise = whitening.effect_noise(data, count)

    def _marker_coefficients(self) -> Tensor:
        scales, start, size = self.scales, self.data["least_squares"], len(self.design.marker_names)
        unit = scales.marker_sd / 5
        prior = self.priors.marker_coefficients(scales)
        slopes = _normal("marker", prior, start[1:], unit / scales.marker_column_sds, size - 1)
        offset = pt.sum(scales.marker_column_means * slopes)
        prior = self.priors.marker_intercept(scales, offset)
        intercept = _normal("marker_level", prior, scales.marker_mean - offset, unit)
        return pt.concatenate([[intercept], slopes])

    def _correlation_factor(self) -> Tensor:
        """The Cholesky factor of an LKJ matrix, from its partial correlations. log V_i is first."""
        names = self.design.correlated_effects
        if len(names) < 2:
            return np.eye(len(self.design.trajectory_effects))
        order = sorted(names, key=lambda name: name != "log_variance")
        size = len(order)
        rows, columns = np.tril_indices(size, -1)
        concentration = LKJ_CONCENTRATION + (size - 2 - columns) / 2
        partial = 2 * pm.Beta("partial_correlations", concentration, concentration) - 1
        lower = pt.zeros((size, size))[rows, columns].set(partial)
        remaining = pt.exp(pt.log1p(-(lower**2)) @ np.tri(size, k=-1).T / 2)
        factor = (lower + np.eye(size)) * remaining
        first, second = np.array(list(combinations(map(order.index, names), 2))).T
        self.shown.append((factor @ factor.T)[first, second])
        return factor

    def add_survival(self) -> None:
        """δ_i log h_i(T_i) - ∫ h_i, where h_i(t) = h_0(t) exp(w_i'α + Σ_k γ_k f_k(i, t))."""
        model, data, scales, priors = self.model, self.data, self.scales, self.priors
        is_weibull = model.baseline == "weibull"
        shape = _positive("weibull_shape", priors.weibull_shape()) if is_weibull else 1.0
        slopes = self._hazard_coefficients(shape)
        # A frailty's noise will depend on the hazard's level, so the level cannot depend on it.
        is_frail = not model.follows_trajectory and {"intercept", "slope"} & {*model.associations}
        b = self.given.effects(None if is_frail else self.noise)
        self.effects = {name: b[i] for i, name in enumerate(self.design.trajectory_effects)}
        self.effects["log_variance"] = self.log_variance

        # Were nothing to change with time, the cumulative hazard would be exp(α0 + steady).
        steady = shape * data["log_followup"] + self._effect_terms()
        if len(self.design.hazard_names) > 1:
            steady += data["hazard_matrix"][:, 1:] @ slopes
        at_end = steady + pt.log(shape) - data["log_followup"] + self._changing_terms("end", 1)
        at_events = pt.sum(data["event"] * at_end) / data["event"].sum()
        # The log hazard where the events are is known well whatever the rest, so that is sampled.
        prior = priors.hazard_intercept(self._hazard_offset(shape, slopes), shape)
        intercept = _normal("hazard_level", prior, -at_events - pt.log(scales.followup_mean), 0.3)
        events = data["event"].sum() * (intercept + at_events)

        cumulative = pt.exp(intercept + steady + self._changing_terms("nodes", len(NODES)))
        if model.needs_quadrature:
            weights = WEIGHTS * pt.exp((shape - 1) * np.log(NODES))
            cumulative = pt.sum((weights / pt.sum(weights))[:, None] * cumulative, axis=0)
        if is_frail:
            frailty = self._frailty(pt.log(cumulative))
            events += pt.sum(data["event"] * frailty)
            cumulative *= pt.exp(frailty)
        pm.Potential("survival", events - pt.sum(cumulative))
        self.shown += [shape] if is_weibull else []
        self.shown += [intercept, slopes, *self.associations.values(), *self.spline]

    def _hazard_coefficients(self, shape: Tensor) -> Tensor:
        """Add the associations and the spline baseline, and return α without its intercept."""
        model, data, scales, priors = self.model, self.data, self.scales, self.priors
        # Where the effects act as a frailty, ρ and all hazard coefficients grow together.
        stretch = 0.3 if model.follows_trajectory else 0.3 * shape
        prior, size = priors.hazard_coefficients(scales, shape), len(self.design.hazard_names) - 1
        slopes = _normal("hazard", prior, 0.0, stretch / scales.hazard_column_sds, size)
        self.associations: dict[str, Tensor] = {}
        for name in model.associations:
            unit = association_unit(name, scales, self.sds.get(name))
            prior = priors.association(unit, shape)
            self.associations[name] = _normal(f"{name}_association", prior, 0.0, stretch / unit)
        self.spline = _spline_coefficients(data) if model.baseline == "spline" else ()
        return slopes

    def _frailty(self, centre: Tensor) -> Tensor:
        """What the effects' noise adds to a log cumulative hazard of `centre`."""
        gammas = [self.associations.get(name, 0.0) for name in self.design.trajectory_effects]
        pull = self.given.per_noise(pt.stack(gammas))
        self.noise, frailty = whitening.given_outcome(self.noise, centre, pull, self.data["event"])
        return frailty

    def _hazard_offset(self, shape: Tensor, slopes: Tensor) -> Tensor:
        """An average subject's log cumulative hazard at mean follow-up, without α0."""
        scales = self.scales
        typical = {
            "log_variance": self.log_variance_mean,
            "current_value": scales.marker_mean,
            "area": scales.marker_mean * scales.followup_mean / 2,
        }
        offset = shape * pt.log(scales.followup_mean) + pt.sum(scales.hazard_column_means * slopes)
        return offset + sum(
            gamma * typical.get(name, 0.0) for name, gamma in self.associations.items()
        )

    def _effect_terms(self) -> Tensor:
        """Σ γ f over the associations with a random effect: (subjects,)."""
        total = 0.0
        for name, association in self.associations.items():
            if name in self.effects:
                total += association * self.effects[name]
            if f"{name}_modifier" in self.data:
                total += association * (self.data[f"{name}_modifier"] @ self.marker)
        return total

    def _changing_terms(self, place: str, rows: int) -> Tensor:
        """The spline baseline, and Σ γ f over the trajectory's features: (rows, subjects)."""
        total = 0.0
        if self.spline:
            total += (self.data[f"basis_at_{place}"] @ self.spline[0]).reshape((rows, -1))
        for name, association in self.associations.items():
            if name in TRAJECTORY_ASSOCIATIONS:
                feature = (self.data[f"{name}_fixed_at_{place}"] @ self.marker).reshape((rows, -1))
                for effect in self.design.trajectory_effects:
                    feature += self.data[f"{name}_{effect}_at_{place}"] * self.effects[effect]
                total += association * feature
        return total


def _normal(
    name: str, prior: prior_sets.Normal, start: Tensor, unit: Tensor, size: int | None = None
) -> Tensor:
    """A variable with that prior, sampled as (value - start) / unit."""
    if size == 0:
        return pt.zeros(0)
    shape = () if size is None else (size,)
    standard = pm.Normal(
        f"{name}_standard",
        (prior.mean - start) / unit,
        prior.sd / unit,
        shape=shape,
        initval=np.zeros(shape),
    )
    return start + unit * standard


def _spread(effect: str, prior: prior_sets.Distribution, unit: Tensor) -> Tensor:
    """An effect's SD with that prior, sampled in multiples of `unit`."""
    match prior:
        case prior_sets.HalfNormalSD(scale):
            return unit * pm.HalfNormal(f"{effect}_sd_standard", scale / unit)
        case prior_sets.InverseGammaVariance(shape, scale):
            name = f"{effect}_variance_standard"
            return unit * pt.sqrt(pm.InverseGamma(name, shape, scale / unit**2, initval=1.0))
    raise TypeError(f"{prior} is not a prior for the spread of an effect.")


def _positive(name: str, prior: prior_sets.Distribution) -> Tensor:
    match prior:
        case prior_sets.LogNormal(log_mean, log_sd):
            return pm.LogNormal(name, log_mean, log_sd)
        case prior_sets.Gamma(shape, rate):
            return pm.Gamma(name, shape, rate)
    raise TypeError(f"{prior} is not a prior for a positive number.")


def _spline_coefficients(data: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """λ and its roughness. Each bend is sampled in units of roughly its posterior SD."""
    trend, bends = splines.baseline_shapes()
    roughness = _spread("baseline", prior_sets.HalfNormalSD(splines.BASELINE_ROUGHNESS_SCALE), 0.2)
    unit = roughness / pt.sqrt(1 + roughness**2 * data["baseline_information"])
    sizes = _normal("baseline_bends", prior_sets.Normal(0.0, roughness), 0.0, unit, bends.shape[1])
    prior = prior_sets.Normal(0.0, splines.BASELINE_TREND_SD)
    slope = _normal("baseline_trend", prior, -pt.sum(data["baseline_overlap"] * sizes), 0.5)
    return slope * trend + data["baseline_bends"] @ sizes, roughness
