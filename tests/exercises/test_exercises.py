from collections import Counter

import pytest

from workbench.errors import InputError
from workbench.exercises.course import load_course
from workbench.exercises.formulas import Scope
from workbench.exercises.quantities import FUNCTIONS
from workbench.lessons.catalogue import LESSONS

EXERCISES = load_course().exercises
WITH_FITS = {"joint-ratio", "which-estimator", "gain-from-links", "measure-bias"}
WITH_COHORTS = {"two-step-error", "cost-of-shortening", "read-risk", "minimum-of-visits"}


def test_every_lesson_has_three_exercises_and_ends_with_a_design():
    for lesson in LESSONS:
        kinds = [exercise.kind for exercise in load_course().exercises_of(lesson)]
        assert len(kinds) >= 3
        assert kinds[0].startswith("Read") and kinds[-1] == "Design a study"


@pytest.mark.parametrize("name", EXERCISES)
def test_students_get_their_own_answers_and_common_mistakes_are_explained(name):
    students = 2 if name in WITH_FITS else 10 if name in WITH_COHORTS else 40
    questions = [EXERCISES[name].pose(seed) for seed in range(students)]
    assert len({repr(question.given) for question in questions}) == students
    assert name in WITH_FITS or len({question.answer for question in questions}) > 2
    accepted = Counter()
    for question in questions:
        typed = question.answer if question.options else f"{question.answer:.4g}"
        assert question.check(typed).correct
        for position, (wrong, _) in enumerate(question.mistakes):
            verdict = question.check(str(wrong))
            accepted[position] += verdict.correct and not question.options
            assert verdict.correct or question.hint not in verdict.feedback
    # Now and then a wrong method gives the right number, by chance.
    assert max(accepted.values()) <= 0.2 * students


def test_feedback_names_the_mistake_and_keeps_the_answer_back():
    question = EXERCISES["doubling"].pose(1)
    gamma3 = question.given["gamma3"]
    assert "doubles the variance" in question.check(f"{2**gamma3:.2f}").feedback
    assert question.check("99").feedback == f"Not yet. {question.hint}"
    bias = EXERCISES["sign-of-bias"].pose(1)
    assert "Mind the sign" in bias.check(f"{-bias.answer:.0f}").feedback
    assert bias.check(f" −{-bias.answer:.0f}% ").correct


@pytest.mark.parametrize("typed", ["", "nan", "inf", "1,200", "4 ** gamma3", "answer"])
def test_an_answer_is_a_number_and_never_a_formula(typed):
    with pytest.raises(InputError, match="Type one number"):
        EXERCISES["doubling"].pose(1).check(typed)


def test_a_students_own_study_passes_whatever_its_seed():
    question = EXERCISES["measure-bias"].pose(3)
    for seed in range(100, 103):
        own = FUNCTIONS["two_step_study"](
            "lesson", seed, 40, log_variance_association=question.given["gamma3"]
        )
        assert question.check(str(own["bias"])).correct


def screen_of(name):
    exercise = EXERCISES[name]
    question = exercise.pose(11)
    return question, LESSONS[exercise.lesson].load()(**question.screen).result


def test_what_a_student_reads_off_the_lesson_is_accepted():
    question, shown = screen_of("joint-ratio")
    assert question.check(f"{shown.table.at['joint', 'per_doubling']:.2f}").correct
    question, shown = screen_of("gain-from-links")
    dic = shown.comparison.ranking("marginal_dic")["value"]
    assert question.check(f"{dic['III'] - dic['VII']:.0f}").correct
    question, shown = screen_of("minimum-of-visits")
    many, few = (
        shown.columns["two-step", visits].set_index("parameter")["mean"].round(2)
        for visits in (question.given["minimum"], 3)
    )
    assert question.check(str((many - few)["association[log_variance]"])).correct


def test_formulas_follow_the_usual_order_of_operations():
    scope = Scope(FUNCTIONS, x=3)
    assert scope.evaluate("-x ** 2 + 2 ** 3 ** 2 / max(1, 4)") == 119
    assert scope.format("{x} gives {1 - sqrt(x):.2f}") == "3 gives −0.73"


@pytest.mark.parametrize(
    "formula",
    ["open('f')", "x.real", "(lambda: 1)()", "[y for y in [1]]", "9 ** 9 ** 9", "1 / 0", "1 +"],
)
def test_a_formula_is_only_arithmetic(formula):
    with pytest.raises(InputError, match="In the formula"):
        Scope(FUNCTIONS, x=3).evaluate(formula)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("(2 * gamma3)", "(2 * gama3)", "'gama3' is unknown"),
        ('"first_look"', '"first"', "Unknown lesson 'first'"),
        ("pressure-ratio", "doubling", "name of a bundled exercise"),
        ("solution =", "solutoin =", "solutoin"),
        ("step = 0.05", "step = 0", "rising from, to and step"),
        ("[[preset]]", "[[presets]]", "Unknown table 'presets'"),
        ("[[preset]]", "[[preset", "not a course file"),
    ],
)
def test_a_fault_in_a_lecturers_file_is_named(course_file, tmp_path, old, new, cause):
    path = tmp_path / "mine.toml"
    path.write_text(course_file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        load_course(path)
