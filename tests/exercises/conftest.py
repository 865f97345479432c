from pathlib import Path

import pytest


@pytest.fixture
def course_file():
    """A lecturer's file, with one exercise and one preset."""
    return Path(__file__).with_name("course.toml")
