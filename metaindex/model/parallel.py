"""Spreads batches over this machine's cores. The heavy kernels release the interpreter's lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

# Part of each batch's work holds the lock, so more threads than this only add memory.
MOST_THREADS = 4

Given = TypeVar("Given")
Result = TypeVar("Result")


def map_in_order(work: Callable[[Given], Result], batches: Iterable[Given]) -> Iterator[Result]:
    """Reads only a few batches ahead, so memory stays flat."""
    threads = min(os.cpu_count() or 1, MOST_THREADS)
    pending: deque[Future[Result]] = deque()
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            pending.append(pool.submit(work, batch))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
