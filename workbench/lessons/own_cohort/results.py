"""The second step on the page: every method, the model's checks, the simulation and the export."""

import asyncio
import io
from collections.abc import Generator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import panel as pn
import panel.ui as ui
import param

from workbench.analysis.every_method import FAMILIES, MethodComparison
from workbench.fitting.engine import Progress
from workbench.lessons.framework import Job, Table, Text, card, row, tabs
from workbench.lessons.framework.controls import control
from workbench.lessons.framework.scheduler import Work
from workbench.lessons.own_cohort.checking import CohortCards, OnRemedy
from workbench.report import tables, wording
from workbench.report.analysis import Analysis
from workbench.report.export import report_archive
from workbench.report.figures import CHECK_FIGURES, DESIGN_FIGURES, METHOD_FIGURES, Figure
from workbench.studies.my_cohort import DesignResults, my_cohort_study

_EXPORT = (
    "A zip file with the report as one HTML page, every table as CSV, the figures, the saved fit, "
    "and a Python script that repeats the numbers. A simulation is included once it has finished. "
    "The saved fit holds the cohort, so share it as you would the data."
)


class _Figures:
    """Cards for some of the report's figures, by name."""

    def __init__(self, figures: Mapping[str, Figure], height: float) -> None:
        self._charts = [(figure, figure.build()) for figure in figures.values()]
        self.cards = [
            card(figure.title, chart, note=figure.note, height=height)
            for figure, chart in self._charts
        ]

    def draw(self, result: object) -> None:
        for figure, chart in self._charts:
            figure.draw(chart, result)


class Simulator(param.Parameterized):
    """Simulates cohorts like that of the latest analysis."""

    gamma3 = param.Number(0.5, bounds=(-1, 1.5), step=0.05, label="True γ3, besides zero")
    replicates = param.Integer(50, bounds=(5, 200), step=5, label="Cohorts at each value")

    def __init__(self) -> None:
        super().__init__()
        self._comparison: MethodComparison | None = None
        self._sentence, self._table = Text(kind="sentence"), Table()
        self._figures = _Figures(DESIGN_FIGURES, 17)
        self.job = Job(
            self._request,
            self._show,
            self._sentence,
            row(*self._figures.cards),
            card("Each method's performance", self._table, note=wording.DESIGN_CAVEAT),
            label="Simulate my cohort",
            long=True,
            private=True,
        )
        self.param.watch(lambda *events: self.job.reset(), ["gamma3", "replicates"])

    def cards(self) -> list[Any]:
        controls = pn.Row(
            *(control(self, name) for name in ("gamma3", "replicates")),
            self.job.bar,
            sizing_mode="stretch_width",
            styles={"gap": "2rem"},
        )
        note = "Keeps your subjects, visits, censoring, number of events and fitted parameters."
        return [card("Would this design have found it?", controls, note=note), self.job.output]

    def follow(self, comparison: MethodComparison | None) -> None:
        self._comparison = comparison
        self.job.reset()

    def _request(self) -> tuple[Work, None]:
        assert self._comparison is not None, "The button is hidden without a result."
        return partial(_simulate, self._comparison, self.gamma3, self.replicates), None

    def _show(self, results: DesignResults) -> None:
        self._sentence.text = wording.design_sentence(results)
        self._figures.draw(results)
        self._table.update(tables.design_table(results), FAMILIES.values())


def _simulate(
    comparison: MethodComparison, gamma3: float, replicates: int, progress: Progress
) -> Generator[DesignResults]:
    seed, share = comparison.fit.seed, 0.0
    # A large cohort's replicate is slow, so its fits too give the chance to cancel.
    study = my_cohort_study(comparison, gamma3, lambda within: progress(share))
    for done, rows in enumerate(study.accumulate(replicates, seed), 1):
        share = done / replicates
        yield DesignResults(gamma3, seed, rows)


class ResultCards:
    """An `Analysis`, in tabs."""

    def __init__(self, on_remedy: OnRemedy) -> None:
        self.analysis: Analysis | None = None
        self._forests, self._checks = _Figures(METHOD_FIGURES, 19), _Figures(CHECK_FIGURES, 13)
        self._methods, self._parameters = Table(), Table()
        self._verdicts, self._outliers = Text(), Table()
        self._remarks, self._paragraph = Text(kind="note"), Text()
        self._cohort, self.simulator = CohortCards(on_remedy), Simulator()

    def cards(self) -> list[Any]:
        download = ui.FileDownload(
            callback=self._archive,
            filename="report.zip",
            label="Download the report",
            size="small",
            margin=0,
        )
        outliers = card("The most outlying readings", self._outliers)
        checks = [*self._checks.cards, outliers]
        pages: dict[str, list[Any]] = {
            "Every method": [
                row(*self._forests.cards),
                card("Whom each method used", self._methods, self._remarks),
            ],
            "Model checks": [
                card(
                    "Does the model describe the data?", self._verdicts, note=wording.CHECK_CAVEAT
                ),
                *(row(*checks[first : first + 2]) for first in range(0, len(checks), 2)),
            ],
            "Parameters": [card("The joint model", self._parameters)],
            "Data": [self._cohort.row],
            "Simulation": self.simulator.cards(),
            "Export": [card("Report", download, note=_EXPORT), card("Methods", self._paragraph)],
        }
        return [tabs(pages)]

    def forget(self) -> None:
        self.analysis = None
        self.simulator.follow(None)

    def show(self, analysis: Analysis) -> None:
        self.analysis, comparison = analysis, analysis.comparison
        self.simulator.follow(comparison)
        self._cohort.show(analysis.cohort)
        self._forests.draw(analysis)
        self._checks.draw(analysis)
        self._methods.update(tables.method_table(comparison), FAMILIES.values())
        self._remarks.text = "\n".join([wording.LOOKING_AHEAD, *wording.unanswered(comparison)])
        self._parameters.update(tables.parameter_table(analysis.fit))
        self._verdicts.text = "\n".join(wording.verdicts(analysis.checks))
        self._outliers.update(tables.outlier_table(analysis.checks))
        self._paragraph.text = wording.methods_paragraph(analysis)

    async def _archive(self) -> io.BytesIO:
        assert self.analysis is not None, "The button is hidden without a result."
        analysis = replace(self.analysis, design=self.simulator.job.result)
        return io.BytesIO(await asyncio.to_thread(report_archive, analysis))
