"""Lesson 3: seven measures of one patient's variability, against the truth."""

from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import param

from workbench.analysis.regression import REGRESSIONS
from workbench.analysis.variability import DIVISORS, ESTIMATORS, SD_ESTIMATORS, fit_marker
from workbench.fitting.engine import Progress
from workbench.lessons.framework import Guess, Lesson, Settings, Table, card, number, row, tabs
from workbench.lessons.framework.parts import button, side_by_side, stack
from workbench.plots.forest import Forest
from workbench.plots.series import Series, SeriesChart, split
from workbench.plots.style import CATEGORY_COLOURS, INK
from workbench.simulation.scenario import named_scenario
from workbench.studies import estimators as study
from workbench.studies.published import published

_PRESETS = {
    letter: {
        field: getattr(named_scenario(name), field)
        for field in ("log_variance_variance", "dropout")
    }
    for letter, name in study.SCENARIOS.items()
}
_COLOURS = dict(zip(ESTIMATORS, CATEGORY_COLOURS, strict=True))
_MARKERS = dict(zip(SD_ESTIMATORS, ("square", "triangle", "circle", "diamond"), strict=True))
_LABELS = {"truth": "True variance"} | {name: own.label for name, own in ESTIMATORS.items()}


class Outcome(NamedTuple):
    estimates: pd.DataFrame
    scores: pd.DataFrame
    biases: pd.DataFrame
    distributions: pd.DataFrame
    ratios: pd.DataFrame
    warnings: tuple[str, ...]


class Estimators(Lesson):
    estimator = param.Selector(
        default="residual",
        objects={own.label: name for name, own in ESTIMATORS.items()},
        label="Estimator to look at",
    )
    log_variance_variance = param.Number(
        1.0, bounds=(0, 1.5), step=0.05, label="Spread of variability, σ_V²"
    )
    dropout = param.Number(0.15, bounds=(0, 0.3), step=0.01, label="Dropout strength, κ")
    subjects = param.Integer(1000, bounds=(100, 3000), step=100, label="Patients")
    divisor = param.Selector(objects=list(DIVISORS), label="Divisor of the residual variance")
    regression = param.Selector(
        objects={r.capitalize(): r for r in REGRESSIONS}, label="Survival model"
    )

    prominent = ("estimator", "log_variance_variance", "dropout")
    drawer = ("subjects", "divisor", "regression")
    display_only = ("estimator",)
    guess = Guess(
        "A patient's readings drift upwards. Their plain SD, as a measure of scatter, tends to be…",
        ("too small", "about right", "too large"),
        "too large",
        "It counts the drift as scatter. The residual SD takes the patient's line out first.",
    )

    @staticmethod
    def compute(settings: Settings, progress: Progress) -> Outcome:
        changes = {name: getattr(settings, name) for name in _PRESETS["A"]}
        simulation = study.readings_and_events(settings.seed, subjects=settings.subjects, **changes)
        marker_fit = fit_marker(simulation.cohort, seed=settings.seed, progress=progress)
        estimates = study.estimate_table(
            simulation, marker_fit, tuple(ESTIMATORS), settings.divisor
        )
        scores = study.estimator_scores(estimates)
        scenario = [letter for letter, preset in _PRESETS.items() if preset == changes]
        paper = published("variability").set_index("estimator")
        scores["published"] = paper.loc[paper["scenario"].isin(scenario), "bias_percent"]
        return Outcome(
            estimates,
            scores,
            study.bias_by_visits(estimates),
            study.sd_distributions(estimates),
            study.standardised_ratios(
                simulation, marker_fit, settings.regression, settings.divisor
            ),
            marker_fit.warnings,
        )

    def widget(self, name: str) -> Any:
        if name != "dropout":
            return super().widget(name)
        presets = (
            button(f"Scenario {letter}", partial(self.param.update, **preset), sx={"px": 0})
            for letter, preset in _PRESETS.items()
        )
        return stack(super().widget(name), side_by_side(*presets), gap=0)

    def view(self) -> list[Any]:
        self._table = Table()
        clouds = {name: Series(colour, ("cloud",)) for name, colour in _COLOURS.items()}
        self._scatter = SeriesChart(
            "True SD",
            "Estimate",
            clouds | {"truth": Series(INK, ("dashed",))},
            x_axis_type="log",
            y_axis_type="log",
        )
        self._biases = SeriesChart(
            "Visits",
            "Bias, %",
            {
                name: Series(_COLOURS[name], ("line", "points"), _LABELS[name], marker)
                for name, marker in _MARKERS.items()
            },
            legend="above",
            baseline=0,
        )
        self._distributions = SeriesChart(
            "SD",
            "Density",
            {"truth": Series(INK, ("dashed",), "Truth")}
            | {name: Series(_COLOURS[name], label=_LABELS[name]) for name in SD_ESTIMATORS[1:]},
            legend="above",
            x_axis_type="log",
        )
        self._forest = Forest("Hazard ratio per SD of the log measure", null=1, span=(0.9, 1.8))
        against_truth = row(
            card(
                "Estimate against truth",
                self._scatter,
                height=23,
                note="A dot a patient. Dashed: no error.",
            ),
            card(
                "All seven",
                self._table,
                share=1.25,
                note="A negative bias is an overestimate, as in the paper.",
            ),
        )
        shrinkage = row(
            card(
                "Bias by number of visits",
                self._biases,
                height=23,
                note="Below zero, the estimates are too large.",
            ),
            card(
                "Shrunken and restored",
                self._distributions,
                height=23,
                note="How the estimates are spread over the patients.",
            ),
        )
        note = (
            "True γ3 = 0.5. The event ends no visits here, so only the measure weakens the effect."
        )
        survival = card("Each measure in a two-step fit", self._forest, note=note, height=23)
        pages = {
            "Against the truth": [against_truth],
            "Bias and shrinkage": [shrinkage],
            "In a survival model": [survival],
        }
        return [tabs(pages)]

    def show(self, outcome: Outcome) -> None:
        own = outcome.estimates[outcome.estimates["estimator"] == self.estimator]
        ends = own["true_sd"].agg(["min", "max"]) * [0.8, 1.25]
        diagonal = pd.DataFrame({"true_sd": ends, "estimate": ends})
        series = {self.estimator: own} | (
            {"truth": diagonal} if self.estimator in SD_ESTIMATORS else {}
        )
        self._scatter.update(series, "true_sd", "estimate")
        self._biases.update(split(outcome.biases, "estimator"), "visits", "bias_percent")
        self._distributions.update(split(outcome.distributions, "estimator"), "sd", "density")
        scores = outcome.scores
        table = {
            "Estimator": scores.index.map(_LABELS),
            "Patients": scores["subjects"].map("{:,}".format),
            "Bias": scores["bias_percent"].map(_percent, na_action="ignore"),
            "In the paper": scores["published"].map(_percent, na_action="ignore"),
            "Rank correlation": scores["rank_agreement"],
            "Spread ÷ true spread": scores["spread"],
        }
        self._table.update(pd.DataFrame(table))
        ratios = outcome.ratios.rename(columns={"ratio": "estimate"})
        methods = [
            "oracle",
            *("calibration" if own.needs_fit else "two-step" for own in ESTIMATORS.values()),
        ]
        self._forest.update(ratios.assign(label=ratios.index.map(_LABELS), method=methods))

    def sentence(self, outcome: Outcome) -> str:
        name, score = _LABELS[self.estimator], outcome.scores.loc[self.estimator]
        bias, agreement = score["bias_percent"], score["rank_agreement"]
        if not score["subjects"]:
            return f"{name} has no value for any of these patients."
        size = (
            f"{name} does not aim at the SD, so it has no bias to report."
            if pd.isna(bias)
            else f"{name} is on average {abs(bias):.1f}% too {'small' if bias > 0 else 'large'}."
        )
        if pd.isna(agreement):
            return (
                f"{size} All patients have the same true SD, so every difference between their "
                "estimates is error."
            )
        return (
            f"{size} Its rank correlation with the true SD is {number(agreement)}, in the "
            f"{score['subjects']:,.0f} patients whom it can measure."
        )

    def warnings(self, outcome: Outcome) -> list[str]:
        failures = outcome.ratios["failure"]
        first = failures[failures != ""].head(1)
        return [*outcome.warnings, *(f"In the survival model: {why}" for why in first)]


def _percent(value: float) -> str:
    return f"{number(value, 0)}%"
