"""The one way from a user's tables to a `Cohort`, and so the one validator before every method."""

from dataclasses import replace
from typing import Any

import numpy as np

from workbench.data.assemble import Assembly
from workbench.data.checks import ENTRY_COLUMNS, Checks
from workbench.data.cohort import Cohort
from workbench.data.columns import find_columns
from workbench.data.faults import Findings
from workbench.data.options import OPTION_NAMES, ReadOptions, covariate_name
from workbench.data.tables import Source, read_table
from workbench.errors import InputError


def read_cohort(visits: Source, subjects: Source | None = None, **options: Any) -> Cohort:
    """Read and check a cohort.

        read_cohort("pbc.csv", time="day", marker="bili", followup="futime", event="status",
                    event_value=2, log_marker=True, covariates=["trt", "age"])

    Args:
        visits: A path (delimited text, .xlsx or .dta), an `Upload` or a DataFrame, with a row for
            each reading. Without `subjects`, it repeats the outcome on a subject's rows.
        subjects: A second table, with a row for each subject.
        options: Any of `ReadOptions`: the columns' roles, and remedies.

    Raises:
        CohortError: An `InputError` that lists all the faults, each with its remedies.
    """
    draft, assembly, checks = _draft(visits, subjects, options, outcome=True)
    draft = checks.covariates(checks.outcomes(draft))
    draft = checks.visits_within_followup(checks.complete_readings(draft))
    draft = checks.equal_readings(checks.chosen_readings(draft))
    checks.extremes(draft)
    entries = assembly.columns.spare(ENTRY_COLUMNS)
    checks.entry_at_zero(draft, {column.name: assembly.earliest(column) for column in entries})
    checks.remarks(draft)
    return _finished(checks.logged(draft), checks)


def read_histories(visits: Source, subjects: Source | None = None, **options: Any) -> Cohort:
    """Read subjects to predict for. Outcome columns are not needed, and are never looked at.

    Everybody is event-free, and followed until their last reading. A subject without readings has
    a row with an empty marker. Pass `**fit.cohort.options.changes()` to read as for the fit.
    """
    draft, _, checks = _draft(visits, subjects, options, outcome=False)
    draft = checks.chosen_readings(checks.complete_readings(checks.covariates(draft)))
    last_visit = np.zeros(len(draft))
    np.maximum.at(last_visit, draft.visit_subject, draft.time)
    draft = replace(draft, subjects=draft.subjects.assign(followup=last_visit))
    return _finished(checks.logged(draft), checks)


def _draft(
    visits: Source, subjects: Source | None, keywords: dict[str, Any], outcome: bool
) -> tuple[Cohort, Assembly, Checks]:
    if unknown := [name for name in keywords if name not in OPTION_NAMES]:
        raise InputError(f"Unknown option {unknown[0]!r}. Choose from: {', '.join(OPTION_NAMES)}.")
    options, findings = ReadOptions(**keywords), Findings()
    visit_table = read_table(visits)
    subject_table = None if subjects is None else read_table(subjects)
    columns = find_columns(visit_table, subject_table, options, findings, outcome)
    findings.notes += [note for table in columns.ids for note in table.notes]
    assembly, checks = Assembly(columns, options, findings), Checks(columns, options, findings)
    checks.one_test()
    draft = assembly.draft()
    if subject_table is not None:
        appearances = assembly.appears_in(visit_table), assembly.appears_in(subject_table)
        draft = checks.matched_ids(draft, *appearances)
    return draft, assembly, checks


def _finished(draft: Cohort, checks: Checks) -> Cohort:
    findings, options = checks.findings, checks.options
    if not len(draft) and not findings.faults:
        findings.fault("No subject is left to analyse.")
    findings.raise_faults()
    subjects = draft.subjects.astype({"event": bool})
    levelled = subjects.select_dtypes("category").columns
    for name in levelled:
        subjects[name] = subjects[name].cat.remove_unused_categories()
    # Recorded, so that a file to predict for is read alike even if its levels look like numbers.
    categorical = tuple(name for name in options.covariates if covariate_name(name) in levelled)
    return replace(
        draft,
        subjects=subjects,
        notes=tuple(findings.notes),
        options=replace(options, categorical=categorical),
    )
