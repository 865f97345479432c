"""A lesson's exercises for one student."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import panel as pn
import panel.ui as ui

from workbench.errors import InputError
from workbench.exercises.course import Course
from workbench.exercises.exercise import Exercise, Question, Verdict
from workbench.exercises.grading import standing
from workbench.exercises.progress import MAX_BYTES, MAX_NAME, Record, parse_record
from workbench.fitting.engine import Progress
from workbench.lessons.framework import Job, Text, card, stack
from workbench.lessons.framework.job import is_served
from workbench.lessons.worksheet.card import SMALL, ExerciseCard, ShowScreen, controls
from workbench.model.spec import require_choice

type Posed = dict[str, Question | InputError]

_INVITATION = "Your name decides your numbers, so type it the same way each time."


class Worksheet(pn.viewable.Viewer):
    """Asks who is working, then shows their questions and how they stand.

    Args:
        keep: Stores the record after each change. It gets None when the student leaves.

    Attributes:
        record: The student's answers in every lesson, or None until they have given a name.
        notice: A line for whatever went wrong in storing or restoring.
    """

    def __init__(
        self,
        lesson: str,
        course: Course,
        keep: Callable[[Record | None], None],
        show_screen: ShowScreen | None = None,
    ) -> None:
        super().__init__()
        self.record: Record | None = None
        self.notice = Text(kind="warning")
        self._exercises = {exercise.name: exercise for exercise in course.exercises_of(lesson)}
        self._keep, self._show_screen = keep, show_screen
        self._cards: dict[str, ExerciseCard] = {}
        self._list, self._tally = stack(), Text()
        self._job = Job(lambda: (self._pose(), None), self._add_cards, self._list)
        self._name = ui.TextInput(label="Name or student number", max_length=MAX_NAME, **SMALL)
        self._name.param.watch(self._start, "enter_pressed")
        self._download = ui.FileDownload(
            label="Download my progress", callback=self._file, variant="outlined", **SMALL
        )
        self._before = [self._name, ui.Button(label="Start", on_click=self._start, **SMALL)]
        leave = ui.Button(label="Not you?", variant="text", on_click=self._leave, **SMALL)
        self._after = [self._download, leave]
        buttons = controls(*self._before, self._download, self._restorer(), leave)
        self._layout = stack(card("Exercises", self._tally, buttons, self.notice), self._job.output)
        self._refresh()

    def __panel__(self) -> pn.Column:
        return self._layout

    def question(self, exercise: str) -> Question:
        if self.record is None:
            raise InputError("Type your name into the worksheet first, and press Start.")
        require_choice("exercise", exercise, self._cards)
        return self._cards[exercise].question

    def given(self, exercise: str) -> SimpleNamespace:
        """The student's own numbers in an exercise, to compute with."""
        return SimpleNamespace(**self.question(exercise).given)

    def answer(self, exercise: str, answer: float | str) -> Verdict:
        """Check an answer and record it, as typing it into the box does."""
        verdict = self.question(exercise).check(str(answer))
        assert self.record is not None
        self._change(self.record.with_answer(exercise, str(answer).strip()))
        return verdict

    def open(self, record: Record) -> None:
        """Go on with this record. Another student's is put away, and the same student's joins."""
        if self.record and self.record.identity == record.identity:
            self._change(self.record.merged(record))
        else:
            self._cards, self._list.objects = {}, []
            self._change(record)
            self._job.start(block=not is_served())

    def open_or_explain(self, read: Callable[[], Record | None]) -> None:
        try:
            if record := read():
                self.open(record)
        except (InputError, OSError) as error:
            self.notice.text = str(error)

    def absorb(self, record: Record) -> None:
        """Take in what the store holds, which another tab or notebook may have added to."""
        if self.record and self.record.identity == record.identity:
            self.record = self.record.merged(record)
            self._refresh()

    def _change(self, record: Record | None) -> None:
        self.record, self.notice.text = record, ""
        self._refresh()
        try:
            self._keep(record)
        except (InputError, OSError) as error:
            self.notice.text = f"Your progress is not being saved, so download it. {error}"

    def _pose(self) -> Callable[[Progress], Iterator[Posed]]:
        assert self.record is not None
        return partial(_pose_each, list(self._exercises.values()), self.record.seed)

    def _add_cards(self, posed: Posed) -> None:
        for name, question in list(posed.items())[len(self._list) :]:
            if isinstance(question, InputError):
                self._list.append(Text(str(question), kind="warning"))
                continue
            submit = partial(self.answer, name)
            own = ExerciseCard(self._exercises[name], question, submit, self._show_screen)
            self._cards[name] = own
            self._list.append(own)
        self._refresh()

    def _refresh(self) -> None:
        record = self.record
        with pn.io.hold():
            for widget in self._before:
                widget.visible = record is None
            for widget in self._after:
                widget.visible = record is not None
            if record is None:
                self._tally.text = _INVITATION
                return
            solved = 0
            for name, own in self._cards.items():
                own.show(now := standing(own.question, record.answers(name)))
                solved += now.verdict.correct
            count = f"{solved} of {len(self._exercises)} solved."
            ready = len(self._list) == len(self._exercises)
            self._tally.text = f"{record.student}: {count if ready else 'setting your questions…'}"
            self._download.filename = record.filename

    def _start(self, event: object) -> None:
        self.open_or_explain(lambda: Record(self._name.value_input))

    def _leave(self, event: object) -> None:
        self._job.reset()
        self._cards, self._list.objects = {}, []
        self._name.value = ""
        self._change(None)

    def _file(self) -> io.StringIO:
        return io.StringIO(self.record.to_json() if self.record else "")

    def _restorer(self) -> ui.FileInput:
        label = "Restore from a file"
        upload = ui.FileInput(
            label=label, uploaded_label=label, variant="outlined", max_file_size=MAX_BYTES, **SMALL
        )

        def arrive(event: Any) -> None:
            if (content := upload.value) is not None:
                upload.clear()  # So that the same file can be sent again.
                self.open_or_explain(lambda: parse_record(content))

        def tell_of_refusal(message: Any) -> None:
            if message.data["status"] == "error":
                self.notice.text = "That file is too large to be a progress file."

        upload.on_msg(tell_of_refusal)
        upload.param.watch(arrive, "value")
        return upload


def _pose_each(exercises: list[Exercise], seed: int, progress: Progress) -> Iterator[Posed]:
    posed: Posed = {}
    for exercise in exercises:
        try:
            posed[exercise.name] = exercise.pose(seed)
        except InputError as error:
            posed[exercise.name] = error
        yield dict(posed)
