"""Columns of text become numbers, dates, statuses and levels. Nothing ambiguous is guessed."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.data.faults import Findings, Remedy, counted, listed, quoted
from workbench.data.options import DATE_ORDERS, DECIMAL_MARKS, ReadOptions

MISSING = ("", ".", "na", "n/a", "nan", "nat", "<na>", "#n/a", "null")
MAX_LEVELS = 50

# Not \d, which pandas also matches to other scripts' digits, and Arrow cannot convert those.
_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_DAY_AND_MONTH = r"(\d{1,2})[./-](\d{1,2})[./-](?:\d{4}|\d{2})"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    rf"(\d{{4}}[./-]\d{{1,2}}[./-]\d{{1,2}}|{_DAY_AND_MONTH}"
    rf"|\d{{1,2}}[ -]?{_MONTH}[ -]?\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}})([ T]\d.*)?"
)
_SPACES = "[\u00a0\u202f]"  # What spreadsheets put between thousands.
_LAST_SHORT_YEAR = 2068  # As in POSIX: the year 68 is 2068, and 69 is 1969.
_BOOLEANS = {"true": "1", "false": "0"}


def without_missing(text: pd.Series, also: Iterable[str] = ()) -> pd.Series:
    missing = text.str.lower().isin(MISSING)
    if codes := list(also):
        missing |= _one_spelling(text).isin(_one_spelling(pd.Series(codes)))
    return text.mask(missing)


def holds_dates(text: pd.Series) -> bool:
    return bool(text.dropna().head(1000).str.fullmatch(_DATE).mean() > 0.5)


def holds_numbers(text: pd.Series) -> bool:
    """Whether most of the different values are numbers, with either decimal mark."""
    return bool(_distinct(text).str.replace(",", "").str.fullmatch(_NUMBER).mean() > 0.5)


def as_codes(text: pd.Series) -> pd.Series:
    """One spelling for each value: `Dead` is `dead`, `2.0` is `2` and `TRUE` is `1`."""
    return _one_spelling(text).replace(_BOOLEANS)


def _one_spelling(text: pd.Series) -> pd.Series:
    return text.str.lower().str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True)


def value_counts(text: pd.Series, most: int = 10) -> str:
    """`'0' (143), '2' (140)`."""
    counts = text.value_counts().sort_index()
    shown = ", ".join(f"{quoted(value)} ({count:,})" for value, count in counts[:most].items())
    return shown + (f" and {len(counts) - most:,} more" if len(counts) > most else "")


@dataclass(frozen=True)
class ValueReader:
    """Reads one table's columns by the decimal mark and date order that the table itself shows."""

    findings: Findings
    decimal_comma: bool
    day_first: bool

    @classmethod
    def learn(
        cls, columns: list[pd.Series], semicolons: bool, options: ReadOptions, findings: Findings
    ) -> "ValueReader":
        distinct = [_distinct(column) for column in columns]
        values = pd.concat(distinct) if distinct else pd.Series([], dtype="str")
        decimal = options.decimal or _decimal_mark(values, semicolons, findings)
        order = _date_order(values, options.date_order, findings)
        return cls(findings, decimal == "comma", order == "day-first")

    def numbers(self, text: pd.Series, *remedies: Remedy) -> pd.Series:
        codes, distinct = text.factorize()
        plain = pd.Series(distinct).str.replace("−", "-").str.replace(_SPACES, " ", regex=True)
        mark, grouping = (",", ".") if self.decimal_comma else (".", ",")
        grouped = plain.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}([{grouping} ]\d{{3}})+([{mark}]\d*)?")
        plain = plain.mask(grouped, plain.str.replace(f"[{grouping} ]", "", regex=True))
        readable = ~plain.str.contains(grouping, regex=False)
        plain = plain.str.replace(mark, ".")
        numbers = plain.where(readable & plain.str.fullmatch(_NUMBER)).astype("float64[pyarrow]")
        finite = numbers.astype(float).replace([np.inf, -np.inf], np.nan)
        return self._checked(text, finite.reindex(codes), "numbers", *remedies)

    def days(self, text: pd.Series) -> pd.Series:
        """Dates, as days since 1970."""
        codes, distinct = text.factorize()
        dates = pd.Series(distinct).where(distinct.str.fullmatch(_DATE))
        # pandas would apply `dayfirst` to 2020-03-04 too.
        ordered = dates.str.match(_DAY_AND_MONTH + r"\b")
        days = pd.Series(np.nan, dates.index)
        for which, day_first in ((ordered, self.day_first), (~ordered, False)):
            parsed = pd.to_datetime(
                dates[which], format="mixed", dayfirst=day_first, errors="coerce", utc=True
            )
            # pandas would choose the century by today's date.
            short = ~dates[which].str.contains(r"\d{4}") & (parsed.dt.year > _LAST_SHORT_YEAR)
            parsed = parsed.mask(short, parsed - pd.DateOffset(years=100))
            days[which] = (parsed - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)
        return self._checked(text, days.reindex(codes), "dates")

    def covariate(self, text: pd.Series, name: str, categorical: bool) -> pd.Series:
        """Numbers (booleans are 0 and 1), or levels in alphabetical order."""
        if not text.str.isascii().all():
            text = text.str.normalize("NFC")
        levels = _distinct(text).sort_values()
        as_levels = Remedy("Take its values as levels, as they are", "categorical", (name,))
        if not categorical:
            if levels.str.lower().isin(_BOOLEANS).all():
                return as_codes(text).astype(float)
            if holds_numbers(levels):
                return self.numbers(text, as_levels)
            if (twins := levels.str.lower().duplicated(keep=False)).any():
                self.findings.fault(
                    f"Levels of {quoted(text.name)} differ only in letter case: "
                    f"{listed(levels[twins])}. Spell each level in one way.",
                    as_levels,
                )
        if len(levels) > MAX_LEVELS:
            self.findings.fault(
                f"The covariate {quoted(text.name)} has {len(levels):,} levels "
                f"({listed(levels, 3)}), and the limit is {MAX_LEVELS}. Group them or leave it out."
            )
        return text.astype(pd.CategoricalDtype(levels.rename(None)))

    def _checked(
        self, text: pd.Series, values: pd.Series, kind: str, *remedies: Remedy
    ) -> pd.Series:
        values = values.set_axis(text.index).rename(text.name)
        if len(unread := text[values.isna() & text.notna()]):
            distinct = tuple(unread.unique())
            if len(distinct) <= 5:
                remedies = (Remedy("Treat these values as missing", "missing", distinct), *remedies)
            self.findings.fault(
                f"The column {quoted(text.name)} must hold {kind}, but has something else in "
                f"{counted(len(unread), 'row')}: {listed(distinct)}. "
                f"The first is row {unread.index[0] + 1:,} below the header.",
                *remedies,
                column=str(text.name),
            )
        return values


def _distinct(text: pd.Series) -> pd.Series:
    return text.dropna().drop_duplicates()


def _decimal_mark(values: pd.Series, semicolons: bool, findings: Findings) -> str:
    if not semicolons and not values.str.contains(",", regex=False).any():
        return "point"
    values = values.str.replace(_SPACES, " ", regex=True)
    marked = values[values.str.fullmatch(r"[+−-]?[\d., ]*[.,]\d+([eE][+-]?\d+)?")]
    marked = marked[~marked.str.fullmatch(_DATE)]
    could_be_thousands = marked.str.fullmatch(r"[+−-]?[1-9]\d{0,2}([.,]\d{3})")
    certain, doubtful = marked[~could_be_thousands], marked[could_be_thousands]
    if len(certain):
        return "comma" if certain.str.contains(r",[^.,]*$").mean() > 0.5 else "point"
    # Semicolons separate cells where the comma is the decimal mark, and the point groups digits.
    doubtful = doubtful if semicolons else doubtful[doubtful.str.contains(",")]
    if len(doubtful):
        findings.fault(
            f"In {listed(doubtful, 3)}, the mark may set off decimals or thousands.",
            *(Remedy(f"The decimal mark is a {mark}", "decimal", mark) for mark in DECIMAL_MARKS),
        )
    return "point"


def _date_order(values: pd.Series, stated: str | None, findings: Findings) -> str | None:
    dates = values[values.str.match(_DAY_AND_MONTH + r"\b")]
    dates = dates[dates.str.fullmatch(_DATE)]
    parts = dates.str.extract(_DAY_AND_MONTH).astype(int).to_numpy()
    proofs = {order: dates[parts[:, place] > 12] for place, order in enumerate(DATE_ORDERS)}
    shown = {
        order: f"{quoted(proof.iloc[0])} is {order}"
        for order, proof in proofs.items()
        if len(proof)
    }
    if stated:
        shown.setdefault(stated, f"{stated} was asked for")
    if len(shown) > 1:
        findings.fault(f"The order of day and month is not one: {', but '.join(shown.values())}.")
    elif not shown and (differ := parts[:, 0] != parts[:, 1]).any():
        findings.fault(
            f"In dates such as {quoted(dates[differ].iloc[0])}, the day or the month may be first.",
            *(Remedy(f"The dates are {order}", "date_order", order) for order in DATE_ORDERS),
        )
    return next(iter(shown), None)
