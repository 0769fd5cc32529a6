"""Reads the vocabularies that `search index` is given."""

import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from metaindex.errors import InputError
from metaindex.formats.io.archives import read_members
from metaindex.formats.io.source import Source
from metaindex.formats.search import pubtator
from metaindex.formats.vocabularies import mesh
from metaindex.formats.vocabularies.knowledge import Entry, read_knowledge
from metaindex.pipeline.spark.files import InputFile
from metaindex.progress import note
from metaindex.workspace import storage

LAYOUTS = "the NCI Thesaurus, NCBI gene_info, HGNC, COSMIC, OMOP or PubTator"


class KnowledgeFiles(NamedTuple):
    entries: list[Entry]
    # PubTator's files are as large as PubMed, so Spark reads them.
    annotations: list[InputFile]


def read_knowledge_files(files: Sequence[InputFile]) -> KnowledgeFiles:
    entries: dict[tuple[str, str, str], Entry] = {}
    annotations = []
    for file in files:

        def read(stream: io.BufferedReader, name: str, file: InputFile = file) -> Iterator[Entry]:
            if (found := read_knowledge(stream, name)) is not None:
                yield from found
            elif name == file.name and pubtator.OPENING.match(Source(stream, name).head()):
                annotations.append(file)
            else:
                note(f"Skipped {name}: not {LAYOUTS}")

        with storage.local_copy(file.uri) as path:
            # COSMIC repeats a variant for every sample that has it.
            entries |= {entry[:3]: entry for entry in read_members(path, file.name, read)}
    if files and not entries and not annotations:
        raise InputError(f"{files[0].name}: no knowledge file holds {LAYOUTS}")
    return KnowledgeFiles(list(entries.values()), annotations)


def read_mesh_files(files: Sequence[InputFile]) -> pa.Table:
    tables = [mesh.SCHEMA.empty_table()]
    for file in files:
        with storage.local_copy(file.uri) as path:
            tables += read_members(path, file.name, lambda *member: [mesh.read_mesh(*member)])
    return pa.concat_tables(tables)
