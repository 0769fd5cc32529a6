"""Spreads batches over this machine's cores. The heavy kernels release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

# Part of each batch's work holds the lock, so more threads than this only add memory.
MOST_THREADS = 4

Given = TypeVar("Given")
Result = TypeVar("Result")


def map_in_order(work: Callable[[Given], Result], batches: Iterable[Given]) -> Iterator[Result]:
    """Reads only a few batches ahead, so memory stays flat."""
    threads = min(_cores(), MOST_THREADS)
    pending: deque[Future[Result]] = deque()
    with single_threaded_blas(), ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            pending.append(pool.submit(work, batch))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def single_threaded_blas() -> AbstractContextManager[Any]:
    """The networks' products are small, and BLAS's own threads only wait for one another."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    # Numba calls SciPy's BLAS, which must be loaded before it can be limited.
    import_module("scipy.linalg.cython_blas")
    return ThreadpoolController()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
