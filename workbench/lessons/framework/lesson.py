"""The base of every lesson: settings in, a background computation, a screen out."""

import inspect
import secrets
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from copy import copy
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar

import panel as pn
import panel.ui as ui
import param
from markdown_it import MarkdownIt

from workbench.fitting.engine import Progress
from workbench.lessons.catalogue import LESSONS, Entry
from workbench.lessons.framework import links
from workbench.lessons.framework.controls import control
from workbench.lessons.framework.guess import Guess, guess_card
from workbench.lessons.framework.job import Job, is_served
from workbench.lessons.framework.parts import CARD, COMPACT, Text, as_html, html, stack
from workbench.lessons.framework.scheduler import SLOW, Cancelled, Run, Work
from workbench.model.spec import require_choice
from workbench.plots.style import FONT, INK, typeset

type Settings = SimpleNamespace
"""A copy of a lesson's settings, safe to read while the learner goes on moving them."""

_THEME = {
    "palette": {"primary": {"main": "#23406b"}, "text": {"primary": INK}},
    "typography": {
        "fontFamily": FONT,
        "body1": {"fontSize": "0.94rem"},
        "button": {"textTransform": "none", "fontWeight": 600},
    },
    "shadows": ["none"] * 3 + ["0 2px 10px #1c243040"] * 22,  # Flat buttons, raised menus.
    "shape": {"borderRadius": 6},
}
_SIDEBAR = "flex: 1 1 19rem !important; min-width: 0 !important;"
# Not for a notebook, where the screen's width does not tell whether the sidebar is at the side.
_STAYS_IN_SIGHT = """
@media (min-width: 62rem) {
    position: sticky !important; top: 0.75rem; max-height: calc(100vh - 4.1rem);
    overflow: hidden auto; scrollbar-width: thin;
}
"""
_GAP = {"gap": "0.75rem"}


class Lesson(pn.viewable.Viewer):
    """A subclass declares its settings as parameters, and writes `compute`, `view` and `show`.

    Its prose is the Markdown file named like its module, and its title is in the catalogue.

    Attributes:
        prominent: The two or three settings that are always in sight.
        drawer: The settings under "More settings".
        unlisted: Settings with no automatic widget, which the lesson sets or places itself.
        display_only: Those of the above that only `show` reads: changing them computes nothing.
        resamples: Whether there is a "New sample" button, which changes `seed`.
        slow: Whether `compute` can take more than a few seconds.
        private: Whether it holds a user's data, which no link, shared cache or log may see.
        exercises: An empty place under the prose.
        presets: A hidden place above the result.
    """

    seed = param.Integer(1, bounds=(0, 2**32 - 1))

    guess: ClassVar[Guess | None] = None
    prominent: ClassVar[tuple[str, ...]] = ()
    drawer: ClassVar[tuple[str, ...]] = ()
    unlisted: ClassVar[tuple[str, ...]] = ()
    display_only: ClassVar[tuple[str, ...]] = ()
    resamples: ClassVar[bool] = True
    slow: ClassVar[bool] = False
    private: ClassVar[bool] = False

    @staticmethod
    def compute(settings: Settings, progress: Progress) -> Any:
        """Return the result, or yield ever fuller ones. Runs on a worker thread.

        Pass `progress` on to whatever takes time: that is how a run is cancelled. Sessions share
        results, so nothing may change one afterwards. An `InputError` is shown to the learner.
        """
        raise NotImplementedError

    def view(self) -> list[Any]:
        """Build the empty cards, once."""
        raise NotImplementedError

    def show(self, result: Any) -> None:
        """Put a partial or final result into the cards."""
        raise NotImplementedError

    def sentence(self, result: Any) -> str:
        """What happened, in plain text."""
        return ""

    def warnings(self, result: Any) -> Iterable[str]:
        """The doubts to show above the result."""
        return ()

    def widget(self, name: str) -> Any:
        """The control for a setting. Override it for one that needs something special."""
        if name in self.display_only:
            return control(self, name)
        return control(self, name, lambda away: self.job.drag(away))

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._linked = is_served() and not self.private
        notices = [links.follow_address(self, self._setting_names())] if self._linked else []
        self._sentence, self._warnings = Text(kind="sentence"), Text(kind="warning")
        self._extra_jobs: list[Job] = []
        self.exercises, self.presets = stack(), stack(visible=False)
        self.job = Job(
            partial(self._request, self.compute),
            self._present,
            self._sentence,
            self._warnings,
            *self.view(),
            long=self.slow,
            private=self.private,
        )
        self._layout = self._lay_out(notices)
        self.param.watch(self._changed, self._setting_names())
        # A notebook's cell ends with its first result drawn, so that it is saved with the output.
        self.job.start(block=not is_served())

    def __panel__(self) -> pn.viewable.Viewable:
        return self._layout

    @classmethod
    def entry(cls) -> Entry:
        names = {base.__name__ for base in cls.__mro__}
        return next(entry for entry in LESSONS.values() if entry.class_name in names)

    @classmethod
    def prepare(cls, whole: bool = True) -> None:
        """Compute the opening screen into the shared cache, giving way to any learner's work.

        Unless `whole`, stop at the first partial result, which loads what that result needs.
        """
        if cls.private:
            return
        work, key = _shared_work(cls.compute, _settings_of(cls))
        run = Run(work, SLOW, key) if whole else Run(lambda report: next(work(report)), SLOW)
        with suppress(Cancelled, CancelledError):
            run.future.result()

    @classmethod
    def screen(cls, changes: dict[str, Any]) -> dict[str, Any]:
        """Every setting: these, checked, and the defaults of the rest."""
        names = [] if cls.private else cls._setting_names()
        for name in changes:
            require_choice("setting", name, names)
        # Making a lesson to try them on would start its computation.
        trial = type(cls.__name__, (param.Parameterized,), {n: copy(cls.param[n]) for n in changes})
        trial(**changes)
        return {name: getattr(cls, name) for name in names} | changes

    @property
    def result(self) -> Any:
        """The final result for the current settings, or None until there is one."""
        return self.job.result

    def settings(self) -> Settings:
        return _settings_of(self)

    def long_job(
        self,
        label: str,
        compute: Callable[[Settings, Progress], Any],
        show: Callable[[Any], object],
        *content: Any,
    ) -> Job:
        """A button that starts more work, with progress and cancel. Call it from `view`.

        `compute` (a function or static method) and `show` are like the lesson's own. A change of
        settings stops the job and hides `content`.
        """
        request = partial(self._request, compute)
        job = Job(request, show, *content, label=label, long=True, private=self.private)
        self._extra_jobs.append(job)
        return job

    def sidebar(self) -> list[Any]:
        """The cards to the left of the result."""
        controls = [self._explained_widget(name) for name in self.prominent]
        buttons = [links.copy_button()] if self._linked else []
        if self.resamples:
            buttons.insert(0, ui.Button(label="New sample", on_click=self._resample, **COMPACT))
        if buttons:
            controls.append(pn.Row(*buttons, sizing_mode="stretch_width", styles=_GAP))
        if self.drawer:
            controls.extend(self._drawer())
        cards = [guess_card(self.guess)] if self.guess else []
        if controls:
            cards.append(stack(*controls, styles=CARD))
        return cards

    @classmethod
    def _setting_names(cls) -> list[str]:
        return list(dict.fromkeys([*cls.prominent, *cls.drawer, *cls.unlisted, "seed"]))

    def _request(self, compute: Callable[..., Any]) -> tuple[Work, Hashable | None]:
        work, key = _shared_work(compute, self.settings())
        return work, None if self.private else key

    def _changed(self, *events: param.parameterized.Event) -> None:
        with pn.io.hold():
            if any(event.name not in self.display_only for event in events):
                for job in self._extra_jobs:
                    job.reset()
                self.job.start()
            else:
                self.job.redraw()

    def _present(self, result: Any) -> None:
        self.show(result)
        self._sentence.text = self.sentence(result)
        self._warnings.text = "\n".join(dict.fromkeys(self.warnings(result)))

    def _resample(self, event: object) -> None:
        self.seed = (self.seed + 1 + secrets.randbelow(99_999)) % 100_000

    def _explained_widget(self, name: str) -> Any:
        widget, meaning = self.widget(name), self.param[name].doc
        if not meaning:
            return widget
        return pn.Column(widget, Text(meaning, kind="note"), sizing_mode="stretch_width")

    def _drawer(self) -> list[Any]:
        """Its widgets are made when it is first opened, since most sessions never need them."""
        inside = stack(visible=False)

        def toggle(event: object) -> None:
            if not inside.objects:
                inside.objects = [self._explained_widget(name) for name in self.drawer]
            inside.visible = not inside.visible
            handle.label = "Fewer settings" if inside.visible else "More settings"

        options = COMPACT | {"margin": (-6, 0)}
        handle = ui.Button(label="More settings", variant="text", on_click=toggle, **options)
        return [handle, inside]

    def _lay_out(self, notices: list[Text]) -> pn.viewable.Viewable:
        question = html(f"<h1>{as_html(self.entry().question)}</h1>", align="center")
        prose = _prose(Path(inspect.getfile(self.entry().load())).with_suffix(".md"))
        main = stack(
            pn.Row(question, self.job.bar, sizing_mode="stretch_width", styles=_GAP),
            self.presets,
            *notices,
            self.job.output,
            html(f'<div class="prose">{prose}</div>', styles=CARD),
            self.exercises,
            css="flex: 999 1 36rem !important; min-width: 0 !important;",
        )
        sidebar = stack(*self.sidebar(), css=_SIDEBAR + _STAYS_IN_SIGHT * is_served())
        columns = pn.Row(
            sidebar,
            main,
            sizing_mode="stretch_width",
            styles={
                "gap": "1rem",
                "flex-wrap": "wrap",
                "background": "#f3f5f9",
                "padding": "0.75rem 1rem",
            },
        )
        return ui.Column(columns, theme_config=_THEME, sizing_mode="stretch_width", margin=0)


def _settings_of(lesson: Lesson | type[Lesson]) -> Settings:
    names = (name for name in lesson._setting_names() if name not in lesson.display_only)
    return SimpleNamespace(**{name: getattr(lesson, name) for name in names})


def _shared_work(compute: Callable[..., Any], settings: Settings) -> tuple[Work, Hashable]:
    """The work, and the key under which sessions share its result."""
    return partial(compute, settings), (compute, repr(settings))


@cache
def _prose(path: Path) -> str:
    return typeset(MarkdownIt().enable("table").render(path.read_text(encoding="utf-8")))
