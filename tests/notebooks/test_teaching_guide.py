import re
from pathlib import Path

import param
import pytest

from workbench.lessons.catalogue import LESSONS
from workbench.lessons.framework.links import read_query

TESTS = Path(__file__).parents[1]
GUIDE = (TESTS.parent / "docs" / "teaching.md").read_text(encoding="utf-8")
LINKS = re.findall(r"\(http://127\.0\.0\.1:5006/(\w+)\??(.*?)\)", GUIDE)


def test_the_guide_links_to_every_lesson():
    assert {name for name, _ in LINKS} == set(LESSONS)


@pytest.mark.parametrize(("name", "query"), LINKS)
def test_every_setting_in_a_link_is_taken_up(name, query):
    lesson = LESSONS[name].load()
    settings = lesson.__new__(lesson)  # Its parameters, without a screen or a computation.
    param.Parameterized.__init__(settings)
    named = re.findall(r"(\w+)=", query)
    assert set(named) <= set(lesson._setting_names())
    assert read_query(settings, named, query) == []
    assert all(getattr(settings, own) != getattr(lesson, own) for own in named)


def test_the_guides_course_file_is_the_one_that_is_tested():
    assert (TESTS / "exercises" / "course.toml").read_text(encoding="utf-8") in GUIDE
