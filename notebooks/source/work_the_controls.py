"""Run by the tests in a notebook's kernel, after its last cell: use every control on display."""

import asyncio
import sys


async def work_the_controls():
    if "panel" in sys.modules:
        import panel as pn

        from workbench.lessons.framework import scheduler

        shown = [view for view, *_ in pn.state._views.values() if hasattr(view, "select")]
        parts = [part for view in shown for part in view.select()]
        hidden = {id(inner) for part in parts if not part.visible for inner in part.select()}
        parts = [part for part in parts if id(part) not in hidden]
        # Buttons first: a new setting then cancels any long study that a button has started.
        for part in parts:
            if "clicks" in part.param and hasattr(part, "on_click"):
                part.clicks += 1
        for part in parts:
            _change(part)
        while scheduler._unfinished:
            await asyncio.sleep(0.05)
    await asyncio.sleep(0.2)
    sys.stderr.flush()


def _change(part):
    from param.parameterized import edit_constant

    if "active" in part.param and isinstance(part.active, int) and hasattr(part, "objects"):
        part.active = len(part.objects) - 1
    elif {"start", "end", "step", "value_throttled"} <= set(part.param):
        value = part.value + (part.step if part.value - part.step < part.start else -part.step)
        with edit_constant(part):
            part.param.update(value=value, value_throttled=value)
    elif isinstance(getattr(part, "value", None), bool) and "clicks" not in part.param:
        part.value = not part.value
    elif "options" in part.param and part.value in part.values:
        part.value = part.values[(part.values.index(part.value) + 1) % len(part.values)]
