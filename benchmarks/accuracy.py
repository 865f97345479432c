"""Convergence, bias and coverage of the joint fit, over many fresh cohorts.

The default priors were chosen on seeds below 200,000. These runs use seeds from 400,000.
"""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import workbench as wb

GAMMA3 = "association[log_variance]"
FIRST_SEED = 400_000


def replicate(scenario, seed, **changes):
    simulation = wb.simulate(scenario, seed, **changes)
    fit = wb.fit(simulation.cohort, "VII", seed=seed)
    truth, joint = simulation.truth[GAMMA3], fit.summary().loc[GAMMA3]
    naive = wb.two_step(simulation.cohort).summary().loc[GAMMA3]
    return {
        "converged": fit.converged,
        "cpu": fit.cpu_seconds,
        "error": joint["mean"] - truth,
        "covers": joint["lower"] <= truth <= joint["upper"],
        "two_step_covers": naive["lower"] <= truth <= naive["upper"],
    }


def run(jobs):
    return pd.DataFrame(Parallel(-1)(delayed(replicate)(*job, **changes) for *job, changes in jobs))


def convergence(cohorts):
    rng = np.random.default_rng(FIRST_SEED)
    ranges = {
        "log_variance_association": (-1, 1.5),
        "log_variance_variance": (0.1, 1.5),
        "dropout": (0, 0.3),
    }
    fits = run(
        ("lesson", FIRST_SEED + i, {name: rng.uniform(*ends) for name, ends in ranges.items()})
        for i in range(cohorts)
    )
    median, slow, slowest = fits["cpu"].quantile([0.5, 0.95, 1])
    print(
        f"Across the sliders, {fits['converged'].sum()} of {cohorts} cohorts converged. "
        f"CPU seconds: median {median:.2f}, 95th percentile {slow:.2f}, most {slowest:.2f}.\n"
    )


def bias(replicates):
    settings = {
        "Opening scenario, γ3 = 0": ("lesson", {"log_variance_association": 0.0}),
        "Opening scenario, γ3 = 0.5": ("lesson", {}),
        "Scenario B, γ3 = 1": ("paper-b", {}),
    }
    print("|Setting|Converged|Bias (MC SE)|Coverage|Joint covers and two-step misses|")
    print("|---|---|---|---|---|")
    for block, (label, (scenario, changes)) in enumerate(settings.items(), 1):
        seeds = FIRST_SEED + 10_000 * block + np.arange(replicates)
        fits = run((scenario, int(seed), changes) for seed in seeds)
        lesson = fits["covers"] & ~fits["two_step_covers"] & fits["converged"]
        print(
            f"|{label}|{fits['converged'].sum()} of {replicates}"
            f"|{fits['error'].mean():+.3f} ({fits['error'].sem():.3f})"
            f"|{fits['covers'].mean():.1%}|{lesson.mean():.1%}|"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=500)
    parser.add_argument("--replicates", type=int, default=300)
    arguments = parser.parse_args()
    convergence(arguments.cohorts)
    bias(arguments.replicates)
