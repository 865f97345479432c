"""A widget for each kind of setting."""

from collections.abc import Callable

import panel as pn
import panel.ui as ui
import param

from workbench.lessons.framework.parts import COMPACT
from workbench.plots.style import typeset


def control(
    owner: param.Parameterized, name: str, on_drag: Callable[[bool], None] = lambda away: None
) -> pn.widgets.WidgetBase:
    """A widget tied to a parameter.

    A slider sets it on release. Until then `on_drag` hears whether it is away from that value.
    """
    parameter = owner.param[name]
    options = COMPACT | {"label": typeset(parameter.label)}
    if isinstance(parameter, param.Boolean):
        return ui.Switch.from_param(parameter, description="", **options | {"margin": (0, 4)})
    if isinstance(parameter, param.Selector):
        return ui.Select.from_param(parameter, description="", **options | {"margin": (8, 0, 0, 0)})
    whole = isinstance(parameter, param.Integer)
    start, end = parameter.bounds
    slider = (ui.IntSlider if whole else ui.FloatSlider)(
        value=getattr(owner, name),
        start=start,
        end=end,
        step=parameter.step or (1 if whole else (end - start) / 100),
        format="0,0" if whole else "0.[000]",
        sx={"& .MuiFormLabel-root": {"color": "text.primary", "whiteSpace": "normal"}},
        **options,
    )

    def drag(event: param.parameterized.Event) -> None:
        on_drag(round(event.new, 10) != getattr(owner, name))

    def release(event: param.parameterized.Event) -> None:
        # Steps of 0.05 add up to 0.30000000000000004, which is out of bounds and ugly in a link.
        setattr(owner, name, round(event.new, 10))

    def follow(event: param.parameterized.Event) -> None:
        # A browser reports no release at the value where it thinks that the last one was.
        with param.edit_constant(slider):
            slider.param.update(value=event.new, value_throttled=event.new)

    slider.param.watch(drag, "value")
    slider.param.watch(release, "value_throttled")
    owner.param.watch(follow, name)
    owner.param.watch(
        lambda event: slider.param.update(start=event.new[0], end=event.new[1]), name, what="bounds"
    )
    return slider
