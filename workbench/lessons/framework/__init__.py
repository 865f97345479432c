"""What every lesson is built from."""

from workbench.lessons.framework.guess import Guess
from workbench.lessons.framework.job import Job
from workbench.lessons.framework.lesson import Lesson, Settings
from workbench.lessons.framework.parts import Table, Text, card, number, row, stack, tabs

__all__ = [
    "Guess",
    "Job",
    "Lesson",
    "Settings",
    "Table",
    "Text",
    "card",
    "number",
    "row",
    "stack",
    "tabs",
]
