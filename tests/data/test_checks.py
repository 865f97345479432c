"""What users' tables hold, and the right response to each."""

import pickle

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.data.faults import CohortError
from workbench.data.options import ReadOptions
from workbench.data.read import read_cohort, read_histories
from workbench.errors import InputError


def apart(table):
    return table[["id", "time", "marker"]], table.drop(columns=["time", "marker"]).drop_duplicates()


def only_fault(*tables, **options):
    with pytest.raises(CohortError) as caught:
        read_cohort(*tables, **options)
    (fault,) = caught.value.faults
    return fault


def remedied(fault, *tables, **options):
    """The cohort after the first remedy that the fault offers."""
    return read_cohort(*tables, **fault.remedies[0].applied_to(ReadOptions(**options)).changes())


def noted(cohort):
    return " ".join(cohort.notes)


@pytest.mark.parametrize("seed", range(3))
def test_row_order_and_layout_change_nothing(seed, table, assert_same):
    table = pd.concat([table, table.head(3).assign(marker=[20.0, 30.0, 25.0])])
    expected = read_cohort(table, covariates=["x", "arm"])
    for tables in ([table], apart(table)):
        shuffled = [part.sample(frac=1, random_state=seed) for part in tables]
        assert_same(read_cohort(*shuffled, covariates=["x", "arm"]), expected)
    assert list(expected.subjects.index[:11]) == [str(number) for number in range(1, 12)]


def test_a_simulated_cohort_survives_the_round_trip(assert_same):
    cohort = wb.simulate("ohts", seed=1, subjects=200).cohort
    assert_same(read_cohort(cohort.to_frame().to_csv().encode(), covariates="x"), cohort)


@pytest.mark.parametrize(("codes", "value"), [((1, 2), 2), (("Alive", "Dead"), "dead")])
def test_other_status_codes_are_asked_about(codes, value, table, assert_same):
    expected = read_cohort(table)
    table["event"] = table["event"].map(dict(enumerate(codes)))
    assert f"'{value}' ({expected.events})" in only_fault(table).message
    assert_same(read_cohort(table, event_value=value), expected)
    assert "has no value '7'" in only_fault(table, event_value=7).message


def test_other_causes_are_said_to_be_censored(table):
    table.loc[table["id"].isin(["1", "2"]), "event"] = 2
    cohort = read_cohort(table, event_value=1)
    assert "treated as censored" in noted(cohort)
    assert "'2' (2)" in noted(cohort)
    assert read_cohort(table, event_value=[1, 2]).events == cohort.events + 2


def test_negative_followup_is_refused_by_name(table):
    table.loc[table["id"] == "7", "followup"] = -1
    assert "negative for 1 subject ('7')" in only_fault(table).message


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("followup", 0, "exactly zero"),
        ("followup", np.nan, "'followup' is missing"),
        ("event", np.nan, "'event' is missing"),
        ("x", np.nan, "'x' is missing"),
        ("arm", "NA", "'arm' is missing"),
    ],
)
def test_subjects_are_excluded_only_on_request_and_in_the_flow(column, value, cause, table):
    table[column] = table[column].mask(table["id"] == "7", value)
    fault = only_fault(table, covariates=["x", "arm"])
    assert f"{cause} for 1 subject ('7')" in fault.message
    cohort = remedied(fault, table, covariates=["x", "arm"])
    assert "7" not in cohort.subjects.index
    assert [step.subjects for step in cohort.flow] == [40, 39]
    assert cohort.flow[-1].readings == len(cohort.visits) == (table["id"] != "7").sum()


def test_outcomes_must_be_constant_within_a_subject(table):
    table.loc[0, "followup"] += 1
    assert "varies for 1 subject ('1')" in only_fault(table).message


def test_an_outcome_on_one_row_is_enough(table, assert_same):
    expected = read_cohort(table)
    table.loc[table["id"].duplicated(), ["followup", "event"]] = np.nan
    assert_same(read_cohort(table), expected)


def test_a_changing_covariate_gives_its_earliest_value_on_request(table):
    table = table.assign(age=50 + table["time"])[::-1]
    cohort = remedied(only_fault(table, covariates="age"), table, covariates="age")
    assert (cohort.subjects["age"] == 50).all()


def test_ids_stay_text_and_are_unmatched_both_ways(table):
    visits, subjects = apart(table)
    subjects["id"] = subjects["id"].replace("7", "007")
    files = [part.to_csv(index=False).encode() for part in (visits, subjects)]
    fault = only_fault(*files)
    assert "no row for 1 subject ('7')" in fault.message
    assert "none for 1 subject ('007')" in fault.message
    assert "may be one subject" in fault.message
    cohort = remedied(fault, *files)
    assert cohort.visit_counts[cohort.subjects.index.get_loc("007")] == 0


def test_rows_without_an_id_are_refused_or_counted(table):
    table.loc[1, "id"] = None
    fault = only_fault(table)
    assert "row 2 below" in fault.message
    assert [step.readings for step in remedied(fault, table).flow] == [len(table), len(table) - 1]


def test_missing_readings_are_counted_and_their_subjects_kept(table):
    table["marker"] = table["marker"].astype(str)
    rows = table.index[table["id"] == "2"]
    table.loc[rows, "marker"] = np.resize(["", "NA", "."], len(rows))
    cohort = read_cohort(table)
    assert cohort.flow[-1][1:] == (40, len(table) - len(rows))
    assert "without a reading, for their outcome: 1 subject ('2')" in noted(cohort)


def test_text_among_numbers_is_never_dropped_silently(table):
    table["marker"] = table["marker"].astype(str).mask(table.index == 4, "<5")
    fault = only_fault(table)
    assert "'<5'" in fault.message
    assert len(remedied(fault, table).visits) == len(table) - 1


def test_ordinary_oddities_are_kept(table):
    first = table.head(1)
    extra = [first.assign(time=first["followup"]), first.assign(time=-1.0), first]
    cohort = read_cohort(pd.concat([table, *extra]))
    assert len(cohort.visits) == len(table) + 3
    assert "Before time zero, and used: 1 reading" in noted(cohort)
    assert "value as another, and used: 1 reading" in noted(cohort)
    assert len(read_cohort(pd.concat([table, *extra]), drop_copies=True).visits) == len(table) + 2


def test_a_subject_whose_readings_are_all_equal_is_kept_and_named(table):
    subject = table["id"].value_counts().idxmax()
    table.loc[table["id"] == subject, "marker"] = 24.0
    assert f"equal for 1 subject ('{subject}')" in noted(read_cohort(table))
    assert len(read_cohort(table)) == len(read_cohort(table, exclude="equal-readings")) + 1


def test_late_visits_are_refused_with_a_hint_at_units(table, assert_same):
    expected = read_cohort(table)
    table["time"] *= 12
    late = (table["time"] > table["followup"]).sum()
    fault = only_fault(table)
    assert f"{late} visits" in fault.message
    assert "same unit" in fault.message
    assert len(remedied(fault, table).visits) == len(table) - late
    assert_same(read_cohort(table, time_divisor=12, followup_divisor=1), expected)


def test_followup_in_a_smaller_unit_is_pointed_out(table):
    assert "same unit" in noted(read_cohort(table.assign(followup=table["followup"] * 365)))


def test_impossible_readings_stop_the_fit_until_the_user_decides(table):
    table["marker"] += 100
    table.loc[[3, 9], "marker"] = [13682, 0]
    fault = only_fault(table)
    assert "13682 (subject" in fault.message
    assert " 0 (subject" in fault.message
    assert len(remedied(fault, table).visits) == len(table) - 2
    assert "13682" in noted(read_cohort(table, keep_extremes=True))


def test_a_skewed_marker_is_not_called_impossible(table):
    table["marker"] = np.random.default_rng(0).lognormal(0, 2, len(table))
    assert read_cohort(table).notes == ()


def test_the_logarithm_needs_positive_readings(table):
    assert np.allclose(read_cohort(table, log_marker=True).marker, np.log(table["marker"]))
    table.loc[0, "marker"] = 0
    fault = only_fault(table, log_marker=True)
    assert len(remedied(fault, table, log_marker=True).visits) == len(table) - 1


@pytest.fixture
def in_days(table):
    return table.assign(time=table["time"] * 400, followup=np.ceil(table["followup"] * 400))


def with_dates(in_days, layout):
    start = pd.Timestamp("2001-02-03") + pd.to_timedelta(in_days["id"].astype(int), "D")
    dates = {name: start + pd.to_timedelta(in_days[name], "D") for name in ("time", "followup")}
    dates["entered"] = start
    return in_days.assign(**{k: v.dt.strftime(layout) if layout else v for k, v in dates.items()})


@pytest.mark.parametrize("layout", [None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d%b%Y"])
def test_dates_become_days_from_a_baseline(layout, in_days, assert_same):
    dated = with_dates(in_days, layout)
    assert "time zero" in only_fault(dated).message
    assert_same(read_cohort(dated, baseline_date="entered"), read_cohort(in_days))
    assert_same(read_cohort(dated, baseline_date="first-visit"), read_cohort(in_days))


def test_an_ambiguous_date_order_is_asked_about():
    content = b"id,time,marker,followup,event\n1,01/02/2020,5,01/03/2020,1\n"
    assert "day or the month" in only_fault(content, baseline_date="first-visit").message
    for order, days in (("day-first", 29), ("month-first", 1)):
        assert read_cohort(content, baseline_date="first-visit", date_order=order).followup == days


def test_a_date_order_that_the_dates_contradict_is_refused(in_days):
    dated = with_dates(in_days, "%d/%m/%Y")
    with pytest.raises(InputError, match="is day-first, but month-first was asked for"):
        read_cohort(dated, baseline_date="entered", date_order="month-first")


def test_a_wide_table_is_reshaped(table, assert_same):
    times = {f"sbp{visit}": time for visit, time in enumerate(sorted(set(table["time"])), 1)}
    wide = table.pivot(index=["id", "followup", "event"], columns="time", values="marker")
    wide = wide.set_axis(list(times), axis="columns").reset_index()
    with pytest.raises(InputError, match="looks wide"):
        read_cohort(wide, marker="sbp")
    cohort = read_cohort(wide, wide=times)
    assert_same(cohort, read_cohort(table))
    assert cohort.marker_name == "sbp"
    wide = wide.assign(**{f"t_{name}": time for name, time in times.items()})
    assert_same(read_cohort(wide, wide={name: f"t_{name}" for name in times}), cohort)


def test_one_test_is_picked_from_many(table, assert_same):
    both = pd.concat([table.assign(test="hdl"), table.assign(test="smoke", marker="never")])
    assert_same(read_cohort(both, where={"test": "hdl"}), read_cohort(table))
    fault = only_fault(both)
    assert "--where test=hdl" in str(fault)
    assert_same(remedied(fault, both), read_cohort(table))
    assert "'smoke'" in only_fault(both, where={"test": "ldl"}).message


def test_an_exact_name_wins_and_reserved_names_are_free(table, assert_same):
    expected = read_cohort(table)
    table = table.rename(columns={"followup": "Time", "event": "death", "x": "event"})
    assert_same(read_cohort(table, followup="Time", event="death"), expected)
    cohort = read_cohort(table, followup="Time", event="death", covariates="event")
    assert cohort.covariates == ("event_covariate",)
    assert cohort.events == expected.events
    with pytest.raises(InputError, match="both time and followup"):
        read_cohort(table.drop(columns="time"), followup="Time", event="death")


def test_levels_that_differ_in_case_or_are_too_many_are_refused(table):
    table.loc[table["id"] == "3", "arm"] = "A"
    assert "letter case" in only_fault(table, covariates="arm").message
    many = pd.concat([table, table.assign(id="b" + table["id"])])
    assert "80 levels" in only_fault(many.assign(site="s" + many["id"]), covariates="site").message


def test_age_as_the_time_scale_is_refused(table):
    age = 40 + table["id"].astype(int)
    aged = table.assign(time=table["time"] + age, followup=table["followup"] + age)
    fault = only_fault(aged)
    assert "not supported" in fault.message
    assert len(remedied(fault, aged)) == 40


def test_a_column_of_entry_times_is_refused_unless_all_start_at_zero(table):
    assert "'entry' is above zero" in only_fault(table.assign(entry=table["followup"] / 2)).message
    assert len(read_cohort(table.assign(start=table["time"]))) == 40


def test_all_faults_come_at_once_and_cross_processes(table):
    table.loc[table["id"] == "1", "followup"] = -1
    table.loc[table["id"] == "2", "x"] = np.nan
    table.loc[table["id"] == "3", "time"] += 100
    table["event"] += 1
    with pytest.raises(CohortError, match="4 faults") as caught:
        read_cohort(table, covariates="x")
    assert "--trim, or trim=True in Python" in str(caught.value)
    assert pickle.loads(pickle.dumps(caught.value)).faults == caught.value.faults


@pytest.mark.parametrize(
    "options",
    [{"colour": 1}, {"exclude": "all"}, {"time_divisor": 0}, {"marker_range": (2, 1)}],
)
def test_bad_options_are_refused(options, table):
    with pytest.raises(InputError, match=next(iter(options))):
        read_cohort(table, **options)


def test_histories_are_read_as_the_fitted_cohort_was(table):
    table["arm"] = table["arm"].map({"a": "1", "b": "low", "c": "high"})
    fitted = read_cohort(table, covariates="arm", log_marker=True, time_divisor=2)
    new = b"id,time,marker,arm\nann,4,20,1\nbob,,,1\n"
    histories = read_histories(new, **fitted.options.changes())
    assert histories.visits.to_numpy().tolist() == [["ann", 2.0, np.log(20)]]
    assert list(histories.subjects["arm"]) == ["1", "1"]
    assert histories.events == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.assign(event=0), "Nobody has the event"),
        (lambda t: t.assign(x=1.0), "constant"),
        (lambda t: t.assign(x=t["arm"].eq("b") * 2.0), "combination"),
        (lambda t: t.drop_duplicates("id"), "more than one reading"),
    ],
)
def test_what_cannot_be_estimated_is_said(change, cause, table):
    with pytest.raises(InputError, match=cause):
        wb.fit(read_cohort(change(table), covariates=["arm", "x"]))
