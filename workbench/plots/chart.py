"""A figure that is built once and then only given new data, which is what keeps a slider live."""

from typing import Any

import panel as pn
from bokeh.plotting import figure


class Chart:
    """A subclass builds `figure` on ColumnDataSources, and its `update(table)` replaces their data.

    `update` returns the chart, so that `Forest(...).update(table)` displays in a notebook.
    """

    figure: figure

    def __panel__(self) -> pn.pane.Bokeh:
        return pn.pane.Bokeh(self.figure)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.__panel__()._repr_mimebundle_(**options)
