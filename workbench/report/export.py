"""An analysis as files: the report, its tables and figures, the saved fit and a script."""

import csv
import io
import zipfile
from pathlib import Path

import pandas as pd

from workbench.data.cohort import FlowStep
from workbench.errors import InputError
from workbench.fitting.storage import fit_bytes
from workbench.report.analysis import Analysis
from workbench.report.figures import CHECK_FIGURES
from workbench.report.page import html_pages
from workbench.report.script import script

_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"


def report_files(analysis: Analysis) -> dict[str, bytes]:
    """The content of each file, by relative path. Nothing touches the disk."""
    texts = html_pages(analysis) | {"reproduce.py": script(analysis)}
    files = {name: text.encode() for name, text in texts.items()}
    files |= {f"tables/{name}.csv": as_csv(table) for name, table in _tables(analysis).items()}
    return files | {"fit.nc": fit_bytes(analysis.fit)}


def write_report(analysis: Analysis, folder: str | Path) -> Path:
    """Write `report_files` into a new or empty folder, and return the path of report.html."""
    folder = Path(folder)
    require_empty(folder)
    for name, content in report_files(analysis).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder / "report.html"


def report_archive(analysis: Analysis) -> bytes:
    """`report_files` as a zip file."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in report_files(analysis).items():
            archive.writestr(name, data)
    return content.getvalue()


def require_empty(folder: Path) -> None:
    """An older report's files would be lost, or be taken for part of the new one."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{str(folder)!r} is not an empty folder. Name a new one for the report.")


def as_csv(table: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    inert = {
        name: table[name].astype("str").str.replace(_FORMULA_START, r"'\1", regex=True)
        for name in table.select_dtypes(exclude=["number", "bool"])
    }
    # Quoted, since a spreadsheet that splits at semicolons would find new cells inside the text.
    table = table.assign(**inert)
    return table.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").encode()


def _tables(analysis: Analysis) -> dict[str, pd.DataFrame]:
    fit, checks, design = analysis.fit, analysis.checks, analysis.design
    parameters = fit.summary().reset_index()
    tables = {
        "methods": analysis.comparison.table(),
        "left_out": analysis.comparison.left_out(),
        "flow": pd.DataFrame(fit.cohort.flow, columns=FlowStep._fields),
        "parameters": parameters.assign(
            identified=~parameters["parameter"].isin(list(fit.unidentified)),
            converged=fit.converged,
        ),
        "checks": pd.DataFrame(checks.verdicts),
        "outliers": checks.outliers,
        **{name: getattr(checks, name) for name in CHECK_FIGURES},
    }
    if design is not None:
        tables |= {"simulation": design.table(), "replicates": design.rows}
    return tables
