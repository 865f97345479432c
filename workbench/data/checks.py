"""The checks that are particular to cohorts.

Each takes a draft and returns it without the subjects or readings at fault, so that the next check
does not complain of them again. Unless the user asked for that, it also records a fault.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from workbench.arrays import Booleans
from workbench.data.cohort import Cohort
from workbench.data.columns import Columns
from workbench.data.extremes import find_extremes
from workbench.data.faults import Findings, Note, Remedy, counted, listed, named_subjects, quoted
from workbench.data.options import ReadOptions, covariate_name
from workbench.data.values import holds_numbers, value_counts

ENTRY_COLUMNS = ("entry", "entrytime", "timeentry", "tentry", "enter", "start", "tstart", "t0")
_TEST_COLUMNS = ("test", "testname", "analyte", "biomarker", "parameter", "param", "paramcd")
_ROUNDING = 1e-9
_MANY_EQUAL = 4
_SERIAL_DATES = (18_000, 55_000)  # About 1950 to 2050, in days since 1900.


@dataclass(frozen=True)
class Checks:
    columns: Columns
    options: ReadOptions
    findings: Findings

    def one_test(self) -> None:
        """Laboratory exports stack their tests, whose mixture would pass for variability."""
        readings = self.columns.readings[0][1].table
        for column in self.columns.spare(_TEST_COLUMNS):
            tests = column.text().dropna()
            if column.table is not readings or tests.nunique() < 2 or holds_numbers(tests):
                continue
            self.findings.fault(
                f"The column {quoted(column.name)} suggests that the rows are of different tests: "
                f"{value_counts(tests)}. If they are all of one marker, rename that column.",
                *(
                    Remedy(
                        f"Use only {quoted(test)}",
                        "where",
                        {**self.options.where, column.name: test},
                    )
                    for test in tests.value_counts().index[:5]
                ),
            )
            self.findings.raise_faults()  # The other checks would judge the mixture.

    def matched_ids(self, draft: Cohort, in_visits: Booleans, in_subjects: Booleans) -> Cohort:
        ids = draft.subjects.index
        orphans, unread = ids[~in_subjects], ids[~in_visits]
        message = f"The subjects' table has no row for {named_subjects(orphans)} with visits."
        if len(unread):
            message += f" The visits' table has none for {named_subjects(unread)}."
        message += _lookalikes(orphans.append(unread))
        return self._exclude(draft, ~in_subjects, "unmatched", message, "In the subjects' table")

    def outcomes(self, draft: Cohort) -> Cohort:
        for role, column in (("followup", self.columns.followup), ("event", self.columns.event)):
            assert column is not None
            draft = self._complete(draft, role, column.name, "missing-outcome")
        if (negative := draft.followup < 0).any():
            self.findings.fault(
                f"Follow-up ({quoted(self.options.followup)}) is negative for "
                f"{named_subjects(draft.subjects.index[negative])}. Correct it in the table."
            )
            draft = draft.keep_subjects(~negative, "Follow-up not negative")
        zero = draft.followup == 0
        message = (
            f"Follow-up ({quoted(self.options.followup)}) is exactly zero for "
            f"{named_subjects(draft.subjects.index[zero])}, who were thus never at risk."
        )
        return self._exclude(draft, zero, "zero-followup", message, "With follow-up above zero")

    def covariates(self, draft: Cohort) -> Cohort:
        for name, column in self.columns.covariates.items():
            draft = self._complete(draft, covariate_name(name), column.name, "missing-covariate")
        return draft

    def complete_readings(self, draft: Cohort) -> Cohort:
        for values, what in (("marker", "a value"), ("time", "a time")):
            if (missing := draft.visits[values].isna().to_numpy()).any():
                draft = draft.keep_visits(~missing, f"Readings with {what}")
                self.findings.notes.append(
                    f"Left out as missing: {counted(missing.sum(), 'reading')} without {what}."
                )
        return draft

    def visits_within_followup(self, draft: Cohort) -> Cohort:
        end = draft.followup[draft.visit_subject]
        late = draft.time > end * (1 + _ROUNDING)
        if not late.any():
            return replace(draft, visits=draft.visits.assign(time=np.minimum(draft.time, end)))
        if not self.options.trim:
            first = late.argmax()
            self.findings.fault(
                f"Follow-up had ended before {counted(late.sum(), 'visit')} ({late.mean():.1%}) of "
                f"{named_subjects(draft.visits['id'][late].unique())}: the first is at "
                f"{draft.time[first]:g}, after an end at {end[first]:g}. Check that "
                f"{quoted(self.options.time)} and {quoted(self.options.followup)} use the same "
                "unit and origin.",
                Remedy("Leave these visits out", "trim", True),
                Remedy("If the units differ, divide follow-up", "followup_divisor"),
            )
        return self.visits_within_followup(draft.keep_visits(~late, "Visits within follow-up"))

    def chosen_readings(self, draft: Cohort) -> Cohort:
        if limits := self.options.marker_range:
            inside = (draft.marker >= limits[0]) & (draft.marker <= limits[1])
            draft = draft.keep_visits(inside, f"Readings from {limits[0]:g} to {limits[1]:g}")
        if self.options.drop_copies:
            draft = draft.keep_visits(~_copies(draft), "Identical readings counted once")
        return draft

    def extremes(self, draft: Cohort) -> None:
        extremes = find_extremes(draft.marker)
        if extremes is None:
            return
        suspects = draft.visits[extremes.suspect]
        distance = (suspects["marker"] - np.median(draft.marker)).abs()
        shown = suspects.loc[[*distance.nlargest(4).index, suspects["marker"].idxmin()]]
        examples = ", ".join(
            f"{marker:g} (subject {quoted(subject)})"
            for subject, _, marker in shown.drop_duplicates().itertuples(index=False)
        )
        message = (
            f"{quoted(draft.marker_name)} has {counted(len(suspects), 'reading')} far from the "
            f"rest, such as {examples}. One wrong value can make a subject's variance."
        )
        low, high = extremes.plausible_range
        in_range = Remedy(
            f"Keep only readings from {low:g} to {high:g}", "marker_range", (low, high)
        )
        decided = self.options.keep_extremes or self.options.marker_range
        if extremes.impossible.any() and not decided:
            self.findings.fault(message, in_range, Remedy("Keep them all", "keep_extremes", True))
        else:
            self.findings.notes.append(Note(f"{message} They are used.", in_range))

    def equal_readings(self, draft: Cohort) -> Cohort:
        """Such subjects are no fault, but a variance of zero weighs heavily in a log-normal."""
        changes = np.diff(draft.marker, prepend=np.nan) != 0
        changes &= np.diff(draft.visit_subject, prepend=-1) == 0
        equal = (draft.visit_counts >= _MANY_EQUAL) & (draft.sum_by_subject(changes * 1.0) == 0)
        message = (
            f"All readings ({_MANY_EQUAL} or more) are equal for "
            f"{named_subjects(draft.subjects.index[equal])}."
        )
        if "equal-readings" in self.options.exclude:
            return self._exclude(draft, equal, "equal-readings", message, "With readings that vary")
        if equal.any():
            without = Remedy("Leave them out", "exclude", ("equal-readings",))
            message += (
                " They are kept. If the values were carried forward, they widen the fitted spread "
                "of variances."
            )
            self.findings.notes.append(Note(message, without))
        return draft

    def logged(self, draft: Cohort) -> Cohort:
        if not self.options.log_marker:
            return draft
        if (invalid := draft.marker <= 0).any():
            positive = draft.marker[~invalid]
            limits = (float(positive.min()), float(positive.max())) if len(positive) else None
            self.findings.fault(
                f"{quoted(draft.marker_name)} has no logarithm: it is zero or less in "
                f"{counted(invalid.sum(), 'reading')} of "
                f"{named_subjects(draft.visits['id'][invalid].unique())}.",
                Remedy("Keep only positive readings", "marker_range", limits),
            )
            return draft
        visits = draft.visits.assign(marker=np.log(draft.marker))
        return replace(draft, visits=visits, marker_name=f"log {draft.marker_name}")

    def entry_at_zero(self, draft: Cohort, entries: dict[str, pd.Series]) -> None:
        """Refuse delayed entry and age as the time scale, where there is a sign of either."""
        if self.options.at_risk_from_zero or not len(draft.visits):
            return
        signs = [
            f"the column {quoted(name)} is above zero for {counted((entry > 0).sum(), 'subject')}"
            for name, entry in entries.items()
            if (entry > 0).any()
        ]
        signs += [
            f"{quoted(name)} is named like an age"
            for name in (self.options.time, self.options.followup)
            if re.search(r"(?<![A-Za-z])(?i:age)(?![a-z])|(?<=[a-z])Age(?![a-z])", name)
        ]
        first_visit = draft.visits.groupby(draft.visit_subject)["time"].first()
        start, usual = min(first_visit.min(), draft.followup.min()), np.median(draft.followup)
        if start > 0.2 * usual and first_visit.median() > 0.5 * usual:
            signs.append(f"there is no visit, event or censoring before time {start:g}")
            if _SERIAL_DATES[0] < start < _SERIAL_DATES[1]:
                signs.append("if such numbers are a spreadsheet's dates, format them as dates")
        if signs:
            self.findings.fault(
                f"Subjects seem to enter after time zero: {'; '.join(signs)}. Delayed entry and "
                "age as the time scale are not supported. Count time from each subject's entry, "
                "and make age a covariate.",
                Remedy(
                    "If everybody was at risk from time zero, say so", "at_risk_from_zero", True
                ),
            )

    def remarks(self, cohort: Cohort) -> None:
        """What is ordinary, and used as it is, but worth knowing."""
        note, ids = self.findings.notes.append, cohort.subjects.index
        if (unread := cohort.visit_counts == 0).any():
            note(f"Kept without a reading, for their outcome: {named_subjects(ids[unread])}.")
        if early := (cohort.time < 0).sum():
            note(f"Before time zero, and used: {counted(early, 'reading')}.")
        if copies := _copies(cohort).sum():
            message = (
                f"The same in subject, time and value as another, and used: "
                f"{counted(copies, 'reading')}. Copied rows make a subject look steadier."
            )
            note(Note(message, Remedy("Count them once", "drop_copies", True)))
        if repeats := _same_time(cohort).sum() - copies:
            note(
                f"At the same time as another of the subject's, and used: "
                f"{counted(repeats, 'reading')}. Check that all rows are of the same test."
            )
        if lookalikes := _lookalikes(ids):
            note(lookalikes.strip())
        if len(cohort.visits) and 0 < 10 * cohort.time.max() < np.median(cohort.followup):
            note(
                f"The last visit is at {cohort.time.max():g}, but median follow-up is "
                f"{np.median(cohort.followup):g}. Check that both use the same unit."
            )

    def _complete(self, draft: Cohort, name: str, column: str, exclusion: str) -> Cohort:
        if column in self.findings.unreadable:
            return draft
        missing = draft.subjects[name].isna().to_numpy()
        message = (
            f"{quoted(column)} is missing for {named_subjects(draft.subjects.index[missing])}."
        )
        return self._exclude(draft, missing, exclusion, message, f"With a value of {column}")

    def _exclude(
        self, draft: Cohort, at_fault: Booleans, exclusion: str, message: str, step: str
    ) -> Cohort:
        if not at_fault.any():
            return draft
        if exclusion in self.options.exclude:
            self.findings.notes.append(f"{message} They are left out of every method.")
        else:
            self.findings.fault(message, Remedy("Leave them out", "exclude", (exclusion,)))
        return draft.keep_subjects(~at_fault, step)


def _same_time(cohort: Cohort) -> Booleans:
    """Which readings share the subject and time of the one before."""
    same_subject = np.diff(cohort.visit_subject, prepend=-1) == 0
    return same_subject & (np.diff(cohort.time, prepend=np.nan) == 0)


def _copies(cohort: Cohort) -> Booleans:
    return _same_time(cohort) & (np.diff(cohort.marker, prepend=np.nan) == 0)


def _lookalikes(ids: pd.Index) -> str:
    """A sentence on ids that differ only in leading zeros, a final `.0` or letter case."""
    plain = ids.str.lower().str.replace(r"^0+|\.0+$", "", regex=True)
    if not (repeated := plain.duplicated()).any():
        return ""
    twins = ids[plain == plain[repeated][0]]
    return f" The ids {listed(twins)} may be one subject, but are taken as different ones."
