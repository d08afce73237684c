"""Work on several cores with results that do not depend on how many there are."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from cellfab.host.corpse.threads import side_by_side, thread_count

_n_threads = ContextVar("n_threads", default=1)
_controller = cache(ThreadpoolController)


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
