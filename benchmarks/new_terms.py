"""How often a recent heading's terms mean that indexers chose it.

    python benchmarks/new_terms.py desc2024.xml.gz INDEXED_CITATIONS...

UIs are given out in order, so a range of them stands for the headings new in 2016 to 2018.
"""

import sys
from pathlib import Path

import pyarrow as pa

from metaindex.formats.citations.inputs import read_files
from metaindex.formats.citations.record import to_batch
from metaindex.formats.io.streams import open_bytes
from metaindex.formats.vocabularies.mesh import read_mesh
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.methods.ranker.pairs import values_at
from metaindex.text import mentions
from metaindex.text.analyzer import texts_of
from metaindex.text.dictionary import Dictionary
from metaindex.text.tokens import tokenize

FIRST_UI, LAST_UI, FIRST_YEAR = "D000066000", "D000076999", 2019

mesh_file, *paths = sys.argv[1:]
with open_bytes(Path(mesh_file), mesh_file) as stream:
    whole = Vocabulary.from_records(read_mesh(stream, mesh_file))
recent = [at for at, ui in enumerate(whole.uis) if len(ui) == 10 and FIRST_UI <= ui <= LAST_UI]
vocabulary = Vocabulary(whole.descriptors.take(recent))
later = (c for c in read_files(paths) if c.date and c.date.year >= FIRST_YEAR)
citations = pa.Table.from_batches([to_batch(later)])
gold, tokens = vocabulary.labels(citations)[0], tokenize(texts_of(citations))
found = mentions.summarize(Dictionary.build(vocabulary).find(tokens), tokens, len(vocabulary))
fields, right = mentions.fields(found).astype(int), values_at(found, gold)
in_title = fields[:, mentions.IN_TITLE] > 0
uses = ~in_title * (fields[:, mentions.IN_ABSTRACT] + fields[:, mentions.ABBREVIATED])

print(f"{len(vocabulary):,} headings, {len(citations):,} citations, {gold.nnz:,} uses")
kinds = {"title": in_title, "3 or more": uses >= 3, "twice": uses == 2, "once": uses == 1}
for name, kept in (kinds | {"assigned": in_title | (uses >= 3)}).items():
    precision, recall = right[kept].mean(), right[kept].sum() / gold.nnz
    print(f"{name:10} {kept.sum():6,} matches  precision {precision:.2f}  recall {recall:.2f}")
