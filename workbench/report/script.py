"""A Python script that repeats an analysis. The user's text enters it only through `repr`."""

from dataclasses import asdict
from typing import Any

from workbench.model.priors import PRIORS, PaperPriors
from workbench.model.spec import Model
from workbench.report.analysis import Analysis

_SCRIPT = '''\
"""Repeats the analysis in report.html.

    python reproduce.py                  from the checked cohort that fit.nc holds
    python reproduce.py FILE [SUBJECTS]  from the original table or tables
"""

import sys
from pathlib import Path

import workbench as wb

reading = dict({reading})
model = wb.Model({model})

if sys.argv[1:]:
    cohort = wb.read_cohort(*sys.argv[1:3], **reading)
else:
    cohort = wb.load_fit(Path(__file__).with_name("fit.nc")).cohort

comparison = wb.every_method(
    cohort,
    model,
    landmark={landmark!r},
    priors={priors},
    engine={engine!r},
    seed={seed!r},
)
print(comparison.fit, comparison, sep="\\n\\n", end="\\n\\n")

checks = wb.check_model(comparison.fit)
for verdict in checks.verdicts:
    print(verdict.finding)
'''
_SIMULATION = """
design = wb.simulate_my_cohort(comparison, {gamma3!r}, replicates={replicates!r}, seed={seed!r})
print(design)
"""


def script(analysis: Analysis) -> str:
    fit, design, default = analysis.fit, analysis.design, asdict(Model())
    text = _SCRIPT.format(
        reading=_keywords(fit.cohort.options.changes()),
        model=_keywords({k: v for k, v in asdict(fit.model).items() if v != default[k]}),
        landmark=float(analysis.comparison.plan.landmark),
        priors=(
            f"wb.{fit.priors!r}"
            if isinstance(fit.priors, PaperPriors) and fit.priors not in PRIORS.values()
            else repr(fit.priors.name)
        ),
        engine=fit.engine,
        seed=int(fit.seed),
    )
    if design is None:
        return text
    return text + _SIMULATION.format(
        gamma3=float(design.gamma3), replicates=design.replicates, seed=int(design.seed)
    )


def _keywords(values: dict[str, Any]) -> str:
    lines = "".join(f"\n    {name}={value!r}," for name, value in values.items())
    return lines and lines + "\n"
