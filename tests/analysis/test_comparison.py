from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from arviz_base import from_dict
from arviz_stats import loo
from scipy.special import logsumexp

import workbench as wb
from workbench.analysis import criteria as criteria_module
from workbench.analysis.comparison import Comparison, compare
from workbench.analysis.criteria import criteria
from workbench.analysis.deviance import deviance_draws
from workbench.fitting import subjects
from workbench.model.equations import conditional_log_likelihood


@pytest.fixture(scope="module")
def small():
    return wb.fit(wb.simulate("paper-b", 2, subjects=60).cohort, "VI")


@pytest.fixture(scope="module")
def comparison():
    return compare(wb.simulate("paper-b", 0, subjects=200).cohort, ["II", "III", "VII"], draws=400)


def test_mean_deviance_on_pbc_is_that_of_nuts_and_jags():
    found = criteria(wb.fit(wb.pbc(), "VII", priors="paper"), draws=4000)
    assert found.values["mean_deviance"] == pytest.approx(1461, abs=3)


def test_the_engines_agree_on_every_criterion():
    fits = [wb.fit(wb.pbc(), "VII", priors="paper", engine=e) for e in ("integrated", "nuts")]
    first, second = map(criteria, fits)
    assert (abs(first.values - second.values) < 4 * np.hypot(first.mcse, second.mcse)).all()


def test_criteria_follow_their_definitions(small):
    found = criteria(small, draws=2000).values
    parameters, effects = small.joint_draws(2000)
    pointwise = subjects.log_likelihood(small.design, parameters)
    waic = -2 * (logsumexp(pointwise, axis=0, b=1 / 2000) - pointwise.var(axis=0, ddof=1)).sum()
    assert found["waic"] == pytest.approx(waic, abs=1e-6)

    at_mean = subjects.log_likelihood(small.design, small.mean_parameters()).sum()
    assert found["marginal_dic"] == pytest.approx(
        -4 * pointwise.sum(axis=1).mean() + 2 * at_mean, abs=0.3
    )

    means = type(effects)(*(values.mean(axis=0, keepdims=True) for values in effects))
    plug_in = -2 * conditional_log_likelihood(small.design, small.mean_parameters(), means).sum()
    assert found["mean_deviance"] - found["p_d"] == pytest.approx(plug_in, abs=0.3)

    tree = from_dict(
        {"posterior": {"a": pointwise[None, :, 0]}, "log_likelihood": {"y": pointwise[None]}}
    )
    assert found["loo"] == pytest.approx(-2 * loo(tree, reff=1.0).elpd, abs=0.1)


def test_leave_one_out_matches_real_refits(small):
    held_out = criteria(small, draws=4000).subjects["elpd_loo"]
    in_sample = logsumexp(
        subjects.log_likelihood(small.design, small.parameters(2000)), axis=0, b=1 / 2000
    )
    optimism = in_sample - held_out
    # The most influential subjects are where importance sampling would fail.
    chosen = optimism.nlargest(8).index
    exact = []
    for subject in chosen:
        alone = small.cohort.subjects.index == subject
        refit = wb.fit(small.cohort.keep_subjects(~alone, "Held out"), small.model)
        design = refit.design.for_cohort(small.cohort.keep_subjects(alone, "Alone"))
        draws = subjects.log_likelihood(design, refit.parameters())
        exact.append(logsumexp(draws, b=1 / len(draws)))
    np.testing.assert_allclose(held_out[chosen], exact, atol=0.25)
    assert abs((held_out[chosen] - exact).sum()) < 0.15 * optimism[chosen].sum()


def test_the_control_variate_lowers_the_noise_and_keeps_the_mean(small):
    parameters, effects = small.joint_draws(4000)
    plain = -2 * conditional_log_likelihood(small.design, parameters, effects).sum(axis=1)
    controlled = deviance_draws(small.design, parameters, effects)
    shift = controlled - plain
    assert controlled.std() < 0.9 * plain.std()
    assert abs(shift.mean()) < 4 * shift.std() / np.sqrt(len(shift))


def test_monte_carlo_errors_match_the_spread_between_seeds(small):
    runs = [criteria(wb.fit(small.cohort, "III", seed=seed), draws=400) for seed in range(14)]
    spread = pd.DataFrame([run.values for run in runs]).std()
    claimed = pd.DataFrame([run.mcse for run in runs]).mean()
    assert (spread / claimed).between(0.45, 1.8).all()


def test_working_through_the_cohort_in_parts_changes_nothing(small, monkeypatch):
    whole = criteria(small)
    monkeypatch.setattr(criteria_module, "_SUBJECTS_AT_ONCE", 25)
    parts = criteria(small)
    pd.testing.assert_series_equal(
        parts.subjects["elpd_loo"], whole.subjects["elpd_loo"], atol=1e-3
    )
    assert (abs(parts.values - whole.values) < 4 * np.hypot(parts.mcse, whole.mcse)).all()


def test_every_criterion_finds_strong_links_with_any_number_of_workers(comparison):
    table = comparison.table().set_index("model")
    verdicts = table.filter(like="_verdict")
    assert (verdicts.loc["VII"] == "best").all()
    assert (verdicts.loc[["II", "III"]] == "decisive").all(axis=None)
    np.testing.assert_allclose(table["elpd_loo"], table["loo"] / -2)
    serial = compare(comparison.fits["II"].cohort, ["II", "III", "VII"], draws=400, workers=1)
    pd.testing.assert_frame_equal(serial.table(), comparison.table())


@pytest.mark.parametrize(
    ("gap", "noise", "verdict"),
    [(2.9, 0, "tie"), (7, 0, "substantial"), (11, 0, "decisive"), (11, 30, "tie")],
)
def test_the_rule_of_thumb_allows_for_monte_carlo_error(comparison, gap, noise, verdict):
    fit, best = comparison.fits["VII"], comparison.criteria["VII"]
    batches = best.batches.add(noise * np.resize([-1, 1], len(best.batches)), axis=0)
    rival = replace(best, values=best.values + gap, batches=batches)
    ranking = Comparison({"a": fit, "b": fit}, {"a": rival, "b": best}).ranking()
    assert ranking["verdict"].tolist() == [verdict, "best"]


def test_an_unconverged_fit_cannot_win(comparison):
    fit = comparison.fits["VII"]
    broken = replace(fit, sample=fit.sample._replace(faults=("for this test",)))
    doubtful = replace(comparison, fits=comparison.fits | {"VII": broken})
    assert doubtful.ranking()["verdict"].tolist() == ["decisive", "best", "not converged"]
    assert not doubtful.converged


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (["VII", "marker-only"], {}, "other data"),
        (["I", "I"], {}, "name of its own"),
        (["I"], {"draws": 5}, "at least 100"),
    ],
)
def test_meaningless_comparisons_are_refused(small, models, options, message):
    with pytest.raises(wb.InputError, match=message):
        compare(small.cohort, models, **options)


def test_a_stuck_chain_makes_leave_one_out_unreliable_and_does_not_crash_it(comparison):
    fit = comparison.fits["VII"]
    draws = {name: values.copy() for name, values in fit.draws.items()}
    for values in draws.values():
        values[0] = values[0, 0]
    draws["marker[Intercept]"][0] += 5
    found = criteria(replace(fit, sample=fit.sample._replace(draws=draws)), 200)
    assert np.isfinite(found.values).all()
    assert "unreliable" in found.warnings[0]
