"""Running kernels side by side.

The kernels release the GIL and run on plain threads that live for one call. OpenMP, which `prange`
uses, spins at its barriers when cores are shared, and does not survive a fork.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import numba
from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]
_n_threads = ContextVar("n_threads", default=1)
_controller = cache(ThreadpoolController)


def thread_count(n_jobs: int | None) -> int:
    """None is every core, or NUMBA_NUM_THREADS, which joblib lowers in its workers."""
    return vars(numba.config)["NUMBA_NUM_THREADS"] if n_jobs is None else effective_n_jobs(n_jobs)


@contextmanager
def side_by_side(n_threads: int) -> Iterator[Mapper]:
    """Yield a `map` that returns a list, and runs on so many threads, the caller's included."""
    if n_threads < 2:
        yield lambda function, items: list(map(function, items))
        return

    def mapper(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        jobs = list(items)
        results: list[Any] = [None] * len(jobs)

        def work(first: int) -> None:
            results[first::n_threads] = map(function, jobs[first::n_threads])

        others = [pool.submit(work, first) for first in range(1, min(n_threads, len(jobs)))]
        work(0)
        for other in others:
            other.result()
        return results

    with ThreadPoolExecutor(n_threads - 1) as pool:
        yield mapper


@contextmanager
def using_cores(n_jobs: int | None) -> Iterator[None]:
    """Let `in_threads` use them. BLAS gets one a call, as its rounding varies with their number."""
    token = _n_threads.set(thread_count(n_jobs))
    try:
        with _controller().limit(limits=1, user_api="blas"):
            yield
    finally:
        _n_threads.reset(token)


def in_threads(job: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """Map a job that releases the GIL over items."""
    items = list(items)
    with side_by_side(min(len(items), _n_threads.get())) as mapper:
        return mapper(job, items)


def blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
