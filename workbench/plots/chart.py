"""A figure that is built once and then only given new data, which is what keeps a slider live."""

from typing import Any

from bokeh.plotting import figure


class Chart:
    """A subclass builds `figure` on ColumnDataSources, and its `update(table)` replaces their data.

    `update` returns the chart, so that `Forest(...).update(table)` displays in a notebook.
    """

    figure: figure

    def _repr_mimebundle_(self, **options: Any) -> Any:
        from panel.pane import Bokeh  # Only a notebook needs Panel.

        return Bokeh(self.figure)._repr_mimebundle_(**options)
