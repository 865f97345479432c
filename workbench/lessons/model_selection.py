"""Lesson 4: Models I to VII, and the criteria that choose between them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
import panel.ui as ui
import param

from workbench.analysis.comparison import Comparison
from workbench.analysis.criteria import CRITERIA
from workbench.analysis.illustration import fitted_subjects
from workbench.fitting.engine import Progress
from workbench.lessons.framework import Guess, Lesson, Settings, Table, Text, card, row, tabs
from workbench.lessons.framework.parts import COMPACT, stack
from workbench.model.spec import MODELS, PAPER_MODELS
from workbench.plots.series import Series, SeriesChart, split
from workbench.plots.style import CATEGORY_COLOURS
from workbench.simulation.scenario import Scenario, named_scenario
from workbench.simulation.simulate import simulate
from workbench.studies import selection

REPLICATES = 40

_ADDS = {
    "I": "Each patient has their own level. Everything else is shared.",
    "II": "Adds each patient's own slope: the lines fan out.",
    "III": "Adds each patient's own variance: the bands differ in width.",
    "IV": "Adds a link from the level to the hazard: the survival curves part.",
    "V": "Adds to IV a link from the slope to the hazard.",
    "VI": "Adds to IV a link from the variance to the hazard.",
    "VII": "Links level, slope and variance to the hazard.",
}
_TERMS = {"intercept": "γ1 I", "slope": "γ2 S", "log_variance": "γ3 log V"}
_KEY = "Δ is the excess over the best ± its Monte Carlo error. Under 5 is a tie, over 10 decisive."


class Outcome(NamedTuple):
    truth: str
    comparison: Comparison
    table: pd.DataFrame
    readings: pd.DataFrame
    pictures: dict[str, pd.DataFrame]


class ModelSelection(Lesson):
    truth = param.Selector(
        default="VII", objects=list(PAPER_MODELS), label="Model that makes the data"
    )
    shown = param.Selector(default="VII", objects=list(PAPER_MODELS), label="Model to look at")
    subjects = param.Integer(300, bounds=(100, 1000), step=50, label="Patients")

    prominent = ("truth", "shown", "subjects")
    display_only = ("shown",)
    slow = True
    guess = Guess(
        "Add three needless parameters to the true model. Its predictions for new patients are "
        "usually…",
        ("better", "slightly worse", "far worse"),
        "slightly worse",
        "Each fits a little noise, and adds about 1 to marginal DIC, WAIC and LOO.",
    )

    @staticmethod
    def compute(settings: Settings, progress: Progress) -> Iterator[Outcome]:
        scenario = selection.scenario_under(settings.truth, _scenario(settings))
        simulation = simulate(scenario, settings.seed)
        ids = selection.contrasting_subjects(simulation)
        slots = {id_: slot for slot, id_ in enumerate(ids)}
        readings = simulation.cohort.visits.query("id in @ids").replace({"id": slots})
        pictures: dict[str, pd.DataFrame] = {}
        for comparison in selection.growing_comparison(simulation, progress):
            pictures = pictures | {
                name: fitted_subjects(fit, ids).replace({"id": slots})
                for name, fit in comparison.fits.items()
                if fit.converged and name not in pictures
            }
            yield Outcome(settings.truth, comparison, _table(comparison), readings, pictures)

    @staticmethod
    def repeat(settings: Settings, progress: Progress) -> Iterator[pd.DataFrame]:
        study = selection.selection_study(settings.truth, _scenario(settings))
        for rows in study.accumulate(REPLICATES, settings.seed, progress):
            yield selection.selection_summary(rows)

    def widget(self, name: str) -> Any:
        if name == "subjects":
            return super().widget(name)
        setting = self.param[name]
        buttons = ui.RadioButtonGroup.from_param(setting, label="", description=None, **COMPACT)
        return stack(Text(setting.label), buttons, gap=0, css_classes=[name])

    def view(self) -> list[Any]:
        colours = dict(enumerate(CATEGORY_COLOURS[:3]))
        self._symbols, self._adds, self._doubts = Text(), Text(), Text(kind="note")
        self._table, self._rates, self._count = Table(), Table(), Text(kind="note")
        self._marker = SeriesChart(
            "Years",
            "Marker",
            {slot: Series(colour, ("band", "line")) for slot, colour in colours.items()}
            | {(slot, "seen"): Series(colour, ("points",)) for slot, colour in colours.items()},
        )
        self._survival = SeriesChart(
            "Years",
            "Survival",
            {slot: Series(colour) for slot, colour in colours.items()},
            y_range=(0, 1.02),
        )
        model = row(
            card("In symbols", self._adds, self._symbols),
            card("Three patients: fitted line ± 2 SD", self._marker, height=14, share=1.4),
            card("Their fitted survival", self._survival, height=14),
        )
        rates = card("How often each criterion prefers each model", self._rates, self._count)
        self.repeats = self.long_job(
            f"Repeat {REPLICATES} times", self.repeat, self._show_rates, rates
        )
        criteria = card("The criteria: smaller is better", self._table, self._doubts, note=_KEY)
        plan = Text("New cohorts from the true model, each fitted by all seven.", kind="note")
        return [
            tabs({"This cohort": [model, criteria], "How often is it found?": [plan, self.repeats]})
        ]

    def show(self, outcome: Outcome) -> None:
        self._adds.text = f"Model {self.shown}. {_ADDS[self.shown]}"
        self._symbols.text = _equations(self.shown)
        fitted = split(outcome.pictures[self.shown], "id") if self.shown in outcome.pictures else {}
        seen = {(slot, "seen"): rows for slot, rows in split(outcome.readings, "id").items()}
        self._marker.update(fitted | seen, "time", "marker")
        self._survival.update(fitted, "time", "survival")
        names = outcome.table["Model"].replace({outcome.truth: f"{outcome.truth} (true)"})
        self._table.update(
            outcome.table.assign(Model=names).rename(columns={"DIC": "Conditional DIC"})
        )
        self._doubts.text = "\n".join(outcome.comparison.warnings)

    def sentence(self, outcome: Outcome) -> str:
        made = f"Model {outcome.truth} made the data."
        if not _is_complete(outcome.comparison):
            return f"{made} The criteria can choose once all seven models are fitted."
        if not any(fit.converged for fit in outcome.comparison.fits.values()):
            return f"{made} No fit converged, so the criteria choose nothing."
        dic, loo = (_choice(outcome.comparison.ranking(name)["verdict"]) for name in ("dic", "loo"))
        return (
            f"{made} The paper's criterion, conditional DIC, prefers {dic}. "
            f"Leaving one patient out at a time (LOO) prefers {loo}."
        )

    def warnings(self, outcome: Outcome) -> list[str]:
        return [
            f"Model {name} did not converge, and is left out of the ranking."
            for name, fit in outcome.comparison.fits.items()
            if not fit.converged
        ]

    def _show_rates(self, summary: pd.DataFrame) -> None:
        table = summary[list(PAPER_MODELS)].map("{:.0%}".format)
        table.insert(0, "Criterion", summary["criterion"].map(CRITERIA))
        for title, name in (("True model is best", "found"), ("Best or tied", "best_or_tied")):
            table[title] = [
                f"{share:.0%}" * pd.notna(share) + f" ± {error:.0%}" * pd.notna(error)
                for share, error in summary[[name, f"{name}_mcse"]].to_numpy()
            ]
        self._rates.update(table)
        done, failed = summary.loc[0, ["replicates", "failed"]]
        self._count.text = (
            f"{done} of {REPLICATES} cohorts, ± Monte Carlo error. "
            f"Left out because a fit failed: {failed}."
        )


def _is_complete(comparison: Comparison) -> bool:
    return len(comparison.fits) == len(PAPER_MODELS)


def _table(comparison: Comparison) -> pd.DataFrame:
    """The best so far may not stay the best, so the differences wait for the last model."""
    table = comparison.display_table()
    if not _is_complete(comparison):
        table[table.filter(like="Δ").columns] = ""
    return table


def _scenario(settings: Settings) -> Scenario:
    """Scenario B without its covariate, so that patients differ only by what the models add."""
    return named_scenario("paper-b", covariate="none", event_rate=0.5, subjects=settings.subjects)


def _equations(name: str) -> str:
    model = MODELS[name]
    slope = " + S t" * (model.random_formula != "1")
    variance = "V, the patient's own" if model.own_variance else "σ², the same for all"
    terms = (_TERMS[effect].replace(" ", "\N{NO-BREAK SPACE}") for effect in model.associations)
    links = "".join(f" + {term}" for term in terms)
    return f"y = β0 + β1 t + I{slope} + e\nvar(e) = {variance}\nh(t) = h₀(t) exp(α0{links})"


def _choice(verdicts: pd.Series) -> str:
    best, ties = (", ".join(verdicts.index[verdicts == verdict]) for verdict in ("best", "tie"))
    return f"{best} (tied with {ties})" if ties else best
