"""The real MTI as the ranker's evidence, cross-validated on L1000.

    python benchmarks/evidence.py

L1000 joins the training citations, so every figure is from models that did not see the citation.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from common import DATA, L1000, TRAIN, print_header, print_row, read_table, read_vocabulary
from indexing import counts_of

from metaindex.model.inputs import read_imports
from metaindex.model.training_steps import on_corpus
from metaindex.selection.resampling import difference_p
from metaindex.selection.settings import load_settings
from metaindex.text.analyzer import Analyzer

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests import in_process

if __name__ == "__main__":
    first, second = read_table(TRAIN), read_table(DATA / "medline/complete/train")
    first = first.filter(pc.invert(pc.is_in(first["pmid"], second["pmid"].combine_chunks())))
    citations, vocabulary = pa.concat_tables([read_table(L1000), first, second]), read_vocabulary()
    imports = read_imports([f"mti={L1000.with_name('L1000_MTI.out.gz')}"], vocabulary)
    settings = load_settings("default", {"methods": ["ranker"], "complete": False})
    indexer, runner = in_process.train(
        citations, settings, Analyzer.build(vocabulary), None, imports
    )
    corpus = on_corpus(lambda corpus: corpus, settings)(runner.store)
    rows, held_out = np.arange(1_000), {}
    for name in ("ranker", "mti", "ranker+mti"):
        held_out[name] = indexer.methods[name].held_out(corpus, 0, indexer.headings, held_out)
    counts = {name: counts_of(own[rows], corpus.labels[rows]) for name, own in held_out.items()}
    print_header("Method", "Micro-F", "Macro-F", "p against the combination", "Headings")
    for name, own in counts.items():
        measures, p = own.measures(), difference_p(own.pooled(), counts["ranker+mti"].pooled())
        chosen = indexer.manifest["selected"].get(name, 0)
        print_row([f"`{name}`", measures["micro_f"], measures["macro_f"], p, f"{chosen:,}"])
