"""Lesson 9: one cohort under several association structures."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import param

from workbench.analysis.cross_validation import cross_validate
from workbench.analysis.prediction import predict_marker
from workbench.data.cohort import Cohort
from workbench.data.examples import pbc
from workbench.fitting.engine import Progress, part_of
from workbench.fitting.result import Fit
from workbench.lessons.framework import Guess, Lesson, Settings
from workbench.lessons.framework.parts import Table, button, card, number, row, stack
from workbench.lessons.slow_fits import cached_fit
from workbench.model.spec import named_model
from workbench.plots.patient import PROBABILITY, MarkerForecast
from workbench.plots.series import Series, SeriesChart, split
from workbench.plots.style import CATEGORY_COLOURS, INK
from workbench.studies import structures as study
from workbench.studies.patients import one_patient

STRUCTURES = {
    "shared": "Shared effects",
    "correlated": "Shared + variability",
    "current-value": "Current value",
    "value-slope": "Value + slope",
    "area": "Area",
}
_QUICK = ("shared", "correlated")  # These need no compiling, so the screen is never empty.
_COLOURS = dict(zip(STRUCTURES, (*CATEGORY_COLOURS[:4], CATEGORY_COLOURS[5]), strict=True))
_SCORES = {
    "auc": "AUC",
    "brier": "Brier score",
    "null_brier": "Brier without a model",
    "weight": "Stacking weight",
}
COHORT = pbc()
_fits: dict[str, Fit] = {}


class Outcome(NamedTuple):
    """For the models that are fitted so far. The slower parts are None until they are ready."""

    settings: Settings
    patient: Cohort
    fits: dict[str, Fit]
    path: pd.DataFrame
    curves: dict[str, pd.DataFrame]
    scores: pd.DataFrame | None = None
    disputed: int | None = None
    weights: pd.DataFrame | None = None


class Association(Lesson):
    patient = param.Integer(85, bounds=(1, len(COHORT)), label="PBC patient")
    landmark = param.Integer(
        5,
        bounds=(1, 8),
        label="Landmark, year",
        doc="We predict from here, with the readings so far.",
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
        landmark, horizon = settings.landmark, _horizon(settings)
        patient = one_patient(COHORT, settings.patient)
        slower: dict[str, Any] = {}
        for fitted in _as_they_are_fitted(_names(settings), progress):
            fits = {name: fit for name, fit in fitted.items() if fit.converged}
            curves = study.outlooks(fits, patient, landmark, np.linspace(landmark, horizon, 16))
            now = min(landmark, patient.followup[0])
            path = predict_marker(fitted["shared"], patient, now, np.linspace(0, now, 12))
            outcome = partial(Outcome, settings, patient, fitted, path, curves)
            yield outcome(**slower)
            slower["weights"] = study.weights_by_visit(fits, settings.patient)
            predictions = {}
            for name, fit in fits.items():
                yield outcome(**slower)  # Also a chance to cancel.
                predictions[name] = study.in_sample(fit, landmark, horizon)
            slower["scores"] = study.scores(predictions, COHORT)
            slower["disputed"] = int(study.most_disputed(predictions))
            yield outcome(**slower)

    @staticmethod
    def cross_validation(settings: Settings, progress: Progress) -> Iterator[pd.DataFrame]:
        names, predictions = _names(settings), {}
        for done, name in enumerate(names):
            report = part_of(progress, done, len(names))
            folds = cross_validate(_fit(name, report), progress=report, refit=cached_fit)
            predictions[name] = folds.predict(settings.landmark, _horizon(settings))
            yield study.scores(predictions, COHORT).reindex(names)
        yield study.stacked_scores(predictions, COHORT)

    def view(self) -> list[Any]:
        lines = {name: Series(_COLOURS[name], label=label) for name, label in STRUCTURES.items()}
        lines[study.AVERAGED] = Series(INK, ("band", "dashed"), "Averaged")
        points = {name: Series(colour, ("line", "points")) for name, colour in _COLOURS.items()}
        self._curves = SeriesChart("Years", "Chance of being alive", lines, y_range=PROBABILITY)
        self._weights = SeriesChart("Year of the visit", "Weight", points)
        self._weights.figure.y_range.start = 0
        self._readings, self._scores, held_out = MarkerForecast(INK), Table(), Table()
        self._disputed: int | None = None
        self.validation = self.long_job(
            "Cross-validate and stack (slow the first time)",
            self.cross_validation,
            lambda scores: held_out.update(_score_rows(scores)),
            card(
                "Accuracy for patients left out of the fit",
                held_out,
                note="Each fifth of the patients is predicted from a fit to the others.",
            ),
        )
        patient = row(
            card("This patient's readings", self._readings, note="Grey: after the landmark."),
            card(
                "Their outlook, by model",
                self._curves,
                note="Band: the average's 95% interval.",
                share=1.7,
            ),
            card(
                "Weights in the average", self._weights, note="By the fit to this patient so far."
            ),
        )
        note = "These patients were in the fit. Higher AUC and lower Brier scores are better."
        cohort = card("Accuracy over all patients alive at the landmark", self._scores, note=note)
        return [patient, cohort, self.validation]

    def widget(self, name: str) -> Any:
        if name != "patient":
            return super().widget(name)
        return stack(super().widget(name), button("Where the models differ most", self._go_there))

    def show(self, outcome: Outcome) -> None:
        settings, scores, weights = outcome.settings, outcome.scores, outcome.weights
        self._disputed = outcome.disputed
        self._readings.update(outcome.patient, settings.landmark, outcome.path)
        self._curves.update(outcome.curves, "horizon", "survival")
        by_model = {} if weights is None else split(weights, "model")
        self._weights.update(by_model, "landmark", "weight")
        scores = pd.DataFrame(columns=["note"]) if scores is None else scores
        doubts = {name: "not converged" for name, fit in outcome.fits.items() if not fit.converged}
        rows = _score_rows(scores.reindex(_names(settings)).fillna({"note": doubts}))
        if outcome.curves:
            title = f"Patient {settings.patient} alive at year {_horizon(settings)}"
            ends = {name: _at_horizon(curve) for name, curve in outcome.curves.items()}
            rows.insert(1, title, rows.index.map(ends))
        self._scores.update(rows)

    def sentence(self, outcome: Outcome) -> str:
        settings = outcome.settings
        parts = [
            f"Patient {settings.patient}'s follow-up had ended by year {settings.landmark}: choose "
            "another patient or an earlier landmark."
        ]
        if outcome.curves:
            chances = sorted(curve["survival"].iloc[-1] for curve in outcome.curves.values())
            parts = [
                f"Patient {settings.patient}'s chance of living from year {settings.landmark} to "
                f"{_horizon(settings)} is {_span([f'{p:.0%}' for p in chances])}, by model."
            ]
        if outcome.scores is not None and (auc := sorted(outcome.scores["auc"].dropna())):
            parts.append(f"Over the cohort, the models' AUC is {_span([number(a) for a in auc])}.")
        if len(outcome.fits) < len(_names(settings)):
            parts.append("More models are being fitted, which is slow only the first time.")
        return " ".join(parts)

    def warnings(self, outcome: Outcome) -> list[str]:
        return [
            f"{STRUCTURES[name]}: {text}"
            for name, fit in outcome.fits.items()
            for text in fit.warnings
        ]

    def _go_there(self) -> None:
        self.patient = self._disputed or self.patient


def _names(settings: Settings) -> list[str]:
    return [name for name in STRUCTURES if settings.variability or name != "correlated"]


def _horizon(settings: Settings) -> int:
    return settings.landmark + settings.window


def _fit(name: str, progress: Progress) -> Fit:
    if name not in _fits:
        _fits[name] = cached_fit(COHORT, named_model(name, hazard_formula="x"), progress=progress)
    return _fits[name]


def _as_they_are_fitted(names: list[str], progress: Progress) -> Iterator[dict[str, Fit]]:
    """The fits so far, before each long wait and at the end."""
    fits: dict[str, Fit] = {}
    for done, name in enumerate(names):
        if name not in _fits and name not in _QUICK:
            yield dict(fits)
        fits[name] = _fit(name, part_of(progress, done, len(names)))
    yield fits


def _score_rows(scores: pd.DataFrame) -> pd.DataFrame:
    """A model that is still to come, or did not converge, has its name and no numbers."""
    notes = scores["note"].fillna("to come")
    sound = scores[notes == ""]
    shown = sound.filter(list(_SCORES)).map(partial(number, decimals=3), na_action="ignore")
    counts = [f"{row.events:.0f} / {row.at_risk:.0f}" for row in sound.itertuples()]
    shown.insert(0, "Deaths / at risk", counts)
    shown = shown.rename(columns=_SCORES).reindex(scores.index)
    shown.insert(0, "Model", [STRUCTURES[n] + f" ({why})" * bool(why) for n, why in notes.items()])
    return shown


def _at_horizon(curve: pd.DataFrame) -> str:
    return "{survival:.0%} ({lower:.0%} to {upper:.0%})".format_map(curve.iloc[-1])


def _span(ascending: list[str]) -> str:
    return " to ".join(dict.fromkeys([ascending[0], ascending[-1]]))
