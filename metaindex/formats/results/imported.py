"""Reads predictions made elsewhere: MTI's output, a BioASQ submission, or a table."""

import io
import math
import re
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from metaindex.errors import InputError
from metaindex.formats.citations.detect import MTI_ROW, ZIP_MAGIC
from metaindex.formats.io.source import DEFAULT_ENCODING, Source
from metaindex.formats.io.tables import Layout, Row
from metaindex.formats.io.values import BadValueError, as_pmid, as_text, split_headings

SCHEMA = pa.schema([("pmid", pa.string()), ("heading", pa.string()), ("score", pa.float64())])
ROWS_PER_BATCH = 50_000
LAYOUT = Layout(
    {
        "id": "pmid pubmedid id citationid documentid docid recordid doi",
        "ui": "ui descriptorui meshui headingui meshid dui",
        "heading": "heading meshheading descriptor descriptorname meshterm mesh term label name "
        "headings meshheadings meshterms labels",
        "score": "score probability prob confidence weight",
        # Our own tables also list the headings that the model doubts.
        "suggested": "suggested",
    },
    needs=[["id"], ["heading", "ui"]],
)
COMMA_EITHER_WAY = re.compile(r"-?[1-9]\d{0,2},\d{3}")

Prediction = tuple[str, str | None, float]


def read_predictions(
    stream: io.BufferedReader, name: str, encoding: str = DEFAULT_ENCODING
) -> Iterator[pa.RecordBatch]:
    """Yields batches in SCHEMA. A citation covered with no headings has one null heading.

    A bad row raises InputError: left out, it would count against the imported method unseen.
    """
    predictions = _predictions(Source(stream, name, encoding))
    is_empty = True
    while chunk := list(islice(predictions, ROWS_PER_BATCH)):
        is_empty = False
        yield pa.record_batch(list(zip(*chunk, strict=True)), schema=SCHEMA)
    if is_empty:
        raise InputError(f"{name}: holds no predictions")


def _rows(source: Source) -> Iterator[Row]:
    head = source.head().lstrip()
    if source.stream.peek(4).startswith(ZIP_MAGIC):
        from metaindex.formats.io.xlsx import read_xlsx

        return read_xlsx(source, LAYOUT)
    if not head:
        return iter(())
    if MTI_ROW.search(head):
        from metaindex.formats.results.mti import read_mti

        return read_mti(source)
    # Matched loosely, since the table reader's error would quote a submission's first line.
    if head.startswith(("{", "[")) or "password" in head.partition("\n")[0].lower():
        from metaindex.formats.citations.bioasq import read_submission

        return read_submission(source)
    from metaindex.formats.io.delimited import read_delimited

    return read_delimited(source, LAYOUT)


def _predictions(source: Source) -> Iterator[Prediction]:
    current, has_heading = None, True
    for row in _rows(source):
        try:
            pmid, headings, score = _parse(row)
        except BadValueError as error:
            raise source.error(row.line, str(error)) from None
        if pmid != current:
            if current and not has_heading:
                yield current, None, 1.0
            current, has_heading = pmid, False
        for heading in headings:
            has_heading = True
            yield pmid, heading, score
    if current and not has_heading:
        yield current, None, 1.0


def _parse(row: Row) -> tuple[str, list[str], float]:
    if row.problem:
        raise BadValueError(row.problem)
    values = row.values
    if not (pmid := as_pmid(as_text(values.get("id")))):
        raise BadValueError("the row has no id")
    cell = as_text(values.get("ui")) or as_text(values.get("heading"))
    if not cell or as_text(values.get("suggested")).lower() == "no":
        return pmid, [], 1.0
    headings = [heading.strip() for heading in split_headings(cell) if heading.strip()]
    return pmid, headings, _score(as_text(values["score"])) if "score" in values else 1.0


def _score(text: str) -> float:
    if not text:
        raise BadValueError("the row has a heading and no score")
    if COMMA_EITHER_WAY.fullmatch(text):
        raise BadValueError(f"the comma in the score {text} could mark decimals or thousands")
    try:
        score = float(text.removesuffix("%").replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise BadValueError(f"the score {text[:40]!r} is not a number")
    return score / 100 if text.endswith("%") else score
