"""Shows the one wait that Numba causes: its kernels are compiled the first time that they run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from numba.core import event

from metaindex.progress import note, step


class _Watcher(event.Listener):
    def __init__(self, shown: ExitStack) -> None:
        self._shown, self._has_begun = shown, False

    def on_start(self, started: event.Event) -> None:
        if not self._has_begun:
            self._has_begun = True
            note("Compiling for this machine, once. It takes 10 to 15 seconds")
            self._shown.enter_context(step("Compiling"))

    def on_end(self, ended: event.Event) -> None:
        pass


@contextmanager
def compiling_shown() -> Iterator[None]:
    """Says nothing if the block finds all that it needs in Numba's cache."""
    with ExitStack() as shown, event.install_listener("numba:compile", _Watcher(shown)):
        yield
