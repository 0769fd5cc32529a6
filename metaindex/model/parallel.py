"""Spreads batches over this machine's cores."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from importlib import import_module
from itertools import chain, islice
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from metaindex.errors import SetupError

# The heavy kernels release the interpreter's lock, but the rest of a batch's work holds it, so more
# threads than this only add memory. More processes than this would wait for the one that reads.
MOST_THREADS, MOST_PROCESSES = 4, 8
LEAST_BATCH = 150

Given = TypeVar("Given")
Result = TypeVar("Result")

# In a forked worker, the function that it was forked for.
_inherited: Callable[[Any], Any]


def worker_count(fork: bool = False) -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, MOST_PROCESSES if fork else MOST_THREADS)


def even_batches(items: Iterable[Given], size: int, workers: int) -> Iterator[list[Given]]:
    """Batches of `size`, but that the last items are shared out so that workers end together."""
    remaining = iter(items)
    while group := list(islice(remaining, size * workers)):
        count = min(workers, -(-len(group) // min(size, LEAST_BATCH)))
        for at in range(count):
            yield group[len(group) * at // count : len(group) * (at + 1) // count]


def map_in_order(
    work: Callable[[Given], Result], batches: Iterable[Given], fork: bool = False
) -> Iterator[Result]:
    """Reads only a few batches ahead, so memory stays flat.

    Forked workers share the model's pages but not the interpreter's lock. Forking is safe only on
    Linux, in a process that is ours alone.
    """
    workers, remaining = worker_count(fork), iter(batches)
    first = list(islice(remaining, 2))
    with single_threaded_blas():
        if len(first) < 2 or workers == 1:
            yield from map(work, chain(first, remaining))
        elif fork:
            yield from _in_pool(
                _forked(work, workers), _run_inherited, chain(first, remaining), workers
            )
        else:
            yield from _in_pool(ThreadPoolExecutor(workers), work, chain(first, remaining), workers)


def _in_pool(
    pool: Executor, work: Callable[[Given], Result], batches: Iterable[Given], ahead: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for batch in batches:
            pending.append(pool.submit(work, batch))
            if len(pending) >= 2 * ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor:
        raise SetupError("a worker process was stopped, perhaps for lack of memory") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _forked(work: Callable[[Any], Any], workers: int) -> Executor:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    def start() -> None:
        global _inherited
        _inherited = work
        # Ctrl-C then ends a worker at once, with no traceback.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        threading.Thread(target=end_with_parent, daemon=True).start()

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    return ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), start)


def _run_inherited(batch: Any) -> Any:
    return _inherited(batch)


def single_threaded_blas() -> AbstractContextManager[Any]:
    """The networks' products are small, and BLAS's own threads only wait for one another."""
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    # Numba calls SciPy's BLAS, which must be loaded before it can be limited.
    import_module("scipy.linalg.cython_blas")
    return ThreadpoolController()
