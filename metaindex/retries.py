"""Tries work again, with growing pauses, while it fails for a reason that may pass."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

LONGEST_PAUSE_SECONDS = 120.0

T = TypeVar("T")


class PassingError(Exception):
    """Another attempt may succeed. `pause` is the wait in seconds that a server asked for."""

    def __init__(self, cause: str, pause: float = 0.0) -> None:
        super().__init__(cause)
        self.pause = pause


def retried(attempt: Callable[[], T], attempts: int, first_pause: float) -> T:
    """The pauses double. The last attempt's PassingError is left for the caller to report."""
    for number in range(attempts - 1):
        try:
            return attempt()
        except PassingError as error:
            # The jitter keeps executors from coming back all at once.
            pause = max(first_pause * 2**number * random.uniform(0.5, 1.5), error.pause)
        time.sleep(min(pause, LONGEST_PAUSE_SECONDS))
    return attempt()
