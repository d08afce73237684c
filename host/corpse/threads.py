"""Running kernels side by side.

The kernels release the GIL and run on plain threads that live for one call. OpenMP, which `prange`
uses, spins at its barriers when cores are shared, and does not survive a fork.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numba
from joblib import effective_n_jobs

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]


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
