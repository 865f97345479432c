import threading
from concurrent.futures import wait

import pytest

from workbench.lessons.framework import scheduler
from workbench.lessons.framework.scheduler import QUICK, REQUESTED, SLOW, Cancelled, Run

PATIENCE = 30


class Gate:
    """Work that reports progress until it is opened."""

    def __init__(self):
        self.entered, self.opened = threading.Event(), threading.Event()

    def __call__(self, progress):
        self.entered.set()
        while not self.opened.wait(0.002):
            progress(0.5)
        return "through"


@pytest.fixture(autouse=True)
def leave_nothing_running():
    yield
    scheduler.cancel_all()


def occupy_every_thread(lane):
    gates = [Gate() for _ in range(lane.threads)]
    for gate in gates:
        Run(gate, lane)
        assert gate.entered.wait(PATIENCE)
    return gates


def test_cancelling_stops_work_even_if_it_catches_exceptions():
    gate = Gate()

    def stubborn(progress):
        try:
            return gate(progress)
        except Exception:
            return "swallowed"

    run = Run(stubborn)
    assert gate.entered.wait(PATIENCE)
    run.cancel()
    assert isinstance(run.future.exception(PATIENCE), Cancelled)


def test_quick_runs_wait_their_turn_in_order_and_cancelled_ones_never_start():
    gates, order = occupy_every_thread(QUICK), []
    runs = [Run(lambda progress, n=n: order.append(n)) for n in range(5)]
    assert [run.share for run in runs] == [None] * 5
    runs[2].cancel()
    gates[0].opened.set()
    runs[-1].future.result(PATIENCE)
    assert order == [0, 1, 3, 4]


def test_a_full_lane_keeps_no_other_waiting():
    occupy_every_thread(REQUESTED)
    assert Run(lambda progress: "slow", SLOW).future.result(PATIENCE) == "slow"
    occupy_every_thread(SLOW)
    assert Run(lambda progress: "quick").future.result(PATIENCE) == "quick"


def test_a_long_run_pauses_while_a_quick_one_works(monkeypatch):
    monkeypatch.setattr(scheduler, "LONGEST_PAUSE", PATIENCE)
    gate = Gate()
    Run(gate)
    long = Run(lambda progress: "long", REQUESTED)
    assert not wait([long.future], 0.1).done
    gate.opened.set()
    assert long.future.result(PATIENCE) == "long"


def test_partial_results_are_visible_and_the_last_is_final():
    gate = Gate()

    def work(progress):
        yield "first"
        yield gate(progress)

    run = Run(work)
    assert gate.entered.wait(PATIENCE)
    assert run.partial == "first"
    gate.opened.set()
    assert run.future.result(PATIENCE) == "through"


def test_only_finished_results_with_a_key_are_shared():
    def result(key):
        return Run(lambda progress: object(), key=key).future.result(PATIENCE)

    key, gate = object(), Gate()
    cancelled = Run(gate, key=key)
    assert gate.entered.wait(PATIENCE)
    cancelled.cancel()
    wait([cancelled.future], PATIENCE)
    assert result(key) is result(key) is not None
    assert result(None) is not result(None)


def test_the_cache_is_bounded_and_quick_results_do_not_push_out_long_ones():
    def result(key, lane=QUICK):
        return Run(lambda progress: object(), lane, key).future.result(PATIENCE)

    cheap, dear = result("cheap"), result("dear", SLOW)
    for _ in range(scheduler.CACHED_RESULTS):
        result(object())
    assert result("cheap") is not cheap
    assert result("dear") is dear
