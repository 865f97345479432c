"""The marginal likelihood and the subjects' effects: packs their inputs for the kernel."""

from functools import cache
from typing import NamedTuple

import numpy as np

from workbench.arrays import Floats, Integers
from workbench.data.lines import subject_lines
from workbench.fitting.integrated import kernel
from workbench.model.design import Design
from workbench.model.parameters import Effects, Parameters

_FEW_NODES, _MANY_NODES = 9, 75
_PROBE_DRAWS = 24

survival_table = cache(kernel.survival_table)


def compile_likelihood() -> None:
    """Compile the kernel, or load it from numba's cache, so that a fit's time leaves that out."""
    nothing = np.empty((0, 0))
    Group(0, nothing, nothing, *_hermite_rule(1)).add_log_likelihoods(nothing, nothing)


def warm_up() -> None:
    """Make the first fit, and the first draw of subjects' effects, as quick as any other."""
    compile_likelihood()
    nothing, rng = np.empty((0, 0)), np.random.default_rng()
    kernel.draw_effects(nothing, nothing, nothing, survival_table(), rng, np.empty((0, 0, 0)))


def supports(design: Design) -> bool:
    """Whether the model is a straight line whose random effects enter a Weibull hazard."""
    return design.is_straight and not design.model.needs_quadrature


def log_likelihood(design: Design, parameters: Parameters) -> Floats:
    """Each subject's log marginal likelihood, all constants kept: (draws, subjects)."""
    likelihood = MarginalLikelihood(design)
    values = likelihood.by_subject(parameters, likelihood.group(_FEW_NODES))
    probe = slice(None, None, max(parameters.draws // _PROBE_DRAWS, 1))
    better = likelihood.by_subject(parameters.take(probe), likelihood.group(_MANY_NODES))
    hard = np.flatnonzero(np.abs(values[probe] - better).max(axis=0) > 1e-3)
    values[:, hard] = likelihood.by_subject(parameters, likelihood.group(_MANY_NODES, hard))
    return values


def draw_effects(design: Design, parameters: Parameters, rng: np.random.Generator) -> Effects:
    """For each draw of the parameters, one of each subject's effects given their data."""
    return MarginalLikelihood(design).draw_effects(parameters, rng)


class Group(NamedTuple):
    """Subjects in the kernel's blocks, with the rule that integrates their log variance."""

    size: int
    subjects: Floats
    predictors: Floats
    nodes: Floats
    log_weights: Floats

    def add_log_likelihoods(self, draws: Floats, out: Floats) -> None:
        rule = self.nodes, self.log_weights
        kernel.log_likelihoods(self.subjects, self.predictors, draws, *rule, survival_table(), out)


class MarginalLikelihood:
    """A cohort reduced to a few numbers a subject, so that the cost does not grow with visits."""

    def __init__(self, design: Design) -> None:
        self.design = design
        cohort, lines = design.cohort, subject_lines(design.cohort)
        event = cohort.event & design.model.has_survival
        log_followup = np.log(np.maximum(cohort.followup, np.finfo(float).tiny))
        root_n, root_time_squares = np.sqrt(lines.visits), np.sqrt(lines.time_squares)
        squares = lines.residual_squares + design.exact_line_squares
        scattered = (lines.freedom > 0) & (squares > 0)
        rows = {
            kernel.VISITS: lines.visits,
            kernel.ROOT_N: root_n,
            kernel.ROOT_N_TIME: root_n * lines.mean_time,
            kernel.ROOT_TIME_SQUARES: root_time_squares,
            kernel.SQUARES: squares,
            kernel.ROUGH_LOG_VARIANCE: np.log(
                np.where(scattered, squares / np.maximum(lines.freedom, 1), 1)
            ),
            kernel.ROUGH_PRECISION: scattered * lines.freedom / 2,
            kernel.EVENT: event,
            kernel.CONSTANT: -0.5 * np.log(2 * np.pi) * lines.visits - event * log_followup,
        }
        self._subjects = np.column_stack([rows[row] for row in sorted(rows)])

        # Each predictor leaves out the marker coefficients that it does not depend on.
        level, trend = design.line_matrices
        along_mean = root_n[:, None] * (level + lines.mean_time[:, None] * trend)
        self._in_trend = trend.any(axis=0)
        self._in_modifiers = [matrix.any(axis=0) for matrix in design.effect_modifiers]
        columns = [
            root_n * lines.mean_marker,
            -along_mean,
            root_time_squares * lines.slope,
            -root_time_squares[:, None] * trend[:, self._in_trend],
            np.full(len(cohort), float(design.model.has_survival)),
        ]
        if design.model.has_survival:
            modifiers = zip(design.effect_modifiers, self._in_modifiers, strict=True)
            columns += [log_followup, design.hazard_matrix, *(x[:, used] for x, used in modifiers)]
        self._predictors = np.column_stack(columns)

    def group(self, nodes: int, members: Integers | slice = slice(None)) -> Group:
        """Pack some subjects, all of them by default, to be integrated on `nodes` nodes."""
        subjects = self._subjects[members]
        rule = _hermite_rule(nodes if self.design.model.own_variance else 1)
        return Group(len(subjects), _blocks(subjects), _blocks(self._predictors[members]), *rule)

    def total(self, parameters: Parameters, groups: list[Group]) -> Floats:
        """The log likelihood of all the groups' subjects: (draws,)."""
        out, draws = np.zeros((parameters.draws, kernel.LANES)), self._pack(parameters)
        for group in groups:
            group.add_log_likelihoods(draws, out)
        return out.sum(axis=1)

    def by_subject(self, parameters: Parameters, group: Group) -> Floats:
        out = np.zeros((parameters.draws, len(group.subjects) * kernel.LANES))
        group.add_log_likelihoods(self._pack(parameters), out)
        return out[:, : group.size]

    def draw_effects(self, parameters: Parameters, rng: np.random.Generator) -> Effects:
        out = np.empty((parameters.draws, len(self._subjects), 3))
        blocks = _blocks(self._subjects), _blocks(self._predictors)
        kernel.draw_effects(*blocks, self._pack(parameters), survival_table(), rng, out)
        return Effects(out[..., : len(self.design.trajectory_effects)], out[..., 2])

    def _pack(self, parameters: Parameters) -> Floats:
        """One row a draw, in the kernel's columns."""
        sds, correlations, marker = (
            parameters.effect_sds,
            parameters.correlations,
            parameters.marker,
        )
        zero, one = np.zeros(parameters.draws), np.ones(parameters.draws)
        intercept_sd = sds[:, 0]
        slope_sd = sds[:, 1] if sds.shape[1] == 3 else zero
        with_z1, with_z2 = intercept_sd * correlations[:, 0, -1], slope_sd * correlations[:, 1, -1]
        gamma1, gamma2, gamma3 = (
            parameters.associations.get(name, zero)
            for name in ("intercept", "slope", "log_variance")
        )
        scalars = {
            kernel.MU: parameters.log_variance_mean,
            kernel.SIGMA: sds[:, -1],
            kernel.D11: intercept_sd**2 - with_z1**2,
            kernel.D12: intercept_sd * slope_sd * correlations[:, 0, 1] - with_z1 * with_z2,
            kernel.D22: slope_sd**2 - with_z2**2,
            kernel.C1: with_z1,
            kernel.C2: with_z2,
            kernel.GAMMA1: gamma1,
            kernel.GAMMA2: gamma2,
            kernel.GAMMA3: gamma3,
            kernel.LOG_SHAPE: np.log(parameters.weibull_shape),
        }
        columns = [scalars[column] for column in sorted(scalars)]
        columns += [one, marker, one, marker[:, self._in_trend], -kernel.NO_HAZARD * one]
        if self.design.model.has_survival:
            in_level, in_trend = self._in_modifiers
            columns += [
                parameters.weibull_shape,
                parameters.hazard[:, 0] + gamma3 * parameters.log_variance_mean,
                parameters.hazard[:, 1:],
                gamma1[:, None] * marker[:, in_level],
                gamma2[:, None] * marker[:, in_trend],
            ]
        columns += [(1 + marker.shape[1]) * one, (1 + self._in_trend.sum()) * one]
        return np.ascontiguousarray(np.column_stack(columns))


def _blocks(table: Floats) -> Floats:
    """(subjects, fields) as (blocks, fields × LANES), padded with zeros."""
    padded = np.pad(table.astype(float), [(0, -len(table) % kernel.LANES), (0, 0)])
    blocks = padded.reshape(-1, kernel.LANES, table.shape[1]).transpose(0, 2, 1)
    return np.ascontiguousarray(blocks).reshape(len(blocks), table.shape[1] * kernel.LANES)


@cache
def _hermite_rule(count: int) -> tuple[Floats, Floats]:
    """Gauss-Hermite nodes, and log weights that turn exp(-z²/2) into the standard normal."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    order = np.argsort(np.abs(nodes))
    return nodes[order], (np.log(weights / weights.sum()) + nodes**2 / 2)[order]
