"""Reads PubTator's gene and disease annotations, in its tab format or with offsets."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from metaindex.formats.io.source import Source
from metaindex.formats.io.streams import open_bytes

SCHEMA = pa.schema([("id", pa.string()), ("entity", pa.string())])
PASSAGE = re.compile(r"\d+\|[a-z_]+\|")
OPENING = re.compile(rf"\s*(?:{PASSAGE.pattern}|\d+\t(?:\d+\t\d+\t|[A-Z][A-Za-z]+\t[^\t]*\t))")
# A gene may be followed by its species, as in 673(Tax:9606).
GENE_NUMBER = re.compile(r"(?:^|[;,|])(\d+)")
DESCRIPTOR = re.compile(r"\b[CD]\d{6,9}\b")
BATCH_SIZE = 50_000


def gene_entity(number: str) -> str:
    return f"gene:{number}"


def mesh_entity(ui: str) -> str:
    return f"mesh:{ui}"


def read_pubtator(content: Path | bytes | BinaryIO, name: str) -> Iterator[pa.RecordBatch]:
    with open_bytes(content, name) as stream:
        pairs = _annotations(Source(stream, name))
        while chunk := list(islice(pairs, BATCH_SIZE)):
            yield pa.record_batch(list(map(pa.array, zip(*chunk, strict=True))), SCHEMA)


def _annotations(source: Source) -> Iterator[tuple[str, str]]:
    for number, line in source.lines():
        if not line.strip() or PASSAGE.match(line):
            continue
        cells = line.rstrip("\n").split("\t")
        if len(cells) < 3:
            raise source.error(number, "expected a PMID, a type and a concept, separated by tabs")
        kind, concept = [*cells, "", "", ""][4:6] if cells[1].isdecimal() else cells[1:3]
        if kind == "Gene":
            yield from ((cells[0], gene_entity(gene)) for gene in GENE_NUMBER.findall(concept))
        elif kind == "Disease":
            yield from ((cells[0], mesh_entity(ui)) for ui in DESCRIPTOR.findall(concept))
