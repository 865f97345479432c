"""The nuts engine. Densities are checked without compiling; only three models are sampled."""

import numpy as np
import pytest
from pytensor.compile import Mode
from reference import PBC_MODEL_VII
from scipy import stats
from talk_reference import (
    JM_AUC,
    JM_BRIER,
    JM_CURRENT_VALUE,
    JM_LOG_LIKELIHOOD,
    JM_SUBJECT_2,
    JM_VALUE_SLOPE,
    JMH_CORRELATED,
    Subject,
    spline_model,
)

import workbench as wb
from workbench.fitting import subjects
from workbench.fitting.nuts import build_model, density, sampler
from workbench.model.design import Design
from workbench.model.equations import conditional_log_likelihood
from workbench.model.priors import PRIORS, association_unit, effect_scale
from workbench.studies.patients import one_patient

PBC = wb.pbc()
FEW = PBC.keep_subjects(np.arange(len(PBC)) < 6, "Six")
FEW = FEW.keep_visits(FEW.visit_subject != 2, "One without readings")
SOME = PBC.keep_subjects(np.arange(len(PBC)) < 40, "Forty")
CURRENT_VALUE = wb.named_model("current-value", hazard_formula="x")


class Uncompiled:
    """The PyMC model as a map from a flat point to the parameters and effects, with its density."""

    def __init__(self, model, priors="default"):
        self.design = Design.learn(model, FEW)
        pymc = build_model(self.design, PRIORS[priors])
        whitened = [rv for rv in pymc.free_RVs if rv.name.startswith("whitened")]
        outputs = pymc.replace_rvs_by_values([pymc[name] for name in density.OUTPUTS])
        outputs += [pymc.logp([*whitened, *pymc.potentials]), pymc.logp()]
        self._function = pymc.compile_fn(outputs, inputs=pymc.value_vars, mode=Mode("py", None))
        self.sizes = {
            value.name: value.ndim and (value.type.shape[0] or len(FEW))
            for value in pymc.value_vars
        }
        self.names = np.repeat(list(self.sizes), np.maximum(list(self.sizes.values()), 1))

    def __call__(self, point):
        parts = {name: point[self.names == name] for name in self.sizes}
        parts = {name: part if self.sizes[name] else part[0] for name, part in parts.items()}
        parameters, b, log_variance, self.without_priors, self.total = self._function(parts)
        self.values = dict(zip(self.design.parameter_names, parameters, strict=True))
        self.b, self.log_variance = b.T, log_variance
        self.effects = np.column_stack([b.T, log_variance])[:, : len(self.design.effects)]
        return np.concatenate([parameters, self.effects.ravel()])

    def jacobian(self, point):
        steps = 1e-6 * np.eye(len(point))
        jacobian = np.column_stack([(self(point + h) - self(point - h)) / 2e-6 for h in steps])
        self(point)
        return jacobian

    def scipy_log_joint(self):
        people = [Subject(self.design, self.values, i) for i in range(len(FEW))]
        likelihood = map(Subject.log_likelihood, people, self.b, self.log_variance)
        return sum(likelihood) + people[0].population().logpdf(self.effects).sum()


@pytest.mark.parametrize(
    ("model", "frailty"),
    [
        (wb.named_model("I"), 0),
        (wb.named_model("marker-only", marker_formula="1"), 0),
        (wb.named_model("VII", marker_formula="time * x", modified_effects=True), 0),
        (wb.named_model("correlated", covariates=["x"]), 15),
        (wb.named_model("shared", baseline="spline"), 0),
        (wb.named_model("area", baseline="exponential"), 0),
        (spline_model("value-slope", correlation="all").with_own_variance(), 0),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_the_density_is_scipys_after_the_change_of_variables(model, frailty):
    """Equal at every point, the two have equal integrals over the effects."""
    pymc = Uncompiled(model)
    point = np.random.default_rng(0).uniform(-1, 1, len(pymc.names))
    point[pymc.names == "slope_association_standard"] += frailty
    whitened = np.strings.startswith(pymc.names, "whitened")
    jacobian = pymc.jacobian(point)[-whitened.sum() :, whitened]
    if frailty:
        assert pymc.values["association[slope]"] ** 2 * pymc.values["slope_variance"] > 4
    expected = pymc.scipy_log_joint() + np.linalg.slogdet(jacobian).logabsdet
    assert pymc.without_priors == pytest.approx(expected, abs=5e-3)


def test_the_priors_are_those_stated():
    pymc = Uncompiled(wb.named_model("correlated", covariates=["x"]))
    scales, priors, gaps = pymc.design.scales, PRIORS["default"], []
    for point in np.random.default_rng(0).uniform(-1.5, 1.5, (3, len(pymc.names))):
        log_jacobian = np.linalg.slogdet(pymc.jacobian(point)).logabsdet
        values, effects = pymc.values, pymc.design.effects
        shape, slopes = values["weibull_shape"], [values["marker[time]"], values["marker[x]"]]
        offset = (
            shape * np.log(scales.followup_mean)
            + scales.hazard_column_means[0] * values["hazard[x]"]
        )
        offset += values["association[log_variance]"] * values["log_variance_mean"]
        sds = {name: np.sqrt(values[f"{name}_variance"]) for name in effects}
        normals = [
            (
                values["marker[Intercept]"],
                priors.marker_intercept(scales, scales.marker_column_means @ slopes),
            ),
            (slopes, priors.marker_coefficients(scales)),
            (values["log_variance_mean"], priors.log_variance_mean(scales)),
            (np.log(shape), priors.weibull_shape()),
            (values["hazard[Intercept]"], priors.hazard_intercept(offset, shape)),
            (values["hazard[x]"], priors.hazard_coefficients(scales, shape)),
        ]
        log_prior = -np.log(shape)
        for name, sd in sds.items():
            unit = association_unit(name, scales, sd)
            normals.append((values[f"association[{name}]"], priors.association(unit, shape)))
            log_prior += stats.halfnorm.logpdf(sd, scale=effect_scale(name, scales)) - np.log(sd)
        log_prior += sum(stats.norm.logpdf(value, *prior).sum() for value, prior in normals)
        covariance = Subject(pymc.design, values, 0).population().cov
        log_prior += np.log(np.linalg.det(covariance) / np.diag(covariance).prod())  # LKJ(2)
        gaps.append(pymc.total - log_prior - pymc.scipy_log_joint() - log_jacobian)
    assert np.ptp(gaps) < 1e-4


def test_model_vii_matches_the_reference_on_pbc(capfd):
    fit = wb.fit(PBC, "VII", priors="paper", engine="nuts")
    assert fit.converged
    for name, (mean, sd) in PBC_MODEL_VII.items():
        assert fit.draws[name].mean() == pytest.approx(mean, abs=0.15 * sd), name
        assert fit.draws[name].std() == pytest.approx(sd, rel=0.1), name
    deviance = -2 * conditional_log_likelihood(fit.design, *fit.joint_draws()).sum(axis=1)
    assert deviance.mean() == pytest.approx(1461, abs=10)
    assert capfd.readouterr().out == ""


@pytest.fixture(scope="module")
def current_value():
    return wb.fit(PBC, CURRENT_VALUE)


def assert_near(fit, reference, errors):
    assert fit.converged
    for name, (estimate, error) in reference.items():
        assert fit.draws[name].mean() == pytest.approx(estimate, abs=errors * error), name


def test_estimates_match_other_programs(current_value):
    assert_near(current_value, JM_CURRENT_VALUE, 0.35)
    assert_near(
        wb.fit(PBC, wb.named_model("value-slope", hazard_formula="x")), JM_VALUE_SLOPE, 0.35
    )
    assert_near(wb.fit(PBC, wb.named_model("correlated", hazard_formula="x")), JMH_CORRELATED, 1)
    at_mean = subjects.log_likelihood(current_value.design, current_value.mean_parameters())
    assert at_mean.sum() == pytest.approx(JM_LOG_LIKELIHOOD, abs=0.6)


def test_predictions_and_their_accuracy_match_jm(current_value):
    for (landmark, horizon), (survival, *interval) in JM_SUBJECT_2.items():
        found = wb.predict(current_value, one_patient(PBC, 2), landmark, horizon).iloc[0]
        assert found["survival"] == pytest.approx(survival, abs=0.02)
        assert [found["lower"], found["upper"]] == pytest.approx(interval, abs=0.05)
    scores = wb.accuracy(wb.predict(current_value, PBC, 5, 8), PBC).iloc[0]
    assert (scores["at_risk"], scores["events"]) == (202, 28)
    assert scores["auc_imputed"] == pytest.approx(JM_AUC, abs=0.025)
    assert scores["brier"] == pytest.approx(JM_BRIER, abs=0.01)


@pytest.fixture
def one_short_round(monkeypatch):
    monkeypatch.setattr(sampler, "FIRST_DRAWS", sampler.KEPT_EFFECTS)
    monkeypatch.setattr(sampler, "MAX_GRADIENTS", 0)


def test_other_data_need_no_compiling_and_a_seed_repeats(
    current_value, one_short_round, monkeypatch
):
    monkeypatch.delattr(density, "_compile")
    first, second = (wb.fit(SOME, CURRENT_VALUE, seed=3) for _ in range(2))
    np.testing.assert_equal(first.draws, second.draws)


def test_divergences_mark_the_fit(one_short_round, monkeypatch):
    monkeypatch.setattr(sampler, "TARGET_ACCEPTANCES", (0.05,))
    fit = wb.fit(SOME, CURRENT_VALUE)
    assert not fit.converged
    assert "diverged" in fit.warnings[0]


def test_progress_can_cancel():
    def impatient(share):
        if share > 0.05:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        wb.fit(PBC, CURRENT_VALUE, progress=impatient)
