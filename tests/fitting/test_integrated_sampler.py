"""The integrated engine's posterior, and what it says when it cannot be trusted."""

from dataclasses import replace

import arviz as az
import numpy as np
import pytest
from reference import PBC_MODEL_VII

import workbench as wb
from workbench.fitting.diagnostics import diagnose
from workbench.fitting.integrated import posterior, sampler
from workbench.model.spec import PAPER_MODELS

GAMMA3 = "association[log_variance]"


@pytest.fixture(scope="module")
def pbc_fit():
    return wb.fit(wb.pbc(), "VII", priors="paper")


def test_pbc_matches_long_nuts_and_jags_runs(pbc_fit):
    assert pbc_fit.engine == "integrated"
    assert pbc_fit.converged
    summary = pbc_fit.summary()
    assert list(summary.index) == list(PBC_MODEL_VII)
    for name, (mean, sd) in PBC_MODEL_VII.items():
        assert summary.loc[name, "mean"] == pytest.approx(mean, abs=0.15 * sd), name
        assert summary.loc[name, "sd"] == pytest.approx(sd, rel=0.1), name


def test_diagnostics_are_those_of_arviz(pbc_fit):
    theirs = az.summary(pbc_fit.tree, round_to="none")
    assert pbc_fit.summary()["ess"].to_numpy() == pytest.approx(theirs["ess_bulk"].to_numpy())
    assert pbc_fit.summary()["rhat"].to_numpy() == pytest.approx(theirs["r_hat"].to_numpy())


def test_the_seed_decides_the_draws(pbc_fit):
    again, other = (wb.fit(wb.pbc(), "VII", priors="paper", seed=seed) for seed in (0, 1))
    assert np.array_equal(again.draws[GAMMA3], pbc_fit.draws[GAMMA3])
    assert other.draws[GAMMA3].mean() != pbc_fit.draws[GAMMA3].mean()


def test_the_number_of_cores_does_not_change_the_draws(pbc_fit, monkeypatch):
    monkeypatch.setattr(posterior, "in_threads", map)
    assert np.array_equal(
        wb.fit(wb.pbc(), "VII", priors="paper").draws[GAMMA3], pbc_fit.draws[GAMMA3]
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_posterior_far_up_the_ridge_converges_to_that_of_a_fine_rule(seed, monkeypatch):
    """Three times scenario B's hazard puts ρ near 6, where coarse quadrature makes false modes."""
    ridge = {"weibull_shape": 6.0, "hazard_covariate": 3.0, "intercept_association": 1.2}
    ridge |= {"slope_association": 6.0, "log_variance_association": 3.0}
    cohort = wb.simulate("lesson", seed, **ridge).cohort
    quick = wb.fit(cohort, "VII", priors="paper")
    monkeypatch.setattr(posterior, "NODE_COUNTS", (27, 95))
    fine = wb.fit(cohort, "VII", priors="paper", seed=1).summary()
    assert quick.converged
    summary = quick.summary()
    assert summary.loc["weibull_shape", "mean"] > 3
    error = fine["sd"] * np.sqrt(1 / summary["ess"] + 1 / fine["ess"])
    assert np.all(np.abs(summary["mean"] - fine["mean"]) < 4 * error)


@pytest.mark.parametrize("name", [*PAPER_MODELS, "marker-only", "correlated", "shared"])
def test_every_straight_line_model_converges(name):
    fit = wb.fit(wb.pbc(), name)
    assert (fit.engine, fit.converged) == ("integrated", True)
    assert list(fit.subject_effects(50).index) == list(fit.cohort.subjects.index)


def test_a_large_cohort_recovers_the_truth():
    simulation = wb.simulate("ohts", 0, subjects=4500)
    summary = wb.fit(simulation.cohort, simulation.scenario.model()).summary()
    truth = summary.index.map(simulation.truth)
    assert np.all(np.abs(summary["mean"] - truth) < 3.5 * summary["sd"])


def test_default_priors_give_the_same_answer_in_other_units():
    years = wb.pbc()
    days = wb.Cohort(
        years.subjects.assign(followup=years.followup * 365.25, x=years.subjects["x"] * 1e3 + 7),
        years.visits.assign(time=years.time * 365.25, marker=years.marker * 1e-4 + 50),
    )
    first, second = (wb.fit(cohort).summary() for cohort in (years, days))
    for name, factor in {GAMMA3: 1, "weibull_shape": 1, "association[slope]": 365.25e4}.items():
        expected = first.loc[name, ["mean", "sd"]] * factor
        assert second.loc[name, "mean"] == pytest.approx(expected["mean"], abs=0.2 * expected["sd"])


def test_subjects_whose_readings_are_all_equal_leave_the_posterior_proper():
    cohort = wb.simulate("ohts", 0, subjects=200).cohort
    marker = np.where(cohort.visit_subject < 10, 20.0, cohort.marker)
    fit = wb.fit(replace(cohort, visits=cohort.visits.assign(marker=marker)), "III")
    assert fit.converged
    assert fit.summary().loc["log_variance_variance", "upper"] < 10


def test_chains_sample_the_target_and_not_the_proposal():
    rng = np.random.default_rng(0)
    proposals = rng.standard_normal(400_000)
    shifted = proposals[sampler._chains(np.exp(0.7 * proposals), rng)]
    assert (shifted.mean(), shifted.std()) == pytest.approx((0.7, 1), abs=0.02)


@pytest.mark.parametrize("shift", [0.3, 1.0])
def test_the_chains_ess_foretells_how_their_mean_varies_between_runs(shift):
    rng = np.random.default_rng(0)
    runs = rng.standard_normal((300, 2000))
    chains = [run[sampler._chains(np.exp(shift * run), rng)] for run in runs]
    claimed = np.mean([1 / diagnose({"x": draws}).ess[0] for draws in chains])
    assert np.var([draws.mean() for draws in chains]) == pytest.approx(claimed, rel=0.25)


def test_one_dominant_weight_fails_the_diagnostics():
    rng = np.random.default_rng(0)
    proposals, weights = rng.standard_normal(5000), np.ones(5000)
    for weights[1234] in (500, 5000, 1e12):
        assert not diagnose({"x": proposals[sampler._chains(weights, rng)]}).converged


def test_an_exhausted_budget_marks_the_fit(monkeypatch):
    monkeypatch.setattr(sampler, "PROPOSALS_BY_ATTEMPT", (400,))
    monkeypatch.setattr(sampler, "_GOOD_EFFICIENCY", 1.0)
    fit = wb.fit(wb.pbc(), "VII")
    assert not fit.converged
    assert "NOT CONVERGED" in repr(fit)
    assert fit.to_dict()["converged"] is False
    assert fit.warnings[0].startswith("Not converged")


def test_an_inaccurate_integral_marks_the_fit(monkeypatch):
    monkeypatch.setattr(posterior, "NODE_COUNTS", (1,))
    fit = wb.fit(wb.pbc(), "VII")
    assert not fit.converged
    assert "integral" in fit.warnings[0]


def test_raising_from_progress_cancels():
    shares = []

    def progress(share):
        shares.append(share)
        if share > 0.2:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        wb.fit(wb.pbc(), "VII", progress=progress)
    assert shares == sorted(shares)


def test_gamma3_is_called_unidentified_when_nobody_differs_in_variability(pbc_fit):
    cohorts = [wb.simulate("lesson", seed, log_variance_variance=0.0).cohort for seed in range(8)]
    assert sum(GAMMA3 in wb.fit(cohort, "VII").unidentified for cohort in cohorts) >= 7
    assert not pbc_fit.unidentified


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hazard_intercept": -50.0}, "Nobody has the event"),
        ({"visit_times": (0,)}, "more than one reading"),
    ],
)
def test_what_cannot_be_estimated_is_refused(changes, cause):
    with pytest.raises(wb.InputError, match=cause):
        wb.fit(wb.simulate("lesson", 0, **changes).cohort)


def test_collinear_covariates_are_named():
    cohort = wb.pbc()
    subjects = cohort.subjects.assign(twice=2 * cohort.subjects["x"], one=1.0)
    with pytest.raises(wb.InputError, match=r"(?s)'twice'.*combination.*'one'.*constant"):
        wb.fit(replace(cohort, subjects=subjects))
