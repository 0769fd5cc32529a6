"""Progress and notes for the user, always on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def note(message: str) -> None:
    console.print(message)


@contextmanager
def step(title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Shows a bar while the block runs, and yields a function that sets how much is done."""
    columns = (TextColumn("{task.description}", markup=False), BarColumn())
    counter = (MofNCompleteColumn(),) if total else ()
    started = time.perf_counter()
    with Progress(
        *columns,
        *counter,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.update(task, completed=done)
    note(f"{title}: {time.perf_counter() - started:.1f} s")
