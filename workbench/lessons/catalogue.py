"""The lessons in order. Listing them imports none of them."""

import threading
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from workbench.lessons.framework import Lesson

_importing = threading.RLock()


@cache
def load_module(name: str) -> ModuleType:
    """Import, one thread at a time: two that import the same library can each see half of it."""
    with _importing:
        return import_module(name)


class Entry(NamedTuple):
    """`name` is the lesson's module and URL. Its class is the same name in CamelCase."""

    name: str
    part: str
    title: str
    question: str
    compiles: bool = False
    """Whether its first visit ever compiles PyMC models, whose fits are then kept on disk."""

    @property
    def number(self) -> int:
        return list(LESSONS).index(self.name) + 1

    @property
    def class_name(self) -> str:
        return self.name.title().replace("_", "")

    def load(self) -> "type[Lesson]":
        return getattr(load_module(f"workbench.lessons.{self.name}"), self.class_name)


_VARIABILITY = "Does variability predict the event?"
_PREDICTION = "What will happen to this patient?"
_PRACTICE = "What about my data?"

LESSONS = {
    entry.name: entry
    for entry in (
        Entry(
            "first_look",
            _VARIABILITY,
            "A first look",
            "If unsteady patients are at higher risk, which analysis finds that out?",
        ),
        Entry(
            "attenuation",
            _VARIABILITY,
            "Why two steps fail",
            "Where does the effect go, and which repair brings it back?",
        ),
        Entry(
            "estimators",
            _VARIABILITY,
            "Measuring variability",
            "How well can a few readings tell one patient's variability?",
        ),
        Entry(
            "model_selection",
            _VARIABILITY,
            "Choosing a model",
            "Seven models, one cohort: can the criteria find the one that made the data?",
        ),
        Entry(
            "glaucoma",
            _VARIABILITY,
            "The glaucoma trial",
            "Does unsteady eye pressure predict glaucoma in a simulated copy of the trial?",
        ),
        Entry(
            "studies",
            _VARIABILITY,
            "Simulation studies",
            "One cohort can be lucky. What happens over hundreds?",
        ),
        Entry(
            "time_dependent_cox",
            _PREDICTION,
            "Why not a Cox model?",
            "What goes wrong when the last reading stands in for the true marker?",
            compiles=True,
        ),
        Entry(
            "patient",
            _PREDICTION,
            "A patient over time",
            "How does each new reading change one patient's outlook?",
        ),
        Entry(
            "association",
            _PREDICTION,
            "Value, slope or history?",
            "Does it matter how the marker is linked to the hazard?",
            compiles=True,
        ),
        Entry(
            "own_cohort",
            _PRACTICE,
            "Your own cohort",
            "What does every method say about your data, and would this design have found it?",
        ),
    )
}
