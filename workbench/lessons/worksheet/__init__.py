"""A lesson's exercises on a page or in a notebook, and a lecturer's presets."""

from pathlib import Path

from workbench.exercises.course import load_course
from workbench.exercises.progress import Record, add_to_folder, latest_in_folder
from workbench.lessons.catalogue import LESSONS
from workbench.lessons.notebook import load_panel
from workbench.lessons.worksheet.sheet import Worksheet
from workbench.model.spec import require_choice


def worksheet(
    lesson: str,
    student: str | None = None,
    *,
    folder: str | Path | None = ".",
    course: str | Path | None = None,
) -> Worksheet:
    """A lesson's exercises, for a notebook.

    Args:
        student: By default whoever last worked in `folder`, or else the worksheet asks.
        folder: Where the progress file is kept. With None, nothing is read or written.
        course: A file of further exercises; by default the one in $WORKBENCH_COURSE, if any.
    """
    require_choice("lesson", lesson, LESSONS)
    load_panel()
    place = None if folder is None else Path(folder).resolve()

    def keep(record: Record | None) -> None:
        if record and place:
            sheet.absorb(add_to_folder(record, place))

    sheet = Worksheet(lesson, load_course(course), keep)
    if student is not None:
        sheet.open(Record(student))
    elif place:
        sheet.open_or_explain(lambda: latest_in_folder(place))
    return sheet
