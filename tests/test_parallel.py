import threading
from itertools import count, islice

import pytest

from circuitcheck.errors import InputError
from circuitcheck.parallel import Workers


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("length", [0, 1, 50])
def test_results_come_in_order(threads, length):
    with Workers(threads) as workers:
        assert list(workers.map(lambda x: x * x, range(length))) == [x * x for x in range(length)]


def test_tasks_run_at_the_same_time():
    both = threading.Barrier(2, timeout=30)
    with Workers(2) as workers:
        assert sorted(workers.map(lambda _: both.wait(), range(2))) == [0, 1]


def test_a_caller_that_stops_leaves_few_tasks_started():
    started = []
    with Workers(2) as workers:
        list(islice(workers.map(started.append, count()), 5))
    assert 5 <= len(started) <= 13


def test_an_error_in_a_task_reaches_the_caller():
    with Workers(2) as workers, pytest.raises(ZeroDivisionError):
        list(workers.map(lambda x: 1 / x, [1, 0, 2]))


@pytest.mark.parametrize("threads", [0, -1, 1.5, True, 10**6])
def test_a_bad_thread_count_is_refused(threads):
    with pytest.raises(InputError, match="threads"):
        Workers(threads)
