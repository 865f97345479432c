import threading

import numpy as np
import pytest

from workbench.threads import in_threads


def test_results_keep_their_order_and_nested_work_starts_no_more_threads():
    def outer(item):
        inner = set(in_threads(lambda _: threading.get_ident(), range(4), 2))
        return item, inner == {threading.get_ident()}

    assert list(in_threads(outer, range(9), 3)) == [(item, True) for item in range(9)]


def test_helpers_inherit_numpys_error_state_and_their_errors_reach_the_caller():
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        list(in_threads(np.log, [1.0, 0.0], 2))


def test_work_not_yet_begun_is_dropped_when_the_caller_stops():
    begun, release = [], threading.Event()

    def work(item):
        begun.append(item)
        return item == 0 or release.wait()

    results = in_threads(work, range(100), 2)
    next(results)
    results.close()
    release.set()
    assert len(begun) <= 3
