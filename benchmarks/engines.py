"""Smallest bulk ESS per CPU second of `integrated`, `nuts` and JAGS, side by side on one core.

JAGS runs the model of the paper's appendix, if `jags` is on the PATH (Debian's or conda-forge's).
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import workbench as wb
from workbench.fitting import integrated
from workbench.fitting.diagnostics import diagnose

FIRST_SEED = 200_000

JAGS_MODEL = """
model {
  for (k in 1:K) {
    y[k] ~ dnorm(beta[1] + beta[3] * x[who[k]] + I[who[k]] + (beta[2] + S[who[k]]) * t[k],
                 exp(-logV[who[k]]))
  }
  for (i in 1:N) {
    I[i] ~ dnorm(0, precision[1])
    S[i] ~ dnorm(0, precision[2])
    logV[i] ~ dnorm(mu, precision[3])
    censored[i] ~ dinterval(T[i], followup[i])
    T[i] ~ dweib(rho, exp(alpha[1] + alpha[2] * x[i]
                          + gamma[1] * I[i] + gamma[2] * S[i] + gamma[3] * logV[i]))
  }
  for (j in 1:3) {
    beta[j] ~ dnorm(0, 0.001)
    gamma[j] ~ dnorm(0, 0.001)
    precision[j] ~ dgamma(0.01, 0.01)
  }
  for (j in 1:2) { alpha[j] ~ dnorm(0, 0.001) }
  mu ~ dnorm(0, 0.001)
  rho ~ dgamma(1, 1)
}
"""


def rate(fit):
    return fit.summary()["ess"].min() / fit.cpu_seconds


def compile_times(cohort):
    started = time.process_time()
    integrated.warm_up()
    loaded = time.process_time()
    fit = wb.fit(cohort, "VII", engine="nuts")
    nuts = time.process_time() - loaded - fit.cpu_seconds
    print(f"Compiling or loading: integrated {loaded - started:.1f} s, nuts {nuts:.1f} s.\n")


def against_nuts(label, cohorts, **options):
    rows = []
    for seed, cohort in enumerate(cohorts):
        fits = [
            wb.fit(cohort, "VII", engine=engine, seed=seed, **options)
            for engine in ("integrated", "nuts")
        ]
        if all(fit.converged for fit in fits):
            fast, slow = map(rate, fits)
            rows.append([*(fit.cpu_seconds for fit in fits), fast, slow, fast / slow])
    medians = np.median(rows, axis=0)
    print(
        "|{}|{} of {}|{:.2f}|{:.1f}|{:,.0f}|{:,.0f}|{:,.0f}|".format(
            label, len(rows), len(cohorts), *medians
        )
    )
    return medians[2]


def r_dump(values):
    def text(value):
        items = ", ".join(
            "NA" if np.isnan(item) else repr(item) for item in np.ravel(value).tolist()
        )
        return f"c({items})"

    return "".join(f'"{name}" <- {text(value)}\n' for name, value in values.items())


def jags_rate(cohort, iterations):
    """Three chains with JAGS's default samplers, the first sixth of each being burn-in."""
    data = {"N": len(cohort), "K": len(cohort.visits), "who": cohort.visit_subject + 1}
    data |= {"y": cohort.marker, "t": cohort.time, "x": cohort.subjects["x"]}
    data |= {"followup": cohort.followup, "censored": 1 - cohort.event}
    data["T"] = np.where(cohort.event, cohort.followup, np.nan)
    start = {"T": np.where(cohort.event, np.nan, cohort.followup + 1), "alpha": [-3, 0]}
    script = [
        *("model in gao.bug", "data in data.R", "compile, nchains(3)", "parameters in start.R"),
        *("initialize", f"update {iterations // 6}"),
        *(f"monitor {name}" for name in ("beta", "gamma", "precision", "alpha", "mu", "rho")),
        *(f"update {iterations - iterations // 6}", "coda *"),
    ]
    files = {"gao.bug": JAGS_MODEL, "data.R": r_dump(data), "start.R": r_dump(start)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in (files | {"script": "\n".join(script) + "\n"}).items():
            (folder / file).write_text(text)
        before = os.times().children_user
        subprocess.run(["jags", "script"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        seconds = os.times().children_user - before
        index = pd.read_csv(folder / "CODAindex.txt", sep=" ", names=["name", "first", "last"])
        chains = np.array([np.loadtxt(folder / f"CODAchain{i}.txt")[:, 1] for i in (1, 2, 3)])
    found = diagnose({name: chains[:, first - 1 : last] for name, first, last in index.to_numpy()})
    return found.ess.min() / seconds, seconds, found.rhat.max()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=20)
    parser.add_argument("--jags-iterations", type=int, default=18_000)
    arguments = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    seeds = range(FIRST_SEED, FIRST_SEED + arguments.cohorts)
    cohorts = [wb.simulate("lesson", seed).cohort for seed in seeds]
    compile_times(cohorts[0])
    print("|Model VII on|Both converged|integrated, s|nuts, s|integrated, ESS/s|nuts, ESS/s|Ratio|")
    print("|---|---|---|---|---|---|---|")
    against_nuts("Opening scenario, N = 300", cohorts)
    against_nuts("Like OHTS, N = 1,618", [wb.simulate("ohts", FIRST_SEED).cohort])
    ours = against_nuts("PBC, paper priors", [wb.pbc()] * 3, priors="paper")
    if shutil.which("jags") and arguments.jags_iterations:
        theirs, seconds, rhat = jags_rate(wb.pbc(), arguments.jags_iterations)
        print(
            f"\nJAGS on PBC, 3 × {arguments.jags_iterations:,}: {seconds:.0f} s, R-hat {rhat:.2f}, "
            f"{theirs:.2f} ESS/s. Ratio: {ours / theirs:,.0f}."
        )
