"""Where the fits run: in local processes, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from joblib import Parallel, parallel_config

_CONNECT_TIMEOUT_S = 10


@contextmanager
def workers(n_jobs: int | None, scheduler: str | None) -> Iterator[Parallel]:
    """A `Parallel` that hands over each result as soon as it is there."""
    with ExitStack() as stack:
        if scheduler is not None:
            try:
                from distributed import Client
            except ImportError:
                raise ValueError("a scheduler needs Dask: pip install 'cellfab[dask]'") from None
            try:
                client = stack.enter_context(Client(scheduler, timeout=_CONNECT_TIMEOUT_S))
            except (OSError, ValueError) as error:
                raise OSError(f"no Dask scheduler answers at {scheduler}: {error}") from None
            stack.enter_context(parallel_config(backend="dask", client=client))
        yield Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
