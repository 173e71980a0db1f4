import itertools
import threading
import time

import pytest

from dragsim.runtime.threads import checkpoint, thread_map


def test_results_keep_the_keys_order():
    def slow_at_first(key):
        time.sleep(0.02 * (key == 0))
        return key

    assert list(thread_map(slow_at_first, range(20), 3)) == list(range(20))


def test_an_error_stops_running_tasks_and_leaves_no_thread():
    def endless_but_for_one(key):
        while key:
            checkpoint()
        raise ZeroDivisionError

    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        list(thread_map(endless_but_for_one, itertools.count(), 2))
    assert set(threading.enumerate()) <= before
