"""Runs kernels side by side: `using_cores` provides threads, and `in_threads` gives them work.

Kernels release the GIL, so plain threads serve. Numba's `prange` would use OpenMP, which spins at
its barriers when cores are shared, and does not survive a fork.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock, get_ident
from typing import Any, TypeVar

import numba
from joblib import effective_n_jobs
from threadpoolctl import OpenBLASController, ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_workers: ContextVar[tuple[int, Any]] = ContextVar("workers", default=(1, None))
"""The number of threads, and the executor that owns all of them but the caller's."""
_blas_lock = Lock()
_saved_limits: dict[tuple[Any, int], list[int]] = defaultdict(list)
"""A stack of earlier limits for each library, and for each thread where threads have their own."""


@cache
def _blas_libraries() -> list[tuple[Any, bool]]:
    """Each loaded BLAS, and whether its limit applies to one thread rather than the process."""
    return [
        (blas, blas.internal_api == "mkl" or getattr(blas, "threading_layer", "") == "openmp")
        for blas in ThreadpoolController().select(user_api="blas").lib_controllers
    ]


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. Of callers that overlap, the last restores what the first found."""
    with _blas_lock:
        stacks = [(blas, _saved_limits[blas, get_ident() * own]) for blas, own in _blas_libraries()]
        for blas, stack in stacks:
            stack.append(blas.num_threads)
            blas.set_num_threads(1)
        OpenBLASController.clear_controlling_thread()  # Otherwise no other thread may restore it.
    try:
        yield
    finally:
        with _blas_lock:
            for blas, stack in stacks:
                blas.set_num_threads(stack.pop())
            OpenBLASController.clear_controlling_thread()


@contextmanager
def using_cores(n_jobs: int | None) -> Iterator[None]:
    """Within this block, let `in_threads` use `n_jobs` threads, the caller's included.

    None means every core, or NUMBA_NUM_THREADS, which joblib lowers in its workers. BLAS gets one
    thread for each call, because its rounding varies with the number of threads.
    """
    count = vars(numba.config)["NUMBA_NUM_THREADS"] if n_jobs is None else effective_n_jobs(n_jobs)
    with _one_blas_thread(), ThreadPoolExecutor(max(count - 1, 1)) as executor:
        token = _workers.set((count, executor))
        try:
            yield
        finally:
            _workers.reset(token)


def thread_count() -> int:
    """The number of threads that `in_threads` may use here. It is 1 outside `using_cores`."""
    return _workers.get()[0]


def in_threads(
    job: Callable[[Item], Result], items: Iterable[Item], *, items_per_thread: int = 1
) -> list[Result]:
    """Map a job that releases the GIL over items, giving a thread at least `items_per_thread`."""
    (count, executor), inputs = _workers.get(), list(items)
    count = max(1, min(count, len(inputs) // items_per_thread))
    results: list[Any] = [None] * len(inputs)

    def work(first: int) -> None:
        results[first::count] = map(job, inputs[first::count])

    others = [executor.submit(work, first) for first in range(1, count)]
    work(0)
    for other in others:
        other.result()
    return results


def blocks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of `size`. The last may be shorter."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
