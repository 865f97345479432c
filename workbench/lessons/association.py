"""Lesson 9: one cohort under several association structures."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import panel.ui as ui
import param

from workbench.analysis.accuracy import accuracy
from workbench.analysis.combining import model_weights, predict_combined, stacking_weights
from workbench.analysis.cross_validation import cross_validate
from workbench.analysis.prediction import predict, predict_marker
from workbench.data.cohort import Cohort
from workbench.data.examples import pbc
from workbench.fitting.engine import Progress, part_of
from workbench.fitting.result import Fit
from workbench.lessons.framework import Guess, Lesson, Settings, Table, card, number, row, stack
from workbench.lessons.slow_fits import cached_fit
from workbench.model.spec import named_model
from workbench.plots.patient import PROBABILITY, MarkerForecast
from workbench.plots.series import Series, SeriesChart, split
from workbench.plots.style import CATEGORY_COLOURS, INK
from workbench.studies.patients import one_patient

# The first two need no compiling, so the screen is never empty.
STRUCTURES = {
    "shared": "Shared effects",
    "correlated": "Shared + variability",
    "current-value": "Current value",
    "value-slope": "Value + slope",
    "area": "Area",
}
COHORT = pbc()
_fits: dict[str, Fit] = {}


class Outcome(NamedTuple):
    settings: Settings
    scores: pd.DataFrame
    """By model, of those that are fitted and converged so far."""
    curves: dict[str, pd.DataFrame]
    """By model, and `averaged`. Empty if the patient was no longer followed at the landmark."""
    weights: pd.DataFrame
    patient: Cohort
    path: pd.DataFrame
    disputed: int
    """The patient on whom the models disagree most."""
    pending: list[str]
    warnings: list[str]


class Association(Lesson):
    patient = param.Integer(85, bounds=(1, len(COHORT)), label="PBC patient")
    landmark = param.Integer(
        5, bounds=(1, 8), label="Landmark, year", doc="Readings until then are used."
    )
    window = param.Integer(3, bounds=(1, 5), label="Years ahead")
    variability = param.Boolean(True, label="Include the variability model")

    prominent = ("patient", "landmark", "window", "variability")
    resamples = False
    slow = True
    guess = Guess(
        "Two models rank a cohort's patients equally well. Must they agree on each patient's risk?",
        ("yes, closely", "no, they need not"),
        "no, they need not",
        "AUC looks only at the order of the predictions: halve every risk, and it stays the same.",
    )

    @staticmethod
    def compute(settings: Settings, progress: Progress) -> Iterator[Outcome]:
        names = _names(settings)
        for done, name in enumerate(names):
            if name not in _fits:
                if done:
                    yield _outcome(settings, names[:done], progress)
                _fit(name, part_of(progress, done, len(names)))
        yield _outcome(settings, names, progress)

    @staticmethod
    def cross_validation(settings: Settings, progress: Progress) -> Iterator[pd.DataFrame]:
        names, predictions, rows = _names(settings), {}, {}
        for done, name in enumerate(names):
            report = part_of(progress, done, len(names))
            folds = cross_validate(_fit(name, report), progress=report, refit=cached_fit)
            predictions[name] = folds.predict(settings.landmark, _horizon(settings))
            rows[name] = accuracy(predictions[name], COHORT).iloc[0]
            yield pd.DataFrame(rows).T
        sound = {name: predictions[name] for name in names if not rows[name]["note"]}
        yield pd.DataFrame(rows).T.assign(weight=stacking_weights(sound, COHORT))

    def view(self) -> list[Any]:
        colours = dict(zip(STRUCTURES, (*CATEGORY_COLOURS[:4], CATEGORY_COLOURS[5]), strict=False))
        lines = {name: Series(colours[name], label=label) for name, label in STRUCTURES.items()}
        averaged = {"averaged": Series(INK, ("band", "dashed"), "Averaged")}
        self._curves = SeriesChart(
            "Years", "Chance of being alive", lines | averaged, y_range=PROBABILITY
        )
        points = {name: Series(colours[name], ("line", "points")) for name in STRUCTURES}
        self._weights = SeriesChart("Year of the visit", "Weight", points)
        self._weights.figure.y_range.start = 0
        self._curves.figure.add_layout(self._curves.figure.legend[0], "right")
        self._disputed = 0
        self._readings = MarkerForecast(INK)
        self._scores, self._held_out = Table(), Table()
        self.validation = self.long_job(
            "Cross-validate and stack (minutes, the first time)",
            self.cross_validation,
            self._show_held_out,
            card(
                "Accuracy for patients left out of the fit",
                self._held_out,
                note="Five folds.",
            ),
        )
        return [
            row(
                card(
                    "This patient's readings",
                    self._readings,
                    note="Grey: after the landmark.",
                    height=15,
                ),
                card(
                    "Their outlook, by model",
                    self._curves,
                    note="Band: the average's 95% interval.",
                    height=15,
                    share=1.7,
                ),
                card(
                    "Their weights, visit by visit",
                    self._weights,
                    note="How well each model foresaw them.",
                    height=15,
                ),
            ),
            card("Accuracy over all patients alive at the landmark, in sample", self._scores),
            self.validation,
        ]

    def widget(self, name: str) -> Any:
        if name != "patient":
            return super().widget(name)
        button = ui.Button(
            label="Where the models differ most",
            variant="outlined",
            size="small",
            margin=0,
            sizing_mode="stretch_width",
            on_click=self._go_to_disputed,
        )
        return stack(super().widget(name), button)

    def _go_to_disputed(self, event: object) -> None:
        self.patient = self._disputed or self.patient

    def show(self, outcome: Outcome) -> None:
        self._disputed = outcome.disputed
        self._readings.update(outcome.patient, outcome.settings.landmark, outcome.path)
        self._curves.update(outcome.curves, "horizon", "survival")
        self._weights.update(split(outcome.weights, "model"), "landmark", "weight")
        rows = _score_rows(outcome.scores.reindex([*outcome.scores.index, *outcome.pending]))
        if outcome.curves:
            ends = {name: _at_horizon(curve) for name, curve in outcome.curves.items()}
            rows.insert(
                1,
                f"Patient {outcome.settings.patient} alive at year {_horizon(outcome.settings)}",
                rows.index.map(ends),
            )
        self._scores.update(rows)

    def _show_held_out(self, scores: pd.DataFrame) -> None:
        self._held_out.update(_score_rows(scores))

    def sentence(self, outcome: Outcome) -> str:
        settings, auc = outcome.settings, outcome.scores["auc"].dropna()
        chances = [
            c["survival"].iloc[-1] for name, c in outcome.curves.items() if name in STRUCTURES
        ]
        parts = [f"Patient {settings.patient}'s follow-up had ended by year {settings.landmark}."]
        if chances:
            parts = [
                f"Patient {settings.patient}'s chance of living from year {settings.landmark} to "
                f"{_horizon(settings)} is {_span([f'{p:.0%}' for p in sorted(chances)])}, by model."
            ]
        if len(auc):
            parts.append(f"Over the cohort, AUC is {_span([number(a) for a in sorted(auc)])}.")
        if outcome.pending:
            parts.append("More models are on their way: about two minutes, the first time only.")
        return " ".join(parts)

    def warnings(self, outcome: Outcome) -> list[str]:
        return outcome.warnings


def _names(settings: Settings) -> list[str]:
    return [name for name in STRUCTURES if settings.variability or name != "correlated"]


def _horizon(settings: Settings) -> int:
    return settings.landmark + settings.window


def _fit(name: str, progress: Progress) -> Fit:
    if name not in _fits:
        _fits[name] = cached_fit(COHORT, named_model(name, hazard_formula="x"), progress=progress)
    return _fits[name]


@lru_cache(200)
def _in_sample(fit: Fit, landmark: int, horizon: int) -> pd.DataFrame:
    alive = COHORT.keep_subjects(COHORT.followup > landmark, "Alive at the landmark")
    return predict(fit, alive, landmark, horizon)


def _outcome(settings: Settings, names: list[str], progress: Progress) -> Outcome:
    fits = {name: _fits[name] for name in names if _fits[name].converged}
    landmark, horizon = settings.landmark, _horizon(settings)
    check_in = partial(progress, len(names) / (len(_names(settings)) + 0.1))
    predictions, curves, weights = {}, {}, []
    for name, fit in fits.items():
        check_in()
        predictions[name] = _in_sample(fit, landmark, horizon)
    patient = one_patient(COHORT, settings.patient)
    if patient.followup[0] > landmark:
        horizons = np.linspace(landmark, horizon, 16)
        curves = {name: predict(fit, patient, landmark, horizons) for name, fit in fits.items()}
        curves["averaged"] = predict_combined(fits, patient, landmark, horizons)
    for time in patient.time:
        check_in()
        weights.append(
            model_weights(fits, patient, time)
            .melt(var_name="model", value_name="weight")
            .assign(landmark=time)
        )
    by_patient = pd.concat(predictions.values()).groupby("id")["survival"]
    return Outcome(
        settings,
        pd.DataFrame(
            {name: accuracy(rows, COHORT).iloc[0] for name, rows in predictions.items()}
        ).T,
        curves,
        pd.concat(weights),
        patient,
        predict_marker(
            _fits[names[0]],
            patient,
            min(landmark, patient.followup[0]),
            np.linspace(0, landmark, 12),
        ),
        disputed=int((by_patient.max() - by_patient.min()).idxmax()),
        pending=[name for name in _names(settings) if name not in names],
        warnings=[f"{STRUCTURES[name]}: {text}" for name in names for text in _fits[name].warnings],
    )


def _score_rows(scores: pd.DataFrame) -> pd.DataFrame:
    """A model that is still to come, or did not converge, has its name and no numbers."""
    sound = scores[scores["note"] == ""]
    columns = {
        "auc": "AUC",
        "brier": "Brier score",
        "null_brier": "Brier without a model",
        "weight": "Stacking weight",
    }
    shown = sound.filter(list(columns)).map(partial(number, decimals=3), na_action="ignore")
    shown.insert(0, "Deaths / at risk", [f"{r.events} / {r.at_risk}" for r in sound.itertuples()])
    shown = shown.rename(columns=columns).reindex(scores.index)
    shown.insert(
        0,
        "Model",
        scores.index.map(STRUCTURES)
        + scores["note"]
        .map(lambda note: f" ({note})" if note else "", na_action="ignore")
        .fillna(" (to come)"),
    )
    return shown


def _at_horizon(curve: pd.DataFrame) -> str:
    return "{survival:.0%} ({lower:.0%} to {upper:.0%})".format_map(curve.iloc[-1])


def _span(ascending: list[str]) -> str:
    return " to ".join(dict.fromkeys([ascending[0], ascending[-1]]))
