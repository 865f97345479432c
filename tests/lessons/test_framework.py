import asyncio
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import panel as pn
import param
import pytest

from workbench.errors import InputError
from workbench.lessons.catalogue import LESSONS
from workbench.lessons.framework import Job, Table, Text
from workbench.lessons.framework.links import copy_button, read_query, write_query


def markup(viewer):
    return " ".join(pane.object for pane in pn.panel(viewer).select(pn.pane.HTML))


def in_a_loop(coroutine):
    """As in a notebook or a server. On a new thread, since Playwright's loop may hold this."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, asyncio.wait_for(coroutine, 30)).result()


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


def is_greyed(content, job):
    (holder,) = (box for box in job.output.select(pn.Column) if content in box.objects)
    return holder.styles["opacity"] != "1"


def test_an_older_result_that_arrives_late_is_never_shown():
    entered, release, shown = threading.Event(), threading.Event(), []

    def deaf(progress):
        entered.set()
        release.wait(30)
        return "older"

    async def scenario():
        works, content = iter([lambda _: "first", deaf, lambda _: "newer"]), pn.Spacer()
        job = Job(lambda: (next(works), None), shown.append, content)
        job.start(block=True)
        assert not is_greyed(content, job)
        job.start()
        await until(entered.is_set)
        assert is_greyed(content, job)
        assert job.result is None
        job.start()
        release.set()
        await until(lambda: job.state == "done")
        await asyncio.sleep(0.05)
        assert not is_greyed(content, job)

    in_a_loop(scenario())
    assert shown == ["first", "newer"]


def test_a_cancelled_job_keeps_its_partial_result_and_says_that_it_is_incomplete():
    shown = []

    def endless(progress):
        yield "some"
        while not threading.Event().wait(0.005):
            progress(0.4)

    async def scenario():
        job = Job(lambda: (endless, None), shown.append, label="Repeat", long=True)
        job.start()
        await until(lambda: shown)
        job.cancel()
        assert "incomplete" in markup(job)
        assert job.result is None

    in_a_loop(scenario())
    assert shown == ["some"]


def failing_job(error, **options):
    def work(progress):
        raise error

    job = Job(lambda: (work, None), print, **options)
    job.start(block=True)
    assert job.state == "failed"
    return job


def test_an_input_error_becomes_an_explanation(caplog):
    assert "Nobody has &lt;b&gt; the event" in markup(
        failing_job(InputError("Nobody has <b> the event"))
    )
    assert not caplog.text


@pytest.mark.parametrize("private", [False, True])
def test_a_fault_is_logged_but_without_its_message_if_the_data_are_private(caplog, private):
    job = failing_job(KeyError("patient 4711"), private=private)
    assert "4711" not in markup(job)
    assert "KeyError" in caplog.text
    assert ("4711" in caplog.text) is not private


def test_text_and_tables_keep_markup_as_text():
    attack = "<img src=x onerror=alert(1)>"
    table = Table().update(pd.DataFrame({attack: [attack], "other": [attack]}))
    assert markup(table).count("&lt;img") == 3
    assert "<img" not in markup(table) + markup(Text(attack))


class Settings(param.Parameterized):
    share = param.Number(0.5, bounds=(0, 1))
    count = param.Integer(3, bounds=(0, 9))
    flag = param.Boolean(False)
    choice = param.Selector(objects=["a & b", 7, "7 visits"])


NAMES = ["share", "count", "flag", "choice"]


@pytest.mark.parametrize("choice", Settings.param.choice.objects)
def test_a_link_carries_every_kind_of_setting(choice):
    sent, received = Settings(share=0.15, count=0, flag=True, choice=choice), Settings()
    assert read_query(received, NAMES, write_query(sent, NAMES)) == []
    assert [getattr(received, name) for name in NAMES] == [0.15, 0, True, choice]


@pytest.mark.parametrize(
    "query",
    [
        "share=2",
        "share=NaN",
        "share=x",
        "share=null",
        "share=[1]",
        "count=1.5",
        "count=true",
        "flag=3",
        "choice=z",
    ],
)
def test_an_unusable_value_in_a_link_is_reported_and_changes_nothing(query):
    settings = Settings()
    (fault,) = read_query(settings, NAMES, query)
    assert query.partition("=")[0] in fault
    assert write_query(settings, NAMES) == write_query(Settings(), NAMES)


def test_the_button_that_copies_a_link_is_freed_with_its_page():
    button = weakref.ref(copy_button())
    gc.collect()
    assert button() is None


def test_trying_a_screens_settings_leaves_the_lessons_defaults_alone():
    lesson = LESSONS["first_look"].load()
    defaults = lesson.screen({})
    assert lesson.screen({"seed": 7}) == defaults | {"seed": 7}
    with pytest.raises(ValueError, match="seed"):
        lesson.screen({"seed": -1})
    assert lesson.screen({}) == defaults


def test_every_lesson_has_an_app():
    apps = {path.stem for path in (Path(__file__).parents[2] / "apps").glob("*.py")}
    assert apps == {"home", *LESSONS}
