"""A computation as the learner sees it: its progress, its result, and whether that is current."""

import asyncio
import logging
import traceback
from collections.abc import Callable, Hashable
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import panel as pn
import panel.ui as ui

from workbench.errors import InputError
from workbench.lessons.framework.parts import Text, html, stack
from workbench.lessons.framework.scheduler import QUICK, REQUESTED, SLOW, Run, Work

type State = Literal["idle", "waiting", "running", "done", "cancelled", "failed"]

REFRESH_SECONDS = 0.6  # A run that ends sooner is drawn once, without its partial results.
_FIRST_LOOK_SECONDS = 0.1  # A long run will not, so its first partial result need not wait.

_STATUS = {
    "idle": "",
    "waiting": "Waiting for a turn",
    "running": "Computing",
    "dragging": "Release to update",
    "done": "Up to date",
    "cancelled": "Cancelled: incomplete",
    "failed": "No result",
}
_CURRENT = {"opacity": "1", "filter": "none"}
_STALE = {"opacity": "0.3", "filter": "grayscale(1)"}
_FAULT = "Something went wrong in the workbench itself. The server's log says where."

_log = logging.getLogger(__name__)


def is_served() -> bool:
    """Whether this code runs for a server's session, as opposed to a notebook or a script."""
    return pn.state.curdoc is not None and pn.state.curdoc.session_context is not None


class Job(pn.viewable.Viewer):
    """Runs work in the background and draws its results. A newer request cancels the older.

    Args:
        request: Called at each start, for the work to do and the key under which all sessions
            share its result (None for no sharing).
        show: Draws a partial or final result into `content`.
        content: Greyed out whenever it does not show the latest request.
        label: If given, a button with this text starts the job, and `content` is hidden until then.
        long: Whether the work takes more than a few seconds. It can then be cancelled.
        private: Whether to keep error messages, which may quote data, out of the log.

    Attributes:
        result: The final result of the latest request, or None.
    """

    def __init__(
        self,
        request: Callable[[], tuple[Work, Hashable | None]],
        show: Callable[[Any], object],
        *content: Any,
        label: str = "",
        long: bool = False,
        private: bool = False,
    ) -> None:
        super().__init__()
        self.state: State = "idle"
        self.result: Any = None
        self._request, self._show = request, show
        self._label, self._long, self._private = label, long, private
        self._lane = QUICK if not long else REQUESTED if label else SLOW
        self._run: Run | None = None
        self._drawn: Any = None
        self._requests, self._share, self._dragging = 0, 0.0, False
        self._status = html(sizing_mode=None, align="center")
        self._button = ui.Button(size="small", margin=0, align="center", on_click=self._press)
        self._explanation = Text(kind="warning")
        self._content = stack(*content)
        self.bar = pn.Row(self._button, self._status, styles={"gap": "0.75rem"})
        self.output = stack(self._explanation, self._content)
        self._enter("idle")
        if is_served():
            pn.state.on_session_destroyed(lambda context: self._abandon())

    def __panel__(self) -> pn.Column:
        return stack(self.bar, self.output)

    def start(self, *, block: bool = False) -> None:
        """Drop the current request and make a new one. With `block`, return when it is drawn."""
        self._abandon()
        self._requests, self._dragging = self._requests + 1, False
        work, key = self._request()
        self._run = run = Run(work, self._lane, key)
        if block:
            try:
                wait([run.future])
            finally:  # An interrupted notebook cell must not leave the work running.
                run.cancel()
        if run.future.done():
            self._refresh(run)
        else:
            self._enter("running")
            pn.state.execute(partial(self._follow, run))

    def cancel(self) -> None:
        """Stop, and keep whatever partial result is on the screen."""
        if self._run is not None:
            self._run.cancel()
        self._run = None
        self._enter("cancelled")

    def reset(self) -> None:
        """Stop, and hide a result that no longer answers to the settings."""
        self._abandon()
        self._enter("idle")

    def redraw(self) -> None:
        """Show the current result again, after a change in how it is to be shown."""
        if self._drawn is not None:
            with pn.io.hold():
                self._show(self._drawn)
            pn.io.push_notebook(self._content)

    def drag(self, away: bool) -> None:
        """Grey the result out while a slider is held away from the value that it shows."""
        if away != self._dragging:
            self._dragging = away
            with pn.io.hold():
                self._display()

    def _abandon(self) -> None:
        if self._run is not None:
            self._run.cancel()
        self._run = self._drawn = self.result = None

    def _press(self, event: object) -> None:
        if self.state in ("waiting", "running"):
            self.cancel()
        else:
            self.start()

    async def _follow(self, run: Run) -> None:
        loop, ended = asyncio.get_running_loop(), asyncio.Event()

        def wake(future: object) -> None:
            with suppress(RuntimeError):  # A cancelled run may outlast the loop.
                loop.call_soon_threadsafe(ended.set)

        run.future.add_done_callback(wake)
        seen, began = None, loop.time()
        while run is self._run:
            eager = self._long and seen is None
            try:
                await asyncio.wait_for(
                    ended.wait(), _FIRST_LOOK_SECONDS if eager else REFRESH_SECONDS
                )
            except TimeoutError:
                too_soon = eager and run.partial is None and loop.time() < began + REFRESH_SECONDS
                if too_soon or seen == (seen := (run.share, id(run.partial))):
                    continue
            # Scheduling takes the document's lock, which changes to Bokeh's models need.
            pn.state.execute(partial(self._refresh, run), schedule=True)
            if ended.is_set():
                return

    def _refresh(self, run: Run) -> None:
        if run is not self._run:
            return
        finished = run.future.done()
        with pn.io.hold():
            try:
                latest = run.future.result() if finished else run.partial
                if latest is not self._drawn:
                    self._show(latest)
                    self._drawn = latest
            except Exception as error:
                self._abandon()
                self._enter("failed", explanation=self._explain(error))
            else:
                if finished:
                    self._run, self.result = None, latest
                    self._enter("done")
                else:
                    self._enter("waiting" if run.share is None else "running", run.share or 0.0)
        pn.io.push_notebook(self._content)

    def _explain(self, error: Exception) -> str:
        if isinstance(error, InputError):
            return str(error)
        if self._private:
            stack = "".join(traceback.format_tb(error.__traceback__))
            _log.error("Traceback (most recent call last):\n%s%s", stack, type(error).__name__)
        else:
            _log.error("A lesson failed", exc_info=error)
        return _FAULT

    def _enter(self, state: State, share: float = 0.0, explanation: str = "") -> None:
        self.state, self._share = state, share
        self._explanation.text = explanation
        self._display()

    def _display(self) -> None:
        state, share = self.state, self._share
        busy = state in ("waiting", "running")
        shown = "dragging" if self._dragging else state
        meter = f'<progress value="{share:.2f}"></progress>' if busy and share else ""
        self._status.object = (
            f'<div class="status" role="status" data-state="{shown}" '
            f'data-request="{self._requests}">{_STATUS[shown]}{meter}</div>'
        )
        self._button.param.update(
            label="Cancel" if busy else self._label or "Run again",
            variant="outlined" if busy else "contained",
            visible=self._long if busy else state != "done" and bool(self._label or self._long),
        )
        current = self._drawn is not None or state == "done"
        self._content.param.update(
            styles=_CURRENT if current and not self._dragging else _STALE,
            visible=state != "failed" and (current or not self._label),
        )
        self.output.visible = self._content.visible or state == "failed"
