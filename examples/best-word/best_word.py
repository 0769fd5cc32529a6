"""Assigns a heading wherever the one word that best predicts it occurs."""

from dataclasses import dataclass

from scipy import sparse

from metaindex.arrays import Array, Arrays, Matrix
from metaindex.methods.base import Method
from metaindex.methods.corpus import Corpus
from metaindex.text.batch import Batch


@dataclass
class BestWord(Method):
    # A field is an option: --set options.best-word.cutoff=0.5
    cutoff: float = 0.3

    def fit(self, corpus: Corpus, headings: Array) -> Arrays:
        words = corpus.batch.words
        both = sparse.coo_array(corpus.labels[:, headings].T @ words)
        both.data *= 2 / (corpus.positives[headings][both.row] + words.sum(axis=0)[both.col])
        return {"headings": headings, "words": both.argmax(axis=1), "f": both.max(axis=1).toarray()}

    def score(self, model: Arrays, batch: Batch, headings: Array) -> Matrix:
        entries = (model["f"], (model["words"], model["headings"]))
        return batch.words @ sparse.csr_array(entries, (batch.words.shape[1], batch.shape[1]))
