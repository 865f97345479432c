import csv
import io
import json
from pathlib import Path

import pytest

import workbench as wb
from workbench.cli import main
from workbench.errors import InputError
from workbench.exercises.course import load_course
from workbench.exercises.progress import MAX_BYTES, Record, parse_record, read_record
from workbench.lessons.worksheet.page import BrowserStorage, add_course, served_course

VERSION_1 = Path(__file__).with_name("version-1.json")


def solved(student, *names, course=None):
    record = Record(student)
    for name in names:
        answer = load_course(course).exercises[name].pose(record.seed).answer
        record = record.with_answer(name, str(answer))
    return record


def test_a_version_1_file_opens_and_keeps_its_marks():
    """It has a right answer to every exercise of that release, one of them at the second try."""
    row = wb.grade(VERSION_1.parent).iloc[0]
    assert (row["student"], row["problem"]) == ("Example", "")
    assert (row["seed"], row["solved"], row["at_first_try"]) == (4735, 39, 38)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xff\x00", "not a progress file"),
        (b"[" * 100_000, "not a progress file"),
        (b" " * (MAX_BYTES + 1), "over 1,000,000 bytes"),
        (Record("A").to_json().replace('"A"', '"\\ud800"'), "not a progress file"),
        (Record("A").to_json().replace("1", "2"), "later release"),
        (Record("A").to_json().replace("[]", "[3]"), "damaged"),
        (Record("A").to_json().replace('"A"', '" "'), "Give a name"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        parse_record(content)


def test_a_student_whose_cohort_gives_no_answer_gets_another():
    seed = Record("s000287").seed
    question = load_course().exercises["two-step-error"].pose(seed)
    assert question.screen["seed"] == question.given["seed"] != seed


def test_a_class_is_marked_alike_on_other_processes(tmp_path):
    for student in ("Bo", "Ada"):
        (tmp_path / f"{student}.json").write_text(solved(student, "doubling").to_json())
    marks = wb.grade(tmp_path, workers=2)
    assert marks.equals(wb.grade(tmp_path, workers=1))
    assert marks[["student", "solved"]].to_numpy().tolist() == [["Ada", 1], ["Bo", 1]]


def test_grading_recomputes_marks_joins_files_and_keeps_text_inert(tmp_path, capsys, course_file):
    (tmp_path / "late").mkdir()
    ada = solved("Ada", "doubling", "compute-dic")
    copied = json.loads(ada.to_json()) | {"student": "=1+1", "solved": 40, "seed": ada.seed}
    files = {
        "a.json": ada.with_answer("dilution", "oops").with_answer("gone", "1").to_json(),
        "late/a.json": solved(" ADA", "pressure-ratio", course=course_file).to_json(),
        "copy.json": json.dumps(copied),
        "@broken.json": "{",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert main(["grade", str(tmp_path), "--course", str(course_file)]) == 0
    printed = capsys.readouterr()
    copy, own, broken = csv.DictReader(io.StringIO(printed.out))
    columns = ["solved", "attempted", "doubling", "dilution", "pressure-ratio", "read-dic"]
    assert [own[name] for name in columns] == ["3", "4", "1", "0", "1", ""]
    assert "'gone' is not an exercise" in own["problem"]
    assert (copy["student"], copy["compute-dic"]) == ("'=1+1", "0")
    assert (broken["files"], broken["solved"]) == ("'@broken.json", "")
    assert "@broken.json" in printed.err


def test_grade_overwrites_nothing_and_needs_progress_files(tmp_path, capsys):
    marks = tmp_path / "marks.csv"
    assert main(["grade", str(tmp_path)]) == 2
    (tmp_path / "a.json").write_text(solved("Ada", "doubling").to_json())
    assert main(["grade", str(tmp_path), "-o", str(marks), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["doubling"] == 1
    marks.write_text("mine")
    assert main(["grade", str(tmp_path), "-o", str(marks)]) == 2
    assert marks.read_text() == "mine"


def test_the_key_has_a_students_right_answers(capsys):
    assert main(["grade", "--key", "example", "--json"]) == 0
    key = {row["exercise"]: row["answer"] for row in json.loads(capsys.readouterr().out)}
    assert key["compute-dic"] == float(read_record(VERSION_1).answers("compute-dic")[-1])


def test_notebooks_share_one_file_and_remember_the_student(tmp_path):
    first = wb.worksheet("patient", "../Ada", folder=tmp_path)
    second = wb.worksheet("association", folder=tmp_path)
    first.answer("next-visit", 1)
    second.answer("model-weight", 2)
    first.answer("next-visit", 3)
    (path,) = tmp_path.iterdir()
    assert [attempt.answer for attempt in read_record(path).attempts] == ["1", "2", "3"]


def test_a_damaged_file_is_left_alone_and_the_student_is_told(tmp_path):
    path = tmp_path / Record("Ada").filename
    path.write_text("{ half")
    for student in ("Ada", None):
        sheet = wb.worksheet("patient", student, folder=tmp_path)
        assert "not a progress file" in sheet.notice.text
    assert path.read_text() == "{ half"


def test_a_preset_out_of_range_stops_the_server(course_file, tmp_path, capsys, monkeypatch):
    served_course.cache_clear()
    monkeypatch.setenv("WORKBENCH_COURSE", "")
    path = tmp_path / "mine.toml"
    path.write_bytes(course_file.read_bytes().replace(b"subjects = 100", b"subjects = 5"))
    assert main(["serve", "--course", str(path)]) == 2
    assert "The preset 'A small trial' cannot be used" in capsys.readouterr().err


def test_a_page_builds_no_exercise_until_the_browser_asks():
    lesson = wb.lesson("first_look")
    add_course(lesson)
    assert [type(part) for part in lesson.exercises] == [BrowserStorage]
