"""Reads what a model is given besides citations: a list of headings, and imported predictions."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from metaindex.arrays import Array, Arrays
from metaindex.errors import InputError
from metaindex.formats.io.streams import local_files, open_bytes
from metaindex.formats.results.imported import read_predictions
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.imported import index_predictions
from metaindex.progress import note

METHOD_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]*", re.IGNORECASE)
HEADER_WORDS = {"ui", "dui", "heading", "headings", "name", "mesh", "descriptor", "term"}


def listed_headings(choice: str, vocabulary: Vocabulary) -> Array | None:
    """The headings of `check-tags`, or of a file with a UI or name on each line; None for `all`."""
    if choice == "all":
        return None
    if choice == "check-tags":
        numbers = vocabulary.check_tags.tolist()
    else:
        numbers = list(_headings_in(choice, vocabulary))
    if not numbers:
        raise InputError(f"--headings {choice}: names no heading of the vocabulary")
    return np.unique(numbers)


def _headings_in(name: str, vocabulary: Vocabulary) -> Iterator[int]:
    try:
        with open_bytes(Path(name), name) as stream:
            lines = stream.read().decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{name}: the text is not UTF-8") from None
    for place, line in enumerate(lines, 1):
        # A name may hold a comma, so the whole line is tried before its first cell.
        whole, first = (text.strip(' \t",;') for text in (line, re.split("[\t,;]", line)[0]))
        if not whole or whole.startswith("#") or (place == 1 and first.lower() in HEADER_WORDS):
            continue
        number = vocabulary.find(whole)
        number = vocabulary.numbers.get(first.upper()) if number is None else number
        if number is None:
            raise InputError(f"{name}, line {place}: {whole!r} is not a heading of the vocabulary")
        yield number


def import_paths(specifications: Sequence[str]) -> dict[str, list[str]]:
    """From each NAME=PATH. A name given twice gets both paths."""
    paths: dict[str, list[str]] = {}
    for given in specifications:
        name, _, path = given.partition("=")
        if not path or not METHOD_NAME.fullmatch(name):
            raise InputError(f"--import {given}: write it as NAME=PATH, such as mti=output.txt")
        paths.setdefault(name, []).append(path)
    return paths


def read_imports(
    specifications: Sequence[str], vocabulary: Vocabulary, tell: Callable[[str], object] = note
) -> dict[str, Arrays]:
    imports = {}
    for name, own in import_paths(specifications).items():
        imports[name], unknown = index_predictions(_predictions_in(own), vocabulary)
        if unknown:
            examples = "; ".join(heading for heading, _ in unknown.most_common(3))
            tell(
                f"{name}: {unknown.total():,} predictions are not headings here, such as {examples}"
            )
    return imports


def _predictions_in(paths: list[str]) -> Iterator[pa.RecordBatch]:
    for file in local_files(paths):
        with open_bytes(file, str(file)) as stream:
            yield from read_predictions(stream, str(file))
