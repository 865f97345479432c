"""Join a user's columns, by id, into a draft of a cohort. Gaps remain in it, for the checks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from workbench.arrays import Booleans, Integers
from workbench.data.cohort import Cohort, FlowStep
from workbench.data.columns import Column, Columns
from workbench.data.faults import Findings, Remedy, counted, listed, named_subjects, quoted
from workbench.data.options import FIRST_VISIT, ReadOptions, covariate_name
from workbench.data.tables import Table
from workbench.data.values import ValueReader, as_codes, holds_dates, value_counts
from workbench.errors import InputError

MAX_SUBJECTS = 1_000_000
_NO_ID = -1
_NUMERIC_KINDS = ("integer", "floating", "mixed-integer-float", "decimal")


@dataclass(frozen=True)
class Assembly:
    """The columns of one reading of the tables, each converted once."""

    columns: Columns
    options: ReadOptions
    findings: Findings

    @cached_property
    def ids(self) -> pd.Index:
        """Everybody in any table, in numerical order as far as ids are numbers."""
        every = [self._text[column].dropna().drop_duplicates() for column in self._id_columns]
        ids = pd.concat(every).drop_duplicates().to_frame("id")
        if len(ids) > MAX_SUBJECTS:
            raise InputError(f"There are {len(ids):,} subjects, and the limit is {MAX_SUBJECTS:,}.")
        ids["number"] = ids["id"].where(ids["id"].str.fullmatch(r"[0-9]+")).astype(float)
        return pd.Index(ids.sort_values(["number", "id"])["id"])

    def appears_in(self, table: Table) -> Booleans:
        return np.isin(np.arange(len(self.ids)), self._subject[table])

    def draft(self) -> Cohort:
        """Missing times, readings, outcomes and covariates are NaN, so `event` is still a float."""
        subjects = pd.DataFrame({"followup": self._followup(), "event": self._event()})
        for name, column in self.columns.covariates.items():
            subjects[covariate_name(name)] = self._covariate(name, column)
        rows = self._rows
        time = rows["time"] - (self._baseline[rows["subject"]] if self._dated_visits else 0)
        rows = rows.assign(time=time / self.options.time_divisor)
        flow = [FlowStep("In the tables", len(self.ids), len(rows) + self._rows_without_id())]
        if flow[0].readings > len(rows):
            flow.append(FlowStep("With an id", len(self.ids), len(rows)))
        if where := self.columns.where:
            rows = rows[rows["selected"]]
            step = " and ".join(f"{column.name} = {value}" for column, value in where.items())
            flow.append(FlowStep(f"Rows with {step}", len(self.ids), len(rows)))
        rows = rows.iloc[np.lexsort((rows["marker"], rows["time"], rows["subject"]))]
        visits = rows[["time", "marker"]].reset_index(drop=True)
        visits.insert(0, "id", self.ids[rows["subject"]])
        return Cohort(subjects.set_axis(self.ids), visits, *self._names(), flow=tuple(flow))

    def earliest(self, column: Column) -> pd.Series:
        """Each subject's lowest number in a column that plays no role."""
        numbers = pd.to_numeric(column.text().str.replace(",", "."), errors="coerce").astype(float)
        return self._grouped(numbers, column).min().reindex(range(len(self.ids)))

    @property
    def _id_columns(self) -> list[Column]:
        return list(self.columns.ids.values())

    @property
    def _visit_table(self) -> Table:
        return self.columns.readings[0][1].table

    @cached_property
    def _text(self) -> dict[Column, pd.Series]:
        text = {column: column.text(self.options.missing) for column in self.columns.measured}
        # Rows that `where` leaves out may hold anything, such as the words of another test.
        for _, marker in self.columns.readings:
            text[marker] = text[marker].where(self._selected)
        return text | {column: column.text() for column in self._id_columns}

    @cached_property
    def _selected(self) -> Booleans:
        selected = np.ones(len(self._visit_table.frame), dtype=bool)
        for column, value in self.columns.where.items():
            text = column.table.text(column.name)
            selected &= (matches := as_codes(text).isin(as_codes(pd.Series([value]))).to_numpy())
            if not matches.any():
                self.findings.fault(
                    f"No row has {quoted(value)} in {quoted(column.name)}. "
                    f"Its values are {value_counts(text)}.",
                    Remedy("Choose among them", "where"),
                )
        return selected

    @cached_property
    def _subject(self) -> dict[Table, Integers]:
        """For each row of each table, its subject's place in `ids`."""
        places = {}
        for column in self._id_columns:
            codes, distinct = self._text[column].factorize()
            places[column.table] = np.append(self.ids.get_indexer(distinct), _NO_ID)[codes]
        return places

    @cached_property
    def _readers(self) -> dict[Table, ValueReader]:
        levels = [self.columns.covariates[name] for name in self.options.categorical]
        measured = [
            column
            for column in self.columns.measured
            if column not in levels and not self._is_numeric(column)
        ]
        return {
            table: ValueReader.learn(
                [self._text[column] for column in measured if column.table is table],
                table.separator == ";",
                self.options,
                self.findings,
            )
            for table in self.columns.ids
        }

    def _is_numeric(self, column: Column) -> bool:
        """Whether a frame or workbook holds it as numbers, which have no decimal mark to tell."""
        if column.table.separator is not None:
            return False
        cells = column.table.frame[column.name][self._text[column].notna()]
        return pd.api.types.infer_dtype(cells) in _NUMERIC_KINDS

    def _reader(self, column: Column) -> ValueReader:
        reader = self._readers[column.table]
        return replace(reader, decimal_comma=False) if self._is_numeric(column) else reader

    def _numbers(self, column: Column) -> pd.Series:
        return self._reader(column).numbers(self._text[column])

    def _times(self, column: Column) -> pd.Series:
        if holds_dates(self._text[column]):
            return self._readers[column.table].days(self._text[column])
        return self._numbers(column)

    @cached_property
    def _rows(self) -> pd.DataFrame:
        """Every row of readings that has an id, with the times as they are in the table."""
        subject = self._subject[self._visit_table]
        visits = [
            pd.DataFrame(
                {
                    "subject": subject,
                    "time": self._times(time) if isinstance(time, Column) else time,
                    "marker": self._numbers(marker),
                    "selected": self._selected,
                }
            )[subject != _NO_ID]
            for time, marker in self.columns.readings
        ]
        return pd.concat(visits)

    def _rows_without_id(self) -> int:
        """How many readings have no id. Rows that are empty throughout do not count."""
        lost = 0
        for table, column in self.columns.ids.items():
            used = [self._text[other] for other in self.columns.measured if other.table is table]
            filled = np.any([text.notna() for text in used], axis=0)
            rows = np.flatnonzero((self._subject[table] == _NO_ID) & filled)
            if len(rows) and "unmatched" not in self.options.exclude:
                self.findings.fault(
                    f"{quoted(column.name)} is empty in {counted(len(rows), 'row')} of "
                    f"{quoted(table.name)}. The first is row {rows[0] + 1:,} below the header.",
                    Remedy("Leave these rows out", "exclude", ("unmatched",)),
                )
            elif table is self._visit_table:
                lost = len(rows) * len(self.columns.readings)
            elif len(rows):
                self.findings.notes.append(f"Left out: {counted(len(rows), 'outcome')} with no id.")
        return lost

    @cached_property
    def _dated_visits(self) -> bool:
        times = [time for time, _ in self.columns.readings]
        dated = [isinstance(time, Column) and holds_dates(self._text[time]) for time in times]
        if any(dated) and not all(dated):
            self.findings.fault("Some visits' times are dates and others are not. Use one kind.")
        return any(dated)

    @cached_property
    def _baseline(self) -> np.ndarray:
        """Each subject's time zero, in days since 1970."""
        column = self.columns.baseline
        if column is not None:
            days = self._constant(self._readers[column.table].days(self._text[column]), column)
            self.findings.notes.append(f"Dates became days since {quoted(column.name)}.")
        elif self.options.baseline_date == FIRST_VISIT and self._dated_visits:
            days = self._rows.groupby("subject")["time"].min().reindex(range(len(self.ids)))
            self.findings.notes.append("Dates became days since each subject's first visit.")
        else:
            remedies = [Remedy("Name the column of baseline dates", "baseline_date")]
            if self._dated_visits:
                remedies.append(Remedy("Count from the first visit", "baseline_date", FIRST_VISIT))
            self.findings.fault(
                "Times are given as dates, so each subject needs a date that is time zero.",
                *remedies,
                column=self.columns.followup and self.columns.followup.name,
            )
            return np.full(len(self.ids), np.nan)
        return days.to_numpy()

    def _followup(self) -> pd.Series:
        column = self.columns.followup
        if column is None:
            return pd.Series(np.nan, range(len(self.ids)))
        followup = self._constant(self._times(column), column)
        if holds_dates(self._text[column]):
            followup = followup - self._baseline
        elif self.options.baseline_date and not self._dated_visits:
            self.findings.fault("A baseline date is given, but no times are dates. Leave it out.")
        return followup / (self.options.followup_divisor or self.options.time_divisor)

    def _event(self) -> pd.Series:
        column = self.columns.event
        if column is None:
            return pd.Series(0.0, range(len(self.ids)))
        status = self._constant(as_codes(column.text(self.options.missing)), column)
        present = set(status.dropna().unique())
        wanted = list(as_codes(pd.Series(self.options.event_value, dtype="str")))
        absent = [value for value in wanted if value not in present]
        if absent or not (wanted or present <= {"0", "1"}):
            question = f"has no value {listed(absent)}" if absent else "is not coded 0/1"
            self.findings.fault(
                f"The status {quoted(column.name)} {question}. Which value is the event? "
                f"Its values (and subjects) are {value_counts(status)}.",
                Remedy("Say which value or values", "event_value"),
            )
        elif len(present - set(wanted)) > 1 and wanted:
            others = value_counts(status[~status.isin(wanted)])
            self.findings.notes.append(
                f"The event is {quoted(column.name)} = {listed(wanted)}. All other values, other "
                f"causes included, are treated as censored: {others}."
            )
        return status.isin(wanted or ["1"]).astype(float).where(status.notna())

    def _covariate(self, name: str, column: Column) -> pd.Series:
        reader = self._reader(column)
        values = reader.covariate(self._text[column], name, name in self.options.categorical)
        if column.table is not self._visit_table or self.options.wide:
            return self._constant(values, column)
        if not self.options.first_covariates:
            earliest = Remedy("Use each subject's earliest value", "first_covariates", True)
            return self._constant(values, column, earliest)
        by_time = pd.DataFrame({"time": self._rows["time"], "value": values})
        return self._first(by_time.sort_values(["time", "value"])["value"], column)

    def _constant(self, values: pd.Series, column: Column, *remedies: Remedy) -> pd.Series:
        """The one value that each subject has, on any of their rows."""
        kinds = self._grouped(values, column).nunique().drop(_NO_ID, errors="ignore")
        if len(varying := self.ids[kinds.index[kinds > 1]]):
            self.findings.fault(
                f"{quoted(column.name)} must be the same on all of a subject's rows, but varies "
                f"for {named_subjects(varying)}.",
                *remedies,
                column=column.name,
            )
        return self._first(values, column).mask(self.ids.isin(varying))

    def _first(self, values: pd.Series, column: Column) -> pd.Series:
        return self._grouped(values, column).first().reindex(range(len(self.ids)))

    def _grouped(self, values: pd.Series, column: Column) -> "pd.api.typing.SeriesGroupBy":
        return values.groupby(self._subject[column.table][values.index])

    def _names(self) -> tuple[str, str]:
        """What the user calls time and the marker."""
        if not self.options.wide:
            return self.options.time, self.columns.readings[0][1].name
        return "time", next(iter(self.options.wide)).rstrip("0123456789_. ") or "marker"
