"""A file, an upload or a DataFrame becomes a table of named columns of text."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow
import pyarrow.csv

from workbench.data.faults import quoted
from workbench.errors import InputError

MEGABYTE = 1_000_000
MAX_FILE_BYTES = 1000 * MEGABYTE
MAX_UPLOAD_BYTES = 25 * MEGABYTE
MAX_UNPACKED_WORKBOOK_BYTES = 50 * MEGABYTE
MAX_ROWS = 10_000_000
MAX_COLUMNS = 5000

_SEPARATORS = ",;\t|"
_OPENING_ROWS = 50
_FOREIGN_FORMATS = (
    ".xls",
    ".ods",
    ".sav",
    ".sas7bdat",
    ".rds",
    ".rdata",
    ".parquet",
    ".zip",
    ".gz",
)


class Upload(NamedTuple):
    """A file that is held in memory only. Its name tells the format."""

    name: str
    content: bytes


@dataclass(frozen=True, eq=False)
class Table:
    """A user's table, before any column has a meaning."""

    name: str
    frame: pd.DataFrame
    separator: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def matches(self, name: str, exactly: bool) -> list[str]:
        if exactly:
            return [column for column in self.columns if column == name]
        return [column for column in self.columns if plain_name(column) == plain_name(name)]

    def text(self, column: str) -> pd.Series:
        """A column as stripped text, in which numbers keep every digit and 7.0 is `7`."""
        values = self.frame[column]
        if pd.api.types.is_float_dtype(values):
            values = _spelled(values)
        return values.astype("str").fillna("").str.strip().rename(column)


type Source = str | PathLike[str] | bytes | Upload | pd.DataFrame | Table


def plain_name(name: str) -> str:
    """A column's name without letter case, spaces, dots, hyphens or underscores."""
    return re.sub(r"[\s._-]+", "", name).casefold()


def _spelled(numbers: pd.Series) -> pd.Series:
    text = pyarrow.array(numbers, from_pandas=True).cast(pyarrow.string()).to_pandas()
    # Arrow gives an exponent to eleven digits or more, which would spoil an id.
    long = numbers[text.str.contains("e+", regex=False)].astype(float)
    whole = long[(long.abs() < 2**53) & (long.round() == long)]
    text.loc[whole.index] = whole.astype("int64").astype("str")
    return text


def read_table(source: Source) -> Table:
    """Read delimited UTF-8 text, an .xlsx workbook or a Stata .dta file, or wrap a DataFrame."""
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return _from_frame("the table", source)
    if isinstance(source, bytes):
        source = Upload("the upload", source)
    if isinstance(source, Upload):
        name, content = source
        _require_at_most(len(content), MAX_UPLOAD_BYTES, "bytes for an upload", name)
    else:
        path = Path(source)
        name = path.name
        try:
            _require_at_most(path.stat().st_size, MAX_FILE_BYTES, "bytes", name)
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot open {str(path)!r}: {error.strerror}.") from error
    suffix = Path(name).suffix.lower()
    if suffix in _FOREIGN_FORMATS:
        raise InputError(f"{quoted(name)} is a {suffix} file. Save it as .csv, .xlsx or .dta.")
    reader = {".xlsx": _read_workbook, ".dta": _read_stata}.get(suffix, _read_delimited)
    return reader(name, content)


def _require_at_most(size: int, limit: int, unit: str, name: str) -> None:
    if size > limit:
        raise InputError(
            f"{quoted(name)} is too large: {size:,}, and the limit is {limit:,} {unit}."
        )


def _from_frame(
    name: str, frame: pd.DataFrame, separator: str | None = None, notes: tuple[str, ...] = ()
) -> Table:
    _require_at_most(len(frame), MAX_ROWS, "rows", name)
    if frame.empty:
        raise InputError(f"{quoted(name)} has no rows of data.")
    named_levels = [level for level in frame.index.names if level and level not in frame.columns]
    frame = frame.reset_index(named_levels).reset_index(drop=True)
    frame = frame.set_axis([str(column).strip() for column in frame.columns], axis="columns")
    return Table(name, frame.loc[:, frame.columns != ""], separator, notes)


def _read_delimited(name: str, content: bytes) -> Table:
    _require_at_most(content.count(b"\n") - 1, MAX_ROWS, "rows", name)
    try:
        lines = list(
            islice(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline=""), _OPENING_ROWS)
        )
        layouts = {mark: list(csv.reader(lines, delimiter=mark)) for mark in _SEPARATORS}
        separator = max(layouts, key=lambda mark: _regularity(layouts[mark]))
        rows = layouts[separator]
        header = _header_row(rows, name)
        places = [str(place) for place in range(len(rows[header]))]
        body = pyarrow.csv.read_csv(
            pyarrow.BufferReader(content),
            pyarrow.csv.ReadOptions(
                column_names=places, skip_rows=_lines_in(rows[: header + 1]), use_threads=False
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip(" ,;\t|") else "skip",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pyarrow.string())),
        )
    except (UnicodeDecodeError, csv.Error, pyarrow.ArrowInvalid) as error:
        raise InputError(
            f"Cannot read {quoted(name)} as a table: {str(error)[:200]}. It must be UTF-8 text "
            "(in a spreadsheet, save as 'CSV UTF-8') with as many cells in each row as in the "
            "header, and nothing below the data."
        ) from error
    frame = body.to_pandas()
    if b'"' in content:
        _require_closed_quotes(frame, separator, name)
    return _from_frame(name, frame.set_axis(rows[header], axis="columns"), separator)


def _require_closed_quotes(frame: pd.DataFrame, separator: str, name: str) -> None:
    """A stray quotation mark makes one cell of all the rows up to the next."""
    for _, cells in frame.items():
        long_cells = cells[cells.str.contains("[\r\n]")]
        swallowing = long_cells[long_cells.str.count(re.escape(separator)) >= frame.shape[1] - 1]
        if len(swallowing):
            raise InputError(
                f"In {quoted(name)}, a quotation mark in row {swallowing.index[0] + 1:,} below the "
                f"header is not closed, so that other rows follow inside it: "
                f"{quoted(swallowing.iloc[0])}. Remove the mark."
            )


def _lines_in(rows: Sequence[Sequence[str]]) -> int:
    return sum(1 + "".join(row).count("\n") for row in rows)


def _regularity(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """How many rows share the usual width of several cells, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _header_row(rows: Sequence[Sequence[str]], name: str) -> int:
    """The first row that is about as full as the fullest. Titles above it fill a cell or two."""
    _require_at_most(max(map(len, rows), default=0), MAX_COLUMNS, "columns", name)
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if max(filled, default=0) < 2:
        raise InputError(
            f"{quoted(name)} has no columns. Separate them by commas, semicolons or tabs."
        )
    usual = min(max(filled), _regularity(rows)[1])
    return next(place for place, count in enumerate(filled) if count > usual * 0.6)


def _read_workbook(name: str, content: bytes) -> Table:
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).filelist)
        _require_at_most(unpacked, MAX_UNPACKED_WORKBOOK_BYTES, "bytes unpacked (CSV: more)", name)
        with pd.ExcelFile(io.BytesIO(content), engine="openpyxl") as workbook:
            sheets = workbook.sheet_names
            cells = pd.read_excel(workbook, header=None, dtype=object, na_filter=False)
    except InputError:
        raise
    except Exception as error:  # A damaged workbook fails in whichever parser meets the damage.
        raise InputError(f"Cannot read {quoted(name)} as an Excel workbook: {error}") from error
    if cells.shape[1] < 2:
        raise InputError(
            f"The first sheet of {quoted(name)}, {quoted(sheets[0])}, holds no table. "
            "Only that sheet is read, so move the data's sheet to the front."
        )
    opening = cells.head(_OPENING_ROWS).astype("str").fillna("")
    header = _header_row(opening.to_numpy().tolist(), name)
    notes = (f"Only the first sheet of {quoted(name)}, {quoted(sheets[0])}, was read.",)
    body = cells.iloc[header + 1 :].set_axis(list(cells.iloc[header]), axis="columns")
    return _from_frame(name, body, notes=notes if len(sheets) > 1 else ())


def _read_stata(name: str, content: bytes) -> Table:
    try:
        frame = pd.read_stata(io.BytesIO(content))
    except Exception as error:  # As for workbooks.
        raise InputError(f"Cannot read {quoted(name)} as a Stata file: {error}") from error
    return _from_frame(name, frame)
