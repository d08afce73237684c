from concurrent.futures import ThreadPoolExecutor
from threading import Event, get_ident

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from cellfab.host.kernels.threads import in_threads, using_cores


def blas_threads():
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}


def test_blas_is_left_as_it_was_when_the_first_caller_in_is_the_first_out():
    entered, may_leave = Event(), Event()

    def later_caller():
        with using_cores(1):
            entered.set()
            assert may_leave.wait(60)
            return blas_threads()

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as executor:
        with using_cores(1):
            later = executor.submit(later_caller)
            assert entered.wait(60)
        may_leave.set()
        assert later.result() == {1}
        assert blas_threads() == {2}


def test_a_failed_job_raises_and_leaves_blas_as_it_was():
    with threadpool_limits(2, "blas"):
        with pytest.raises(ZeroDivisionError), using_cores(2):
            in_threads(lambda item: 1 / item, [1, 0])
        assert blas_threads() == {2}


def test_results_keep_their_order_when_jobs_start_jobs():
    with using_cores(3):
        nested = in_threads(lambda count: in_threads(str, range(count)), range(7))
    assert nested == [list(map(str, range(count))) for count in range(7)]


def test_threads_are_used_only_where_they_are_provided_and_have_enough_work():
    def n_used(**options):
        return len(set(in_threads(lambda _: get_ident(), range(3), **options)))

    with using_cores(2):
        assert (n_used(), n_used(items_per_thread=2)) == (2, 1)
    assert n_used() == 1
