from dataclasses import replace

import pytest

import workbench as wb
from workbench.data.options import OPTION_NAMES, ReadOptions
from workbench.data.tables import Upload
from workbench.lessons.own_cohort import OwnCohort
from workbench.lessons.own_cohort.checking import check
from workbench.lessons.own_cohort.form import FIELDS, answers_from, options_from
from workbench.lessons.own_cohort.results import _simulate
from workbench.lessons.own_cohort.sources import Files, pbc_export, untidy_export


def test_the_page_opens_on_pbc_as_exported():
    cohort = OwnCohort().result.cohort
    assert (len(cohort), cohort.events) == (312, 140)
    assert cohort.marker == pytest.approx(wb.pbc().marker)
    assert cohort.time == pytest.approx(wb.pbc().time)


def test_the_form_can_say_everything_that_python_can():
    assert set(FIELDS) == set(OPTION_NAMES)
    options = ReadOptions(
        covariates=["a,b"],
        where={"test, long": "hdl"},
        wide={"y1": 0.5, "y2": "t2"},
        missing=["1,5", "-99"],
        marker_range=(0.1, 2),
        time_divisor=365.25,
        followup_divisor=1,
        date_order="day-first",
        trim=True,
    )
    assert options_from(answers_from(options)) == options


def test_the_untidy_example_is_mended_by_its_remedies():
    files = untidy_export()
    checked = check(files, None)
    assert len(checked.faults) == 4
    assert checked.statuses == ["none", "stroke"]
    options = replace(options_from(checked.answers), event_value="stroke")
    for fault in checked.faults[1:]:
        options = fault.remedies[0].applied_to(options)
    assert len(check(files, answers_from(options)).cohort) == 598


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"marker": ""}, "Choose a column for: Marker"),
        ({"time_divisor": "__import__('os')"}, "Expected numbers"),
        ({"covariates": ["status"]}, "both event and covariates"),
    ],
)
def test_bad_answers_become_faults(answers, cause):
    files = pbc_export()
    checked = check(files, answers_from(files.proposal()) | answers)
    assert checked.cohort is None
    assert cause in checked.faults[0].message


def test_what_cannot_be_estimated_is_listed_before_any_fit():
    content = b"id,time,marker,followup,event\n1,0,5,2,0\n1,1,6,2,0\n2,0,7,3,0\n"
    (fault,) = check(Files(Upload("a.csv", content)), None).faults
    assert "Nobody has the event" in fault.message


def test_a_simulation_can_be_cancelled_within_its_first_replicate():
    comparison = wb.every_method(wb.simulate("lesson", seed=1, subjects=100).cohort, "VII")

    def cancel(share):
        assert share == 0, "A whole replicate was waited for."
        raise InterruptedError

    with pytest.raises(InterruptedError):
        next(_simulate(comparison, 0.5, 5, cancel))
