"""The page: choose tables, confirm their columns, mend their faults, and analyse them."""

from typing import Any

import panel.ui as ui
import param

from workbench.analysis.every_method import every_method
from workbench.data.faults import Remedy, counted
from workbench.data.options import parse_number
from workbench.fitting.engine import Progress
from workbench.lessons.framework import Guess, Lesson, Settings
from workbench.lessons.framework.parts import COMPACT, stack
from workbench.lessons.own_cohort.checking import Checked, DataCards, check
from workbench.lessons.own_cohort.form import Answers, Form, answers_from, options_from
from workbench.lessons.own_cohort.results import ResultCards
from workbench.lessons.own_cohort.sources import Files, SourcePicker, pbc_export
from workbench.report import wording
from workbench.report.analysis import Analysis
from workbench.studies.model_checks import check_model

_MODELS = {"Correlated effects": "correlated", "Independent effects (Model VII)": "VII"}


class OwnCohort(Lesson):
    files = param.ClassSelector(class_=Files, default_factory=pbc_export)
    answers = param.Dict(None)
    model: Any = param.Selector(objects=_MODELS, label="Joint model")
    landmark = param.String("", label="Landmark time (empty: automatic)")

    prominent = ("files", "answers")
    drawer = ("model", "landmark")
    resamples = False
    private = True
    guess = Guess(
        "A study finds no effect. Is there none?",
        ("there is none", "it may have missed one"),
        "it may have missed one",
        "Run every method, then open Simulation to see how often this design would.",
    )

    @staticmethod
    def compute(settings: Settings, progress: Progress) -> Checked:
        return check(settings.files, settings.answers)

    @staticmethod
    def analyse(settings: Settings, progress: Progress) -> Analysis:
        cohort = check(settings.files, settings.answers).cohort
        assert cohort is not None, "The button is hidden while there are faults."
        comparison = every_method(
            cohort,
            settings.model,
            landmark=parse_number(settings.landmark) if settings.landmark else None,
            progress=lambda share: progress(0.7 * share),
        )
        checks = check_model(comparison.fit, lambda share: progress(0.7 + 0.3 * share))
        return Analysis(comparison, checks)

    def view(self) -> list[Any]:
        self._form = Form(self._answer)
        self._data, self.results = DataCards(self._apply), ResultCards(self._apply)
        self.analysis = self.long_job(
            "Confirm the columns and run every method",
            self.analyse,
            self._show_analysis,
            *self.results.cards(),
        )
        self._second_step = stack(self.analysis, visible=False)
        self.param.watch(self._withdraw, [*self.prominent, *self.drawer])
        return [self._second_step, self._data.column]

    def show(self, result: Checked) -> None:
        self._form.fill(result.answers, result.columns, result.statuses)
        self._data.show(result)
        self._second_step.visible = result.cohort is not None

    def sentence(self, result: Checked) -> str:
        if result.cohort is None:
            return f"{counted(len(result.faults), 'thing')} to settle before any method can run."
        if (analysis := self.results.analysis) is not None:
            return wording.headline(analysis.comparison)
        return f"Read {wording.cohort_size(result.cohort)}. Are the columns right?"

    def warnings(self, result: Checked) -> list[str]:
        return [] if self.results.analysis is None else wording.doubts(self.results.analysis)

    def widget(self, name: str) -> Any:
        match name:
            case "files":
                return SourcePicker(lambda files: self.param.update(files=files, answers=None))
            case "answers":
                return stack(*self._form.prominent())
            case "landmark":
                landmark = ui.TextInput.from_param(self.param.landmark, **COMPACT)
                return stack(landmark, *self._form.others())
        return super().widget(name)

    def _answer(self, answers: Answers) -> None:
        self.answers = answers

    def _apply(self, remedy: Remedy) -> None:
        if self.result is not None:
            self.answers = answers_from(remedy.applied_to(options_from(self.result.answers)))

    def _show_analysis(self, analysis: Analysis) -> None:
        self.results.show(analysis)
        self.analysis.bar.visible = self._data.column.visible = False
        self.job.redraw()

    def _withdraw(self, *events: param.parameterized.Event) -> None:
        self._second_step.visible = False
        self.analysis.bar.visible = self._data.column.visible = True
        self.results.forget()
