import threading
from itertools import count, islice

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from circuitcheck.errors import InputError
from circuitcheck.limits import Budget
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


def test_overlapping_blocks_put_the_threads_of_blas_back():
    def threads():
        return {
            library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
        }

    np.ones((2, 2)) @ np.ones((2, 2))
    with threadpool_limits(2, "blas"), Workers(2) as workers:
        first, second = workers.single_threaded_blas(), workers.single_threaded_blas()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in threads()
        second.__exit__(None, None, None)
        assert threads() == {2}


def test_a_long_task_stops_once_its_pool_is_closed():
    def endless(number):
        while number:
            budget.step("working")

    with Workers(2) as workers:
        budget = workers.task_budget(Budget())
        assert next(workers.map(endless, range(2))) is None
