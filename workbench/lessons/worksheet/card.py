"""One exercise: its question, a place to answer, and the feedback."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import panel as pn
import panel.ui as ui

from workbench.errors import InputError
from workbench.exercises.exercise import Exercise, Question
from workbench.exercises.grading import Standing
from workbench.exercises.progress import MAX_ANSWER
from workbench.lessons.framework import Table, Text, card, stack
from workbench.lessons.framework.parts import as_html, html

SMALL: dict[str, Any] = {"size": "small", "margin": 0, "align": "center"}

type ShowScreen = Callable[[dict[str, Any]], None]


def controls(*items: Any) -> pn.Row:
    styles = {"gap": "0.6rem", "flex-wrap": "wrap", "padding-top": "0.4rem"}
    return pn.Row(*items, sizing_mode="stretch_width", styles=styles)


class ExerciseCard(pn.viewable.Viewer):
    """Hands what the student answers to `submit`, which may refuse it with an `InputError`.

    Args:
        show_screen: Puts settings into the lesson, if there is one on the same page.
    """

    def __init__(
        self,
        exercise: Exercise,
        question: Question,
        submit: Callable[[str], object],
        show_screen: ShowScreen | None,
    ) -> None:
        super().__init__()
        self.question, self._submit = question, submit
        self._feedback = html()
        self._shown: Standing | None = None
        self._entry, self._buttons = self._inputs(question.options)
        parts: list[Any] = [Text(question.text)]
        if question.table:
            heading, *rows = question.table
            table = Table().update(pd.DataFrame(rows, columns=heading))
            parts.append(stack(table, css="max-width: 34rem;"))
        if question.figure:
            parts.append(question.figure.chart())
        inputs = [] if question.options else [self._entry]
        inputs += self._buttons
        if question.screen and show_screen:
            jump = ui.Button(label="Set the lesson up for this", variant="outlined", **SMALL)
            jump.on_click(lambda event: show_screen(question.screen))
            jump.js_on_click(code="window.scrollTo({top: 0})")
            inputs.append(jump)
        elif question.screen:
            settings = ", ".join(f"{name}={value!r}" for name, value in question.screen.items())
            parts.append(Text(f'Its screen: wb.lesson("{exercise.lesson}", {settings})', "note"))
        self._card = card(
            exercise.title, *parts, controls(*inputs), self._feedback, note=exercise.kind, height=18
        )
        self._card.css_classes = [f"exercise-{exercise.name}"]

    def __panel__(self) -> pn.Column:
        return self._card

    def show(self, standing: Standing) -> None:
        if standing == self._shown:  # The student may be typing a new answer.
            return
        self._shown = standing
        correct, feedback = standing.verdict
        self._entry.param.update(value=standing.answer, disabled=correct)
        for button in self._buttons:
            chosen = button.label == standing.answer or not self.question.options
            button.param.update(disabled=correct, variant="contained" if chosen else "outlined")
        self._say(feedback, correct)

    def _inputs(self, options: list[str]) -> tuple[ui.TextInput, list[ui.Button]]:
        entry = ui.TextInput(label="Your answer", max_length=MAX_ANSWER, width=150, **SMALL)

        def send_entry(event: object) -> None:
            self._send(entry.value_input)

        entry.param.watch(send_entry, "enter_pressed")
        buttons = [
            ui.Button(label=option, on_click=lambda event: self._send(event.obj.label), **SMALL)
            for option in options
        ]
        return entry, buttons or [ui.Button(label="Check", on_click=send_entry, **SMALL)]

    def _send(self, answer: str) -> None:
        shown, self._shown = self._shown, None
        try:
            self._submit(answer)
        except InputError as error:
            self._shown = shown
            self._say(str(error))

    def _say(self, text: str, correct: bool = False) -> None:
        colour = "#e0f2e9" if correct else "#fff3d9"
        style = f"padding: 0.5rem 0.85rem; border-radius: 0.4rem; background: {colour}"
        message = f'<p style="{style}">{as_html(text)}</p>' if text else ""
        self._feedback.object = f'<div class="feedback" role="status">{message}</div>'
