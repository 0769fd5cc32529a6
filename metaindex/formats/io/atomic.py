"""Writes a file so that it appears whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from metaindex.errors import InputError


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Whatever was at `path` stays there until the block ends without an error."""
    try:
        if path.exists() and not path.is_file():
            # A device or pipe, such as /dev/stdout, must not be replaced.
            with path.open("wb") as out:
                yield out
        else:
            yield from _replace(path.resolve())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error})") from None


def _replace(target: Path) -> Iterator[BinaryIO]:
    partial = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with partial.open("xb") as out:
            if target.exists():
                shutil.copymode(target, partial)
            yield out
            out.flush()
            os.fsync(out.fileno())
        partial.replace(target)
    finally:
        with suppress(OSError):
            partial.unlink()
