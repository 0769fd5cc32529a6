"""The `metaindex` command. Each command parses arguments, calls one function and prints.

Commands import their work inside the function, so that `--help` starts at once.
"""

import errno
import os
import signal
import sys
from typing import NoReturn

import typer

from metaindex.cli import (
    analyze,
    demo,
    download,
    evaluate,
    ingest,
    models,
    nightly,
    quickstart,
    report,
    reviews,
    search,
    serve,
    suggest,
    train,
)
from metaindex.errors import MetaindexError

INTERRUPTED = 128 + signal.SIGINT
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

app = typer.Typer(
    help="Assign MeSH headings to MEDLINE citations, with the best method for each heading.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (
    demo,
    quickstart,
    download,
    ingest,
    train,
    evaluate,
    nightly,
    suggest,
    analyze,
    serve,
    report,
):
    app.add_typer(commands.app)
app.add_typer(models.app, name="models")
app.add_typer(reviews.app, name="reviews")
app.add_typer(search.app, name="search")


def main() -> None:
    interrupts: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        import logging

        interrupts.append(number)
        # Libraries that are stopped in the middle of a call log it with a traceback.
        logging.disable()
        raise KeyboardInterrupt

    # A shell starts a background job with the signal ignored.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except BaseException as error:
        # An interrupt may reach here as any error, from whatever it cut short.
        if interrupts:
            _stop("interrupted", INTERRUPTED)
        if isinstance(error, MetaindexError):
            _stop(str(error), error.exit_code)
        if isinstance(error, BrokenPipeError):
            _stop(None, 1)
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            _stop(f"{error.filename or 'the output'} cannot be written: {error.strerror}", 1)
        raise


def _stop(message: str | None, status: int) -> NoReturn:
    # What was left half done, such as a workbook, fails again as it is thrown away.
    sys.unraisablehook = lambda _: None
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try once more as it exits, and print the failure.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if message:
        print(f"metaindex: {message}", file=sys.stderr)
    sys.exit(status)
