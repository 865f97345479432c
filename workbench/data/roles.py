"""Propose which column plays which role. Only a person who confirms it makes a proposal count."""

import re

from workbench.data.options import ROLES
from workbench.data.tables import Table, plain_name
from workbench.data.values import MAX_LEVELS, as_codes, holds_dates, holds_numbers, without_missing

_SAMPLE_ROWS = 5000
# Patterns for each role's usual names, the likeliest first.
_NAMES = {
    "id": "id (patient|subject|person|participant)(id|no|number)? num [pe]id usubjid",
    "event": "event status death dead died outcome failure",
    "followup": "followup.* fu.* .*surv.* eventtime end(date)? time years months days",
    "time": "time obstime visit(time|date) days? months? years? weeks? t .*date",
    "marker": "marker value reading result [sd]bp y bili.* cd4 iop hba1c glucose",
}


def propose_roles(visits: Table, subjects: Table | None = None) -> dict[str, str | None]:
    """A column, or None, for each of `ROLES`, by its name and by how it varies within subjects."""
    proposal = dict.fromkeys(ROLES)
    ids = [name for name in visits.columns if subjects is None or subjects.matches(name, False)]
    proposal["id"] = subject = _by_name("id", ids) or next(iter(ids), None)
    if subject is None or len(set(visits.columns)) < len(visits.columns):
        return proposal
    sample = Table(visits.name, visits.frame.head(_SAMPLE_ROWS))
    text = {name: without_missing(sample.text(name)) for name in sample.columns if name != subject}
    change = {
        name: text[name].groupby(sample.text(subject)).nunique().gt(1).mean() for name in text
    }
    varying = [
        name
        for name in sorted(text, key=lambda name: -change[name])
        if change[name] > 0 and (holds_numbers(text[name]) or holds_dates(text[name]))
    ]
    constant = subjects.columns if subjects else [name for name in text if change[name] == 0]
    for role, among in (("event", constant), ("followup", constant), ("time", varying)):
        proposal[role] = _by_name(role, [name for name in among if name not in proposal.values()])
    times = (proposal["time"], "start", "stop")
    spare = [name for name in varying if name not in times]
    proposal["marker"] = _by_name("marker", spare) or next(iter(spare), None)
    return proposal


def status_values(tables: list[Table], column: str) -> list[str]:
    """The values from which to choose the event."""
    for table in reversed(tables):
        if table.columns.count(column) == 1:
            return sorted(as_codes(without_missing(table.text(column))).dropna().unique())[
                :MAX_LEVELS
            ]
    return []


def _by_name(role: str, columns: list[str]) -> str | None:
    """The column that fits the earliest of the role's usual names."""
    for pattern in _NAMES[role].split():
        for column in columns:
            if re.fullmatch(pattern, plain_name(column)):
                return column
    return None
