"""What the course adds to a lesson's page: presets above it, and exercises below."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import panel.ui as ui
from panel.custom import JSComponent

from workbench.errors import InputError
from workbench.exercises.course import Course, lecturers_file, load_course
from workbench.exercises.progress import Record, parse_record
from workbench.lessons.catalogue import LESSONS
from workbench.lessons.framework import Lesson
from workbench.lessons.worksheet.card import SMALL, controls
from workbench.lessons.worksheet.sheet import Worksheet


@cache
def served_course() -> Course:
    """Read once, and with every preset tried on its lesson's settings."""
    course = load_course()
    for preset in course.presets:
        try:
            LESSONS[preset.lesson].load().screen(preset.settings)
        except (TypeError, ValueError) as error:
            raise InputError(f"The preset {preset.title!r} cannot be used. {error}") from error
    return course


def add_course(lesson: Lesson) -> None:
    """The exercises are built only when the student scrolls to them."""
    lesson.exercises.append(BrowserStorage(lesson))
    presets = served_course().presets if lecturers_file() else []
    buttons = [
        ui.Button(
            label=preset.title,
            variant="outlined",
            on_click=lambda event, preset=preset: show_screen(lesson, preset.settings),
            **SMALL,
        )
        for preset in presets
        if preset.lesson == lesson.entry().name
    ]
    if buttons:
        lesson.presets.param.update(objects=[controls(*buttons)], visible=True)


def show_screen(lesson: Lesson, settings: dict[str, Any]) -> None:
    lesson.param.update(lesson.screen(settings))


class BrowserStorage(JSComponent):
    """An unseen line under the prose. It reports when it is scrolled to, and keeps the record."""

    _esm = Path(__file__).with_name("storage.js").read_text(encoding="utf-8")

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(height=1, margin=(0, 0, -12, 0), sizing_mode="stretch_width")
        self._lesson = lesson
        self._sheet: Worksheet | None = None

    def _keep(self, record: Record | None) -> None:
        self._send_msg(
            {"filename": record and record.filename, "record": record and record.to_json()}
        )

    def _handle_msg(self, message: dict[str, Any]) -> None:
        lesson = self._lesson
        if (sheet := self._sheet) is None:
            name, show = lesson.entry().name, partial(show_screen, lesson)
            sheet = self._sheet = Worksheet(name, served_course(), self._keep, show)
            lesson.exercises.append(sheet)
        try:
            match message:
                case {"kind": "seen", "record": str(record)}:
                    sheet.open(parse_record(record))
                case {"kind": "stored", "record": str(record)}:
                    sheet.absorb(parse_record(record))
                case {"kind": "failed"}:
                    sheet.notice.text = "This browser does not keep your progress, so download it."
        except InputError as error:
            sheet.notice.text = f"What this browser has kept cannot be used. {error}"
